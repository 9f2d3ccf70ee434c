package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/gateway"
	"github.com/bailey-forge/bailey/runs/harness"
	"github.com/bailey-forge/bailey/sandbox"
)

const (
	maxPrompt  = 64 << 10
	maxFailure = 4 << 10 // of a harness's last words
)

// Agent is the harness that a run has in place of a command. The zero Agent is none.
type Agent struct {
	Harness string `json:"harness"`
	Prompt  string `json:"prompt"`
	// Continues starts it from the latest conversation in its Place, if there is one.
	Continues bool `json:"continues,omitempty"`
	// After is how many turns came before the prompt, in a fork that was given a new one.
	After int `json:"after,omitempty"`
}

// Drive runs the harness of the run that this process is [Inside], if the words ask for that.
func Drive(words []string, log io.Writer) (exit int, asked bool) {
	if !slices.Equal(words, []string{harness.Command}) || !Inside() {
		return 0, false
	}
	return harness.Drive(log), true
}

func (b *Book) checkAgent(agent Agent) error {
	switch prompt := agent.Prompt; {
	case agent.Harness == "":
		return nil
	case strings.TrimSpace(prompt) == "":
		return fault.New(fault.Usage, "a harness needs a prompt").Hint("give the task with --prompt TEXT, or on standard input with --prompt -")
	case len(prompt) > maxPrompt || !utf8.ValidString(prompt):
		return fault.New(fault.Limit, "the prompt must be text, up to the limit of %d KiB", maxPrompt>>10).Hint("commit the rest as a file, and name that")
	case jailer.Mask(prompt) != prompt:
		return fault.New(fault.Denied, "the prompt holds a secret, and every reader of the repository would see it").Hint("take the credential out")
	}
	_, err := harness.Find(agent.Harness, b.runner.config.Mounts)
	return err
}

// agentPass is what a pass knows of its harness.
type agentPass struct {
	program harness.Program

	// Guarded by the run's lock.
	last     Record         // its latest turn, if it has one
	counted  gateway.Tokens // in the turns so far
	pause    *Pause         // that the turn under way has asked for
	finished bool
	failure  string
}

func (a *agentPass) turn() Turn {
	if a.last.Step == nil {
		return Turn{}
	}
	return *a.last.Step.Turn
}

func (a *agentPass) addTo(spec *sandbox.Spec) {
	spec.Command = []string{"bailey", harness.Command}
	for _, path := range a.program.Show {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Host: path, Inside: path})
	}
}

// beginAgent has the pass go on from the latest turn, since nothing can replay a harness up to there.
// It returns a nap if the pause after that turn is not over.
func (p *pass) beginAgent() (err error) {
	if p.run.Agent.Harness == "" {
		return nil
	}
	agent := &agentPass{counted: p.run.Usage.Tokens}
	agent.program, err = harness.Find(p.run.Agent.Harness, p.runner.config.Mounts)
	if err = cmp.Or(err, harness.Check(p.run.Agent.Harness, p.provider.Kind)); err != nil {
		return err
	}
	p.a.mu.Lock()
	defer p.a.mu.Unlock()
	if turns := turnsOf(p.journal.steps); len(turns) > 0 {
		agent.last = turns[len(turns)-1]
		p.run.From = agent.last.ID
	}
	p.agent, p.advanced, p.doing = agent, true, turnKey(agent.turn().Number+1)
	if !p.promptIsDue() {
		return p.napAfter(agent.turn().Pause)
	}
	return nil
}

func (p *pass) promptIsDue() bool { return p.agent.turn().Number == p.run.Agent.After }

// napAfter returns nil once a pause is over. The run must be locked.
func (p *pass) napAfter(pause *Pause) error {
	if pause == nil || !pause.Until.IsZero() && !time.Now().Before(pause.Until) || p.journal.event(pause.Event, time.Time{}) != nil {
		return nil
	}
	return nap{pause.Until, pause.Event}
}

// pauseAgent puts off a sleep or wait until the turn is on record, so that the agent wakes after it and not before.
func (p *pass) pauseAgent(c call, request stepRequest) error {
	if request.kind == StepCommand {
		return fault.New(fault.Invalid, "each turn of a harness is a step already").Hint("run the command by itself")
	}
	pause := &Pause{}
	if request.length > 0 {
		pause.Until = time.Now().UTC().Add(request.length)
	}
	if request.kind == StepWait {
		pause.Event = request.name
	}
	p.a.mu.Lock()
	p.agent.pause = pause
	p.a.mu.Unlock()
	_, err := fmt.Fprintf(c.stdout, "The %s begins when this turn's commands have ended, so it is over by the time you read this. An event comes as a message.\n", request.kind)
	return err
}

// serveDriver answers the driver of the run's harness, or whatever in the sandbox poses as it.
func (p *pass) serveDriver(ctx context.Context, c call, words []string, stdin io.Reader) (err error) {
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
			p.a.mu.Lock()
			defer p.a.mu.Unlock()
			p.agent.failure = cut(jailer.Mask(strings.TrimSpace(why)), maxFailure)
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
func (p *pass) agentJob() (job harness.Job, err error) {
	p.a.mu.Lock()
	turns, messages, due := turnsOf(p.journal.steps), p.messages(0), p.promptIsDue()
	p.agent.finished = p.agent.turn().Final && !due && len(messages) == 0
	finished := p.agent.finished
	p.a.mu.Unlock()
	if finished {
		return job, nil
	}
	job = harness.Job{Harness: p.run.Agent.Harness, Program: p.agent.program, Gateway: gatewayOrigin,
		Kind: p.provider.Kind, Vendor: p.provider.IsVendor(), Model: p.run.Model.ID, Messages: messages}
	if due {
		job.Prompt = p.run.Agent.Prompt
	}
	if job.Borrowed = len(turns) == 0 && p.run.Agent.Continues; job.Borrowed {
		if turns, err = p.earlierTurns(p.run); err != nil {
			return job, err
		}
	}
	job.Conversation, err = p.conversation(turns)
	return job, err
}

// messages lists the events past a number that no turn holds. The run must be locked.
func (p *pass) messages(after int) (list []harness.Message) {
	for _, r := range p.journal.events {
		if e := r.Event; e.Number > after {
			text := fmt.Sprintf("%s sent the event %q.\n%s", r.By.Name, e.Name, e.Data)
			list = append(list, harness.Message{Number: e.Number, Text: strings.TrimSpace(text)})
		}
	}
	return list
}

func (p *pass) awaitMessages(ctx context.Context, after int) ([]harness.Message, error) {
	for {
		p.a.mu.Lock()
		list, changed := p.messages(after), p.a.changed.wait()
		p.a.mu.Unlock()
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

// deaf refuses an event that a locked run's agent would never hear.
func (a *active) deaf() error {
	if a.pass == nil || a.pass.agent == nil || !a.pass.agent.finished {
		return nil
	}
	return fault.New(fault.Conflict, "the agent of the run %s has just finished", a.last.Run.ID).Hint("go on with its conversation in a new run: run start --continue")
}
