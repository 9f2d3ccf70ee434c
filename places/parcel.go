package places

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Parcel is one entry of a peer's outbox. Its records say what was meant, and none of them is
// trusted or stored: the home does the same again, by its own rules, as that peer's agent.
type Parcel struct {
	Names   refs.NameMap
	Push    string
	Records object.Source
	Links   []object.ID // the records, oldest first
	Objects *refs.Quarantine
	// Directory takes the peer's actors by the names that the peer gives them.
	Directory identity.Directory
}

// Branch is what one of the peer's Places is called here.
func (p Parcel) Branch(name string) string {
	return p.Names.Peer + "/" + strings.TrimPrefix(name, p.Names.Peer+"/")
}

// Stamp checks the ID of one of the peer's records, and returns its time, which may not be in the future.
func (Parcel) Stamp(id string, when time.Time) (time.Time, error) {
	if now := time.Now(); when.After(now) || when.Unix() <= 0 {
		when = now
	}
	if !refs.IsID(id) {
		return when, fault.New(fault.Invalid, "a record's ID is not one that Bailey makes")
	}
	return when.UTC(), nil
}

// Take does what a peer did to Places. A push that is held or discarded is no error, and the Jailer has its record.
func (b *Book) Take(ctx context.Context, parcel Parcel) error {
	var moves []Operation
	for _, id := range parcel.Links {
		op, err := readOperation(parcel.Records, id)
		if err == nil && (op.Revises || (op.Kind == KindDiscard && parcel.Push != "")) {
			moves = append(moves, op)
		} else if err == nil {
			err = b.takeOperation(ctx, parcel, op)
		}
		if err != nil {
			return err
		}
	}
	if len(moves) == 0 {
		return nil
	}
	_, err := chain.Retry(func() (Outcome, error) {
		m, err := b.moveOf(ctx, parcel, moves)
		if err != nil || len(m.Updates) == 0 {
			return Outcome{}, err
		}
		return b.apply(ctx, m)
	})
	return err
}

// moveOf is a peer's push, as it would be sent here now.
func (b *Book) moveOf(ctx context.Context, parcel Parcel, ops []Operation) (m move, err error) {
	m = move{kind: KindPush, id: parcel.Push, ids: map[string]string{}, Push: Push{Objects: parcel.Objects}}
	if m.by, err = parcel.Directory.Find(ctx, ops[0].Actor); err != nil {
		return m, err
	}
	if p := ops[0].Place; len(ops) == 1 {
		owner, err := parcel.Directory.Find(ctx, refs.Actor{Name: p.Owner})
		if m.owner = owner.Name; err != nil {
			return m, err
		}
		if m.Task = p.Task; b.link(m.by, &m.Task) != nil {
			m.Task = "" // the code is worth more than its link to a task
		}
		if p.Title != p.Name {
			m.Title = p.Title
		}
	}
	for _, op := range ops {
		branch := parcel.Branch(op.Place.Name)
		at, open, err := b.index.Named(branch)
		if err != nil {
			return m, err
		}
		u := refs.Update{Ref: refs.Heads + branch, Old: at.Get(refs.Heads + branch)}
		if op.Revises {
			u.New = op.Place.Head
		}
		if u.Old == u.New {
			continue
		}
		if open[0] != nil && op.Revises {
			if err := b.keepsOthersWork(parcel, *open[0], u.New); err != nil {
				return m, err
			}
		}
		if m.Updates = append(m.Updates, u); refs.IsID(op.Place.ID) {
			m.ids[u.Ref] = op.Place.ID
		}
	}
	return m, nil
}

// keepsOthersWork lets a peer rewrite its own revisions, but not one that a maintainer has pushed since.
func (b *Book) keepsOthersWork(parcel Parcel, p Place, head object.ID) error {
	for op, err := range b.operations(p) {
		if err != nil || (op.Revises && refs.PeerOf(op.Actor.Name) == parcel.Names.Peer) {
			return err
		}
		if !op.Revises {
			continue
		}
		if forward, err := parcel.Objects.History().Reaches(head, p.Head); forward || err != nil {
			return err
		}
		return fault.New(fault.Conflict, "%s has revised %s meanwhile, and commit %s leaves that out", op.Actor.Name, p.Name, head.Short()).
			Hint("fetch, merge commit %s, and push again; a rebase of that commit must wait for the push after", p.Head.Short())
	}
	return nil
}

