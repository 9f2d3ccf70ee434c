// Package site keeps the folders in which sandboxes work.
//
// A [Site] is a checkout, a home and as much of git's history as its command may see. There is one
// for each open Place that has had a run, one for each cached result of the set-up hook, and one
// for each check while it lasts. All are caches: git has whatever matters, so a site that is in any
// doubt is removed and made again.
//
// A [Host] is what all repositories share, a [Store] is the sites of one, and a [Job] is one pass or
// check, which fills sites and describes sandboxes on them.
package site

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
)

const (
	sealVersion = 1
	maxWarm     = 8 // idle workspaces that keep what they know of their files; the others read them again
)

// The parts of a site.
const (
	filesDir   = "files"
	homeDir    = "home"
	objectsDir = "objects"
	sealFile   = "site.json" // written last, and removed first
)

// Site is a folder with all that a sandbox works on. It belongs to one user until [Site.Release].
type Site struct {
	*workspace.Workspace
	store *Store
	dir   string

	doomed   bool // guarded by the Store's lock
	released chan struct{}
}

func (s *Site) path(name string) string { return filepath.Join(s.dir, name) }

// seal says that a site is whole, and which result of the set-up hook it holds.
type seal struct {
	Version int      `json:"version"`
	Boot    string   `json:"boot"`
	Setup   string   `json:"setup,omitempty"`
	Made    []string `json:"made,omitempty"`
}

// boot names this start of the host. Nothing in a site is synced, by the forge or by the commands that
// fill it, so a power cut can tear any of its files. No power cut leaves this name as it was.
var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cmp.Or(strings.TrimSpace(string(id)), refs.NewID()) // without one, trust only what this process made
})

func (s *Site) readSeal() (found seal, whole bool) {
	data, err := os.ReadFile(s.path(sealFile))
	return found, err == nil && refs.DecodeVersioned(data, sealVersion, &found) == nil && found.Boot == boot()
}

func (s *Site) writeSeal(content seal) error {
	content.Version, content.Boot = sealVersion, boot()
	data, err := json.Marshal(content)
	return cmp.Or(err, failpoint.WriteFile(s.path(sealFile), data))
}

// unseal keeps half a site from passing for a whole one.
func (s *Site) unseal() { _ = os.Remove(s.path(sealFile)) }

// Discard releases a site, and removes it.
func (s *Site) Discard() {
	s.unseal()
	s.store.remove(s.dir)
	s.leave()
}

// Release leaves a site for its next user.
func (s *Site) Release() {
	store := s.store
	store.mu.Lock()
	if s.doomed {
		store.mu.Unlock()
		s.Discard()
		return
	}
	defer store.mu.Unlock()
	if filepath.Dir(s.dir) == store.path(placesDir) {
		store.host.keepWarm(s.Workspace)
	}
	delete(store.inUse, s.dir)
	close(s.released)
}

func (s *Site) leave() {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	delete(s.store.inUse, s.dir)
	close(s.released)
}
