package queue

import (
	"context"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
)

// errStackMoved asks for another rehearsal. A lower part may land at any time, and the forge then rebases the rest.
var errStackMoved = fault.New(fault.Conflict, "its stack keeps changing").Hint("look at it again, and then promote it")

// add queues a Place and the parts of its stack, which come before it in rehearsed. One transaction does that,
// so that a crash leaves no stack half queued, and no part lands before the next has joined.
func (q *Queue) add(ctx context.Context, rehearsed []places.Place, d decision) ([]places.Place, error) {
	q.marking.Lock()
	defer q.marking.Unlock()
	if !q.marked {
		if err := durable.WriteFile(q.config.Marker, nil); err != nil {
			return nil, err
		}
		q.marked = true
	}
	return chain.Retry(func() ([]places.Place, error) { return q.tryToAdd(ctx, rehearsed, d) })
}

func (q *Queue) tryToAdd(ctx context.Context, rehearsed []places.Place, d decision) ([]places.Place, error) {
	at, objects := q.store.Repo.Snapshot(), q.store.Repo.NewQuarantine()
	defer objects.Close()
	if err := at.AtHome("promote"); err != nil {
		return nil, err
	}
	tx := refs.Transaction{Kind: places.KindQueue, Actor: d.by.Actor, Objects: objects, Receipt: d.by.Receipt}
	parts, top := make([]places.Place, len(rehearsed)), len(rehearsed)-1
	for i, seen := range rehearsed {
		p, err := q.stillAsSeen(seen, rehearsed[top].Stacked())
		if err != nil {
			return nil, err
		}
		switch {
		case d.unattended && p.Queued != nil:
			return nil, errQueuedMeanwhile
		case i == top:
			d.enter(&p)
		case p.Queued == nil:
			d.beneath().enter(&p)
		default: // it keeps the options of its own promotion
			parts[i] = p
			continue
		}
		update, err := p.Record(at, objects, d.by, places.Operation{Kind: places.KindQueue})
		if err != nil {
			return nil, err
		}
		parts[i], tx.Updates = p, append(tx.Updates, update)
	}
	_, err := q.store.Jailer.Admit(ctx, tx)
	return parts, err
}

// stillAsSeen reads a Place again, and refuses it if it is no longer what was rehearsed.
func (q *Queue) stillAsSeen(seen places.Place, inStack bool) (places.Place, error) {
	p, err := q.store.Find(seen.ID)
	switch {
	case err != nil:
		return p, err
	case p.Target != seen.Target:
		return p, fault.New(fault.Conflict, "%s has just been given another target", p.Name).Hint("look at it again, and then promote it")
	case inStack && (p.State == places.Promoted || p.Head != seen.Head):
		return p, errStackMoved
	}
	return p, p.CheckOpen(seen.Head.String())
}

// enter makes a Place an entry of the queue. One that is already queued keeps its position, and gets the new options.
func (d decision) enter(p *places.Place) {
	entry := &places.Queued{By: d.by.Actor, Time: time.Now().UTC(), Promotion: d.Promotion, Unattended: d.unattended}
	if p.Queued != nil {
		entry.Time = p.Queued.Time
	}
	p.Queued, p.LeftQueue = entry, fault.Stored{}
}
