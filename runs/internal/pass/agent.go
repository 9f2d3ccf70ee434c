package pass

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const (
	maxFailure = 4 << 10 // of a harness's last words
	exitPutOff = 75      // EX_TEMPFAIL
)

// agent serves the driver of a run's harness, and records its turns as steps.
type agent struct {
	*recorder
	files *workspace

	// Guarded by the chain's lock.
	last     journal.Record // its latest turn, if it has one
	counted  gateway.Tokens // in the turns so far
	pause    *journal.Pause // that the turn under way has asked for
	steered  []string       // refusals that the agent may not have heard
	calling  *watchedReply  // the latest reply that called tools
	finished bool
	failure  error
}

func (a *agent) lastTurn() journal.Turn {
	if a.last.Step == nil {
		return journal.Turn{}
	}
	return *a.last.Step.Turn
}

// begin has the pass go on from the latest turn, since nothing can replay a harness up to there.
// It returns asleep if the pause after that turn is not over. The chain must be locked.
func (a *agent) begin() error {
	if turns := journal.Turns(a.chain.Replay.Steps); len(turns) > 0 {
		a.last = turns[len(turns)-1]
		a.run.From = a.last.ID
	}
	a.counted, a.advanced, a.doing = a.run.Usage.Tokens, true, turnKey(a.lastTurn().Number+1)
	if !a.promptIsDue() {
		return a.asleepUnlessOver(a.lastTurn().Pause)
	}
	return nil
}

func (a *agent) promptIsDue() bool { return a.lastTurn().Number == a.run.Agent.After }

// asleepUnlessOver returns nil once a pause is over. The chain must be locked.
func (a *agent) asleepUnlessOver(pause *journal.Pause) error {
	if pause == nil || !pause.Until.IsZero() && !time.Now().Before(pause.Until) || a.chain.Replay.Event(pause.Event, time.Time{}) != nil {
		return nil
	}
	return asleep{until: pause.Until, event: pause.Event, question: pause.Question}
}

// deferPause puts off a sleep or wait until the turn is on record, so that the agent wakes after it and not before.
// It is no success, or `bailey wait approve && deploy` would deploy at once.
func (a *agent) deferPause(c call, request stepRequest) (exit int, err error) {
	if request.kind == journal.StepCommand {
		return 0, fault.New(fault.Invalid, "each turn of a harness is a step already").Hint("run the command by itself")
	}
	pause := &journal.Pause{}
	if request.length > 0 {
		pause.Until = time.Now().UTC().Add(request.length)
	}
	if request.kind == journal.StepWait {
		pause.Event, pause.Question = request.name, strings.Join(request.command, " ")
	}
	if err := a.pauseAfterTurn(pause); err != nil {
		return 0, err
	}
	_, err = fmt.Fprintf(c.stdout, "The %s begins when this turn's commands have ended, so it is over by the time you read this. An event or a timeout comes as a message.\n"+
		"The status %d is no error: it keeps a command after && from running too early.\n", request.kind, exitPutOff)
	return exitPutOff, err
}

func (a *agent) pauseAfterTurn(pause *journal.Pause) error {
	a.chain.Lock()
	defer a.chain.Unlock()
	if a.pause != nil {
		return fault.New(fault.Conflict, "this turn has asked for a pause already, and only that one is taken").Hint("ask for the next in a later turn")
	}
	a.pause = pause
	return nil
}

