package host

import (
	"cmp"
	"context"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
)

// A repository with no work pending stays open for idleTime after its last use, if it is among the keptOpen
// that were used last. The others close after shortIdleTime, so memory and descriptors do not grow with their number.
const (
	idleTime      = time.Hour
	shortIdleTime = 20 * time.Second
	keptOpen      = 16
)

func (h *Host) keepClosingIdle(ctx context.Context) {
	for {
		opened, wait := h.opened, idleTime
		if h.CloseIdle(ctx, time.Now()) > keptOpen {
			opened, wait = nil, shortIdleTime/2
		}
		select {
		case <-ctx.Done():
			return
		case <-opened:
		case <-time.After(wait):
		}
	}
}

// CloseIdle closes the repositories that are idle at a time, and that a restart would leave closed.
// It returns how many are still open only because they were used of late, or are busy.
func (h *Host) CloseIdle(ctx context.Context, now time.Time) (left int) {
	type use struct {
		repo *Repo
		last int64
	}
	var uses []use
	for _, r := range h.Repos() {
		if r.open.Load() {
			uses = append(uses, use{r, r.lastUsed.Load()})
		}
	}
	if len(uses) <= keptOpen && !slices.ContainsFunc(uses, func(u use) bool { return u.last < now.Add(-idleTime).UnixNano() }) {
		return len(uses)
	}
	pending, err := h.pending(ctx)
	if err != nil {
		h.config.Log.Warn("cannot tell which repositories are idle", "error", err)
		return 0
	}
	uses = slices.DeleteFunc(uses, func(u use) bool {
		return slices.ContainsFunc(pending, func(listed accounts.Repo) bool { return listed.Dir == u.repo.Dir })
	})
	slices.SortFunc(uses, func(x, y use) int { return cmp.Compare(y.last, x.last) })
	for i, u := range uses {
		limit := idleTime
		if i >= keptOpen {
			limit = shortIdleTime
		}
		if !h.closeIfUnusedSince(u.repo, now.Add(-limit)) {
			left++
		}
	}
	if len(uses) > keptOpen && left <= keptOpen {
		runtime.GC() // a pool empties only at the second collection
		debug.FreeOSMemory()
	}
	return left
}

// closeIfUnusedSince need not ask for pending work again: that comes only through a call or a ledger entry, and both count as a use.
func (h *Host) closeIfUnusedSince(r *Repo, since time.Time) bool {
	h.mu.Lock()
	idle := r.users == 0 && !r.Deleted() && r.open.Load() && !r.Git.Maintenance.Busy() && r.lastUsed.Load() < since.UnixNano()
	if idle {
		r.exclusion = &exclusion{over: make(chan struct{})}
	}
	h.mu.Unlock()
	if idle {
		r.close()
		h.mu.Lock()
		h.repos[r.Dir] = newRepo(r.Listed()) // so that all which r points to can be freed
		h.mu.Unlock()
		h.endExclusion(r)
	}
	return idle
}
