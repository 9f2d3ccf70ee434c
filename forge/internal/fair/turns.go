package fair

import (
	"context"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// ErrBusy refuses work from someone who has too much under way.
var ErrBusy = fault.New(fault.Limit, "you have too many calls under way").Hint("wait for some to finish, and try again")

// Turns gives each caller a queue of their own, so that a flood delays only its sender.
type Turns struct {
	Working int // how much of one caller's work goes on at once
	Open    int // how much may be going on or waiting
	// Lease, if set, is when work stops counting as Working. What takes longer is mostly waiting,
	// perhaps for a call that stands behind it in the queue.
	Lease time.Duration

	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	working chan struct{}
	open    int
}

// Take waits for the caller's turn. Call done when the work has ended.
func (t *Turns) Take(ctx context.Context, caller string) (done func(), err error) {
	q := t.enter(caller)
	if q == nil {
		return nil, ErrBusy
	}
	select {
	case q.working <- struct{}{}:
	case <-ctx.Done():
		t.leave(caller, q)
		return nil, context.Cause(ctx)
	}
	yield := sync.OnceFunc(func() { <-q.working })
	var lapse *time.Timer
	if t.Lease > 0 {
		lapse = time.AfterFunc(t.Lease, yield)
	}
	return func() {
		if lapse != nil {
			lapse.Stop()
		}
		yield()
		t.leave(caller, q)
	}, nil
}

func (t *Turns) enter(caller string) *queue {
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

func (t *Turns) leave(caller string, q *queue) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if q.open--; q.open == 0 {
		delete(t.queues, caller)
	}
}
