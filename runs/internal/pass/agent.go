package pass

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const (
	maxFailure = 4 << 10 // of a harness's last words
	exitPutOff = 75      // EX_TEMPFAIL
)

// agentPass is what a pass knows of its harness.
type agentPass struct {
	// Guarded by the chain's lock.
	last     journal.Record // its latest turn, if it has one
	counted  gateway.Tokens // in the turns so far
	pause    *journal.Pause // that the turn under way has asked for
	steered  []string       // refusals that the agent may not have heard
	finished bool
	failure  string
}

func (a *agentPass) turn() journal.Turn {
	if a.last.Step == nil {
		return journal.Turn{}
	}
	return *a.last.Step.Turn
}

// beginAgent has the pass go on from the latest turn, since nothing can replay a harness up to there.
// It returns a nap if the pause after that turn is not over.
func (p *Pass) beginAgent() error {
	if p.run.Agent.Harness == "" {
		return nil
	}
	agent := &agentPass{counted: p.run.Usage.Tokens}
	if err := harness.Check(p.run.Agent.Harness, p.provider.Kind); err != nil {
		return err
	}
	p.chain.Lock()
	defer p.chain.Unlock()
	if turns := journal.Turns(p.chain.Replay.Steps); len(turns) > 0 {
		agent.last = turns[len(turns)-1]
		p.run.From = agent.last.ID
	}
	p.agent, p.advanced, p.doing = agent, true, turnKey(agent.turn().Number+1)
	if !p.promptIsDue() {
		return p.napAfter(agent.turn().Pause)
	}
	return nil
}

func (p *Pass) promptIsDue() bool { return p.agent.turn().Number == p.run.Agent.After }

// napAfter returns nil once a pause is over. The chain must be locked.
func (p *Pass) napAfter(pause *journal.Pause) error {
	if pause == nil || !pause.Until.IsZero() && !time.Now().Before(pause.Until) || p.chain.Replay.Event(pause.Event, time.Time{}) != nil {
		return nil
	}
	return nap{pause.Until, pause.Event}
}

// pauseAgent puts off a sleep or wait until the turn is on record, so that the agent wakes after it and not before.
// It is no success, or `bailey wait approve && deploy` would deploy at once.
func (p *Pass) pauseAgent(c call, request stepRequest) (exit int, err error) {
	if request.kind == journal.StepCommand {
		return 0, fault.New(fault.Invalid, "each turn of a harness is a step already").Hint("run the command by itself")
	}
	pause := &journal.Pause{}
	if request.length > 0 {
		pause.Until = time.Now().UTC().Add(request.length)
	}
	if request.kind == journal.StepWait {
		pause.Event = request.name
	}
	p.chain.Lock()
	earlier := p.agent.pause
	p.agent.pause = cmp.Or(earlier, pause)
	p.chain.Unlock()
	if earlier != nil {
		return 0, fault.New(fault.Conflict, "this turn has asked for a pause already, and only that one is taken").Hint("ask for the next in a later turn")
	}
	_, err = fmt.Fprintf(c.stdout, "The %s begins when this turn's commands have ended, so it is over by the time you read this. An event or a timeout comes as a message.\n"+
		"The status %d is no error: it keeps a command after && from running too early.\n", request.kind, exitPutOff)
	return exitPutOff, err
}

