package runs

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs"
)

// handlers can reach neither the host nor the keys of models.
type handlers struct {
	Of       func(*host.Repo) *runs.Manager
	Actors   accounts.ActorStore
	ModelFor func(ctx context.Context, actor, startedBy, name string) (m accounts.Model, owner accounts.Actor, err error)
}

func (svc *handlers) runOps() []ops.Op {
	printState := func(w *command.Printer, r api.Run) { w.Line("The run %s in %s is %s.", r.ID, r.Place, r.State) }
	printBegun := func(w *command.Printer, r api.AwaitedRun) {
		if !r.Waited {
			printState(w, r.Run)
		} else if r.Reason != "" {
			w.Block("bailey: " + r.Reason)
		}
		printQuestion(w, r.Run)
	}
	return append([]ops.Op{
		ops.Handle(api.RunStartOp, svc.runStart, printBegun),
		ops.Handle(api.RunWaitOp, svc.runWait, func(w *command.Printer, r api.AwaitedRun) { printRun(w, r.Run) }),
		ops.Handle(api.RunSendOp, svc.runSend, func(w *command.Printer, r api.Run) {
			printState(w, r)
			if r.WaitingFor != "" && len(r.UnreadEvents) > 0 {
				w.Line("It still waits for %q, and keeps %q for a later wait.", r.WaitingFor, r.UnreadEvents[len(r.UnreadEvents)-1].Name)
			}
		}),
		ops.Handle(api.RunCancelOp, svc.runCancel, printState),
		ops.Handle(api.RunRetryOp, svc.runRetry, printBegun),
		ops.Handle(api.RunForkOp, svc.runFork, printBegun),
	}, append(svc.runRecordOps(), svc.conversationOps()...)...)
}

// request settles whose rights a new run has.
func (svc *handlers) request(ctx context.Context, c *host.Call, as string) (runs.Request, error) {
	request := runs.Request{By: c.Actor(), As: host.Identity{Account: c.Account}.Actor()}
	if err := outsideRuns(c); err != nil || as == "" {
		return request, err
	}
	if err := c.Authorize(ctx, host.Need{Permission: access.RunAs, Actor: as}); err != nil {
		return request, err
	}
	agent, err := svc.Actors.Actor(ctx, as)
	request.As = host.Identity{Account: agent}.Actor()
	return request, err
}

// outsideRuns keeps a run from outliving its limits through others.
func outsideRuns(c *host.Call) error {
	if c.Actor().Run != "" {
		return fault.New(fault.Denied, "permission denied: a run cannot set another going").Hint("take a step instead: bailey step NAME -- COMMAND")
	}
	return nil
}

func (svc *handlers) runStart(ctx context.Context, c *host.Call, in api.RunStart) (api.AwaitedRun, error) {
	request, err := svc.request(ctx, c, in.As)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	request.Place, request.Command, request.Timeout = in.Place, in.Command, time.Duration(in.Timeout)
	if err := svc.equip(ctx, &request, in.RunModel, in.RunHarness); err != nil {
		return api.AwaitedRun{}, err
	}
	return svc.start(ctx, c.Repo, request, in.Wait)
}

func (svc *handlers) runFork(ctx context.Context, c *host.Call, in api.RunFork) (api.AwaitedRun, error) {
	request, err := svc.request(ctx, c, in.As)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	request.Place, request.Command = in.Place, in.Command
	if request.After, err = svc.findStep(c.Repo, in.ID, in.After); err == nil {
		err = svc.equipFork(ctx, &request, in)
	}
	if err != nil {
		return api.AwaitedRun{}, err
	}
	return svc.start(ctx, c.Repo, request, in.Wait)
}

func (svc *handlers) start(ctx context.Context, repo *host.Repo, request runs.Request, wait bool) (api.AwaitedRun, error) {
	v, err := svc.Of(repo).Start(ctx, request)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	return svc.begun(ctx, repo, v, wait)
}

func (svc *handlers) runRetry(ctx context.Context, c *host.Call, in api.RunRetry) (api.AwaitedRun, error) {
	caller, err := svc.steering(ctx, c, in.ID)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	if err := outsideRuns(c); err != nil {
		return api.AwaitedRun{}, err
	}
	if err := svc.maySpend(ctx, c, in.ID); err != nil {
		return api.AwaitedRun{}, err
	}
	v, err := svc.Of(c.Repo).Retry(ctx, caller, in.ID, time.Duration(in.Timeout), in.Budget)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	return svc.begun(ctx, c.Repo, v, in.Wait)
}

// begun answers for a run that has been set going and, if asked, shows its output until it ends.
func (svc *handlers) begun(ctx context.Context, repo *host.Repo, v runs.View, wait bool) (_ api.AwaitedRun, err error) {
	live := view.LiveText(ctx)
	if wait {
		v, err = awaitEnd(ctx, svc.Of(repo), v.Run.ID, live, 0)
	}
	if err != nil {
		return api.AwaitedRun{}, err
	}
	if wait && live != nil && v.Run.State != runs.Succeeded {
		return api.AwaitedRun{}, unsuccessful(repo, v.Run)
	}
	run, err := svc.detailOf(repo, v)
	return api.AwaitedRun{Run: run, Waited: wait}, err
}

