package runs

import (
	"context"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/wait"
	"github.com/bailey-forge/bailey/refs/tail"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/pass"
	"github.com/bailey-forge/bailey/runs/internal/slots"
)

// retryDelay is the longest that a run rests when its end could not be recorded, as on a full disk.
const retryDelay = 30 * time.Second

// active is a run that has not finished. Asleep, it is this and a timer, and no goroutine.
type active struct {
	journal.Chain // whose lock guards the rest
	manager       *Manager

	hasPlace   bool
	gone       bool
	wokenEarly bool // the next pass waits for no time or event
	notBefore  time.Time
	failures   int // of passes in a row that could record nothing
	timer      *time.Timer
	stop       context.CancelCauseFunc // set while it waits for a slot or has one
	pass       *pass.Pass              // likewise
}

func (m *Manager) newActive(last Record) *active {
	return &active{Chain: journal.Chain{Repo: m.repo.Repo, Last: last}, manager: m}
}

// advance does whatever is next for a locked run. It follows every change, and does no harm at other times.
func (a *active) advance() {
	defer a.Notify()
	if a.timer != nil {
		a.timer.Stop()
	}
	run := a.Last.Run
	if a.wokenEarly {
		run.WakesAt = time.Now()
	}
	pause := max(time.Until(a.notBefore), time.Until(run.WakesAt))
	switch {
	case a.stop != nil || a.gone:
	case run.State.Finished():
		a.manager.dequeue(a)
	case !a.hasPlace || (run.State == Sleeping && run.WakesAt.IsZero()):
	case pause > 0:
		a.timer = time.AfterFunc(pause, func() {
			a.Lock()
			defer a.Unlock()
			a.advance()
		})
	default:
		ctx, stop := context.WithCancelCause(a.manager.ctx)
		p := pass.New(a.manager.repo, &a.Chain)
		want := cluster.Want{Repo: a.manager.repo.Jobs.RepoID, Place: run.PlaceID, Node: run.Node, Job: a.Last.ID.String()} // each new record is progress
		if a.manager.spawn(func() func() { return a.work(ctx, p, run, want) }) {
			a.stop, a.pass, a.wokenEarly = stop, p, false
		} else {
			stop(nil)
		}
	}
}

// wakeEarly ends a sleep or wait early. It does no harm, since a pass goes back to one that is not over.
func (a *active) wakeEarly() {
	a.Lock()
	defer a.Unlock()
	a.wokenEarly = a.stop == nil
	a.advance()
}

// work waits for a slot and makes one pass. It returns the end of the pass's session.
func (a *active) work(ctx context.Context, p *pass.Pass, run Run, want cluster.Want) (end func()) {
	m := a.manager
	held, release, err := m.runner.acquire(ctx, slots.Run, run.Actor.Name, want)
	session, entered := Session{}, ctx
	if err == nil {
		ctx, release = held, sync.OnceFunc(release)
		defer release()
		var allowed context.Context
		if allowed, session, err = m.enter(ctx, run); err == nil {
			entered, err = allowed, p.Execute(allowed, session.Serve)
		}
		if ctx.Err() != nil && err != nil {
			err = context.Cause(ctx)
		}
	}
	for err = p.Conclude(ctx, err); err != nil; err = p.End(ctx) {
		m.runner.config.Log.Error("a run's state could not be recorded", "repo", m.repo.Name, "run", run.ID, "error", err)
		if release != nil {
			release()
		}
		if !p.EndPending() || wait.Sleep(entered, retryDelay) != nil {
			break
		}
	}
	a.Lock()
	if err != nil {
		a.failures++
		a.notBefore = time.Now().Add(tail.Backoff(a.failures, time.Second, retryDelay))
	} else {
		a.failures = 0
	}
	p.Close()
	a.stop(nil)
	a.stop, a.pass = nil, nil
	a.advance()
	a.Unlock()
	m.tidy(run.PlaceID)
	return session.End
}
