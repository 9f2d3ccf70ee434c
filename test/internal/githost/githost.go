// Package githost is a git host that is not Bailey, on loopback.
package githost

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
	"github.com/sosedoff/gitkit"
)

// Host serves bare repositories over HTTP.
type Host struct {
	*httptest.Server
	Down atomic.Bool // makes it answer 503
	Cut  atomic.Bool // makes it hang up in the middle of a transfer

	t   testing.TB
	dir string
}

// Start runs a host until the test ends. It wants the password, unless that is empty.
func Start(t testing.TB, password string) *Host {
	log.SetOutput(io.Discard) // gitkit logs each request
	h := &Host{t: t, dir: t.TempDir()}
	git := gitkit.New(gitkit.Config{Dir: h.dir, Auth: password != ""})
	git.AuthFunc = func(given gitkit.Credential, _ *gitkit.Request) (bool, error) { return given.Password == password, nil }
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case h.Down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.HasSuffix(r.URL.Path, "/objects/batch"):
			http.NotFound(w, r) // it has no Git LFS
		case h.Cut.Load() && r.Method == http.MethodPost:
			whole := httptest.NewRecorder()
			git.ServeHTTP(whole, r)
			w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
			_, _ = w.Write(whole.Body.Bytes()[:strings.Index(whole.Body.String(), "PACK")+40])
		default:
			git.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(h.Close)
	return h
}

// Create makes an empty repository, and returns its address and its folder.
func (h *Host) Create(name, trunk string) (url, dir string) {
	dir = filepath.Join(h.dir, name+".git")
	rig.Run(h.t, exec.Command("git", "init", "--bare", "--initial-branch", trunk, dir)).OK()
	return h.URL + "/" + name + ".git", dir
}

// Refs lists a repository's refs, by their short names.
func (h *Host) Refs(dir string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(rig.Run(h.t, exec.Command("git", "-C", dir, "for-each-ref", "--format=%(refname:short) %(objectname)")).Stdout) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = id
	}
	return refs
}
