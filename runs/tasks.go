package runs

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
)

// rereadEntries is how far back a start looks for a task that ended just before a crash, while its runs had yet to stop.
const rereadEntries = 256

// taskWatcher cancels the runs of each task that is closed, or taken from whoever had it, and the agent in each Place that is discarded.
// It reads the ledger, because promotions and peers end tasks too.
type taskWatcher struct{ runs *Manager }

func (w taskWatcher) start() {
	seq := max(w.runs.repo.Git.Snapshot().Seq()-rereadEntries, 0)
	config := tail.Config{
		Repo: w.runs.repo.Git,
		Step: tail.Updates(w.runs.repo.Git, seq, w.stopRunsOfEndedTasks),
		Failed: func(err error, failures int) time.Duration {
			w.runs.runner.config.Log.Error("the runs of an ended task have not been stopped yet", "repo", w.runs.repo.Name, "error", err)
			return tail.Backoff(failures, time.Second, retryDelay)
		},
	}
	w.runs.spawn(func() func() {
		tail.Run(w.runs.ctx, config)
		return nil
	})
}

func (w taskWatcher) stopRunsOfEndedTasks(ctx context.Context, updates iter.Seq2[refs.Update, error]) error {
	w.runs.mu.Lock()
	idle := len(w.runs.active) == 0
	w.runs.mu.Unlock()
	if idle {
		return nil
	}
	// One list serves for all the updates, since a run that starts after them is not theirs to stop.
	listUnfinished := sync.OnceValues(func() ([]View, error) { return w.runs.List(Query{Unfinished: true}, math.MaxInt) })
	for u, err := range updates {
		if err != nil {
			return err
		}
		err := w.stopRunsEndedBy(ctx, u, listUnfinished)
		if err == nil {
			err = w.stopAgentDiscardedBy(ctx, u)
		}
		if err != nil && !refs.IsDamage(err) && !object.IsMissing(err) { // which would hold up every later task
			return err
		}
	}
	return nil
}

// stopRunsEndedBy does nothing for an update that is no task's.
func (w taskWatcher) stopRunsEndedBy(ctx context.Context, u refs.Update, listUnfinished func() ([]View, error)) error {
	ops, err := tasks.OperationsOf(w.runs.repo.Git, u)
	if err != nil {
		return err
	}
	for _, op := range ops {
		if op.Kind != tasks.KindClose && op.Kind != tasks.KindAssign {
			continue
		}
		previous, err := tasks.ReadOperation(w.runs.repo.Git, op.Previous)
		if err != nil {
			return err
		}
		unfinished, err := listUnfinished()
		if err != nil {
			return err
		}
		for _, v := range unfinished {
			if err := w.stopIfEnded(ctx, v, previous.Task, op); err != nil {
				return err
			}
		}
	}
	return nil
}

// stopIfEnded cancels a run if op, which closed or assigned a task, ended the work that the run does.
func (w taskWatcher) stopIfEnded(ctx context.Context, v View, before tasks.Task, op tasks.Operation) error {
	run, when, did := v.Run, op.Task.Updated, "closed"
	if op.Kind == tasks.KindAssign {
		from, to := before.Holder(when), op.Task.Holder(when)
		if from == "" || from == to || to == run.Actor.Name {
			return nil
		}
		did = "unassigned " + from + " from"
	}
	if op.Actor.Run == run.ID || w.runs.find(run.ID) == nil { // it ended the task itself, or runs on a peer
		return nil
	}
	p, err := w.runs.repo.Places.Find(run.PlaceID)
	if err != nil && fault.KindOf(err) != fault.NotFound {
		return err
	}
	if claimed := before.Claimed(when) && before.Claim.Run == run.ID; !claimed && p.Task != before.ID {
		return nil
	}
	return w.stop(ctx, v, op.Actor, when, fmt.Sprintf("%s the task %s", did, before.ID))
}

// stopAgentDiscardedBy keeps a harness from spending on work that its Place would refuse. One that is not running fails by itself.
func (w taskWatcher) stopAgentDiscardedBy(ctx context.Context, u refs.Update) error {
	id, isPlace := strings.CutPrefix(u.Ref, places.RefPrefix)
	if !isPlace || len(w.runs.queue(id)) == 0 {
		return nil
	}
	ops, err := places.OperationsOf(w.runs.repo.Git, u)
	at := slices.IndexFunc(ops, func(op places.Operation) bool { return op.Kind == places.KindDiscard })
	if err != nil || at < 0 {
		return err
	}
	op := ops[at]
	v, err := w.runs.Overview.Current(op.Place)
	if err != nil || v.Run.State != Running || v.Run.Agent.Harness == "" || op.Actor.Run == v.Run.ID {
		return err
	}
	return w.stop(ctx, v, op.Actor, op.Place.Updated, "discarded the Place "+op.Place.Name)
}

// stop cancels a run because of what an actor did at some time.
func (w taskWatcher) stop(ctx context.Context, v View, actor refs.Actor, when time.Time, did string) error {
	if began, err := w.attemptBegan(v); err != nil || began.After(when) { // someone started it in spite of that
		return err
	}
	by, err := w.runs.repo.Keyring.Find(ctx, v.Run.Actor)
	if err != nil {
		return err
	}
	if refs.PeerOf(actor.Name) == "" { // this forge records nothing in a peer's name
		by.Actor = actor
	}
	_, err = w.runs.cancel(ctx, by, v.Run.ID, pass.Cancellation{By: by.Actor, Because: actor.Name + " " + did})
	if fault.KindOf(err) == fault.Conflict && ctx.Err() == nil { // it finished first
		return nil
	}
	return err
}

// attemptBegan is when a run was started, or last retried.
func (w taskWatcher) attemptBegan(v View) (time.Time, error) {
	if v.Run.Attempt > 1 {
		for r, err := range Records(w.runs.repo.Git, v.ID) {
			if err != nil || r.Kind == journal.KindRetry {
				return r.Time, err
			}
		}
	}
	return v.Run.Created, nil
}

// taskOfFork is the task of the run that is forked, if the fork's actor may link a Place to it.
func (m *Manager) taskOfFork(ctx context.Context, caller identity.Principal, forkOf string, source places.Place) (id string, err error) {
	if id = source.Task; id == "" {
		if id, err = m.repo.Places.Tasks.ClaimedIn(forkOf); id == "" || err != nil {
			return "", err
		}
	}
	if _, err := m.repo.Places.Tasks.Link(caller, id); fault.KindOf(err) == fault.Conflict || fault.KindOf(err) == fault.NotFound {
		notice.Warn(ctx, fault.New(fault.Conflict, "the fork is linked to no task: %s", fault.CauseOf(err)).
			Hint("`task show %s %s` shows who has it", m.repo.Name, id))
		return "", nil
	} else if err != nil {
		return "", err
	}
	return id, nil
}
