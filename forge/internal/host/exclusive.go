package host

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/tail"
)

// finishingTime is how long a call has to end by itself before it is cancelled, and then before it is cut off.
const finishingTime = 2 * time.Second

// exclusion keeps new users out of a repository, while one call has it to itself or while it closes.
type exclusion struct {
	refusal  error       // for the calls that it ends
	released tail.Signal // receives when a user lets go of the repository
	over     chan struct{}
}

type cutOffKey struct{}

// WithCutOff names what breaks the connection of the calls that begin under ctx.
// Nothing else ends a call that is stuck on a client which neither reads nor writes.
func WithCutOff(ctx context.Context, cutOff func()) context.Context {
	return context.WithValue(ctx, cutOffKey{}, cutOff)
}

func cutOff(ctx context.Context) {
	if cut, ok := ctx.Value(cutOffKey{}).(func()); ok {
		cut()
	}
}

// Exclusive calls do while nothing else uses the call's repository. It is a restart of that one repository:
// other calls finish or are ended, new ones wait, and runs, checks and triggers go on afterwards from what they
// have recorded. So nothing that was read before do is written after it. The word in being completes "demo is being ...".
func (c *Call) Exclusive(being string, do func() error) error {
	r := c.Repo
	e, err := c.host.exclude(r, being)
	if err != nil {
		return err
	}
	defer c.host.endExclusion(r)
	c.endOthers(r, e)

	r.opening.Lock()
	defer r.opening.Unlock()
	r.stopServices() // again, for what the other calls have started meanwhile
	err = do()
	r.closeServices()
	return errors.Join(err, c.host.openServices(r))
}

// exclude makes every new user of a repository wait.
func (h *Host) exclude(r *Repo, being string) (*exclusion, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.exclusion != nil {
		return nil, r.exclusion.refusal
	}
	r.exclusion = &exclusion{
		refusal: fault.New(fault.Conflict, "%s is being %s, which ends the commands that are under way in it", r.Name, being).
			Hint("runs and queued promotions go on by themselves; check whether this command took effect, and repeat it if not"),
		released: tail.NewSignal(), over: make(chan struct{}),
	}
	return r.exclusion, nil
}

func (h *Host) endExclusion(r *Repo) {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(r.exclusion.over)
	r.exclusion = nil
}

// endOthers returns once the call is the repository's only user.
func (c *Call) endOthers(r *Repo, e *exclusion) {
	// A run whose call is cancelled fails, so runs are left alone until they have been interrupted.
	// A peer polls without end, so waiting for it would gain nothing.
	outsiders := func() []*Call {
		return slices.DeleteFunc(c.otherCallsIn(r), func(other *Call) bool { return other.Run != nil || other.Peer })
	}
	e.await(func() bool { return len(outsiders()) == 0 })
	for _, other := range outsiders() {
		other.cancel(e.refusal)
	}
	r.stopServices() // without r.opening, which the call of a run that is being stopped may need
	for stuck := false; ; stuck = true {
		for _, other := range c.otherCallsIn(r) {
			if stuck && other.ctx.Err() != nil {
				cutOff(other.ctx)
			}
			other.cancel(e.refusal)
		}
		if e.await(func() bool { return c.isOnlyUser(r) }) {
			return
		}
	}
}

// await reports whether the condition came to hold within finishingTime.
func (e *exclusion) await(holds func() bool) bool {
	for patience := time.After(finishingTime); !holds(); {
		select {
		case <-e.released:
		case <-patience:
			return false
		}
	}
	return true
}

func (c *Call) otherCallsIn(r *Repo) (others []*Call) {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	for other := range c.host.calls {
		if other != c && slices.Contains(other.acquired, r) {
			others = append(others, other)
		}
	}
	return others
}

func (c *Call) isOnlyUser(r *Repo) bool {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	return r.users == 1
}
