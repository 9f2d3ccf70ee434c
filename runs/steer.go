package runs

import (
	"cmp"
	"context"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
)

// Send queues an event, and wakes the run if it waits for one of that name.
func (m *Manager) Send(ctx context.Context, by identity.Principal, id string, e Event) (View, error) {
	a, err := m.lock(id)
	if err != nil {
		return View{}, err
	}
	defer a.Unlock()
	if err := RefuseProtected(a.Last.Run, "takes no event"); err != nil {
		return View{}, err
	}
	if e.Once = by.Once; e.Once != "" {
		for r, err := range Records(m.repo.Git, a.Last.ID) {
			if err != nil || r.Event != nil && r.Event.Once == e.Once {
				return a.view(), err
			}
		}
	}
	if a.pass != nil && a.pass.AgentFinished() {
		return View{}, fault.New(fault.Conflict, "the agent of the run %s has just finished", id).Hint("go on with its conversation in a new run, with `run start --continue`")
	}
	r := a.Next(journal.KindEvent, by.Actor)
	if err := journal.Receive(&r, e); err != nil {
		return View{}, err
	}
	if err := a.Append(ctx, by.Signer, nil, r); err != nil {
		return View{}, err
	}
	a.advance()
	return a.view(), nil
}

// Cancel returns once the run has no process, and that is on record.
func (m *Manager) Cancel(ctx context.Context, by identity.Principal, id string) (View, error) {
	return m.cancel(ctx, by, id, pass.Cancellation{By: by.Actor})
}

func (m *Manager) cancel(ctx context.Context, by identity.Principal, id string, cause pass.Cancellation) (View, error) {
	a, err := m.lock(id)
	if err != nil {
		return View{}, err
	}
	defer a.Unlock()
	if a.Last.Run.ExitCode != nil { // its push may be in, and a retry would bring a second
		return View{}, fault.New(fault.Conflict, "the command of the run %s has succeeded, and its result is being delivered", id).Hint("see `run wait %s %s`", m.repo.Name, id)
	}
	for a.stop != nil {
		a.stop(cause)
		changed := a.Changed()
		a.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		if a.Lock(); ctx.Err() != nil {
			return View{}, context.Cause(ctx)
		}
	}
	switch state := a.Last.Run.State; {
	case state == Cancelled:
	case state.Finished():
		return View{}, fault.New(fault.Conflict, "the run %s finished first: it is %s", id, state).Hint("see `run show %s %s`", m.repo.Name, id)
	default:
		r := a.Next(KindEnd, by.Actor)
		journal.End(&r.Run, Cancelled, journal.Outcome{Reason: fault.Store(cause)})
		if err := a.Append(ctx, by.Signer, nil, r); err != nil {
			return View{}, err
		}
		a.advance()
	}
	return a.view(), nil
}

// Retry makes another attempt at a failed or cancelled run, which keeps its ID and the steps that succeeded.
func (m *Manager) Retry(ctx context.Context, by identity.Principal, id string, timeout time.Duration, budget int) (View, error) {
	v, err := m.Get(id)
	if err != nil {
		return v, err
	}
	run := v.Run
	if run.State != Failed && run.State != Cancelled {
		return v, fault.New(fault.Conflict, "the run %s is %s, and only a failed or cancelled one can be retried", id, run.State).
			Hint("start a new run, or fork this one with `run fork`")
	}
	if IsProtected(run) && !by.Maintainer {
		return v, fault.New(fault.Denied, "permission denied: the run %s is protected, so only a maintainer may retry it", id).Hint("ask one")
	}
	if peer := refs.PeerOf(run.Actor.Name); peer != "" {
		return v, fault.New(fault.Conflict, "the run %s belongs to the forge %s, and can be retried only there", id, peer).
			Hint("continue it here, in a new Place, with `run fork`")
	}
	if v.changed != nil { // its end is on record, and its pass has yet to let go of it
		<-v.changed
	}
	p, err := m.repo.OpenPlace(run)
	var as identity.Principal
	if err == nil {
		as, err = m.principalIn(ctx, run, p)
	}
	if err == nil {
		err = m.runner.probe(ctx)
	}
	if err != nil {
		return v, err
	}
	if err := m.repo.Places.Tasks.Reclaim(ctx, as, run.Created, run.Attempt+1); fault.KindOf(err) == fault.Conflict {
		return v, fault.New(fault.Conflict, "the run %s cannot have back the task that it claimed: %s", id, fault.CauseOf(err)).
			Hint("free the task with `task assign`, or reopen it with `task reopen`, and retry; or start a new run")
	} else if err != nil {
		return v, err
	}
	run.State, run.Attempt, run.Timeout = Queued, run.Attempt+1, cmp.Or(timeout, run.Timeout)
	if run.Model.Name != "" {
		run.Model.Budget = cmp.Or(budget, run.Model.Budget)
	}
	run.Images = nil // an image may be what was mended
	run.Outcome, run.Ended, run.Logged, run.Usage = journal.Outcome{}, time.Time{}, 0, journal.Usage{Tokens: run.Usage.Tokens}
	return m.activate(ctx, v.Record, by.Signer, Record{Kind: journal.KindRetry, By: by.Actor, Files: v.Files, Head: v.Head, Run: run})
}
