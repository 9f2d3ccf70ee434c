package checks

import (
	"context"
	"time"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/worker"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// restAfterDiskTrouble keeps a job from spinning while the disk is full.
	restAfterDiskTrouble = 2 * time.Second
	restAfterOutage      = 20 * time.Second
)

// job checks one head of a Place in the background, because it is new or because someone asked.
type job struct {
	place     string
	head, tip object.ID // tip is the target's
	again     bool
	done      chan struct{}
	err       error

	asked bool // the runner's lock guards it
}

// Start checks each new head in the background, all at once as far as the slots allow.
func (r *Runner) Start() (stop func()) {
	stopWatching := r.watcher.start()
	stopStarting := worker.Start(r.store.Repo, r.config.Log, r.wake, r.startJobs)
	return func() {
		stopStarting()
		r.working.Wait()
		stopWatching()
	}
}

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
	tip := p.BranchTip(at)
	var j *job
	r.locked(func() {
		if j = r.jobs[p.ID]; j == nil || j.head != p.Head || j.tip != tip || (again && !j.again) {
			j = &job{place: p.ID, head: p.Head, tip: tip, again: again, done: make(chan struct{})}
			r.jobs[p.ID], r.asked = j, append(r.asked, j)
		}
		j.asked = true
	})
	r.wake.Send()
	if !wait {
		return p, nil
	}
	select {
	case <-j.done:
	case <-ctx.Done():
		return p, context.Cause(ctx)
	}
	if j.err != nil {
		return p, j.err
	}
	return r.store.Find(p.ID)
}

// startJobs starts the jobs that were asked for, and one for each head that has no results.
// tried keeps it from repeating a head whose checks cannot start, such as one that conflicts with its target.
func (r *Runner) startJobs(ctx context.Context, tried *worker.Attempts) (worked bool, err error) {
	if r.reconsider.Swap(false) {
		*tried = worker.Attempts{}
	}
	var starting []*job
	r.locked(func() { starting, r.asked = r.asked, nil })
	for _, j := range starting {
		r.working.Go(func() { r.work(ctx, j) })
	}
	if r.doubtsImages.Swap(false) {
		r.working.Go(func() { r.askRegistries(ctx) })
	}
	seq := r.store.Repo.Snapshot().Seq()
	if rules := r.store.Policy(); len(rules.Checks) > 0 {
		at, open, err := r.store.Opened()
		if err != nil {
			return false, err
		}
		due := func(p *places.Place) bool { return (Due(rules, p) || r.failedInOtherImages(rules, p)) && !r.hasJob(*p) }
		for p := tried.Next(open, rules.Rules, due); p != nil; p = tried.Next(open, rules.Rules, due) {
			j := &job{place: p.ID, head: p.Head, done: make(chan struct{})}
			j.tip = p.BranchTip(at)
			r.locked(func() { r.jobs[p.ID] = j })
			r.working.Go(func() { r.work(ctx, j) })
		}
	}
	r.locked(func() {
		r.examined = seq
		r.wakeWaiters()
	})
	return false, r.withdraw(ctx)
}

// retryAfterOutage has each head that still lacks results tried once more, after a rest.
func (r *Runner) retryAfterOutage() {
	if r.resting.CompareAndSwap(false, true) {
		time.AfterFunc(restAfterOutage, func() {
			r.resting.Store(false)
			r.Reconsider()
		})
	}
}

// Reconsider has each head that lacks results tried again, after a change that no ledger entry records.
func (r *Runner) Reconsider() {
	r.reconsider.Store(true)
	r.wake.Send()
}

func (r *Runner) work(ctx context.Context, j *job) {
	defer r.store.Repo.Maintenance.BeginTask()()
	wanted := func(now places.Place) bool { return now.Queued == nil || r.outlastsQueuing(j, now) }
	for {
		j.err = r.checkPlace(ctx, j.place, Candidate{Again: j.again}, wanted)
		if ctx.Err() != nil || j.err == nil || (fault.KindOf(j.err) != fault.Internal && !disk.Trouble(j.err)) {
			break
		}
		r.config.Log.Error("cannot check a Place", "place", j.place, "error", j.err)
		if !disk.Trouble(j.err) {
			break
		}
		select {
		case <-time.After(restAfterDiskTrouble):
		case <-ctx.Done():
		}
	}
	r.update(func() {
		if r.jobs[j.place] == j {
			delete(r.jobs, j.place)
		}
	})
	close(j.done)
	r.wake.Send()
}

// outlastsQueuing reports whether a job goes on although the queue now checks its Place. One that was asked for does.
// So does one that is executing for the front of the queue, since the queue needs that very result.
func (r *Runner) outlastsQueuing(j *job, p places.Place) bool {
	var asked, executing, waitsForReport bool
	r.locked(func() {
		asked = j.asked
		for _, a := range r.attempts[p.ID] {
			for _, t := range a.tasks {
				executing = executing || (!a.Queued && t.execution != nil)
				waitsForReport = waitsForReport || (t.Reporter != "" && t.result == nil)
			}
		}
	})
	if asked || !executing || waitsForReport {
		return asked
	}
	ahead, err := r.store.Select(1, func(other *places.Place) bool { return other.Queued != nil && other.Queued.Time.Before(p.Queued.Time) })
	return err == nil && len(ahead) == 0
}

func (r *Runner) hasJob(p places.Place) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.jobs[p.ID]
	return j != nil && j.head == p.Head
}

func (r *Runner) examinedSeq() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.examined
}
