package peer

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/places/tasks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// TakePlaces does what a peer did to Places. A push that is held or discarded is no error, and the Jailer has its record.
func TakePlaces(ctx context.Context, s *places.Store, offer Offer) error {
	var pushed, reviewed []places.Operation
	for _, id := range offer.Links {
		op, err := places.ReadOperation(offer.Records, id)
		if err != nil {
			return err
		}
		if op.Revises || (op.Kind == places.KindDiscard && offer.Push != "") {
			pushed = append(pushed, op)
		} else if op.InReview && op.Comment != nil {
			reviewed = append(reviewed, op)
		} else if err := takeOperation(ctx, s, offer, op); err != nil {
			return err
		}
	}
	if len(reviewed) > 0 { // a review is in one Place, and its first operation names that
		if err := takeOperation(ctx, s, offer, reviewed[0], reviewed...); err != nil {
			return err
		}
	}
	if len(pushed) == 0 {
		return nil
	}
	_, err := chain.Retry(func() (places.Outcome, error) { return takePush(ctx, s, offer, pushed) })
	return err
}

// takePush repeats a peer's push against the branches as they are here now.
func takePush(ctx context.Context, s *places.Store, offer Offer, ops []places.Operation) (none places.Outcome, err error) {
	by, err := offer.Keyring.Find(ctx, ops[0].Actor)
	if err != nil {
		return none, err
	}
	push := places.PeerPush{ID: offer.Push, PlaceIDs: map[string]string{}, Push: places.Push{Objects: offer.Objects}}
	if p := ops[0].Place; len(ops) == 1 {
		owner, err := offer.Keyring.Find(ctx, refs.Actor{Name: p.Owner})
		if err != nil {
			return none, err
		}
		push.Owner, push.Task = owner.Name, p.Task
		if p.Title != p.Name {
			push.Title = p.Title
		}
	}
	push.PlaceOptions = ops[0].Options
	for _, op := range ops {
		branch := offer.Branch(op.Place.Name)
		at, open, err := s.OpenNamed(branch)
		if err != nil {
			return none, err
		}
		u := refs.Update{Ref: refs.Heads + branch, Old: at.Get(refs.Heads + branch)}
		if op.Revises {
			u.New = op.Place.Head
		}
		if u.Old == u.New {
			continue
		}
		if open == nil && len(ops) == 1 { // the push that opened it there may not have entered here
			p := op.Place
			push.PlaceOptions = jailer.PlaceOptions{Target: cmp.Or(p.Parent, p.Target), Description: p.Description, Draft: &p.Draft}
		}
		if open != nil && op.Revises {
			if err := keepsOthersWork(s, offer, *open, u.New); err != nil {
				return none, err
			}
		}
		push.Updates = append(push.Updates, u)
		if refs.IsID(op.Place.ID) {
			push.PlaceIDs[u.Ref] = op.Place.ID
		}
	}
	if len(push.Updates) == 0 {
		return none, nil
	}
	return s.PushFromPeer(ctx, by, push)
}

// keepsOthersWork lets a peer rewrite its own revisions, but not one that a maintainer has pushed since.
func keepsOthersWork(s *places.Store, offer Offer, p places.Place, head object.ID) error {
	for op, err := range s.Operations(p) {
		if err != nil || (op.Revises && refs.PeerOf(op.Actor.Name) == offer.Names.Peer) {
			return err
		}
		if !op.Revises || op.Kind == places.KindUpdate { // a rebase by the forge adds nobody's work
			continue
		}
		if forward, err := offer.Objects.History().Reaches(head, p.Head); forward || err != nil {
			return err
		}
		return fault.New(fault.Conflict, "%s has revised %s meanwhile, and commit %s leaves that out", op.Actor.Name, p.Name, head.Short()).
			Hint("fetch, merge commit %s, and push again; a rebase of that commit must wait for the push after", p.Head.Short())
	}
	return nil
}

