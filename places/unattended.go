package places

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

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
	err = b.checkAndLand(ctx, p.ID, nil, func(now Place) (identity.Principal, Promotion, error) {
		if now.Queued != nil { // on a maintainer's own terms
			return identity.Principal{}, Promotion{}, errSuperseded
		}
		return identity.Forge(b.repo), Promotion{unattended: true}, nil
	})
	if fault.KindOf(err) != fault.Internal {
		return true, nil // `place show` says what blocks it
	}
	return true, err
}

// mayGoUnattended is false for a Place that a human has had doubts about.
func (p *Place) mayGoUnattended() bool {
	return p.Head != p.Base && !p.Remote() && !p.Copied && !p.onlyImported() && !p.doubted()
}

func (p *Place) doubted() bool {
	return p.Stopped || slices.ContainsFunc(p.Reviews, Review.Blocks)
}

// doubtedHeads has those that were refused too, since a forced push can leave them behind.
func (p *Place) doubtedHeads() (heads []object.ID) {
	if p.doubted() {
		heads = append(heads, p.Head)
	}
	for _, r := range p.Reviews {
		if r.Blocks() && r.Head != p.Head {
			heads = append(heads, r.Head)
		}
	}
	return append(heads, p.StoppedAt...)
}

// stop keeps the Place from landing unattended, and likewise the commits of a head wherever they are pushed again.
func (p *Place) stop(head object.ID) {
	p.Stopped = true
	if !slices.Contains(p.StoppedAt, head) {
		p.StoppedAt = append(slices.Clip(p.StoppedAt), head)
	}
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
	if err != nil {
		return err
	}
	if doubted, err := b.anyDoubted(commits); err != nil || doubted {
		return cmp.Or[error](err, errAttended)
	}
	if writes, err := b.stillWrites(ctx, p.Owner, p); err != nil || !writes {
		return cmp.Or[error](err, errAttended)
	}
	for change, err := range commitChanges(ctx, &object.Differ{Source: objects}, commits) {
		if err != nil || n.needsHuman(change) {
			return cmp.Or[error](err, errAttended)
		}
	}
	return nil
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
