// Package admission decides when a call may work, so that one caller's flood delays nobody else.
//
// Each actor, each run and each anonymous address has its own queues. [Gate.Admit] puts the call's turn
// into its context, where the other functions of this package find it.
package admission

import (
	"bufio"
	"context"
	"io"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/fair"
)

// Fixed limits for each caller.
const (
	// startedPerActive bounds the transfers that wait for their clients, each with a git process.
	startedPerActive = 8
	// An input that is kept in memory counts as large from this size on.
	largeInput       = 1 << 20
	maxLargeInputs   = 2
	maxLargeWaiting  = 64
	maxSubscriptions = 64
)

// Gate holds the queues. Pushes and fetches have their own, so that long clones do not hold up a command.
type Gate struct{ calls, started, transfers, large, subscriptions fair.Queues }

// New lets each caller have open calls under way, of which active work at once, beside as many transfers.
func New(open, active int) *Gate {
	return &Gate{
		calls:         fair.Queues{Working: active, Open: open},
		started:       fair.Queues{Working: startedPerActive * active, Open: open},
		transfers:     fair.Queues{Working: active, Open: open},
		large:         fair.Queues{Working: maxLargeInputs, Open: maxLargeWaiting},
		subscriptions: fair.Queues{Working: maxSubscriptions, Open: maxSubscriptions},
	}
}

// admitted is one call that has passed the gate.
type admitted struct {
	gate     *Gate
	caller   string
	turn     *fair.Turn
	hasLarge atomic.Bool // it also has a turn for a large input
}

type admittedKey struct{}

func admittedIn(ctx context.Context) *admitted { return ctx.Value(admittedKey{}).(*admitted) }

// Admit waits for the caller's turn, and holds it during work.
func (g *Gate) Admit(ctx context.Context, caller string, work func(context.Context) error) error {
	turn, err := g.calls.Begin(ctx, caller)
	if err != nil {
		return err
	}
	defer turn.End()
	return work(context.WithValue(ctx, admittedKey{}, &admitted{gate: g, caller: caller, turn: turn}))
}

// Release gives up the call's turn at once. The call still counts as under way.
func Release(ctx context.Context) { admittedIn(ctx).turn.Release() }

// ReleaseSoon gives up the call's turn after a moment. It is for a call that may wait for other work,
// since that work may stand behind it in the same queue.
func ReleaseSoon(ctx context.Context) *time.Timer {
	return time.AfterFunc(fair.Grace, admittedIn(ctx).turn.Release)
}

// Subscribe exchanges the call's turn for one of the caller's few long waits for news.
func Subscribe(ctx context.Context) (done func(), err error) {
	call := admittedIn(ctx)
	call.turn.Release()
	return call.gate.subscriptions.Take(ctx, call.caller)
}

// Transfer gives a push or a fetch its turn once the client has begun to send, so that a silent client holds none.
func Transfer(ctx context.Context, in io.Reader, work func(io.Reader) error) error {
	call, input := admittedIn(ctx), bufio.NewReader(in)
	call.turn.Release()
	if _, err := input.Peek(1); err != nil && err != io.EOF {
		return err
	}
	done, err := call.gate.started.Take(ctx, call.caller)
	if err != nil {
		return err
	}
	defer done()
	turn, err := call.gate.transfers.Begin(ctx, call.caller)
	if err != nil {
		return err
	}
	defer turn.End()
	call.turn = turn
	return work(FromClient(ctx, input))
}
