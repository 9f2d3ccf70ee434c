package places

import (
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Suggested is a commit that the forge made from a reviewer's comment. It is the work of both who wrote that and who applies it.
type Suggested struct {
	Comment, Thread string
	Author          refs.Actor
	Objects         *refs.Quarantine
	Head            object.ID
}

// Revise makes the commit a Place's next revision. It returns [refs.ErrStale] if the Place has another head by now.
func (g Suggested) Revise(ctx context.Context, s *Store, by identity.Principal, p Place) (Place, error) {
	if err := checkMayRevise(ctx, by, p); err != nil {
		return p, err
	}
	by.Maintainer = false // a click is no consent to what the policy would hold
	outcome, err := s.apply(ctx, pushRequest{kind: KindApplySuggestion, by: by, suggested: &g, credited: []string{g.Author.Name},
		Push: Push{Objects: g.Objects, Updates: []refs.Update{{Ref: refs.Heads + p.Name, Old: p.Head, New: g.Head}}}})
	if err != nil {
		return p, err
	}
	return outcome.Places[0], nil
}

// judge applies the rules for the suggestion's author to a push that is about to be judged as the caller's.
func (g Suggested) judge(ctx context.Context, s *Store, push jailer.Push) error {
	author, err := s.Directory.Find(ctx, refs.Actor{Name: g.Author.Name})
	if err != nil {
		return err
	}
	author.Keys = slices.Concat(author.Keys, push.Pusher.Keys) // the caller signed it
	author.Agent, author.Maintainer = !g.Author.Human(), false
	push.Pusher = author.Pusher
	judged, err := s.Jailer.Judge(ctx, push)
	if err != nil {
		return err
	}
	if judged.Verdict != jailer.Promoted {
		return jailer.Refusal("the Jailer refuses the suggestion, since it would stop this change as the work of "+author.Name, judged.Findings).
			Hint("if you want the change, make it in a clone and push it")
	}
	return nil
}

// note records in a Place and its operation where the revision came from.
func (g Suggested) note(p *Place, op *Operation) {
	p.ByAgent, p.FromPeer = p.ByAgent || !g.Author.Human(), p.FromPeer || refs.PeerOf(g.Author.Name) != ""
	p.DropQuestions(func(q Question) bool { return q.Thread == g.Thread })
	op.Suggestion, op.Resolution = g.Comment, &Resolution{Thread: g.Thread, Resolved: true, Time: time.Now().UTC()}
}
