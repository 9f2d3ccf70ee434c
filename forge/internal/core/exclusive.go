package core

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// finishingTime is how long a call has to end by itself before it is cancelled, and then before it is cut off.
const finishingTime = 2 * time.Second

// exclusion is one call's having a repository to itself.
type exclusion struct {
	refusal  error         // for the calls that it ends
	released chan struct{} // receives when a user lets go of the repository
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
// have recorded. So nothing that was read before do is written after it. being completes "demo is being ...".
func (c *Call) Exclusive(being string, do func() error) error {
	r := c.Repo
	e, err := c.exclude(r, being)
	if err != nil {
		return err
	}
	defer func() {
		c.Core.mu.Lock()
		r.exclusion = nil
		c.Core.mu.Unlock()
		close(e.over)
	}()
	c.endOthers(r, e)

	r.opening.Lock()
	defer r.opening.Unlock()
	r.stopWriters()
	err = do()
	r.closeMemory()
	return errors.Join(err, c.startServices(r))
}

// exclude makes every new user of a repository wait.
func (c *Core) exclude(r *Repo, being string) (*exclusion, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.exclusion != nil {
		return nil, r.exclusion.refusal
	}
	r.exclusion = &exclusion{
		refusal: fault.New(fault.Conflict, "%s is being %s, which ends the commands that are under way in it", r.Name, being).
			Hint("runs and queued promotions go on by themselves; check whether this command took effect, and repeat it if not"),
		released: make(chan struct{}, 1), over: make(chan struct{}),
	}
	return r.exclusion, nil
}

// endOthers returns once the call is the repository's only user.
func (c *Call) endOthers(r *Repo, e *exclusion) {
	// A run whose call is cancelled fails, so runs are left alone until they have been interrupted.
	outsiders := func() []*Call {
		return slices.DeleteFunc(c.otherCallsIn(r), func(other *Call) bool { return other.Run != nil })
	}
	e.await(func() bool { return len(outsiders()) == 0 })
	for _, other := range outsiders() {
		other.cancel(e.refusal)
	}
	r.closeTriggers()
	r.closeQueue()
	r.Runs.Close()
	for stuck := false; ; stuck = true {
		end := func(ctx context.Context, cancel context.CancelCauseFunc) {
			if stuck && ctx.Err() != nil {
				cutOff(ctx)
			}
			cancel(e.refusal)
		}
		for _, other := range c.otherCallsIn(r) {
			end(other.ctx, other.cancel)
		}
		for visit := range c.visits.Range {
			if visit := visit.(*peerVisit); visit.repo.Load() == r {
				end(visit.ctx, visit.cancel)
			}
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
	c.Core.mu.Lock()
	defer c.Core.mu.Unlock()
	for other := range c.calls {
		if other != c && slices.Contains(other.acquired, r) {
			others = append(others, other)
		}
	}
	return others
}

func (c *Call) isOnlyUser(r *Repo) bool {
	c.Core.mu.Lock()
	defer c.Core.mu.Unlock()
	return r.users == 1
}
