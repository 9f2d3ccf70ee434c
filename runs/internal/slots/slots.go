// Package slots shares a fixed number of turns fairly between actors.
package slots

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Pool gives a free slot to the waiting actor who holds fewest, and among equals to the one who has
// gone longest without. So a hundred requests of one actor delay another's by one turn at most.
//
// A turn can last hours, so that is not enough: the last few slots go only to actors who hold none.
type Pool struct {
	mu       sync.Mutex
	free     int
	reserved int
	clock    uint64
	actors   map[string]*actor
}

type actor struct {
	holds   int
	since   uint64
	waiting []chan struct{}
}

// New makes a pool of n slots. One in eight is reserved, and at least one unless it is the only one.
func New(n int) *Pool { return &Pool{free: n, reserved: (n + 6) / 8, actors: map[string]*actor{}} }

// Acquire waits for a slot. Call release once.
func (p *Pool) Acquire(ctx context.Context, name string) (release func(), err error) {
	granted := p.ask(name)
	release = func() { p.leave(name, granted) }
	select {
	case <-granted:
		return release, nil
	case <-ctx.Done():
		release()
		return nil, context.Cause(ctx)
	}
}

func (p *Pool) ask(name string) chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.actors[name]
	if a == nil {
		a = &actor{since: p.tick()}
		p.actors[name] = a
	}
	granted := make(chan struct{})
	a.waiting = append(a.waiting, granted)
	p.grant()
	return granted
}

// leave gives up a slot, or a place in the queue for one.
func (p *Pool) leave(name string, granted chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.actors[name]
	if at := slices.Index(a.waiting, granted); at >= 0 {
		a.waiting = slices.Delete(a.waiting, at, at+1)
	} else {
		a.holds, a.since, p.free = a.holds-1, p.tick(), p.free+1
	}
	if a.holds == 0 && len(a.waiting) == 0 {
		delete(p.actors, name)
	}
	p.grant()
}

func (p *Pool) grant() {
	if p.free == 0 {
		return
	}
	var next *actor
	for _, a := range p.actors {
		if len(a.waiting) > 0 && (next == nil || cmp.Or(cmp.Compare(a.holds, next.holds), cmp.Compare(a.since, next.since)) < 0) {
			next = a
		}
	}
	if next != nil && (next.holds == 0 || p.free > p.reserved) {
		close(next.waiting[0])
		next.waiting, next.holds, next.since, p.free = next.waiting[1:], next.holds+1, p.tick(), p.free-1
	}
}

func (p *Pool) tick() uint64 {
	p.clock++
	return p.clock
}
