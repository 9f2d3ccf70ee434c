package places

import (
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxRebased bounds the commits of one rebase, each of which may need a merge by git.
const maxRebased = 250

// Rebase says where to copy the commits of a Place.
type Rebase struct {
	Place Place     // with its current base
	Onto  object.ID // the parent of the first copy
	Tip   object.ID // of the protected branch, whose attributes say how files are merged
	Name  string    // of Onto, for messages
	// Message, if set, rewrites the message of each copy.
	Message func(string) string
}

// Replay copies a Place's own commits as `git rebase` does: it leaves out merges, and commits whose change is already there.
// The copies keep their authors, and the forge signs them. It returns the last, and refuses a result that is not the Place's whole change.
func (s *Store) Replay(ctx context.Context, objects *refs.Quarantine, r Rebase) (head object.ID, err error) {
	p := r.Place
	byHand := "%s must run `git fetch && git rebase --onto origin/%s %s`, resolve the conflicts, and push again with --force"
	whole, conflicts, err := change.Between(p.Base, p.Head).Pick(ctx, objects, r.Onto, r.Tip)
	if err != nil {
		return head, err
	}
	from := "--root"
	if !p.Base.IsZero() {
		from = p.Base.Short()
	}
	if len(conflicts) > 0 {
		return head, fault.New(fault.Conflict, "%s conflicts with %s in:\n%s", p.Name, r.Name, change.ListPaths(conflicts)).Hint(byHand, p.Owner, r.Name, from)
	}
	commits, err := commitsToReplay(s, objects, r)
	if err != nil {
		return head, err
	}
	head = r.Onto
	for _, id := range commits {
		if head, conflicts, err = copyCommit(ctx, s, objects, r, id, head); err != nil {
			return head, err
		}
		if len(conflicts) > 0 {
			return head, fault.New(fault.Conflict, "commit %s of %s conflicts with %s in:\n%s", id.Short(), p.Name, r.Name, change.ListPaths(conflicts)).
				Hint(byHand, p.Owner, r.Name, from)
		}
	}
	tree, err := object.TreeOf(objects, head)
	if err != nil || tree == whole {
		return head, err
	}
	return head, fault.New(fault.Conflict, "rebasing %s onto %s would not give the change that its diff shows, as happens when a merge commit has changes of its own", p.Name, r.Name).
		Hint("%s must rebase it by hand, or it can land with --strategy merge or squash", p.Owner)
}

func commitsToReplay(s *Store, objects *refs.Quarantine, r Rebase) ([]object.ID, error) {
	p := r.Place
	commits, err := objects.History().Range(p.Head, p.Base, r.Onto)
	if err != nil {
		return nil, err
	}
	squashed, err := s.SquashedAmong(objects.History(), r.Tip, p.Head, commits)
	if err != nil {
		return nil, err
	}
	commits = slices.DeleteFunc(commits, func(id object.ID) bool { return squashed[id] })
	if len(commits) > maxRebased {
		return nil, fault.New(fault.Limit, "%s has more than the limit of %d commits for a rebase", p.Name, maxRebased).
			Hint("%s must rebase it by hand, or it can land with --strategy merge or squash", p.Owner)
	}
	return commits, nil
}

// copyCommit returns the copy of a commit on parent, or parent itself if there is nothing to copy.
func copyCommit(ctx context.Context, s *Store, objects *refs.Quarantine, r Rebase, id, parent object.ID) (_ object.ID, conflicts []string, err error) {
	commit, err := object.ReadCommit(objects, id)
	if err != nil || len(commit.Parents) > 1 {
		return parent, nil, err
	}
	tree, conflicts, err := change.Between(commit.FirstParent(), id).Pick(ctx, objects, parent, r.Tip)
	if err != nil || len(conflicts) > 0 {
		return parent, conflicts, err
	}
	before, now, err := change.Between(commit.FirstParent(), parent).Trees(objects)
	if err != nil || (tree == now && commit.Tree != before) { // a commit that was empty from the start stays
		return parent, nil, err
	}
	message := change.ForgeTrailer.ReplaceAllString(strings.ReplaceAll(commit.Message, "\x00", ""), "")
	if r.Message != nil {
		message = r.Message(message)
	}
	copied, err := objects.PutCommit(s.forge, object.Commit{Tree: tree, Parents: []object.ID{parent}, Author: commit.Author, Message: message})
	return copied, nil, err
}

// Update rebases an open Place onto its target, as a new revision. One that already builds on the target's tip stays as it is.
func (s *Store) Update(ctx context.Context, by identity.Principal, name string) (Place, error) {
	s.Restack(ctx)
	return chain.Retry(func() (Place, error) {
		at, p, err := s.FindOpen(name, "")
		if err != nil {
			return p, err
		}
		if err := checkMayRevise(ctx, by, p); err != nil {
			return p, err
		}
		if _, err := s.Stack(p); err != nil {
			return p, err
		}
		if err := s.CheckBranch(at, p.Branch(at)); err != nil {
			return p, err
		}
		t, err := targetOf(s, at, &p)
		if err != nil {
			return p, err
		}
		if p.Base, err = p.BaseOn(s.Repo.History(), t.tip); err != nil {
			return p, err
		}
		return rebaseOnto(ctx, s, by, p, t, false)
	})
}

// rebased describes a revision that the forge made by rebasing. Nobody wrote it, so it changes nothing about who wrote the Place.
type rebased struct {
	target
	seen       object.ID     // the latest operation of the Place that was rebased
	author     jailer.Pusher // whom the Jailer judges in place of the caller
	objections []*Place      // other Places that have its old commits, and that a human has objected to
	keepQueued bool          // if the change is the same
}

// rebaseOnto returns [refs.ErrStale] if the Place has changed since it was read.
func rebaseOnto(ctx context.Context, s *Store, by identity.Principal, p Place, t target, keepQueued bool) (Place, error) {
	if p.Base == t.head() {
		return p, nil
	}
	at, objects := s.Repo.Snapshot(), s.Repo.NewQuarantine()
	defer objects.Close()
	head, err := s.Replay(ctx, objects, Rebase{Place: p, Onto: t.head(), Tip: t.tip, Name: t.label(at)})
	if err != nil {
		return p, err
	}
	commits, err := objects.History().Range(p.Head, p.Base, t.head())
	if err != nil {
		return p, err
	}
	if err := checkSigned(s, at, p, commits); err != nil {
		return p, err
	}
	sharing, err := s.Sharing(commits)
	if err != nil {
		return p, err
	}
	owner, err := s.Directory.Find(ctx, refs.Actor{Name: p.Owner})
	if err != nil {
		return p, err
	}
	owner.Agent = owner.Agent || p.ByAgent
	r := &rebased{target: t, seen: p.tip, author: owner.Pusher, keepQueued: keepQueued,
		objections: slices.DeleteFunc(sharing, func(other *Place) bool { return other.ID == p.ID || other.State == Promoted })}
	outcome, err := s.apply(ctx, pushRequest{kind: KindUpdate, by: by, rebased: r,
		Push: Push{Objects: objects, Updates: []refs.Update{{Ref: refs.Heads + p.Name, Old: p.Head, New: head}}}})
	if err != nil {
		return p, err
	}
	return outcome.Places[0], nil
}

// checkSigned keeps the forge's signature on the copies from hiding a commit that came before the policy asked for signatures.
func checkSigned(s *Store, at *refs.Snapshot, p Place, commits []object.ID) error {
	rules := s.PolicyAt(at)
	if rules.Invalid != nil || !rules.Rules.RequireSigned {
		return rules.Invalid
	}
	for _, id := range commits {
		raw, err := object.ReadAs(s.Repo, id, object.KindCommit)
		if err != nil {
			return err
		}
		if _, err := object.SignedBy(raw); err != nil {
			return fault.New(fault.Denied, "the policy requires signed commits, and commit %s of %s is not one", id.Short(), p.Name).
				Hint("%s must run `git rebase --force-rebase --gpg-sign origin/%s`, and push again with --force", p.Owner, p.TargetName(at))
		}
	}
	return nil
}

// inheritObjections keeps what a human objected to from passing under new commit IDs.
func (p *Place) inheritObjections(from *Place) {
	if from.HasObjection() {
		p.Stop(p.Head)
	}
	for _, r := range from.Reviews {
		answered := slices.ContainsFunc(p.Reviews, func(own Review) bool {
			return own.Author == r.Author && own.Human && (!own.Approves || !own.Lapsed)
		})
		if r.Blocks() && !answered {
			p.DropReviews(func(own Review) bool { return own.Author == r.Author && own.Human })
			r.Revision, r.Head, r.Base = p.Revision, p.Head, p.Base
			p.Reviews = append(p.Reviews, r)
		}
	}
}
