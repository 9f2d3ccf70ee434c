package tasks

import (
	"cmp"
	"context"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
)

// MapNames implements [refs.NameMapper].
func (op *Operation) MapNames(names refs.NameMap) {
	t := &op.Task
	op.Actor = names.Actor(op.Actor)
	t.Author, t.Assigned, t.Claim.By, t.ClosedBy = names.Name(t.Author), names.Name(t.Assigned), names.Name(t.Claim.By), names.Name(t.ClosedBy)
}

// Take does what a peer's operation did, by this forge's rules. If actors of both forges claimed a task, the home's keeps it.
func (b *Board) Take(ctx context.Context, by identity.Principal, op Operation) (err error) {
	switch id := op.Task.ID; op.Kind {
	case KindOpen:
		err = b.takeOpen(ctx, by, op)
	case KindComment:
		_, err = b.Comment(ctx, by, id, Operation{ID: op.ID, Time: op.Time, Text: op.Text})
	case KindClaim:
		if lease := time.Until(op.Task.Claim.Until); lease > 0 {
			_, err = b.Claim(ctx, by, id, min(lease, maxLease))
		}
	case KindAssign:
		_, err = b.Assign(ctx, by, id, op.Task.Assigned, 0) // only this forge's own writers may multiply what it spends
	case KindClose:
		_, err = b.Close(ctx, by, id)
	case KindReopen:
		_, err = b.Reopen(ctx, by, id)
	default:
		err = fault.New(fault.Invalid, "%.20q is nothing that can be done to a task", op.Kind)
	}
	return err
}

func (b *Board) takeOpen(ctx context.Context, by identity.Principal, op Operation) error {
	if !b.repo.Snapshot().Get(refPrefix + op.Task.ID).IsZero() {
		return nil
	}
	title, body, err := tidy(op.Task.Title, op.Text)
	if err != nil {
		return err
	}
	t := Task{ID: op.Task.ID, Title: cmp.Or(chain.Title(title), op.Task.ID), State: Open, Author: by.Name, Assigned: op.Task.Assigned, Created: op.Task.Created}
	return b.commit(ctx, by, &t, Operation{Kind: KindOpen, ID: op.ID, Time: op.Time, Text: body})
}
