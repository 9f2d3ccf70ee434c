package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
)

func runOps() []op {
	printState := func(w *command.Printer, r api.Run) { w.Line("The run %s in %s is %s.", r.ID, r.Place, r.State) }
	printBegun := func(w *command.Printer, r api.AwaitedRun) {
		if !r.Waited {
			printState(w, r.Run)
		} else if r.Reason != "" {
			w.Block("bailey: " + r.Reason)
		}
	}
	return append([]op{
		Handle(api.RunStartOp, Call.runStart, printBegun),
		Handle(api.RunWaitOp, Call.runWait, func(w *command.Printer, r api.AwaitedRun) { printRun(w, r.Run) }),
		Handle(api.RunSendOp, Call.runSend, func(w *command.Printer, r api.Run) {
			printState(w, r)
			if r.WaitingFor != "" && len(r.UnreadEvents) > 0 {
				w.Line("It still waits for %q, and keeps %q for a later wait.", r.WaitingFor, r.UnreadEvents[len(r.UnreadEvents)-1].Name)
			}
		}),
		Handle(api.RunCancelOp, Call.runCancel, printState),
		Handle(api.RunRetryOp, Call.runRetry, printBegun),
		Handle(api.RunForkOp, Call.runFork, printBegun),
	}, runRecordOps()...)
}

// request settles whose rights a new run has.
func (c Call) request(ctx context.Context, as string) (runs.Request, error) {
	request := runs.Request{By: c.Actor(), As: core.Identity{Account: c.Account}.Actor()}
	if err := c.outsideRuns(); err != nil || as == "" {
		return request, err
	}
	if err := c.Authorize(ctx, core.Need{Permission: access.RunAs, Actor: as}); err != nil {
		return request, err
	}
	agent, err := c.Accounts.Actors.Actor(ctx, as)
	request.As = core.Identity{Account: agent}.Actor()
	return request, err
}

// outsideRuns keeps a run from outliving its limits through others.
func (c Call) outsideRuns() error {
	if c.Actor().Run != "" {
		return fault.New(fault.Denied, "permission denied: a run cannot set another going").Hint("take a step instead: bailey step NAME -- COMMAND")
	}
	return nil
}

func (c Call) runStart(ctx context.Context, in api.RunStart) (api.AwaitedRun, error) {
	request, err := c.request(ctx, in.As)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	request.Place, request.Command, request.Timeout = in.Place, in.Command, time.Duration(in.Timeout)
	if err := c.equip(ctx, &request, in.RunModel, in.RunHarness); err != nil {
		return api.AwaitedRun{}, err
	}
	return c.start(ctx, request, in.Wait)
}

func (c Call) runFork(ctx context.Context, in api.RunFork) (api.AwaitedRun, error) {
	request, err := c.request(ctx, in.As)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	request.Place, request.Command = in.Place, in.Command
	if request.After, err = c.findStep(in.ID, in.After); err == nil {
		err = c.equipFork(ctx, &request, in)
	}
	if err != nil {
		return api.AwaitedRun{}, err
	}
	return c.start(ctx, request, in.Wait)
}

func (c Call) start(ctx context.Context, request runs.Request, wait bool) (api.AwaitedRun, error) {
	v, err := c.Repo.Runs.Start(ctx, request)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	return c.begun(ctx, v, wait)
}

func (c Call) runRetry(ctx context.Context, in api.RunRetry) (api.AwaitedRun, error) {
	caller, err := c.steering(ctx, in.ID)
	if err == nil {
		err = cmp.Or(c.outsideRuns(), c.maySpend(ctx, in.ID))
	}
	if err != nil {
		return api.AwaitedRun{}, err
	}
	v, err := c.Repo.Runs.Retry(ctx, caller, in.ID, time.Duration(in.Timeout), in.Budget)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	return c.begun(ctx, v, in.Wait)
}

// begun answers for a run that has been set going and, if asked, shows its output until it ends.
func (c Call) begun(ctx context.Context, v runs.View, wait bool) (_ api.AwaitedRun, err error) {
	live := liveText(ctx)
	if wait {
		v, err = c.Repo.Runs.Wait(ctx, v.Run.ID, live, 0)
	}
	if err != nil {
		return api.AwaitedRun{}, err
	}
	if wait && live != nil && v.Run.State != runs.Succeeded {
		return api.AwaitedRun{}, c.unsuccessful(v.Run)
	}
	run, err := c.detailOf(v)
	return api.AwaitedRun{Run: run, Waited: wait}, err
}

