package pass

import (
	"errors"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/sandbox"
)

// ErrInterrupted ends a pass without a record, so that its run goes on at the next start as after a crash.
var ErrInterrupted = fault.New(fault.Conflict, "the forge is stopping").Hint("runs go on when it is back; `run wait` then waits for one again")

// Cancellation ends a pass whose run someone has cancelled.
type Cancellation struct {
	By      refs.Actor
	Because string // what they did, if they did not cancel the run itself
}

func (c Cancellation) Error() string {
	if c.Because != "" {
		return "cancelled, because " + c.Because
	}
	return "cancelled by " + c.By.Name
}

// asleep is why a pass ends when its run goes to sleep. A zero until is for ever.
type asleep struct {
	until    time.Time
	event    string
	question string // that the event answers
	outage   bool   // it waits for its model's provider
}

func (asleep) Error() string { return "the run sleeps" }

// failure ends a run, where a bare fault would only refuse one command in it.
type failure struct{ cause *fault.Error }

func (f failure) Error() string { return f.cause.Error() }

// overLimit ends a pass that hits a limit which its sandbox cannot see.
type overLimit struct {
	limit   sandbox.Limit
	message string
}

func (o overLimit) Error() string { return o.message }

// explain turns why a run failed into words for whoever reads it.
func (p *Pass) explain(err error) (reason fault.Stored, limit sandbox.Limit) {
	if over, ok := errors.AsType[overLimit](err); ok {
		return fault.Plain(over.message), over.limit
	}
	if failed, ok := errors.AsType[failure](err); ok {
		err = failed.cause
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return fault.Store(refusal).Map(p.env.Jailer.Mask), ""
	}
	p.env.Log.Error("a run failed", "repo", p.env.Name, "run", p.run.ID, "error", p.env.Jailer.Mask(err.Error()))
	return fault.Store(fault.New(fault.Internal, "the forge failed while executing the run").Hint("try `run retry`; if it fails again, ask the forge's admin to look in its log")), ""
}

// mend says how to put right a result that was refused: by changing a command, or with a prompt for a harness.
func (p *Pass) mend(change, prompt string) fault.Stored {
	first := fault.Plain(change)
	if p.agent != nil {
		first = p.forkWith(prompt)
	}
	return fault.Storef("%s; `run diff {repo} %s` prints its files as a patch", first, p.run.ID)
}

// forkWith is the next step once an agent has finished, when a retry would only deliver the same again.
func (p *Pass) forkWith(prompt string) fault.Stored {
	return fault.Storef("have the agent go on with `run fork {repo} %s NEW_PLACE --after %s --prompt %q`", p.run.ID, turnKey(p.agent.lastTurn().Number).Name, prompt)
}
