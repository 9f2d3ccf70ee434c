package places

import (
	"context"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// pick is a backport or a revert: a landed change, applied to a branch in a new Place.
type pick struct {
	source            Place
	change            change.Span
	branch            string
	name, title, body string // of the new Place and its commit
	verb, gitCommand  string // for messages
}

// Backport opens a Place that makes the change of a promoted one on another protected branch.
func (s *Store) Backport(ctx context.Context, by identity.Principal, name, branch string) (Place, error) {
	p, landed, err := findLanded(s, name)
	if err != nil {
		return Place{}, err
	}
	branch = strings.TrimPrefix(branch, refs.Heads)
	return openPick(ctx, s, by, pick{
		source: p, change: landed, branch: branch, verb: "backport", gitCommand: "cherry-pick",
		name: "backport-" + p.Name + "-to-" + branch, title: p.Title, body: fmt.Sprintf("(cherry picked from commit %s)", p.Commit),
	})
}

// Revert opens a Place that undoes a promoted one, on the branch that it landed on.
func (s *Store) Revert(ctx context.Context, by identity.Principal, name string) (Place, error) {
	p, landed, err := findLanded(s, name)
	if err != nil {
		return Place{}, err
	}
	return openPick(ctx, s, by, pick{
		source: p, change: change.Between(landed.To, landed.From), branch: p.Branch(s.Repo.Snapshot()), verb: "revert", gitCommand: "revert",
		name: "revert-" + p.Name, title: `Revert "` + p.Title + `"`, body: fmt.Sprintf("This reverts commit %s.", p.Commit),
	})
}

// findLanded returns a promoted Place, and the change that its branch got from it.
func findLanded(s *Store, name string) (p Place, landed change.Span, err error) {
	if p, err = s.Find(name); err != nil {
		return p, landed, err
	}
	if p.State != Promoted {
		return p, landed, fault.New(fault.Conflict, "the Place %s has not landed: it is %s", p.Name, p.State).
			Hint("promote it first; for an earlier Place of that name, give its ID from `place list {repo} --state promoted`")
	}
	_, before, err := p.Landed(s.Repo)
	return p, change.Between(before, p.Commit), err
}

func openPick(ctx context.Context, s *Store, by identity.Principal, k pick) (Place, error) {
	name := strings.ReplaceAll(k.name, "/", "-")
	return chain.Retry(func() (Place, error) {
		at := s.Repo.Snapshot()
		t, err := findTarget(s, at, k.branch, name)
		if err != nil {
			return Place{}, err
		}
		if t.parent != nil {
			return Place{}, fault.New(fault.Invalid, "%s is a Place, and a %s goes to a protected branch", t.parent.Name, k.verb).Hint("name a branch that the policy protects")
		}
		if s.PolicyAt(at).Protects(name) {
			return Place{}, errProtected(name).Hint("make the %s with `git %s`, and push it with -o target=%s", k.verb, k.gitCommand, k.branch)
		}
		objects := s.Repo.NewQuarantine()
		defer objects.Close()
		request := pushRequest{kind: KindOpen, by: by, pick: &k, Push: Push{Objects: objects, Title: k.title, Updates: []refs.Update{{Ref: refs.Heads + name}}}}
		request.Target = k.branch
		if err := request.checkUpdates(at); err != nil { // before the merge, whose conflicts do not matter if the Place is open already
			return Place{}, err
		}
		if request.Updates[0].New, err = commitPick(ctx, objects, by, k, t.tip); err != nil {
			return Place{}, err
		}
		outcome, err := s.apply(ctx, request)
		if err != nil {
			return Place{}, err
		}
		return outcome.Places[0], nil
	})
}

func commitPick(ctx context.Context, objects *refs.Quarantine, by identity.Principal, k pick, tip object.ID) (none object.ID, err error) {
	tree, conflicts, err := k.change.Pick(ctx, objects, tip, tip)
	if err != nil {
		return none, err
	}
	if len(conflicts) > 0 {
		return none, fault.New(fault.Conflict, "the %s of %s conflicts with %s in:\n%s", k.verb, k.source.Name, k.branch, change.ListPaths(conflicts)).
			Hint("on a branch from origin/%s, run `git diff %s %s | git apply --3way`, resolve the conflicts, commit with %q in the message, and push with -o target=%[1]s",
				k.branch, k.change.From.Short(), k.change.To.Short(), k.body)
	}
	now, err := object.TreeOf(objects, tip)
	if err != nil {
		return none, err
	}
	if tree == now {
		return none, fault.New(fault.Conflict, "there is nothing to %s: that would not change %s", k.verb, k.branch).
			Hint("`place diff {repo} %s` shows what the Place changed", k.source.ID)
	}
	message := change.ForgeTrailer.ReplaceAllString(k.title+"\n", "") + "\n" + k.body + "\n"
	return objects.PutCommit(by.Signer, object.Commit{Tree: tree, Parents: []object.ID{tip}, Message: message})
}

// inherit gives a backport or a revert the origin of the Place that it was made from.
func (p *Place) inherit(source *Place) {
	p.ByAgent, p.FromPeer, p.Copied, p.ByHand = p.ByAgent || source.ByAgent, source.Remote(), true, true
	p.addAuthors(source.Owner)
	p.addAuthors(source.Authors...)
	p.inheritObjections(source)
}