func (b *Book) takeOperation(ctx context.Context, parcel Parcel, op Operation) error {
	by, err := parcel.Directory.Find(ctx, op.Actor)
	if err != nil {
		return err
	}
	p, err := b.Find(op.Place.ID)
	if fault.KindOf(err) == fault.NotFound || (err == nil && p.ID != op.Place.ID) {
		if op.Kind == KindDiscard {
			return nil
		}
		return fault.New(fault.NotFound, "the Place %.200q is not here, as the push that opens it was not promoted", op.Place.Name).
			Hint("comments on it are sent again once it is")
	}
	if err == nil && p.State != Open && p.Head != op.Place.Head {
		p, err = b.successor(parcel, p, op.Place.Head)
	}
	switch {
	case err != nil:
	case op.Kind == KindDiscard && p.State == Open:
		_, err = b.Discard(ctx, by, p.ID, op.Place.Reason, "")
	case op.Kind == KindDiscard:
	case op.Kind == KindRestore:
		_, err = b.Restore(ctx, by, p.ID)
	case op.Kind == KindResolve && op.Resolution != nil:
		_, err = b.Resolve(ctx, by, p.ID, op.Resolution.Thread, op.Resolution.Resolved)
	case (op.Kind == KindComment || op.Kind == KindRequestChanges) && op.Comment != nil:
		err = b.takeComment(ctx, parcel, by, p, op)
	default:
		err = fault.New(fault.Denied, "a peer's actors count as agents, who may not %.20q", op.Kind)
	}
	return err
}

// successor is the Place that a peer's revision has opened, if the one that it was meant for had been closed here. Else it is that one.
func (b *Book) successor(parcel Parcel, closed Place, head object.ID) (Place, error) {
	next, err := b.Find(closed.Name)
	if err != nil || refs.PeerOf(next.Owner) != parcel.Names.Peer {
		return closed, err
	}
	revisions, err := b.Revisions(next)
	if slices.ContainsFunc(revisions, func(r Revision) bool { return r.Head == head }) {
		return next, err
	}
	return closed, err
}

// stacked fits a peer's held push onto the earlier one that it builds on. Both were sent against the same branch, since the first had not entered.
func stacked(at *refs.Snapshot, objects *refs.Quarantine, updates []refs.Update) []refs.Update {
	updates = slices.Clone(updates)
	for i, u := range updates {
		if now := at.Get(u.Ref); !now.IsZero() && !u.New.IsZero() && now != u.New {
			if forward, _ := objects.History().Reaches(u.New, now); forward { // or else it is refused as moved
				updates[i].Old = now
			}
		}
	}
	return updates
}

// takeComment keeps a comment's words even if what it is on did not arrive. A peer's review is only a comment here.
func (b *Book) takeComment(ctx context.Context, parcel Parcel, by identity.Principal, p Place, op Operation) (err error) {
	comment, revision := *op.Comment, strconv.Itoa(op.Comment.Revision)
	if comment.Time, err = parcel.Stamp(comment.ID, comment.Time); err != nil {
		return err
	}
	if comment.Revision == op.Place.Revision {
		revision = op.Place.Head.String() // the numbers may differ between the forges
	}
	comment.Line = max(comment.Line, 0)
	_, err = b.Comment(ctx, by, p.ID, revision, comment)
	if slices.Contains([]fault.Kind{fault.NotFound, fault.Invalid, fault.Usage}, fault.KindOf(err)) {
		_, err = b.Comment(ctx, by, p.ID, "", Comment{ID: comment.ID, Time: comment.Time, Text: comment.Text})
	}
	return err
}

// TakeTask does what a peer did to a task.
func (b *Book) TakeTask(ctx context.Context, parcel Parcel) error {
	op, err := tasks.Read(parcel.Records, parcel.Links[0])
	if err != nil {
		return err
	}
	by, err := parcel.Directory.Find(ctx, op.Actor)
	if err == nil {
		op.Time, err = parcel.Stamp(op.ID, op.Time)
	}
	if err == nil {
		op.Task.Created, err = parcel.Stamp(op.Task.ID, op.Task.Created)
	}
	if err == nil && op.Task.Assigned != "" {
		name, _, _ := strings.Cut(op.Task.Assigned, "@")
		_, nameErr := parcel.Directory.Find(ctx, refs.Actor{Name: name})
		_, peerErr := parcel.Directory.Find(ctx, refs.Actor{Name: cmp.Or(refs.PeerOf(op.Task.Assigned), name)})
		op.Task.Assigned, err = parcel.Names.Name(op.Task.Assigned), cmp.Or(nameErr, peerErr)
	}
	if err != nil {
		return err
	}
	return b.Tasks.Take(ctx, by, op)
}
