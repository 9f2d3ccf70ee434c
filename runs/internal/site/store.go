package site

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
	"github.com/bailey-forge/bailey/sandbox"
)

// The folders in a Store's own.
const (
	placesDir  = "places"
	setupDir   = "setup"
	historyDir = "trunk"
	scratchDir = "tmp"
)

// Host is the machine that sandboxes run on.
type Host struct {
	Executor            sandbox.Executor
	Hide, Mounts        []string
	Limits              sandbox.Limits
	AllowPrivateNetwork bool
	Log                 *slog.Logger

	mu   sync.Mutex
	warm []*workspace.Workspace // oldest first
}

func (h *Host) takeWorkspace(path string) *workspace.Workspace {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := slices.IndexFunc(h.warm, func(w *workspace.Workspace) bool { return w.Path == path })
	if at < 0 {
		return &workspace.Workspace{Path: path}
	}
	w := h.warm[at]
	h.warm = slices.Delete(h.warm, at, at+1)
	return w
}

func (h *Host) keepWarm(w *workspace.Workspace) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.warm = append(slices.Delete(h.warm, 0, max(len(h.warm)+1-maxWarm, 0)), w)
}

// Store is the sites of one repository. It is safe for concurrent use.
type Store struct {
	host *Host
	repo *journal.Repo
	dir  string

	trunkHistory sync.Mutex

	mu    sync.Mutex
	inUse map[string]*Site // by folder
}

// Open touches nothing in dir, which need not exist.
func (h *Host) Open(repo *journal.Repo, dir string) *Store {
	return &Store{host: h, repo: repo, dir: dir, inUse: map[string]*Site{}}
}

func (st *Store) path(names ...string) string {
	return filepath.Join(append([]string{st.dir}, names...)...)
}

// Scratch is a folder for files that need not outlast a [Job].
func (st *Store) Scratch() string { return st.path(scratchDir) }

// tryTake returns a site, and whether it is now the caller's. The site may not be on disk yet.
func (st *Store) tryTake(dir string) (s *Site, taken bool) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if s := st.inUse[dir]; s != nil {
		return s, false
	}
	s = &Site{Workspace: st.host.takeWorkspace(filepath.Join(dir, filesDir)), store: st, dir: dir, released: make(chan struct{})}
	st.inUse[dir] = s
	return s, true
}

func (st *Store) take(ctx context.Context, dir string) (*Site, error) {
	for {
		s, taken := st.tryTake(dir)
		if taken {
			return s, nil
		}
		select {
		case <-s.released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Read returns up to limit bytes of a file in a Place's workspace, while its command may be at work.
func (st *Store) Read(placeID, path string, limit int64) ([]byte, error) {
	return (&workspace.Workspace{Path: st.path(placesDir, placeID, filesDir)}).Read(path, limit)
}
