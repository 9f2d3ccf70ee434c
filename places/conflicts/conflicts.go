// Package conflicts finds where a Place would conflict with its target or with other open Places.
package conflicts

import (
	"context"
	"path"
	"slices"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// footprint is what a change does at each path. It saves a merge by git for two changes that cannot conflict.
type footprint map[string]touch

// These depend only on commits, so all repositories share them and their limits on memory.
var (
	footprints = memo.New[change.Span](8<<20, func(f footprint) int { return pathSize * len(f) })
	picks      = memo.New[[4]object.ID](1<<20, func(paths []string) int { return pathSize * len(paths) })
	merges     = memo.New[mergeKey](2<<20, func(paths []string) int { return pathSize * len(paths) })
)

// mergeKey has the target, whose attributes say how files are merged.
type mergeKey struct{ ours, theirs, tip object.ID }

const pathSize = 64 // roughly

type touch uint8

const (
	edits touch = 1 << iota // the file at this path
	adds
	editsBelow // a file in this folder
	addsBelow
	deletesBelow
)

func footprintOf(ctx context.Context, repo *refs.Repo, s change.Span) (footprint, error) {
	return footprints.Get(s, func() (footprint, error) {
		changes, err := s.Changes(ctx, repo)
		f := footprint{}
		for _, c := range changes {
			here, below := edits, editsBelow
			if !c.From[0].Exists() {
				here, below = here|adds, below|addsBelow
			} else if !c.To.Exists() {
				below |= deletesBelow
			}
			f[c.Path] |= here
			for dir := path.Dir(c.Path); dir != "." && f[dir]&below != below; dir = path.Dir(dir) {
				f[dir] |= below
			}
		}
		return f, err
	})
}

// overlaps reports whether both touch one path, or one adds a file to a folder that the other may have renamed.
func (f footprint) overlaps(other footprint) bool {
	if len(other) < len(f) {
		f, other = other, f
	}
	for at, ours := range f {
		theirs := other[at]
		if theirs != 0 && ((ours|theirs)&edits != 0 || ours&addsBelow != 0 && theirs&deletesBelow != 0 || ours&deletesBelow != 0 && theirs&addsBelow != 0) {
			return true
		}
	}
	return false
}

// between lists the paths at which two changes conflict.
func between(ctx context.Context, repo *refs.Repo, tip object.ID, ours, theirs change.Span) ([]string, error) {
	mine, err := footprintOf(ctx, repo, ours)
	if err != nil {
		return nil, err
	}
	other, err := footprintOf(ctx, repo, theirs)
	if err != nil || !mine.overlaps(other) {
		return nil, err
	}
	paths, err := merges.Get(mergeKey{ours.To, theirs.To, tip}, func() ([]string, error) {
		objects := repo.NewQuarantine()
		defer objects.Close()
		_, paths, err := objects.Merge(ctx, theirs.To, ours.To, tip)
		return paths, err
	})
	if ours.From == theirs.From {
		return paths, err
	}
	// A file that only one of them edits conflicts with the target between their bases, not with the other.
	return slices.DeleteFunc(slices.Clone(paths), func(at string) bool {
		return (mine[at] == 0 && other[at] == edits) || (other[at] == 0 && mine[at] == edits)
	}), err
}

// Status is how a Place relates to its target.
type Status struct {
	Base      object.ID
	Conflicts []string
	Landed    bool // the target has all of it, merged or squashed
}

// statusKey has the repository, whose records say what was squashed.
type statusKey struct{ repo, tip, head object.ID }

var statuses = memo.New[statusKey](3<<20, func(s Status) int { return pathSize * len(s.Conflicts) })

// WithTarget compares a Place with its target in a snapshot.
func WithTarget(ctx context.Context, s *places.Store, at *refs.Snapshot, p *places.Place) (Status, error) {
	head, tip := p.Head, p.BranchTip(at)
	if p.Stacked() {
		return withParent(ctx, s, tip, p)
	}
	return statuses.Get(statusKey{at.RepoID(), tip, head}, func() (status Status, err error) {
		if status.Base, err = s.Repo.History().MergeBase(head, tip); err != nil {
			return status, err
		}
		if status.Landed = status.Base == head; status.Landed || status.Base == tip {
			return status, nil
		}
		squashed, err := s.SquashedAmong(s.Repo.History(), tip, head, []object.ID{head})
		if err != nil {
			return status, err
		}
		if status.Landed = squashed[head]; !status.Landed {
			status.Conflicts, err = between(ctx, s.Repo, tip, change.Between(status.Base, head), change.Between(status.Base, tip))
		}
		return status, err
	})
}

// withParent compares the own change of a stacked Place with the Place beneath it.
func withParent(ctx context.Context, s *places.Store, tip object.ID, p *places.Place) (Status, error) {
	parent, err := s.Find(p.Parent)
	if err != nil || parent.Head == p.Base {
		return Status{Base: p.Base}, err
	}
	paths, err := picks.Get([4]object.ID{p.Base, p.Head, parent.Head, tip}, func() ([]string, error) {
		objects := s.Repo.NewQuarantine()
		defer objects.Close()
		_, paths, err := change.Between(p.Base, p.Head).Pick(ctx, objects, parent.Head, tip)
		return paths, err
	})
	return Status{Base: p.Base, Conflicts: paths}, err
}

// Conflict is a branch, and the paths at which a Place would conflict with it.
type Conflict struct {
	Branch string
	Owner  string // empty for the target
	Paths  []string
}

// List returns up to limit conflicts of an open Place: with its target, then with other open Places for the same branch, newest first.
func List(ctx context.Context, s *places.Store, p places.Place, limit int) (found []Conflict, err error) {
	at, open, err := s.Opened()
	if err != nil {
		return nil, err
	}
	if err := p.CheckOpen(""); err != nil {
		return nil, err
	}
	ours, err := WithTarget(ctx, s, at, &p)
	if err != nil {
		return nil, err
	}
	if len(ours.Conflicts) > 0 {
		found = append(found, Conflict{Branch: p.TargetName(at), Paths: ours.Conflicts})
	}
	for _, other := range open {
		if other.ID == p.ID || other.Target != p.Target || other.ID == p.Parent || len(found) >= limit {
			continue
		}
		paths, err := between(ctx, s.Repo, p.BranchTip(at), change.Between(ours.Base, p.Head), change.Between(other.Base, other.Head))
		if err != nil {
			return nil, err
		}
		if len(paths) > 0 {
			found = append(found, Conflict{other.Name, other.Owner, paths})
		}
	}
	return found, nil
}
