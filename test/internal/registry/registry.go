// Package registry is an OCI registry on loopback, and the images that tests build for it.
package registry

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Registry lasts until its test ends.
type Registry struct {
	Host string

	t         testing.TB
	store     http.Handler
	intercept atomic.Pointer[Interceptor]
	blobs     atomic.Int64
}

// An Interceptor may answer a request in the registry's place.
type Interceptor func(http.ResponseWriter, *http.Request) (answered bool)

// Start runs an empty registry that is open to all.
func Start(t testing.TB) *Registry {
	r := &Registry{t: t, store: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if intercept := r.intercept.Load(); intercept != nil && *intercept != nil && (*intercept)(w, request) {
			return
		}
		if strings.Contains(request.URL.Path, "/blobs/") {
			r.blobs.Add(1)
		}
		r.store.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	return r
}

// Intercept replaces the interceptor, which may be nil.
func (r *Registry) Intercept(intercept Interceptor) { r.intercept.Store(&intercept) }

// Blobs counts the layers and configurations that have been asked for.
func (r *Registry) Blobs() int { return int(r.blobs.Load()) }

// Down is an Interceptor for an outage.
func Down(w http.ResponseWriter, _ *http.Request) bool {
	w.WriteHeader(http.StatusServiceUnavailable)
	return true
}

// Private is an Interceptor that wants a token, which it gives for a login of the form USER:PASSWORD.
func Private(login string) Interceptor {
	token := fmt.Sprintf("%x", sha256.Sum256([]byte(login)))
	return func(w http.ResponseWriter, r *http.Request) bool {
		switch user, password, _ := r.BasicAuth(); {
		case r.Header.Get("Authorization") == "Bearer "+token:
			return false
		case r.URL.Path == "/token" && user+":"+password == login:
			fmt.Fprintf(w, `{"token": %q}`, token)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			http.Error(w, "not with "+password, http.StatusUnauthorized)
		}
		return true
	}
}

// Image is for this machine's processor unless it names another.
type Image struct {
	v1.Config
	Architecture string
	Layers       [][]byte
}

// Push stores an image under a name such as team/dev:1. It returns the full name, and describes the manifest.
func (r *Registry) Push(name string, image Image) (string, v1.Descriptor) {
	file := v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: image.Config}
	if image.Architecture != "" {
		file.Architecture = image.Architecture
	}
	repo, _, _ := strings.Cut(name, ":")
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: r.pushBlob(repo, types.OCIConfigJSON, r.encode(file))}
	for _, layer := range image.Layers {
		manifest.Layers = append(manifest.Layers, r.pushBlob(repo, types.OCIUncompressedLayer, layer))
	}
	pushed := r.pushManifest(name, manifest.MediaType, r.encode(manifest))
	pushed.Platform = file.Platform()
	return r.Host + "/" + name, pushed
}

// PushIndex stores a list of images that are in the same repository.
func (r *Registry) PushIndex(name string, images ...v1.Descriptor) string {
	r.pushManifest(name, types.OCIImageIndex, r.encode(v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex, Manifests: images}))
	return r.Host + "/" + name
}

func (r *Registry) pushBlob(repo string, kind types.MediaType, data []byte) v1.Descriptor {
	d := describe(kind, data)
	r.send(http.MethodPost, repo+"/blobs/uploads/?digest="+d.Digest.String(), kind, data)
	return d
}

func (r *Registry) pushManifest(name string, kind types.MediaType, data []byte) v1.Descriptor {
	r.send(http.MethodPut, strings.Replace(name, ":", "/manifests/", 1), kind, data)
	return describe(kind, data)
}

// Digest is the name of a layer in a registry.
func Digest(layer []byte) string { return describe("", layer).Digest.String() }

func describe(kind types.MediaType, data []byte) v1.Descriptor {
	return v1.Descriptor{MediaType: kind, Size: int64(len(data)), Digest: v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256(data))}}
}

func (r *Registry) send(method, path string, kind types.MediaType, data []byte) {
	request, reply := httptest.NewRequest(method, "/v2/"+path, bytes.NewReader(data)), httptest.NewRecorder()
	request.Header.Set("Content-Type", string(kind))
	if r.store.ServeHTTP(reply, request); reply.Code != http.StatusCreated {
		r.t.Fatalf("the registry answers %s with %d %s", path, reply.Code, reply.Body)
	}
}

func (r *Registry) encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		r.t.Fatal(err)
	}
	return data
}

// Files are the contents of a layer. A name that ends in a slash is a folder, and content that starts with "-> " a link.
type Files map[string]string

// Layer returns an archive in which each file is executable, and belongs to root.
func (files Files) Layer() []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header, content := &tar.Header{Name: name, Mode: 0o755}, files[name]
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			header.Typeflag, header.Linkname, content = tar.TypeSymlink, target, ""
		}
		header.Size = int64(len(content))
		_ = archive.WriteHeader(header) // a buffer takes everything
		_, _ = io.WriteString(archive, content)
	}
	archive.Close()
	return data.Bytes()
}

var libraryPath = regexp.MustCompile(`(?m)(/\S+) \(0x`)

// FromHost is [Copy] for programs, with the libraries that they load.
func FromHost(t testing.TB, paths ...string) Files {
	t.Helper()
	listed, _ := exec.Command("ldd", paths...).Output() // it fails if one is no program, and still lists the others
	for _, found := range libraryPath.FindAllSubmatch(listed, -1) {
		paths = append(paths, string(found[1]))
	}
	return Copy(t, paths...)
}

// Copy copies files of this machine to the same paths.
func Copy(t testing.TB, paths ...string) Files {
	t.Helper()
	files := Files{}
	for _, path := range paths {
		if _, copied := files[path[1:]]; copied {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[path[1:]] = string(content)
	}
	return files
}

// Musl is laid out as Alpine is: BusyBox for every command, and musl as the only C library. With compat,
// musl also answers to the name of glibc's loader, although it cannot start most programs that ask for that.
func Musl(t testing.TB, compat bool) Files {
	t.Helper()
	loaders, _ := filepath.Glob("/lib/ld-musl-*.so.1")
	applets, err := exec.Command("/bin/busybox", "--list-full").Output()
	if len(loaders) == 0 || err != nil {
		t.Fatal("musl or BusyBox is missing; run scripts/need-test-tools")
	}
	files := Files{"etc/passwd": "root:x:0:0:root:/root:/bin/ash\n", "var/run": "-> /run"}
	for applet := range strings.FieldsSeq(string(applets)) {
		files[applet] = "-> /bin/busybox"
	}
	maps.Copy(files, Copy(t, "/bin/busybox", loaders[0]))
	if compat {
		files["lib64/ld-linux-x86-64.so.2"], files["lib/ld-linux-aarch64.so.1"] = "-> "+loaders[0], "-> "+loaders[0]
	}
	return files
}
