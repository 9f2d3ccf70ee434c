package worker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/sandbox"
)

const sealVersion = 1

// The parts of a folder.
const (
	filesDir   = "files"
	homeDir    = "home"
	configFile = "gitconfig"
	sealFile   = "site.json" // written last, and removed first
)

// folder is a workspace with its home. It is only a cache, so one that is in any doubt is made again.
type folder struct {
	host     *Host
	dir      string
	building chan struct{} // held by the job that fills it, where jobs share it

	// Guarded by the host's lock.
	users  int
	doomed bool
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// seal says that a folder is whole, and what went into it.
type seal struct {
	Version     int    `json:"version"`
	Boot        string `json:"boot"`
	Setup       string `json:"setup,omitempty"`
	Access      string `json:"access,omitempty"`
	Environment string `json:"environment,omitempty"`
	// Missing has the URLs of the LFS objects for which the set-up hook saw only a pointer.
	Missing []string `json:"missing,omitempty"`
}

// boot names this start of the host. Nothing in a folder is synced, so a power cut can tear any of its files.
// No power cut leaves this name as it was.
var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cmp.Or(strings.TrimSpace(string(id)), refs.NewID()) // without one, trust only what this process made
})

func (f *folder) readSeal() (found seal, whole bool) {
	data, err := os.ReadFile(f.path(sealFile))
	return found, err == nil && refs.DecodeVersioned(data, sealVersion, &found) == nil && found.Boot == boot()
}

func (f *folder) writeSeal(content seal) error {
	content.Version, content.Boot = sealVersion, boot()
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	if f.doomed {
		return nil
	}
	return failpoint.WriteFile(f.path(sealFile), data)
}

func (f *folder) unseal() { _ = os.Remove(f.path(sealFile)) }

// reset leaves an empty workspace and an empty home.
func (f *folder) reset(executor sandbox.Executor) error {
	f.unseal()
	if err := sandbox.RemoveAll(f.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	for _, name := range []string{filesDir, homeDir} {
		if err := os.Mkdir(f.path(name), 0o755); err != nil {
			return err
		}
		if err := executor.Own(f.path(name)); err != nil {
			return err
		}
	}
	return nil
}

// release ends one use of a folder. The last user of one that anybody has doomed removes it.
func (f *folder) release(doom bool) {
	h := f.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if f.doomed = f.doomed || doom; f.doomed {
		f.unseal() // so that it also goes after a crash
	}
	if f.users--; f.users > 0 {
		return
	}
	if f.doomed {
		f.users++
		h.mu.Unlock()
		h.remove(f.dir)
		h.mu.Lock()
	}
	delete(h.folders, f.dir)
}

func (h *Host) remove(path string) {
	if err := sandbox.RemoveAll(path); err != nil {
		h.Log.Warn("a workspace is still on disk", "error", err)
	}
}

func digest(words ...string) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", words)))
}
