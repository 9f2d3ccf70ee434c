package pass

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/gateway"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

// maxWaitingTurns may wait for the results of their tools. Past that the oldest is recorded without them.
const maxWaitingTurns = 8

// commandTurns records each reply that a command with no harness gets as a turn. Such a turn has a transcript and no
// files, since only the command's own steps are replayed. So no call has to wait until the turn before is on record.
type commandTurns struct {
	*recorder
	number  int // of the latest turn on record
	ready   chan *commandTurn
	start   sync.Once
	keeping sync.WaitGroup

	mu   sync.Mutex
	open []*commandTurn // oldest first
}

type commandTurn struct {
	*harness.Exchange
	of      *commandTurns
	started time.Time
	cost    gateway.Tokens
	scrub   func(string) string // nil until its reply has ended
}

// newCommandTurns needs the chain locked.
func newCommandTurns(rec *recorder) *commandTurns {
	return &commandTurns{recorder: rec, number: len(journal.Turns(rec.chain.Replay.Steps)), ready: make(chan *commandTurn, maxWaitingTurns)}
}

func (c *commandTurns) Observe(path string, body []byte) gateway.Observer {
	exchange := harness.NewExchange(path, body)
	if exchange == nil {
		return nil
	}
	c.start.Do(func() { c.keeping.Go(c.keep) })
	turn := &commandTurn{Exchange: exchange, of: c, started: time.Now().UTC()}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, earlier := range c.open {
		earlier.TakeResults(exchange)
	}
	c.open = append(c.open, turn)
	c.release(maxWaitingTurns)
	return turn
}

func (t *commandTurn) End(cost gateway.Tokens, scrub func(string) string) {
	t.of.mu.Lock()
	defer t.of.mu.Unlock()
	t.cost, t.scrub = cost, scrub
	t.of.release(maxWaitingTurns)
}

// release hands on each turn that is complete, and the oldest others until there is room. The lock must be held.
func (c *commandTurns) release(room int) {
	excess := len(c.open) - room
	c.open = slices.DeleteFunc(c.open, func(t *commandTurn) bool {
		if t.scrub == nil {
			return false
		}
		if _, waits := t.Turn(); waits && excess <= 0 {
			return false
		}
		excess--
		c.ready <- t
		return true
	})
}

// Close returns once every turn is on record.
func (c *commandTurns) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release(0)
	close(c.ready)
	c.keeping.Wait()
}

func (c *commandTurns) keep() {
	for turn := range c.ready {
		if err := c.recordTurn(context.Background(), turn); err != nil {
			c.stop(err)
		}
	}
}

func (c *commandTurns) recordTurn(ctx context.Context, t *commandTurn) error {
	entries, _ := t.Turn()
	if entries == nil || c.number > maxSteps {
		return nil
	}
	if c.number++; c.number > maxSteps {
		_, err := fmt.Fprintf(c.log.notices, "bailey: the transcript has hit its limit of %d turns, and leaves out later calls to the model\n", maxSteps)
		return err
	}
	for i, e := range entries {
		entries[i].Tool, entries[i].ID, entries[i].Text = t.scrub(e.Tool), t.scrub(e.ID), t.scrub(e.Text)
	}
	entries = maskEntries(entries, c.env.Jailer.Mask)
	step := &journal.Step{StepKey: turnKey(c.number), Command: callsIn(entries), Started: t.started, Turn: &journal.Turn{Number: c.number, Tokens: t.cost}}
	step.Kind = journal.StepTurn // so that it is never taken for a step that the command has named
	_, err := c.record(ctx, journal.KindStep, nil, func(r *journal.Record, objects *refs.Quarantine) (err error) {
		r.Step = step
		step.Turn.Transcript, err = journal.PutTranscript(objects, entries)
		return err
	})
	return err
}
