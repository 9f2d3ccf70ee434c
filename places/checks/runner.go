package checks

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/worker"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
)

// Config is what a [Runner] needs.
type Config struct {
	Places   *places.Store
	Checker  Checker // nil on a forge with no sandbox
	Announce func()  // called when a check starts or ends, which no ledger entry records
	Log      *slog.Logger
}

// Runner runs the checks of one repository, and knows which are running. It is safe for concurrent use.
type Runner struct {
	config Config
	store  *places.Store
	wake   tail.Signal

	mu      sync.Mutex
	asked   []*job
	running map[object.ID]*treeRun // by tree
	recent  []places.Checked       // with their output, oldest first
}

// job is a user's request to check a Place.
type job struct {
	place string
	again bool
	done  chan struct{}
	err   error
}

// NewRunner returns a Runner that takes no work of its own until [Runner.Start].
func NewRunner(config Config) *Runner {
	return &Runner{config: config, store: config.Places, wake: tail.NewSignal(), running: map[object.ID]*treeRun{}}
}

// Start checks each new head in the background. The queue has its own worker, so a slow check here holds up no promotion.
func (r *Runner) Start() (stop func()) {
	return worker.Start(r.store.Repo, r.config.Log, r.wake, r.next)
}

func (r *Runner) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// Forget drops the output of checks that is kept in memory, which a purge cannot rewrite.
func (r *Runner) Forget() { r.locked(func() { r.recent = nil }) }

// Ask has the policy's checks run on the result of merging a Place now, without landing it.
// With again, failures on that very tree are not reused. The checks go on if the caller does not wait.
func (r *Runner) Ask(ctx context.Context, name string, again, wait bool) (places.Place, error) {
	at, p, err := r.store.FindOpen(name, "")
	if err != nil {
		return p, err
	}
	if err := at.AtHome("run checks"); err != nil {
		return p, err
	}
	if err := r.store.PolicyAt(at).Invalid; err != nil {
		return p, err
	}
	asked := &job{place: p.ID, done: make(chan struct{})}
	r.locked(func() {
		if i := slices.IndexFunc(r.asked, func(j *job) bool { return j.place == p.ID }); i >= 0 {
			asked = r.asked[i]
		} else {
			r.asked = append(r.asked, asked)
		}
		asked.again = asked.again || again
	})
	r.wake.Send()
	if !wait {
		return p, nil
	}
	select {
	case <-asked.done:
	case <-ctx.Done():
		return p, context.Cause(ctx)
	}
	if asked.err != nil {
		return p, asked.err
	}
	return r.store.Find(p.ID)
}

// next runs the checks that were asked for first, or else those of the oldest head that has none.
// tried keeps it from repeating a head whose checks cannot start, such as one that conflicts with the trunk.
func (r *Runner) next(ctx context.Context, tried *worker.Attempts) (worked bool, err error) {
	var asked *job
	r.locked(func() {
		if len(r.asked) > 0 {
			asked, r.asked = r.asked[0], r.asked[1:]
		}
	})
	if asked != nil {
		err := r.Run(ctx, asked.place, asked.again, nil)
		if disk.Trouble(err) {
			r.locked(func() { r.asked = append(r.asked, asked) })
			return true, err
		}
		asked.err = err
		close(asked.done)
		return true, nil
	}
	rules := r.store.Policy()
	if len(rules.Checks) == 0 {
		return false, nil
	}
	_, open, err := r.store.Opened()
	if err != nil {
		return false, err
	}
	p := tried.Next(open, rules.Rules, func(p *places.Place) bool { return Due(rules, p) })
	if p == nil {
		return false, nil
	}
	if err := r.Run(ctx, p.ID, false, nil); fault.KindOf(err) == fault.Internal {
		return true, err
	}
	return true, nil
}
