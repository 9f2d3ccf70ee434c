package forge

import (
	"bufio"
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/fair"
)

// Fixed limits for each caller.
const (
	// begunPerActive bounds the transfers that wait for their clients, each with a git process.
	begunPerActive = 8
	// An input that is kept in memory is large from this size on.
	largeInput       = 1 << 20
	maxLargeInputs   = 2
	maxLargeWaiting  = 64
	maxChangeStreams = 64
)

// waitingCalls may wait long for something else than their clients, even for a call that stands behind them
// in the queue. So they keep their turns only for a moment. Any other call that takes long is at work.
var waitingCalls = []string{
	"run start", "run wait", "run logs", "run cancel", "run retry", "run fork", "events", "place promote", "place check",
	"repo follow", "repo sync", "repo import", "repo mirror", "repo handover", "git-lfs-download",
}

// lanes are where work waits for its turn. Each actor, each run and each anonymous address has a queue in each.
// Transfers have their own, so that long clones do not hold up a command.
type lanes struct{ calls, begun, transfers, large, streams fair.Turns }

func newLanes(l Limits) *lanes {
	return &lanes{
		calls:     fair.Turns{Working: l.ActiveCalls, Open: l.Calls},
		begun:     fair.Turns{Working: begunPerActive * l.ActiveCalls, Open: l.Calls},
		transfers: fair.Turns{Working: l.ActiveCalls, Open: l.Calls},
		large:     fair.Turns{Working: maxLargeInputs, Open: maxLargeWaiting},
		streams:   fair.Turns{Working: maxChangeStreams, Open: maxChangeStreams},
	}
}

// queueOf gives a run a queue of its own, so that it cannot hold up the human who would cancel it.
func queueOf(ctx context.Context, call *core.Call) string {
	if visit, ok := ctx.Value(visitKey{}).(visit); ok && call.Account.Name == "" {
		return visit.conn.origin
	}
	return call.Account.Name + " " + call.Actor().Run
}

// share is what one call holds of its caller's queues.
type share struct {
	lanes *lanes
	queue string
	turn  *fair.Turn
	large atomic.Bool // it has a turn for a large input
}

type shareKey struct{}

func shareOf(ctx context.Context) *share { return ctx.Value(shareKey{}).(*share) }

// call does a call's work in its turn.
func (l *lanes) call(ctx context.Context, queue, name string, work func(context.Context) error) error {
	turn, err := l.calls.Begin(ctx, queue)
	if err != nil {
		return err
	}
	defer turn.End()
	if name == mcpCommand { // its operations take turns, each as a call
		turn.Retire()
	} else if slices.Contains(waitingCalls, name) {
		defer time.AfterFunc(fair.Patience, turn.Retire).Stop()
	}
	return work(context.WithValue(ctx, shareKey{}, &share{lanes: l, queue: queue, turn: turn}))
}

// transfer gives a push or a fetch its turn once the client has begun to speak, so that a silent one holds none.
func (l *lanes) transfer(ctx context.Context, in io.Reader, work func(io.Reader) error) error {
	s, begun := shareOf(ctx), bufio.NewReader(in)
	s.turn.Retire()
	if _, err := begun.Peek(1); err != nil && err != io.EOF {
		return err
	}
	done, err := l.begun.Take(ctx, s.queue)
	if err != nil {
		return err
	}
	defer done()
	turn, err := l.transfers.Begin(ctx, s.queue)
	if err != nil {
		return err
	}
	defer turn.End()
	s.turn = turn
	return work(fromClient(ctx, begun))
}