// serveDriver answers the driver of the run's harness, or whatever in the sandbox poses as it.
func (a *agent) serveDriver(ctx context.Context, c call, words []string, stdin io.Reader) (err error) {
	if words[1] == harness.AskJob || words[1] == harness.AskRecord { // one conversation in memory at a time
		a.files.busy <- struct{}{}
		defer func() { <-a.files.busy }()
	}
	var answer any
	switch words[1] {
	case harness.AskJob:
		answer, err = a.driverJob()
	case harness.AskRecord:
		answer, err = answering(stdin, 2*maxConversation, func(turn harness.Turn) (harness.Receipt, error) { return a.recordTurn(ctx, turn) })
	case harness.AskMessages:
		answer, err = answering(stdin, maxFailure, func(after int) ([]harness.Message, error) { return a.awaitMessages(ctx, after) })
	case harness.AskFail:
		answer, err = answering(stdin, 1<<20, func(why fault.Sent) (struct{}, error) {
			a.chain.Lock()
			defer a.chain.Unlock()
			a.failure = why.Receive(maxFailure, func(said string) string { return output.Cut(a.env.Jailer.Mask(said), maxFailure) })
			return struct{}{}, nil
		})
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok { // the driver may give it as the reason why it stops
		_ = json.NewEncoder(c.stdout).Encode(fault.Send(refusal).Map(a.env.Jailer.Mask))
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(c.stdout).Encode(answer)
}

func answering[In, Out any](stdin io.Reader, limit int64, answer func(In) (Out, error)) (out Out, err error) {
	var in In
	if json.NewDecoder(io.LimitReader(stdin, limit)).Decode(&in) != nil {
		return out, fault.New(fault.Invalid, "what its driver sent is malformed, or past the limit of %d bytes", limit)
	}
	return answer(in)
}

// driverJob is empty if the agent has finished, and only its result is left to deliver.
func (a *agent) driverJob() (job harness.Job, err error) {
	var timedOut string
	a.chain.Lock()
	turns, messages, due := journal.Turns(a.chain.Replay.Steps), a.messages(0), a.promptIsDue()
	a.finished = a.lastTurn().Final && !due && len(messages) == 0
	for _, refusal := range a.lastTurn().Refusals {
		messages = append(messages, harness.Message{Text: refusal})
	}
	if pause := a.lastTurn().Pause; !due && pause != nil && pause.Event != "" && a.chain.Replay.Event(pause.Event, pause.Until) == nil {
		timedOut = pause.Event
	}
	finished, full := a.finished, a.roomFor(turnKey(a.lastTurn().Number+1))
	a.chain.Unlock()
	if finished {
		return job, nil
	} else if full != nil {
		return job, full
	}
	address, err := url.Parse(a.provider.URL)
	if err != nil {
		return job, err
	}
	job = harness.Job{Harness: a.run.Agent.Harness, Command: a.run.Command, Gateway: gatewayOrigin,
		Kind: a.provider.Kind, Host: address.Hostname(), Vendor: a.provider.IsVendor(), Model: a.run.Model.ID,
		Context: a.provider.Context, MaxOutput: a.provider.MaxOutput, Messages: messages}
	if timedOut != "" {
		job.Messages = append(job.Messages, a.announce(fmt.Sprintf("The wait for the event %q timed out.", timedOut)))
	}
	if due {
		job.Prompt = a.run.Agent.Prompt
	}
	if job.Borrowed = len(turns) == 0 && a.run.Agent.Continues; job.Borrowed {
		var last journal.Record
		if turns, last, err = a.earlierTurns(); err != nil {
			return job, err
		}
		if len(turns) > 0 && a.undelivered(last) {
			job.Messages = append(job.Messages, a.announce(fmt.Sprintf("The changes of the run %[2]s, whose conversation this continues, never reached the Place, "+
				"so they are not in the checkout. `bailey run diff %[1]s %[2]s` prints them as a patch.", a.env.Name, last.Run.ID)))
		}
	}
	job.Conversation, err = a.conversation(turns)
	return job, err
}

// announce logs the forge's own word to the agent. The driver cannot, since a pause may end it first.
func (a *agent) announce(text string) harness.Message {
	text = a.env.Jailer.Mask(text)
	fmt.Fprintln(a.log.notices, "bailey:", text)
	return harness.Message{Text: text}
}

// messages lists the events past a number that no turn holds. The chain must be locked.
func (a *agent) messages(after int) (list []harness.Message) {
	for _, r := range a.chain.Replay.Events {
		if e := r.Event; e.Number > after {
			text := fmt.Sprintf("%s sent the event %q.\n%s", r.By.Name, e.Name, e.Data)
			list = append(list, harness.Message{Number: e.Number, Text: strings.TrimSpace(text), Task: taskOf(e)})
		}
	}
	return list
}

// taskOf gives the words of the task or the review that a trigger's event is about.
func taskOf(e *journal.Event) string {
	var about struct{ Title, Path, Text string }
	if e.Cause.Trigger == "" || json.Unmarshal([]byte(e.Data), &about) != nil {
		return ""
	}
	return strings.TrimSpace(about.Title + "\n" + about.Path + "\n" + about.Text)
}

func (a *agent) awaitMessages(ctx context.Context, after int) ([]harness.Message, error) {
	for {
		a.chain.Lock()
		list, changed := a.messages(after), a.chain.Changed()
		a.chain.Unlock()
		if len(list) > 0 {
			return list, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, errHungUp
		}
	}
}
