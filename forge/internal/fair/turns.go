package fair

import (
	"context"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Grace is how long work may wait for something and keep its turn.
const Grace = 500 * time.Millisecond

// Busy is the refusal of someone who has too much under way.
type Busy struct{ error }

func (b Busy) Unwrap() error { return b.error }

// Queues gives each caller a queue of their own, so that a flood delays only its sender.
type Queues struct {
	Working int // how much of one caller's work goes on at once
	Open    int // how much may be going on or waiting

	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	working chan struct{}
	open    int
}

// Turn is one piece of work that has begun. It is safe for concurrent use.
type Turn struct {
	queue *queue
	leave func()

	mu                sync.Mutex
	working, released bool
}

// Begin waits for the caller's turn.
func (t *Queues) Begin(ctx context.Context, caller string) (*Turn, error) {
	q := t.enter(caller)
	if q == nil {
		return nil, Busy{fault.New(fault.Limit, "you have too many calls under way: the limit for their kind is %d", t.Open).
			Hint("wait for some to finish, and try again")}
	}
	turn := &Turn{queue: q, leave: func() { t.leave(caller, q) }}
	if err := turn.resume(ctx); err != nil {
		turn.leave()
		return nil, err
	}
	return turn, nil
}

// Take is [Queues.Begin] for work that keeps its turn until it calls done.
func (t *Queues) Take(ctx context.Context, caller string) (done func(), err error) {
	turn, err := t.Begin(ctx, caller)
	return turn.End, err
}

// Await calls wait. If that takes long, other work has the turn meanwhile, and Await waits to get it back.
func (t *Turn) Await(ctx context.Context, wait func()) error {
	timer := time.AfterFunc(Grace, t.yield)
	wait()
	timer.Stop()
	return t.resume(ctx)
}

// Release gives the turn up for good. The work still counts as open.
func (t *Turn) Release() {
	t.mu.Lock()
	t.released = true
	t.mu.Unlock()
	t.yield()
}

// End must be called once.
func (t *Turn) End() {
	t.Release()
	t.leave()
}

func (t *Turn) yield() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.working {
		t.working = false
		<-t.queue.working
	}
}

func (t *Turn) resume(ctx context.Context) error {
	t.mu.Lock()
	needed := !t.working && !t.released
	t.mu.Unlock()
	if !needed {
		return nil
	}
	select {
	case t.queue.working <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.working || t.released { // by another goroutine, meanwhile
		<-t.queue.working
	} else {
		t.working = true
	}
	return nil
}

func (t *Queues) enter(caller string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues == nil {
		t.queues = map[string]*queue{}
	}
	q := t.queues[caller]
	if q == nil {
		q = &queue{working: make(chan struct{}, t.Working)}
		t.queues[caller] = q
	}
	if q.open == t.Open {
		return nil
	}
	q.open++
	return q
}

func (t *Queues) leave(caller string, q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q.open--; q.open == 0 {
		delete(t.queues, caller)
	}
}
