// Package slots shares a number of sandboxes fairly between runs, checks and promotion queues.
package slots

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
)

// Kind is what a slot is used for.
type Kind int

// The kinds of work.
const (
	Run   Kind = iota
	Check      // of a Place that is not queued
	Queue      // a check that a promotion waits for
)

var errPreempted = errors.New("its slot was needed by a queue, or by someone who had none")

// Pool gives a free slot to a queue first, then to the waiting actor who holds fewest, and among equals to the one
// who has gone longest without. So a hundred requests of one actor delay another's by one turn at most.
//
// A turn can last hours, so that is not enough. A run cannot be interrupted, so the last few slots go only to runs of
// actors who hold none. A check can start again, so checks may fill the pool, and one is stopped for a queue, or for an
// actor who has none.
// Runs and checks can each hold a few slots even if the others fill the pool, so that neither ever stops the other.
type Pool struct {
	mu                   sync.Mutex
	room                 int // what Size says
	size, reserved, kept int
	runs, checks         int     // slots that are held
	stopping             *ticket // was told to give up its slot, and has yet to
	clock                uint64
	actors               map[actorID]*actor
}

type actorID struct {
	kind Kind
	name string
}

type actor struct {
	actorID
	since            uint64
	holding, waiting []*ticket // oldest first
}

// ticket is one request for a slot.
type ticket struct {
	actor   *actor
	granted chan struct{}
	preempt context.CancelCauseFunc
}

// New makes a pool of n slots. One in eight is reserved, and at least one unless it is the only one.
func New(n int) *Pool {
	p := &Pool{room: n, actors: map[actorID]*actor{}}
	p.setSize(n)
	return p
}

func (p *Pool) setSize(n int) { p.size, p.reserved, p.kept = n, (n+6)/8, (n+7)/8 }

// Resize is for a cluster with room for n jobs. The reserved slots come on top, so one actor can fill the nodes, and the job
// of another is then the next in the scheduler's own line. There is always one slot, whose job finds out what is wrong.
func (p *Pool) Resize(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.room = max(n, 1)
	for p.setSize(p.room + 1); p.size-p.reserved < p.room; {
		p.setSize(p.size + 1)
	}
	p.grant()
}

// Size is how many jobs can execute at once.
func (p *Pool) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.room
}

// Count says how many wait for a slot, and how many hold one.
func (p *Pool) Count() (waiting, holding int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.actors {
		waiting += len(a.waiting)
	}
	return waiting, p.runs + p.checks
}

// Acquire waits for a slot. Call release once. held ends with ctx, or when a check must give up its slot.
func (p *Pool) Acquire(ctx context.Context, kind Kind, name string) (held context.Context, release func(), err error) {
	held, cancel := context.WithCancelCause(ctx)
	t := p.ask(actorID{kind, name}, cancel)
	release = func() {
		p.leave(t)
		cancel(nil)
	}
	select {
	case <-t.granted:
		return held, release, nil
	case <-ctx.Done():
		release()
		return nil, nil, context.Cause(ctx)
	}
}

func (p *Pool) ask(id actorID, preempt context.CancelCauseFunc) *ticket {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.actors[id]
	if a == nil {
		a = &actor{actorID: id, since: p.tick()}
		p.actors[id] = a
	}
	t := &ticket{actor: a, granted: make(chan struct{}), preempt: preempt}
	a.waiting = append(a.waiting, t)
	p.grant()
	return t
}

// leave gives up a slot, or the wait for one.
func (p *Pool) leave(t *ticket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := t.actor
	if at := slices.Index(a.waiting, t); at >= 0 {
		a.waiting = slices.Delete(a.waiting, at, at+1)
	} else {
		a.holding, a.since = slices.DeleteFunc(a.holding, func(other *ticket) bool { return other == t }), p.tick()
		*p.held(a.kind)--
	}
	if p.stopping == t {
		p.stopping = nil
	}
	if len(a.holding)+len(a.waiting) == 0 {
		delete(p.actors, a.actorID)
	}
	p.grant()
}

func (p *Pool) held(kind Kind) *int {
	if kind == Run {
		return &p.runs
	}
	return &p.checks
}

func (p *Pool) grant() {
	for a := p.first(p.hasRoom); a != nil; a = p.first(p.hasRoom) {
		t := a.waiting[0]
		a.waiting, a.holding, a.since = a.waiting[1:], append(a.holding, t), p.tick()
		*p.held(a.kind)++
		close(t.granted)
	}
	if p.stopping != nil {
		return
	}
	if next := p.first(func(a *actor) bool { return p.victimFor(a) != nil }); next != nil {
		victim := p.victimFor(next)
		p.stopping = victim.holding[len(victim.holding)-1] // the newest has least to lose
		p.stopping.preempt(errPreempted)
	}
}

func (p *Pool) hasRoom(a *actor) bool {
	free := p.size - p.runs - p.checks
	if a.kind == Run && len(a.holding) > 0 {
		free -= p.reserved
	}
	return free > 0 || *p.held(a.kind) < p.kept
}

// first returns the waiting actor whose turn it is, among those that eligible accepts.
func (p *Pool) first(eligible func(*actor) bool) (next *actor) {
	for _, a := range p.actors {
		if len(a.waiting) > 0 && eligible(a) && (next == nil || a.comesBefore(next)) {
			next = a
		}
	}
	return next
}

func (a *actor) comesBefore(other *actor) bool {
	if (a.kind == Queue) != (other.kind == Queue) {
		return a.kind == Queue
	}
	return cmp.Or(cmp.Compare(len(a.holding), len(other.holding)), cmp.Compare(a.since, other.since)) < 0
}

// victimFor picks who gives up a slot for a waiting actor, if anyone does. A queue takes one from any check, but for
// the last few, which it takes only if it has none. An actor who has none takes one from another of its kind who has several.
func (p *Pool) victimFor(waiting *actor) (victim *actor) {
	if waiting.kind == Run {
		return nil
	}
	starved, checks := len(waiting.holding) == 0, 0
	for _, a := range p.actors {
		if a.kind == Check {
			checks += len(a.holding)
		}
	}
	for _, a := range p.actors {
		toQueue := waiting.kind == Queue && a.kind == Check && len(a.holding) > 0 && (starved || checks > p.kept)
		toPeer := starved && a.kind == waiting.kind && len(a.holding) > 1
		if (toQueue || toPeer) && (victim == nil || victim.comesBefore(a)) {
			victim = a
		}
	}
	return victim
}

func (p *Pool) tick() uint64 {
	p.clock++
	return p.clock
}
