package places

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxDiscardedSearched = 100

var errAttended = fault.New(fault.Conflict, "auto_paths does not cover this change").Hint("a maintainer must promote it")

// promoteUnattended tries the oldest Place that auto_paths may cover.
func (b *Book) promoteUnattended(ctx context.Context, tried *attempts) (worked bool, err error) {
	needs := b.Needs()
	if needs.invalid != nil || !needs.rules.HasAutoPaths() {
		return false, nil //nolint:nilerr // an invalid policy promotes nothing, and blockers says so
	}
	_, open, err := b.index.Opened()
	p := tried.next(open, needs, func(p *Place) bool {
		checks := needs.state(p)
		return p.mayGoUnattended() && (checks == Passed || checks == NoChecks)
	})
	if p == nil || err != nil {
		return false, err
	}
	// Most Places are told apart here, with no merge and no judgement.
	if covered, err := needs.covers(ctx, b.repo, span{p.Base, p.Head}); !covered {
		return true, err
	}
	err = b.checkAndLand(ctx, p.ID, nil, func(now Place) (Caller, Promotion, error) {
		if now.Queued != nil { // on a maintainer's own terms
			return Caller{}, Promotion{}, errSuperseded
		}
		return b.forge(), Promotion{unattended: true}, nil
	})
	if fault.KindOf(err) != fault.Internal {
		return true, nil // `place show` says what blocks it
	}
	return true, err
}

// mayGoUnattended is false for a Place that a human has had doubts about, even if they have been answered.
func (p *Place) mayGoUnattended() bool {
	return p.Head != p.Base && !p.Remote() && !p.Copied && !p.onlyImported() && !p.doubted()
}

func (p *Place) doubted() bool {
	return p.Stopped || slices.ContainsFunc(p.Reviews, Review.objects)
}

// sharesWithDoubted reports whether any of commits is also one of an open or lately discarded Place that a human has had doubts about.
func (b *Book) sharesWithDoubted(objects *refs.Quarantine, commits []object.ID) (bool, error) {
	own := commitSet{}
	own.add(commits)
	_, open, err := b.index.Opened()
	discarded, listErr := b.index.List(string(Discarded), maxDiscardedSearched)
	for _, p := range slices.Concat(open, discarded) {
		for _, head := range p.doubtedHeads() {
			theirs, err := commitsBeyond(objects, head, p.Base)
			if err != nil || slices.ContainsFunc(theirs, func(id object.ID) bool { return own[id] }) {
				return true, err
			}
		}
	}
	return false, cmp.Or(err, listErr)
}

// doubtedHeads has those that were refused too, since a forced push can leave them behind.
func (p *Place) doubtedHeads() (heads []object.ID) {
	if p.doubted() {
		heads = append(heads, p.Head)
	}
	for _, r := range p.Reviews {
		if r.objects() && r.Head != p.Head {
			heads = append(heads, r.Head)
		}
	}
	return heads
}

// onlyImported reports whether the Place is just a branch that came with an import, which nobody has proposed.
func (p *Place) onlyImported() bool {
	return p.Revision == 1 && len(p.Waivers) > 0 && p.Waivers[0].Imported
}

// allowsUnattended looks at what the trunk would get, and at each commit, since those land too.
func (b *Book) allowsUnattended(ctx context.Context, n *Needs, objects *refs.Quarantine, p Place, landed span) error {
	covered, err := n.covers(ctx, objects, landed)
	if !covered || !p.mayGoUnattended() {
		return cmp.Or[error](err, errAttended)
	}
	commits, err := objects.History().Range(p.Head, landed.from)
	doubted, doubtErr := b.sharesWithDoubted(objects, commits)
	writes, ownerErr := b.stillWrites(ctx, p.Owner, p)
	if err = cmp.Or(err, doubtErr, ownerErr); err != nil || doubted || !writes {
		return cmp.Or[error](err, errAttended)
	}
	differ := object.Differ{Source: objects}
	for _, id := range commits {
		commit, err := object.ReadCommit(objects, id)
		parents := make([]object.ID, len(commit.Parents))
		for i := 0; i < len(parents) && err == nil; i++ {
			parents[i], err = object.TreeOf(objects, commit.Parents[i])
		}
		if err != nil {
			return err
		}
		if changes, err := differ.Changes(ctx, commit.Tree, parents...); err != nil || slices.ContainsFunc(changes, n.needsHuman) {
			return cmp.Or[error](err, errAttended)
		}
	}
	return err
}

func (n *Needs) covers(ctx context.Context, src object.Source, s span) (bool, error) {
	changes, err := s.changes(ctx, src)
	return err == nil && len(changes) > 0 && !slices.ContainsFunc(changes, n.needsHuman), err
}

// needsHuman also holds for a link or a submodule, which can make a covered path stand for anything.
func (n *Needs) needsHuman(c object.Change) bool {
	return n.invalid != nil || !n.rules.AutoPromotes(c.Path) || jailer.Sensitive(c.Path) || (c.To.Exists() && !c.To.IsFile()) ||
		risk.Of(risk.File{Path: c.Path}, nil) >= risk.Instructions
}
