package worker

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/sandbox"
)

// Environment is what a job's commands and its set-up hook run in. The worker's own git steps do not, so no image needs git.
type Environment struct {
	Image    string // empty for the worker's system folders
	Env      []string
	Services []policy.Service        // beside each command
	Images   map[string]*image.Image // by name: each that the rest needs
}

// key tells apart the environments that could make a workspace's ignored files differ. It is empty for the default one.
func (e Environment) key() string {
	words := e.Env
	if e.Image != "" {
		words = append([]string{e.Images[e.Image].Digest}, words...)
	}
	if len(words) == 0 {
		return ""
	}
	return digest(words...)
}

// holdImages fills w.images, which close releases.
func (w *workspace) holdImages(ctx context.Context, log io.Writer) error {
	w.images = map[string]*folder{}
	for name, img := range w.job.Environment.Images {
		f, err := w.holdImage(ctx, img, log)
		if err != nil {
			return err
		}
		w.images[name] = f
	}
	return nil
}

// rootOf returns nil for no name.
func (w *workspace) rootOf(name string) *sandbox.Image {
	if name == "" {
		return nil
	}
	return &sandbox.Image{Root: w.images[name].path(filesDir), Env: w.job.Environment.Images[name].Env}
}

// inEnvironment gives a sandbox the image and the variables. The forge's own variables come later, and so prevail.
func (w *workspace) inEnvironment(spec sandbox.Spec) sandbox.Spec {
	e := w.job.Environment
	spec.Env = slices.Concat(e.Env, spec.Env)
	if spec.Image = w.rootOf(e.Image); spec.Image != nil {
		spec.Toolchains = nil
	}
	return spec
}

func (w *workspace) sidecars() (all []sandbox.Sidecar) {
	e := w.job.Environment
	for _, service := range e.Services {
		s := sandbox.Sidecar{Name: service.Name, Env: service.Env, Image: w.rootOf(service.Image), Ready: service.Ready, Timeout: service.Timeout}
		if img := e.Images[service.Image]; img != nil {
			s.Command, s.Dir, s.Listens = img.Command, filepath.Join("/", img.Dir), img.Listens
		}
		if service.Run != "" {
			s.Command = []string{"/bin/sh", "-c", service.Run}
		}
		all = append(all, s)
	}
	return all
}

// showHarness lets a sandbox start a harness of this worker's.
func (w *workspace) showHarness(spec *sandbox.Spec, program harness.Program) {
	prefix := ""
	if spec.Image != nil && program.Path != "" {
		prefix, spec.Toolchains, spec.Borrowed = sandbox.HostPath, w.host.Mounts, agentTools()
		executed := &program.Path
		if program.Node != "" {
			program.Path, executed = prefix+program.Path, &program.Node
		}
		spec.Borrowed = append(spec.Borrowed, *executed)
		*executed = sandbox.BorrowedPath(*executed)
	}
	spec.Env = append(spec.Env, program.Env()...)
	for _, path := range program.Show {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Host: path, Inside: prefix + path})
	}
}

// agentTools are the programs that harnesses count on. An image's own come first on PATH.
func agentTools() (found []string) {
	for _, path := range []string{"/bin/bash", "/usr/bin/env", "/usr/bin/git", "/usr/lib/git-core/git-remote-http", "/usr/libexec/git-core/git-remote-http"} {
		if _, err := exec.LookPath(path); err == nil {
			found = append(found, path)
		}
	}
	return found
}