// awaitEnd is [runs.Manager.Wait], and tells the user of a command line what keeps a cluster from placing the run.
func awaitEnd(ctx context.Context, manager *runs.Manager, id string, log io.Writer, from int64) (runs.View, error) {
	if console, ok := command.Console(ctx); ok {
		defer notice.WhileWaiting(console.Err, func() string {
			if v, err := manager.Get(id); err == nil && v.Run.State == runs.Queued {
				return v.Run.Reason.String()
			}
			return ""
		})()
	}
	return manager.Wait(ctx, id, log, from)
}

func unsuccessful(repo *host.Repo, run runs.Run) error {
	err := fault.New(fault.Conflict, "the run %s %s: %s", run.ID, map[runs.State]string{runs.Failed: "failed", runs.Cancelled: "ended"}[run.State], run.Reason)
	if run.Reason.HasHint() {
		return err
	}
	return err.Hint("`run show %[1]s %[2]s` lists its steps, and `run retry %[1]s %[2]s` keeps those that succeeded", repo.Name, run.ID)
}

func (svc *handlers) runWait(ctx context.Context, c *host.Call, in api.InRun) (api.AwaitedRun, error) {
	if err := notItself(c, in.ID); err != nil {
		return api.AwaitedRun{}, err
	}
	if own, _ := svc.Of(c.Repo).Get(c.Actor().Run); own.Run.ID != "" {
		if other, _ := svc.Of(c.Repo).Get(in.ID); other.Run.PlaceID == own.Run.PlaceID && !other.Run.State.Finished() {
			return api.AwaitedRun{}, fault.New(fault.Invalid, "the run %s is in line for this run's Place, and starts only after this one", in.ID).Hint("do not wait for it")
		}
	}
	v, err := awaitEnd(ctx, svc.Of(c.Repo), in.ID, nil, 0)
	if err != nil {
		return api.AwaitedRun{}, err
	}
	if command.Live(ctx) != nil && v.Run.State != runs.Succeeded {
		return api.AwaitedRun{}, unsuccessful(c.Repo, v.Run)
	}
	run, err := svc.detailOf(c.Repo, v)
	return api.AwaitedRun{Run: run, Waited: true}, err
}

func notItself(c *host.Call, id string) error {
	if id == c.Actor().Run {
		return fault.New(fault.Invalid, "a run cannot wait for its own end").Hint("to end it, exit")
	}
	return nil
}

// steering refuses a caller who is not a run's starter, its actor, that one's owner or a maintainer.
func (svc *handlers) steering(ctx context.Context, c *host.Call, id string) (identity.Principal, error) {
	v, err := svc.Of(c.Repo).Get(id)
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

func (svc *handlers) steer(ctx context.Context, c *host.Call, id string, do func(identity.Principal) (runs.View, error)) (api.Run, error) {
	caller, err := svc.steering(ctx, c, id)
	if err != nil {
		return api.Run{}, err
	}
	v, err := do(caller)
	if err != nil {
		return api.Run{}, err
	}
	return svc.detailOf(c.Repo, v)
}

func (svc *handlers) runSend(ctx context.Context, c *host.Call, in api.RunSend) (api.Run, error) {
	return svc.steer(ctx, c, in.ID, func(by identity.Principal) (runs.View, error) {
		if err := svc.mayPrompt(ctx, c, in.ID); err != nil {
			return runs.View{}, err
		}
		manager := svc.Of(c.Repo)
		v, err := manager.Get(in.ID)
		if err == nil && in.Event == runs.AnswerEvent && v.Run.State.Finished() && manager.Overview.Activity(v) == runs.ActivityAsking {
			return svc.answerLastWords(ctx, c, v.Run, in.Data)
		}
		return manager.Send(ctx, by, in.ID, runs.Event{Name: in.Event, Data: in.Data})
	})
}

// answerLastWords goes on with the conversation of an agent that ended with a question, in a new run.
func (svc *handlers) answerLastWords(ctx context.Context, c *host.Call, asked runs.Run, answer string) (runs.View, error) {
	if err := outsideRuns(c); err != nil {
		return runs.View{}, err
	}
	if peer := refs.PeerOf(asked.Actor.Name); peer != "" {
		return runs.View{}, fault.New(fault.Conflict, "the run %s belongs to the forge %s", asked.ID, peer).Hint("send this command there")
	}
	if strings.TrimSpace(answer) == "" {
		return runs.View{}, fault.New(fault.Usage, "the answer is empty").Hint("give it after the event's name")
	}
	agent := asked.Agent
	agent.Prompt, agent.Continues, agent.After = answer, true, 0
	return svc.Of(c.Repo).Start(ctx, runs.Request{By: c.Actor(), As: asked.Actor, Place: asked.PlaceID, Timeout: asked.Timeout, Model: asked.Model, Agent: agent, FiredBy: asked.FiredBy})
}

func (svc *handlers) runCancel(ctx context.Context, c *host.Call, in api.InRun) (api.Run, error) {
	if err := notItself(c, in.ID); err != nil {
		return api.Run{}, err
	}
	if c.Actor().Run != "" { // nothing else ends a run's write, and two runs may cancel each other
		var stop func()
		ctx, stop = context.WithTimeoutCause(ctx, time.Minute, fault.New(fault.Conflict, "the run %s has been told to end, and has not yet", in.ID).Hint("see `run show`"))
		defer stop()
	}
	return svc.steer(ctx, c, in.ID, func(by identity.Principal) (runs.View, error) { return svc.Of(c.Repo).Cancel(ctx, by, in.ID) })
}