// takeOperation takes one operation, or all the comments of the review that it begins.
func takeOperation(ctx context.Context, s *places.Store, offer Offer, op places.Operation, reviewed ...places.Operation) error {
	by, err := offer.Keyring.Find(ctx, op.Actor)
	if err != nil {
		return err
	}
	p, err := s.Find(op.Place.ID)
	if fault.KindOf(err) == fault.NotFound || (err == nil && p.ID != op.Place.ID) {
		if op.Kind == places.KindDiscard {
			return nil
		}
		return fault.New(fault.NotFound, "the Place %.200q is not here, as the push that opens it was not promoted", op.Place.Name).
			Hint("comments on it are sent again once it is")
	}
	if err == nil && p.State != places.Open && p.Head != op.Place.Head {
		p, err = successor(s, offer, p, op.Place.Head)
	}
	switch {
	case err != nil:
	case len(reviewed) > 0:
		err = takeReview(ctx, s, offer, by, p, reviewed)
	case op.Kind == places.KindEdit && op.Edit != nil: // owners and reviewers are chosen at the home alone
		_, err = places.Edit{Title: op.Edit.Title, Description: op.Edit.Description, Draft: op.Edit.Draft}.Apply(ctx, s, by, p.ID, "")
	case op.Kind == places.KindDiscard && p.State == places.Open:
		_, err = s.Discard(ctx, by, p.ID, op.Place.Reason, "")
	case op.Kind == places.KindDiscard:
	case op.Kind == places.KindRestore:
		_, err = s.Restore(ctx, by, p.ID)
	case op.Kind == places.KindRetarget:
		_, err = s.Retarget(ctx, by, p.ID, cmp.Or(op.Place.Parent, op.Place.Branch(s.Repo.Snapshot())))
	case op.Kind == places.KindResolve && op.Resolution != nil:
		_, err = review.Resolve(ctx, s, by, p.ID, op.Resolution.Thread, op.Resolution.Resolved)
	case (op.Kind == places.KindComment || op.Kind == places.KindRequestChanges) && op.Comment != nil:
		err = takeComment(ctx, s, offer, by, p, op)
	default:
		err = fault.New(fault.Denied, "a peer's actors count as agents, who may not %.20q", op.Kind)
	}
	return err
}

// successor finds the Place that a peer's revision opened because its own had been closed here. If there is none, it returns closed.
func successor(s *places.Store, offer Offer, closed places.Place, head object.ID) (places.Place, error) {
	next, err := s.Find(closed.Name)
	if err != nil || refs.PeerOf(next.Owner) != offer.Names.Peer {
		return closed, err
	}
	revisions, err := s.Revisions(next)
	if slices.ContainsFunc(revisions, func(r places.Revision) bool { return r.Head == head }) {
		return next, err
	}
	return closed, err
}

// takeComment adds a peer's comment. A peer's verdict is only a comment here.
func takeComment(ctx context.Context, s *places.Store, offer Offer, by identity.Principal, p places.Place, op places.Operation) error {
	comment, err := prepareComment(ctx, s, offer, by, p, op)
	if err != nil {
		return err
	}
	_, err = review.AddComment(ctx, s, by, p.ID, strconv.Itoa(comment.Revision), comment)
	return err
}

func takeReview(ctx context.Context, s *places.Store, offer Offer, by identity.Principal, p places.Place, ops []places.Operation) error {
	var comments []places.Comment
	for _, op := range ops {
		comment, err := prepareComment(ctx, s, offer, by, p, op)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(comments, func(c places.Comment) bool { return c.ID == comment.ID }) {
			comments = append(comments, comment)
		}
	}
	_, err := review.Publish(ctx, s, by, p.ID, comments)
	return err
}

// prepareComment keeps a comment's text even if what it is on did not arrive.
func prepareComment(ctx context.Context, s *places.Store, offer Offer, by identity.Principal, p places.Place, op places.Operation) (_ places.Comment, err error) {
	comment, revision := *op.Comment, strconv.Itoa(op.Comment.Revision)
	if comment.Time, err = offer.Stamp(comment.ID, comment.Time); err != nil {
		return comment, err
	}
	if comment.Revision == op.Place.Revision {
		revision = op.Place.Head.String() // the numbers may differ between the forges
	}
	comment.Line = max(comment.Line, 0)
	prepared, err := review.Prepare(ctx, s, by, p, revision, comment)
	if slices.Contains([]fault.Kind{fault.NotFound, fault.Invalid, fault.Usage}, fault.KindOf(err)) {
		return review.Prepare(ctx, s, by, p, "", places.Comment{ID: comment.ID, Time: comment.Time, Text: comment.Text})
	}
	return prepared, err
}

// TakeTask does what a peer did to a task.
func TakeTask(ctx context.Context, s *places.Store, offer Offer) error {
	op, err := tasks.ReadOperation(offer.Records, offer.Links[0])
	if err != nil {
		return err
	}
	by, err := offer.Keyring.Find(ctx, op.Actor)
	if err != nil {
		return err
	}
	if op.Time, err = offer.Stamp(op.ID, op.Time); err != nil {
		return err
	}
	if op.Task.Created, err = offer.Stamp(op.Task.ID, op.Task.Created); err != nil {
		return err
	}
	if assignee := op.Task.Assigned; assignee != "" {
		// The keyring refuses a name that is not plain, which goes for both parts of NAME@FORGE.
		name, forge, _ := strings.Cut(assignee, "@")
		for _, part := range []string{name, cmp.Or(forge, name)} {
			if _, err := offer.Keyring.Find(ctx, refs.Actor{Name: part}); err != nil {
				return err
			}
		}
		op.Task.Assigned = offer.Names.Name(assignee)
	}
	return s.Tasks.Take(ctx, by, op)
}