// serveDriver answers the driver of the run's harness, or whatever in the sandbox poses as it.
func (p *Pass) serveDriver(ctx context.Context, c call, words []string, stdin io.Reader) (err error) {
	if p.agent == nil || len(words) != 2 {
		return fault.New(fault.Usage, "%s is the forge's own command", harness.Command).Hint("start a harness with `run start --harness`")
	}
	if words[1] == harness.AskJob || words[1] == harness.AskRecord { // one conversation in memory at a time
		p.turn <- struct{}{}
		defer func() { <-p.turn }()
	}
	var answer any
	switch words[1] {
	case harness.AskJob:
		answer, err = p.agentJob()
	case harness.AskRecord:
		answer, err = answering(stdin, 2*maxConversation, func(turn harness.Turn) (harness.Receipt, error) { return p.recordTurn(ctx, turn) })
	case harness.AskMessages:
		answer, err = answering(stdin, maxFailure, func(after int) ([]harness.Message, error) { return p.awaitMessages(ctx, after) })
	case harness.AskFail:
		answer, err = answering(stdin, 1<<20, func(why string) (struct{}, error) {
			p.chain.Lock()
			defer p.chain.Unlock()
			p.agent.failure = output.Cut(jailer.Mask(strings.TrimSpace(why)), maxFailure)
			return struct{}{}, nil
		})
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

// agentJob is empty if the agent has finished, and only its result is left to deliver.
func (p *Pass) agentJob() (job harness.Job, err error) {
	var timedOut string
	p.chain.Lock()
	turns, messages, due := journal.Turns(p.chain.Replay.Steps), p.messages(0), p.promptIsDue()
	p.agent.finished = p.agent.turn().Final && !due && len(messages) == 0
	for _, refusal := range p.agent.turn().Refusals {
		messages = append(messages, harness.Message{Text: refusal})
	}
	if pause := p.agent.turn().Pause; !due && pause != nil && pause.Event != "" && p.chain.Replay.Event(pause.Event, pause.Until) == nil {
		timedOut = pause.Event
	}
	finished, full := p.agent.finished, p.roomFor(turnKey(p.agent.turn().Number+1))
	p.chain.Unlock()
	if finished {
		return job, nil
	} else if full != nil {
		return job, full
	}
	job = harness.Job{Harness: p.run.Agent.Harness, Gateway: gatewayOrigin,
		Kind: p.provider.Kind, Vendor: p.provider.IsVendor(), Model: p.run.Model.ID, Messages: messages}
	if timedOut != "" {
		job.Messages = append(job.Messages, p.announce(fmt.Sprintf("The wait for the event %q timed out.", timedOut)))
	}
	if due {
		job.Prompt = p.run.Agent.Prompt
	}
	if job.Borrowed = len(turns) == 0 && p.run.Agent.Continues; job.Borrowed {
		var last journal.Record
		if turns, last, err = p.earlierTurns(); err != nil {
			return job, err
		}
		if len(turns) > 0 && p.undelivered(last) {
			job.Messages = append(job.Messages, p.announce(fmt.Sprintf("The changes of the run %[2]s, whose conversation this continues, never reached the Place, "+
				"so they are not in the checkout. `bailey run diff %[1]s %[2]s` prints them as a patch.", p.env.Name, last.Run.ID)))
		}
	}
	job.Conversation, err = p.conversation(turns)
	return job, err
}

// announce logs the forge's own word to the agent. The driver cannot, since a pause may end it first.
func (p *Pass) announce(text string) harness.Message {
	text = jailer.Mask(text)
	fmt.Fprintln(p.log.news, "bailey:", text)
	return harness.Message{Text: text}
}

// messages lists the events past a number that no turn holds. The chain must be locked.
func (p *Pass) messages(after int) (list []harness.Message) {
	for _, r := range p.chain.Replay.Events {
		if e := r.Event; e.Number > after {
			text := fmt.Sprintf("%s sent the event %q.\n%s", r.By.Name, e.Name, e.Data)
			list = append(list, harness.Message{Number: e.Number, Text: strings.TrimSpace(text)})
		}
	}
	return list
}

func (p *Pass) awaitMessages(ctx context.Context, after int) ([]harness.Message, error) {
	for {
		p.chain.Lock()
		list, changed := p.messages(after), p.chain.Changed()
		p.chain.Unlock()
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

// Deaf reports whether an event would come too late for the run's agent. The chain must be locked.
func (p *Pass) Deaf() bool { return p.agent != nil && p.agent.finished }
