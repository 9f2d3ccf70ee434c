// Package conflicts finds where a Place would conflict with the trunk or with other open Places.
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
	merges     = memo.New[mergeKey](2<<20, func(paths []string) int { return pathSize * len(paths) })
)

// mergeKey has the trunk, whose attributes say how files are merged.
type mergeKey struct{ ours, theirs, trunk object.ID }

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
func between(ctx context.Context, repo *refs.Repo, trunk object.ID, ours, theirs change.Span) ([]string, error) {
	mine, err := footprintOf(ctx, repo, ours)
	if err != nil {
		return nil, err
	}
	other, err := footprintOf(ctx, repo, theirs)
	if err != nil || !mine.overlaps(other) {
		return nil, err
	}
	paths, err := merges.Get(mergeKey{ours.To, theirs.To, trunk}, func() ([]string, error) {
		objects := repo.NewQuarantine()
		defer objects.Close()
		_, paths, err := objects.Merge(ctx, theirs.To, ours.To, trunk)
		return paths, err
	})
	if ours.From == theirs.From {
		return paths, err
	}
	// A file that only one of them edits conflicts with the trunk between their bases, not with the other.
	return slices.DeleteFunc(slices.Clone(paths), func(at string) bool {
		return (mine[at] == 0 && other[at] == edits) || (other[at] == 0 && mine[at] == edits)
	}), err
}

// TrunkStatus is how a head relates to the trunk.
type TrunkStatus struct {
	Base      object.ID
	Conflicts []string
	Landed    bool // the trunk has all of it, merged or squashed
}

// statusKey has the repository, whose records say what was squashed.
type statusKey struct{ repo, trunk, head object.ID }

var statuses = memo.New[statusKey](3<<20, func(s TrunkStatus) int { return pathSize * len(s.Conflicts) })

// WithTrunk compares a head with the trunk of a snapshot.
func WithTrunk(ctx context.Context, s *places.Store, at *refs.Snapshot, head object.ID) (TrunkStatus, error) {
	trunk := at.TrunkTip()
	return statuses.Get(statusKey{at.RepoID(), trunk, head}, func() (status TrunkStatus, err error) {
		if status.Base, err = s.Repo.History().MergeBase(head, trunk); err != nil {
			return status, err
		}
		if status.Landed = status.Base == head; status.Landed || status.Base == trunk {
			return status, nil
		}
		squashed, err := s.SquashedAmong(s.Repo.History(), head, []object.ID{head})
		if err != nil {
			return status, err
		}
		if status.Landed = squashed[head]; !status.Landed {
			status.Conflicts, err = between(ctx, s.Repo, trunk, change.Between(status.Base, head), change.Between(status.Base, trunk))
		}
		return status, err
	})
}

// Conflict is a branch, and the paths at which a Place would conflict with it.
type Conflict struct {
	Branch string
	Owner  string // empty for the trunk
	Paths  []string
}

// List returns up to limit conflicts of an open Place: with the trunk, then with other open Places, newest first.
func List(ctx context.Context, s *places.Store, p places.Place, limit int) (found []Conflict, err error) {
	at, open, err := s.Opened()
	if err != nil {
		return nil, err
	}
	if err := p.CheckOpen(""); err != nil {
		return nil, err
	}
	ours, err := WithTrunk(ctx, s, at, p.Head)
	if err != nil {
		return nil, err
	}
	if len(ours.Conflicts) > 0 {
		found = append(found, Conflict{Branch: at.Trunk(), Paths: ours.Conflicts})
	}
	for _, other := range open {
		if other.ID == p.ID || len(found) >= limit {
			continue
		}
		paths, err := between(ctx, s.Repo, at.TrunkTip(), change.Between(ours.Base, p.Head), change.Between(other.Base, other.Head))
		if err != nil {
			return nil, err
		}
		if len(paths) > 0 {
			found = append(found, Conflict{other.Name, other.Owner, paths})
		}
	}
	return found, nil
}
