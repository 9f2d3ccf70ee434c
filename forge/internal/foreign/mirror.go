package foreign

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// checkBranches are followed by a commit's hash in the short-lived branches that a mirror gets for outside checks.
const checkBranches = refs.Heads + "bailey-checks/"

// Publication is what of a repository may leave the forge.
type Publication struct {
	Repo *refs.Repo
	At   *refs.Snapshot
	// Reviewed are the tips of the protected branches. A tag of anything else would publish a Place.
	Reviewed []object.ID
	// Force overwrites what only the remote has.
	Force bool
	// HasLarge is set if the remote is known to have the LFS objects of all that it has.
	HasLarge bool
	// CheckRefs, unless empty, is the prefix of the refs whose commits the remote gets as branches.
	CheckRefs string
}

// LeftOut is what a mirror lacks once it is up to date.
type LeftOut struct {
	Tags  []string // of commits that no protected branch has
	Large int      // LFS objects that it does not take, or that the forge lacks too
}

// Mirror brings the remote's trunk and tags up to date, with their LFS objects.
func (r Remote) Mirror(ctx context.Context, p Publication) (left LeftOut, err error) {
	v, err := r.ToPush(ctx)
	if err != nil {
		return left, err
	}
	defer func() { v.Close() }()
	updates, withheld, err := p.updates(v.Refs)
	if err != nil {
		return left, err
	}
	left.Tags, updates = withheld, append(updates, p.checkUpdates(v.Refs)...)
	large, err := p.largeObjects(ctx, v.Refs, withheld)
	if err != nil {
		return left, err
	}
	if len(large) > 0 {
		// They go first, since a host may refuse a pointer to nothing. That can outlast the connection.
		v.Close()
		if left.Large, err = r.uploadLarge(ctx, large, p.Repo.LFS()); err != nil {
			return left, err
		}
		again, err := r.ToPush(ctx)
		if err != nil {
			return left, err
		}
		v = again
	}
	if len(updates) == 0 {
		return left, nil
	}
	var wants []object.ID
	for _, u := range updates {
		if !u.New.IsZero() {
			wants = append(wants, u.New)
		}
	}
	return left, v.Push(ctx, updates, func(w io.Writer) error {
		if len(wants) == 0 { // a push that only deletes must have no pack
			return nil
		}
		return p.Repo.WritePack(ctx, w, wants, slices.Collect(maps.Values(v.Refs)))
	})
}

// checkCommits maps the branches that the remote should have for outside checks to their commits.
func (p Publication) checkCommits() map[string]object.ID {
	commits := map[string]object.ID{}
	if p.CheckRefs != "" {
		for _, id := range p.At.Under(p.CheckRefs) {
			commits[checkBranches+id.String()] = id
		}
	}
	return commits
}

// checkUpdates adds those branches, and deletes the ones that are over. A branch that is not named after its commit is someone else's.
func (p Publication) checkUpdates(theirs map[string]object.ID) (updates []refs.Update) {
	ours := p.checkCommits()
	for name, id := range ours {
		if theirs[name].IsZero() {
			updates = append(updates, refs.Update{Ref: name, New: id})
		}
	}
	for name, id := range theirs {
		if name == checkBranches+id.String() && ours[name].IsZero() {
			updates = append(updates, refs.Update{Ref: name, Old: id})
		}
	}
	return updates
}

// largeObjects lists the LFS objects that the remote may lack. One that only a Place points to is among them only for an outside check.
func (p Publication) largeObjects(ctx context.Context, theirs map[string]object.ID, withheld []string) ([]lfs.Object, error) {
	if !p.Repo.LFS().InUse() || p.At.TrunkTip().IsZero() {
		return nil, nil
	}
	wants := append(slices.Collect(maps.Values(p.checkCommits())), p.At.TrunkTip())
	for name, id := range p.At.Under(refs.Tags) {
		if _, kept := slices.BinarySearch(withheld, strings.TrimPrefix(name, refs.Tags)); !kept {
			wants = append(wants, id)
		}
	}
	var haves []object.ID
	if p.HasLarge {
		haves = slices.Collect(maps.Values(theirs))
	}
	return p.Repo.LFSObjects(ctx, wants, haves)
}

func (p Publication) updates(theirs map[string]object.ID) (updates []refs.Update, withheld []string, err error) {
	ours := maps.Collect(p.At.Under(refs.Tags))
	ours[refs.Heads+p.At.Trunk()] = p.At.TrunkTip()
	reviewed := p.Repo.History().Ancestry(p.Reviewed...)
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		u := refs.Update{Ref: name, Old: theirs[name], New: ours[name]}
		if u.New == u.Old || u.New.IsZero() {
			continue
		}
		if isReviewed, err := p.isAmong(reviewed, u.New); err != nil {
			return nil, nil, err
		} else if !isReviewed {
			withheld = append(withheld, strings.TrimPrefix(name, refs.Tags))
			continue
		}
		if err := p.checkNothingIsLost(u); err != nil {
			return nil, nil, err
		}
		updates = append(updates, u)
	}
	return updates, withheld, nil
}

func (p Publication) isAmong(commits object.Ancestry, id object.ID) (bool, error) {
	commit, kind, _, err := object.Peel(p.Repo, id)
	if kind != object.KindCommit || err != nil {
		return false, err
	}
	return commits.Has(commit)
}

func (p Publication) checkNothingIsLost(u refs.Update) error {
	if u.Old.IsZero() || p.Force {
		return nil
	}
	_, _, err := p.Repo.Stat(u.Old)
	safe := err == nil
	if safe && strings.HasPrefix(u.Ref, refs.Heads) {
		safe, err = p.Repo.History().Reaches(u.New, u.Old)
	}
	if safe || (err != nil && !object.IsMissing(err)) {
		return err
	}
	return fault.New(fault.Conflict, "the mirror's %s is at %s, which this repository's does not contain", u.Ref, u.Old.Short()).
		Hint("bring that work here and promote it, or overwrite it with `repo mirror {repo} URL --force`")
}
