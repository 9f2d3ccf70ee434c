package forge

import (
	"bufio"
	"context"
	"io"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/fair"
)

// Limits for each actor, each run, and each address of anonymous visitors.
const (
	maxOpenCalls    = 2048
	maxWorkingCalls = 32
	callLease       = 500 * time.Millisecond
	transferLease   = 30 * time.Second
)

// lanes are where work waits for its turn. Transfers have their own, since a long one is at work, not waiting.
type lanes struct{ calls, transfers, mcp fair.Turns }

func newLanes() *lanes {
	return &lanes{
		calls:     fair.Turns{Working: maxWorkingCalls, Open: maxOpenCalls, Lease: callLease},
		transfers: fair.Turns{Working: maxWorkingCalls, Open: maxOpenCalls, Lease: transferLease},
		mcp:       fair.Turns{Working: maxOpenCalls, Open: maxOpenCalls}, // its operations take turns, each as a call
	}
}

func (l *lanes) of(name string) *fair.Turns {
	if name == mcpCommand {
		return &l.mcp
	}
	return &l.calls
}

// transfer gives a push or a fetch its turn once the client has begun to speak, so that a silent one holds none.
func (l *lanes) transfer(ctx context.Context, call *core.Call, in io.Reader, work func(io.Reader) error) error {
	begun := bufio.NewReader(in)
	if _, err := begun.Peek(1); err != nil && err != io.EOF {
		return err
	}
	done, err := l.transfers.Take(ctx, queueOf(ctx, call))
	if err != nil {
		return err
	}
	defer done()
	return work(begun)
}

// queueOf gives a run a queue of its own, so that it cannot hold up the human who would cancel it.
func queueOf(ctx context.Context, call *core.Call) string {
	if visit, ok := ctx.Value(visitKey{}).(visit); ok && call.Account.Name == "" {
		return visit.conn.origin
	}
	return call.Account.Name + " " + call.Actor().Run
}