func (c Call) unsuccessful(run runs.Run) error {
	err := fault.New(fault.Conflict, "the run %s %s: %s", run.ID, map[runs.State]string{runs.Failed: "failed", runs.Cancelled: "ended"}[run.State], fault.Stored(run.Reason))
	if strings.Contains(run.Reason, "\nhint: ") {
		return err
	}
	return err.Hint("`run show %[1]s %[2]s` lists its steps, and `run retry %[1]s %[2]s` keeps those that succeeded", c.Repo.Name, run.ID)
}

func (c Call) runWait(ctx context.Context, in api.InRun) (api.AwaitedRun, error) {
	if err := c.notItself(in.ID); err != nil {
		return api.AwaitedRun{}, err
	}
	if own, _ := c.Repo.Runs.Get(c.Actor().Run); own.Run.ID != "" {
		if other, _ := c.Repo.Runs.Get(in.ID); other.Run.PlaceID == own.Run.PlaceID && !other.Run.State.Finished() {
			return api.AwaitedRun{}, fault.New(fault.Invalid, "the run %s is in line for this run's Place, and starts only after this one", in.ID).Hint("do not wait for it")
		}
	}
	v, err := c.Repo.Runs.Wait(ctx, in.ID, nil, 0)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	if command.Live(ctx) != nil && v.Run.State != runs.Succeeded {
		return api.AwaitedRun{}, c.unsuccessful(v.Run)
	}
	run, err := c.detailOf(v)
	return api.AwaitedRun{Run: run, Waited: true}, err
}

func (c Call) notItself(id string) error {
	if id == c.Actor().Run {
		return fault.New(fault.Invalid, "a run cannot wait for its own end").Hint("to end it, exit")
	}
	return nil
}

// steering refuses a caller who is not a run's starter, its actor, that one's owner or a maintainer.
func (c Call) steering(ctx context.Context, id string) (identity.Principal, error) {
	v, err := c.Repo.Runs.Get(id)
	if err != nil {
		return identity.Principal{}, err
	}
	caller, err := c.Caller(ctx)
	if err != nil || (caller.Run == "" && (caller.Name == v.Run.StartedBy || caller.Name == v.Run.Actor.Name || caller.Name == v.Run.Actor.Owner)) {
		return caller, err
	}
	// Owning the Place is not enough: a retry or an event directs work that has the rights of the run's actor.
	if allowed, err := caller.MayRevise(ctx, v.Run.Place, v.Run.Actor.Name); allowed || err != nil {
		return caller, err
	}
	who := "a maintainer"
	if peer := refs.PeerOf(v.Run.Actor.Name); peer != "" {
		who += " at " + peer
	}
	return caller, fault.New(fault.Denied, "permission denied: the run %s belongs to %s", id, v.Run.Actor.Name).Hint("ask them or %s, or fork the run", who)
}

func (c Call) steer(ctx context.Context, id string, do func(identity.Principal) (runs.View, error)) (api.Run, error) {
	caller, err := c.steering(ctx, id)
	if err != nil {
		return api.Run{}, err
	}
	v, err := do(caller)
	if err != nil {
		return api.Run{}, err
	}
	return c.detailOf(v)
}

func (c Call) runSend(ctx context.Context, in api.RunSend) (api.Run, error) {
	return c.steer(ctx, in.ID, func(by identity.Principal) (runs.View, error) {
		if err := c.mayPrompt(ctx, in.ID); err != nil {
			return runs.View{}, err
		}
		return c.Repo.Runs.Send(ctx, by, in.ID, runs.Event{Name: in.Event, Data: in.Data})
	})
}

func (c Call) runCancel(ctx context.Context, in api.InRun) (api.Run, error) {
	if err := c.notItself(in.ID); err != nil {
		return api.Run{}, err
	}
	if c.Actor().Run != "" { // nothing else ends a run's write, and two runs may cancel each other
		var stop func()
		ctx, stop = context.WithTimeoutCause(ctx, time.Minute, fault.New(fault.Conflict, "the run %s has been told to end, and has not yet", in.ID).Hint("see `run show`"))
		defer stop()
	}
	return c.steer(ctx, in.ID, func(by identity.Principal) (runs.View, error) { return c.Repo.Runs.Cancel(ctx, by, in.ID) })
}
