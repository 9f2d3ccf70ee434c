package host

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/checks"
)

// Service is work that goes on with nobody calling. Every field may be nil.
// Services start and open in the order in which the host is given them, and stop in the reverse order.
type Service struct {
	// Start is called once, before any repository opens.
	Start func(context.Context) error
	// Run is called in a goroutine once the forge serves. Its context ends when the forge begins to stop.
	Run func(context.Context)
	// Stop is called when the forge begins to stop, while calls may be under way. It may be called again,
	// and also if Start failed or was never reached.
	Stop func()

	// Open begins the work in a repository, and gives [Repo.OnStop] or [Repo.OnClose] the way to end it.
	// It is called again after [Call.Exclusive].
	Open func(*Repo) error
	// Pending names those of the repositories that have work to do. They open when the forge starts, and stay open.
	Pending func(ctx context.Context, all []accounts.Repo) (names []string, err error)

	// Lookup answers for an actor who has no account on this forge.
	Lookup func(*Repo, identity.Query) (identity.Profile, bool)
	// Restrict takes rights away from an actor who has one.
	Restrict func(*Repo, *identity.Profile)
	// Sandboxes is where a repository's checks execute. It is called before Open, and its result is used only after that.
	Sandboxes func(*Repo) Sandboxes
}

// Sandboxes executes checks, and bounds how many execute at once.
type Sandboxes interface {
	checks.Checker
	checks.Images
	checks.Slots
}

// sandboxes is nil if no service has any.
func (h *Host) sandboxes(r *Repo) Sandboxes {
	for _, s := range h.services {
		if s.Sandboxes != nil {
			return s.Sandboxes(r)
		}
	}
	return nil
}

// Start starts the services. The caller closes the host even if it fails.
func (h *Host) Start(ctx context.Context, services []Service) error {
	h.services = services
	for _, s := range services {
		if s.Start == nil {
			continue
		}
		if err := s.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Resume goes on, in the background, with the work that was pending when the forge last stopped.
// It is called once the forge serves, since runs call back into it.
func (h *Host) Resume() {
	for _, s := range h.services {
		if s.Run != nil {
			h.Go(s.Run)
		}
	}
	h.Go(func(ctx context.Context) {
		h.openPending(ctx)
		h.keepClosingIdle(ctx)
	})
}

// Go does some work in the background. Its context ends when the forge begins to stop, and [Host.Close] waits for it.
func (h *Host) Go(work func(context.Context)) { h.background.Go(func() { work(h.lifetime) }) }

// Lifetime ends when the forge begins to stop.
func (h *Host) Lifetime() context.Context { return h.lifetime }

// Interrupt stops the work that could keep a call waiting, such as runs. That work goes on at the next start.
func (h *Host) Interrupt() {
	h.interrupt()
	for _, s := range slices.Backward(h.services) {
		if s.Stop != nil {
			s.Stop()
		}
	}
}

// Close must come after the last call has ended.
func (h *Host) Close() {
	h.Interrupt()
	h.background.Wait()
	for _, r := range h.Repos() {
		r.close()
	}
}

// pending lists the repositories in which some service has work to do. Beside an error, the list may lack some.
func (h *Host) pending(ctx context.Context) ([]accounts.Repo, error) {
	all, err := h.config.Accounts.Repos.Repos(ctx)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, s := range h.services {
		if s.Pending == nil {
			continue
		}
		names, pendingErr := s.Pending(ctx, all)
		err = errors.Join(err, pendingErr)
		for _, name := range names {
			named[strings.ToLower(name)] = true
		}
	}
	return slices.DeleteFunc(all, func(listed accounts.Repo) bool { return !named[strings.ToLower(listed.Name)] }), err
}

func (h *Host) openPending(ctx context.Context) {
	pending, err := h.pending(ctx)
	if err != nil && ctx.Err() == nil {
		h.config.Log.Error("some pending work cannot resume", "error", err)
	}
	for _, listed := range pending {
		if ctx.Err() != nil {
			return
		}
		if _, release, err := h.Acquire(ctx, listed); err != nil {
			h.config.Log.Error("cannot resume a repository's work", "repo", listed.Name, "error", err)
		} else {
			release()
		}
	}
}

// State is what a service keeps for each open repository. Only the holder of the State can reach it.
// The zero State is ready to use.
type State[T any] struct {
	_ byte // its address is the key, and values without a size may share one
}

// Of returns the state of a repository. It starts as a zero T, and lasts until the repository closes.
func (s *State[T]) Of(r *Repo) *T {
	state, ok := r.state.Load(s)
	if !ok {
		state, _ = r.state.LoadOrStore(s, new(T))
	}
	return state.(*T)
}
