package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Commit returns the unsigned commit that would land a Place. Its tree may exist only in objects.
func Commit(ctx context.Context, s *places.Store, at *refs.Snapshot, objects *refs.Quarantine, p places.Place, promoter string, how places.Promotion) (object.Commit, error) {
	return Onto(ctx, s, at, objects, p.BranchTip(at), p, promoter, how)
}

// Onto is [Commit] for any tip of the Place's branch, such as one that the queue has yet to land. For a rebase it returns the last commit.
// For a stacked Place the tree is that of the stack up to it, which is for checks and previews and must not land.
func Onto(ctx context.Context, s *places.Store, at *refs.Snapshot, objects *refs.Quarantine, tip object.ID, p places.Place, promoter string, how places.Promotion) (c object.Commit, err error) {
	if err := s.CheckBranch(at, p.Branch(at)); err != nil {
		return c, err
	}
	m, err := mergeTrees(ctx, s, at, objects, tip, p)
	if err != nil {
		return c, err
	}
	c = object.Commit{Tree: m.tree, Parents: []object.ID{tip, p.Head}, Author: refs.Person(promoter, time.Now().UTC())}
	if how.Squash {
		c.Parents, c.Author = c.Parents[:1], refs.Person(p.Owner, c.Author.When)
	}
	var msg message
	switch {
	case how.Rebase && !p.Stacked():
		if c, err = m.rebase(ctx, s); err != nil {
			return c, err
		}
		msg.add(c.Message)
	case how.Message != "":
		msg.add(how.Message)
	case how.Squash:
		// The message leaves out the commits that an earlier squash has already described.
		described, err := s.SquashedAmong(objects.History(), tip, object.ID{}, m.commits)
		if err != nil {
			return c, err
		}
		commits := slices.DeleteFunc(m.commits, func(id object.ID) bool { return described[id] })
		if err := msg.addSquashed(objects, p, commits); err != nil {
			return c, err
		}
	default:
		msg.add("Promote " + p.Name + ": " + p.Title)
	}
	msg.trailers = append(msg.trailers, "Bailey-Place: "+p.Name, places.PlaceIDTrailer+p.ID, "Bailey-Head: "+p.Head.String(),
		"Bailey-Owner: "+p.Owner, "Bailey-Promoted-By: "+promoter)
	if p.Task != "" {
		msg.addTrailer("Bailey-Task: " + p.Task)
	}
	for _, r := range p.Reviews {
		if p.Counts(r) {
			msg.addTrailer("Bailey-Approved-By: " + r.Author)
		}
	}
	c.Message = msg.String()
	return c, nil
}

// rebase copies the Place's commits onto the tip, and returns the last copy.
func (m *merging) rebase(ctx context.Context, s *places.Store) (object.Commit, error) {
	p := m.Place
	p.Base = m.base
	head, err := s.Replay(ctx, m.objects, places.Rebase{Place: p, Onto: m.tip, Tip: m.tip, Name: m.branch, Message: func(text string) string {
		var msg message
		msg.add(cmp.Or(strings.TrimSpace(text), p.Name))
		msg.trailers = append(msg.trailers, "Bailey-Place: "+p.Name, places.PlaceIDTrailer+p.ID)
		return msg.String()
	}})
	if err != nil {
		return object.Commit{}, err
	}
	if head == m.tip {
		return object.Commit{}, fault.New(fault.Conflict, "there is nothing to promote: %s already has the change of each commit of %s", m.branch, p.Name).
			Hint("close it with `place discard {repo} %s`", p.Name)
	}
	return object.ReadCommit(m.objects, head)
}
