package host

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/refs"
)

// Repo is a repository that the host holds. It is open unless its call was authorized with [Need.Unopened].
type Repo struct {
	Name   string // changes only during [Call.Exclusive]
	Dir    string
	Git    *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Store
	Checks *checks.Runner
	Queue  *queue.Queue

	listed   atomic.Pointer[accounts.Repo]
	editing  sync.Mutex // keeps listed in step with the accounts
	state    sync.Map   // from a *State to its value
	lastUsed atomic.Int64
	open     atomic.Bool
	deleted  atomic.Bool

	opening         sync.Mutex // guards these, and the starting and stopping of services
	onStop, onClose []func()
	stopAnnouncing  func()

	// The host's lock guards these.
	users     int
	exclusion *exclusion
}

func newRepo(listed accounts.Repo) *Repo {
	r := &Repo{Name: listed.Name, Dir: listed.Dir}
	r.listed.Store(&listed)
	return r
}

// Listed is the repository's entry in the accounts, as it is now.
func (r *Repo) Listed() accounts.Repo { return *r.listed.Load() }

// Follows reports whether another forge is the repository's home.
func (r *Repo) Follows() bool { return r.Git.Snapshot().Follows() }

// Protects reports whether the policy protects a branch, which is then no Place's.
func (r *Repo) Protects(branch string) bool {
	rules, err := r.Jailer.Policy(r.Git.Snapshot())
	return err == nil && rules.Protects(branch)
}

// Deleted reports whether the repository has been deleted. Its name may then be another's.
func (r *Repo) Deleted() bool { return r.deleted.Load() }

// OnStop is for [Service.Open]. stop must end all that the service writes to the repository or sends from it,
// and may be called more than once.
func (r *Repo) OnStop(stop func()) { r.onStop = append(r.onStop, stop) }

// OnClose is for [Service.Open]. release is called once, after every service has stopped
// and after the work of [Call.Exclusive].
func (r *Repo) OnClose(release func()) { r.onClose = append(r.onClose, release) }

// WarnOfDamage names the damaged records that the repository's lists leave out.
// Reading a list is what finds them, so this comes afterwards.
func (r *Repo) WarnOfDamage(ctx context.Context) {
	for _, d := range slices.Concat(r.Git.Damaged(), r.Jailer.Pushes.Damaged()) {
		shown := d.Shown()
		notice.Warn(ctx, shown.WithCause("in %s, %s, so lists may leave it out", r.Name, shown.Cause))
	}
}

func (r *Repo) markUsed() { r.lastUsed.Store(time.Now().UnixNano()) }

func (r *Repo) stopServices() {
	for _, stop := range slices.Backward(r.onStop) {
		stop()
	}
}

func (r *Repo) closeServices() {
	r.stopServices()
	for _, release := range slices.Backward(r.onClose) {
		release()
	}
	r.onStop, r.onClose = nil, nil
}

func (r *Repo) close() {
	if !r.open.Swap(false) {
		return
	}
	r.stopAnnouncing()
	r.closeServices()
	r.state.Clear()
	r.Git.Close()
}

// Repos lists the repositories that the host has held since it started. Some may be closed.
func (h *Host) Repos() []*Repo {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.repos))
}

// IsOpen reports whether a repository is open, without opening it.
func (h *Host) IsOpen(listed accounts.Repo) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.repos[listed.Dir]
	return r != nil && r.open.Load()
}

// Acquire opens a repository for a service, and keeps it open until release is called. It checks no permission.
func (h *Host) Acquire(ctx context.Context, listed accounts.Repo) (r *Repo, release func(), err error) {
	if r, err = h.hold(ctx, listed); err != nil {
		return nil, nil, err
	}
	if err := h.open(r); err != nil {
		h.release(r)
		return nil, nil, err
	}
	return r, func() { h.release(r) }, nil
}

// Use is [Host.Acquire] by name, for the length of a function.
func (h *Host) Use(ctx context.Context, name string, use func(*Repo) error) error {
	listed, err := h.config.Accounts.Repos.Repo(ctx, name)
	if err != nil {
		return err
	}
	r, release, err := h.Acquire(ctx, listed)
	if err != nil {
		return err
	}
	defer release()
	return use(r)
}

// hold keeps a repository on disk until it is released. It waits while a call has the repository to itself.
func (h *Host) hold(ctx context.Context, listed accounts.Repo) (*Repo, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.repos[listed.Dir]
	if r == nil {
		r = newRepo(listed)
		h.repos[listed.Dir] = r
	}
	for r.exclusion != nil {
		over := r.exclusion.over
		h.mu.Unlock()
		select {
		case <-over:
		case <-ctx.Done():
		}
		h.mu.Lock()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r = cmp.Or(h.repos[listed.Dir], r) // one that has closed is replaced
	}
	if r.Deleted() { // its last user may be closing it
		return nil, accounts.NoRepo(listed.Name)
	}
	r.users++
	return r, nil
}

func (h *Host) open(r *Repo) error {
	r.opening.Lock()
	defer r.opening.Unlock()
	if r.open.Load() {
		return nil
	}
	git, err := h.storage.Open(h.RepoPath(r.Dir))
	if err != nil {
		return err
	}
	if r.Jailer, err = jailer.New(git, h.config.Jailer); err != nil {
		git.Close()
		return err
	}
	r.Git = git
	r.open.Store(true)
	r.markUsed()
	h.opened.Send()
	r.stopAnnouncing = h.announceEntries(r)
	return h.openServices(r)
}

// openServices starts all that works on an open repository, or else closes it. The caller holds r.opening.
func (h *Host) openServices(r *Repo) error {
	keys, directory, log := h.keys(), h.directory(r), h.config.Log.With("repo", r.Name)
	forge, keyring := keys.Forge, keys.Keyring(directory)
	r.Places = places.NewStore(places.Config{Repo: r.Git, Jailer: r.Jailer, Directory: directory, Members: h.config.Accounts.Groups.Humans, Log: log}, forge, keyring)
	sandboxes := h.sandboxes(r)
	r.Checks = checks.NewRunner(checks.Config{Places: r.Places, Forge: forge, Checker: sandboxes, Images: sandboxes, Slots: sandboxes, Announce: h.Announce, Log: log})
	r.Queue = queue.New(queue.Config{Places: r.Places, Checks: r.Checks, Forge: forge, Keyring: keyring, Marker: QueueMarker(h.config.Dir, r.Dir), Log: log})
	for _, s := range h.services {
		if s.Open == nil {
			continue
		}
		if err := s.Open(r); err != nil {
			r.close()
			return err
		}
	}
	return nil
}

func (h *Host) release(r *Repo) {
	h.mu.Lock()
	r.users--
	remove := r.users == 0 && r.Deleted()
	if r.exclusion != nil {
		r.exclusion.released.Send()
	}
	h.mu.Unlock()
	if !remove {
		return
	}
	r.close()
	if err := removeFolder(h.RepoPath(r.Dir)); err != nil {
		h.config.Log.Warn("a deleted repository is still on disk", "path", h.RepoPath(r.Dir), "error", err)
	}
	h.mu.Lock()
	delete(h.repos, r.Dir)
	h.mu.Unlock()
}
