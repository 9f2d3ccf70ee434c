// Package image is the forge's client of OCI registries. It finds out what a name stands for, with one repository's
// own credentials, and fetches layers for a worker. It stores nothing on disk.
package image

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/runs/internal/layers"
)

const maxLayers = 256

// Image is all that a worker needs to know of an image, apart from the bytes of its layers.
type Image struct {
	Pin
	// Source is its registry and repository. A cache must tell sources apart: anybody can
	// serve a copy of a manifest, which proves no right to the layers that it names.
	Source       string
	Architecture string
	Layers       []layers.Layer

	Env, Command []string
	Dir          string
	Listens      bool // it exposes a TCP port
}

// Pin is what a name stood for at one moment.
type Pin = places.Image

// describe reads the manifest that a tag or digest names, and the configuration for this machine.
func (s *session) describe(ctx context.Context, reference string) (*Image, error) {
	data, digest, err := s.document(ctx, "manifests", reference)
	if err != nil {
		return nil, err
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(data))
	if err != nil {
		return nil, malformed("its manifest is not valid")
	}
	if len(index.Manifests) > 0 {
		chosen, err := choose(index.Manifests)
		if err != nil {
			return nil, err
		}
		if data, _, err = s.document(ctx, "manifests", chosen.String()); err != nil {
			return nil, err
		}
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(data))
	if err != nil || !manifest.Config.MediaType.IsConfig() {
		return nil, malformed("it is not an OCI or Docker image")
	}
	if data, _, err = s.document(ctx, "blobs", manifest.Config.Digest.String()); err != nil {
		return nil, err
	}
	file, err := v1.ParseConfigFile(bytes.NewReader(data))
	if err != nil {
		return nil, malformed("its configuration is not valid")
	}
	if platform := (v1.Platform{OS: file.OS, Architecture: file.Architecture}); !fits(&platform) {
		return nil, otherMachine(platform.String())
	}
	config := file.Config
	image := &Image{Pin: Pin{Digest: digest}, Source: s.repo.Name(), Architecture: runtime.GOARCH,
		Env: config.Env, Command: slices.Concat(config.Entrypoint, config.Cmd), Dir: config.WorkingDir}
	for port := range config.ExposedPorts {
		image.Listens = image.Listens || !strings.HasSuffix(port, "/udp")
	}
	image.Layers, err = layersOf(manifest)
	return image, err
}

func layersOf(manifest *v1.Manifest) (all []layers.Layer, err error) {
	if len(manifest.Layers) > maxLayers {
		return nil, malformed(fmt.Sprintf("it has more than %d layers", maxLayers))
	}
	for _, layer := range manifest.Layers {
		if layer.Digest.Algorithm != "sha256" || layer.Size < 0 || !layer.MediaType.IsDistributable() {
			return nil, malformed("one of its layers has no SHA-256 digest, or is stored outside its registry")
		}
		all = append(all, layers.Layer{Digest: layer.Digest.String(), Size: layer.Size})
	}
	return all, nil
}

// choose picks this machine's image from an index.
func choose(manifests []v1.Descriptor) (v1.Hash, error) {
	var offered []string
	for _, manifest := range manifests {
		if manifest.Platform == nil || fits(manifest.Platform) {
			return manifest.Digest, nil
		}
		if manifest.Platform.OS != "unknown" { // as attestations have
			offered = append(offered, manifest.Platform.String())
		}
	}
	return v1.Hash{}, otherMachine(strings.Join(offered, ", "))
}

// fits also takes an image that does not say what it is for.
func fits(p *v1.Platform) bool {
	return (p.OS == "" || p.OS == "linux") && (p.Architecture == "" || p.Architecture == runtime.GOARCH)
}

func otherMachine(offered string) error {
	return fault.New(fault.Invalid, "it is built for %.200q, and sandboxes here have a linux/%s processor", offered, runtime.GOARCH).
		Hint("build it with --platform linux/%s", runtime.GOARCH)
}

func malformed(why string) error {
	return fault.New(fault.Invalid, "%s", why).Hint("build and push it again, or name another in .bailey/policy.yaml")
}
