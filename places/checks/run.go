package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/merge"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxOutputBytes = 64 << 10
	// maxRecentTrees bounds the results that are kept for reuse beside those of open Places.
	maxRecentTrees = 64
	// checkGrace is what a Checker gets beyond a check's timeout, to wait for a sandbox and to set it up.
	checkGrace = time.Hour
)

// ErrSuperseded ends work on a head that is no longer wanted.
var ErrSuperseded = fault.New(fault.Conflict, "the Place changed while its checks ran").Hint("`place show {repo} PLACE` says how it stands now")

// treeRun is the checks of one tree while they run.
type treeRun struct {
	place, check string
	done         chan struct{}
}

// Run runs and records the checks of a Place's merge result. It gives up with [ErrSuperseded] once the Place
// has another head, is closed, or is no longer accepted by wanted, which may be nil.
func (r *Runner) Run(ctx context.Context, id string, again bool, wanted func(places.Place) bool) (err error) {
	s := r.store
	at, p, err := s.FindOpen(id, "")
	if err != nil {
		return err
	}
	rules := s.PolicyAt(at)
	if len(rules.Checks) == 0 {
		return rules.Invalid
	}
	current := func(now places.Place) bool {
		return now.State == places.Open && now.Head == p.Head && (wanted == nil || wanted(now))
	}
	ctx, stop := r.while(ctx, p.ID, current)
	defer stop()
	objects := s.Repo.NewQuarantine()
	defer objects.Close()
	commit, err := merge.Commit(ctx, s, at, objects, p, s.Repo.Forge().Name, places.Promotion{})
	if err != nil {
		return causeOr(ctx, err)
	}
	request := Request{At: at, Objects: objects}
	if request.Commit, err = objects.PutCommit(s.Repo.Forge(), commit); err != nil {
		return err
	}
	run, err := r.lockTree(ctx, commit.Tree, p.ID)
	if err != nil {
		return err
	}
	defer r.locked(func() {
		delete(r.running, commit.Tree)
		close(run.done)
		r.config.Announce()
	})
	checked := places.Checked{Trunk: at.TrunkTip(), Tree: commit.Tree}
	if checked.Results, err = r.runAll(ctx, run, request, commit.Tree, rules, again); err != nil {
		return causeOr(ctx, err)
	}
	r.locked(func() {
		run.check, r.recent = "", append(r.recent[max(len(r.recent)+1-maxRecentTrees, 0):], checked)
	})
	_, err = s.Amend(context.WithoutCancel(ctx), identity.Forge(s.Repo), p.ID, func(now *places.Place) (places.Operation, error) {
		if !current(*now) {
			return places.Operation{}, ErrSuperseded
		}
		if trunk := s.Repo.Snapshot().TrunkTip(); checked.Trunk != trunk && now.Checked.Trunk == trunk {
			return places.Operation{}, nil // the other worker has results for a later merge
		}
		return record(now, checked), nil
	})
	return err
}

// causeOr prefers the reason why ctx ended, since err is then only its effect.
func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// while returns a context that ends once holds is false of a Place.
func (r *Runner) while(ctx context.Context, id string, holds func(places.Place) bool) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		_, _ = r.store.Await(ctx, id, func(p places.Place) bool { return !holds(p) })
		cancel(ErrSuperseded)
	})
	return ctx, func() {
		cancel(nil)
		watcher.Wait()
	}
}

// lockTree waits for others who check the same tree, so that their results can be reused.
func (r *Runner) lockTree(ctx context.Context, tree object.ID, place string) (*treeRun, error) {
	for {
		r.mu.Lock()
		other := r.running[tree]
		if other == nil {
			defer r.mu.Unlock()
			r.running[tree] = &treeRun{place: place, done: make(chan struct{})}
			return r.running[tree], nil
		}
		r.mu.Unlock()
		select {
		case <-other.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// runningFor names the check that is running for a Place, if one is.
func (r *Runner) runningFor(place string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.running {
		if run.place == place {
			return run.check
		}
	}
	return ""
}

// record gives a Place new results. Only the operation keeps their output. There is none if the Place has these results already.
func record(p *places.Place, checked places.Checked) places.Operation {
	op := places.Operation{Kind: places.KindCheck, Checks: checked.Results}
	if p.Checked.Tree == checked.Tree && slices.EqualFunc(p.Checked.Results, checked.Results, func(x, y places.Result) bool { return x.Time.Equal(y.Time) }) {
		return places.Operation{}
	}
	p.Checked, p.Checked.Results = checked, slices.Clone(checked.Results)
	for i := range p.Checked.Results {
		p.Checked.Results[i].Output = ""
	}
	return op
}

// runAll runs each check that has no result to reuse.
func (r *Runner) runAll(ctx context.Context, run *treeRun, request Request, tree object.ID, rules *places.Policy, again bool) (results []places.Result, err error) {
	known, err := r.knownResults(tree)
	if err != nil {
		return nil, err
	}
	for i, check := range rules.Checks {
		if earlier := resultFor(known, rules.CheckKeys[i]); earlier != nil && !earlier.NotRun && (earlier.Passed() || !again) {
			earlier.Reused = true
			results = append(results, *earlier)
			continue
		}
		r.locked(func() { run.check = check.Name })
		r.config.Announce()
		request.Check = check
		result, err := r.runOne(ctx, request)
		if err := causeOr(ctx, err); err != nil {
			return nil, err
		}
		result.Key = rules.CheckKeys[i]
		results = append(results, result)
	}
	return results, nil
}

// knownResults gathers earlier results for a tree, newest first.
func (r *Runner) knownResults(tree object.ID) (known []places.Result, err error) {
	r.locked(func() {
		for _, checked := range r.recent {
			if checked.Tree == tree {
				known = append(known, checked.Results...)
			}
		}
	})
	same, err := r.store.Select(maxRecentTrees, func(p *places.Place) bool { return p.Checked.Tree == tree })
	if err != nil {
		return nil, err
	}
	for _, p := range same {
		h, err := r.store.History(p)
		if r.store.Repo.NoteDamage(places.RefPrefix+p.ID, err) != nil {
			continue // the checks simply run again
		}
		if err != nil {
			return nil, err
		}
		known = append(known, h.Results...)
	}
	slices.SortStableFunc(known, func(x, y places.Result) int { return y.Time.Compare(x.Time) })
	return known, nil
}

// runOne fails only on trouble with the disk, which is temporary. Any other failure of the sandbox gives a result
// that says that the check was not run, so that it cannot stall the queue.
func (r *Runner) runOne(ctx context.Context, request Request) (places.Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, request.Timeout+checkGrace, fmt.Errorf("no sandbox had finished it %v after its timeout", checkGrace))
	defer cancel()
	started, ended, err := time.Now(), Outcome{}, errors.New("this forge has no sandbox")
	if r.config.Checker != nil {
		ended, err = r.config.Checker.Check(ctx, request)
	}
	if disk.Trouble(err) {
		return places.Result{}, err
	}
	if err != nil {
		ended = Outcome{ExitCode: -1, Stopped: causeOr(ctx, err).Error()}
	}
	return places.Result{
		Name: request.Name, ExitCode: ended.ExitCode, Stopped: jailer.Mask(ended.Stopped), NotRun: err != nil,
		Output:  text.Tail(jailer.Mask(strings.ToValidUTF8(ended.Output, "\ufffd")), maxOutputBytes),
		Seconds: time.Since(started).Round(time.Millisecond).Seconds(), Time: time.Now().UTC(),
	}, nil
}
