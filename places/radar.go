package places

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// footprint is what a change does at each path. It lets the radar skip git for changes that cannot meet.
type footprint map[string]touch

// These depend only on commits, so all repositories share them, and their bounds.
var (
	footprints = memo.New[span](8<<20, func(f footprint) int { return pathSize * len(f) })
	clashes    = memo.New[clashKey](2<<20, func(paths []string) int { return pathSize * len(paths) })
)

// clashKey has the trunk, whose attributes say how files are merged.
type clashKey struct{ ours, theirs, trunk object.ID }

const pathSize = 64 // roughly

type touch uint8

const (
	edits touch = 1 << iota // the file at this path
	adds
	editsBelow // a file in this folder
	addsBelow
	deletesBelow
)

func (b *Book) footprint(ctx context.Context, s span) (footprint, error) {
	return footprints.Get(s, func() (footprint, error) {
		changes, err := s.changes(ctx, b.repo)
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

// meets reports whether both touch one path, or one adds a file to a folder that the other may have renamed.
func (f footprint) meets(other footprint) bool {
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

// clash lists the paths at which two changes conflict.
func (b *Book) clash(ctx context.Context, trunk object.ID, ours, theirs span) ([]string, error) {
	mine, err := b.footprint(ctx, ours)
	other, otherErr := b.footprint(ctx, theirs)
	if err = cmp.Or(err, otherErr); err != nil || !mine.meets(other) {
		return nil, err
	}
	paths, err := clashes.Get(clashKey{ours.to, theirs.to, trunk}, func() ([]string, error) {
		objects := b.repo.NewQuarantine()
		defer objects.Close()
		_, paths, err := objects.Merge(ctx, theirs.to, ours.to, trunk)
		return paths, err
	})
	if ours.from == theirs.from {
		return paths, err
	}
	// A file that only one of them edits conflicts with the trunk between their bases, not with the other.
	return slices.DeleteFunc(slices.Clone(paths), func(at string) bool {
		return (mine[at] == 0 && other[at] == edits) || (other[at] == 0 && mine[at] == edits)
	}), err
}

// standing is how a head stands to the trunk.
type standing struct {
	base      object.ID
	conflicts []string
	landed    bool // the trunk has all of it, merged or squashed
}

// standingKey has the repository, whose records say what was squashed.
type standingKey struct{ repo, trunk, head object.ID }

var standings = memo.New[standingKey](3<<20, func(s standing) int { return pathSize * len(s.conflicts) })

func (b *Book) standing(ctx context.Context, at *refs.Snapshot, head object.ID) (standing, error) {
	trunk := at.TrunkTip()
	return standings.Get(standingKey{at.RepoID(), trunk, head}, func() (s standing, err error) {
		s.base, err = b.repo.History().MergeBase(head, trunk)
		if s.landed = s.base == head; err != nil || s.landed || s.base == trunk {
			return s, err
		}
		squashed, err := b.squashedAmong(b.repo.History(), head, []object.ID{head})
		if s.landed = squashed[head]; err == nil && !s.landed {
			s.conflicts, err = b.clash(ctx, trunk, span{s.base, head}, span{s.base, trunk})
		}
		return s, err
	})
}

// Conflict is a branch, and the paths at which a Place would conflict with it.
type Conflict struct {
	Branch string
	Owner  string // empty for the trunk
	Paths  []string
}

// Conflicts lists up to limit conflicts of an open Place: with the trunk, then with other open Places, newest first.
func (b *Book) Conflicts(ctx context.Context, p Place, limit int) (found []Conflict, err error) {
	at, open, err := b.index.Opened()
	if err = cmp.Or(err, mustBeOpen(p)); err != nil {
		return nil, err
	}
	ours, err := b.standing(ctx, at, p.Head)
	if len(ours.conflicts) > 0 {
		found = append(found, Conflict{Branch: at.Trunk(), Paths: ours.conflicts})
	}
	for _, other := range open {
		if err != nil || len(found) >= limit {
			break
		}
		if other.ID == p.ID {
			continue
		}
		var paths []string
		if paths, err = b.clash(ctx, at.TrunkTip(), span{ours.base, p.Head}, span{other.Base, other.Head}); len(paths) > 0 {
			found = append(found, Conflict{other.Name, other.Owner, paths})
		}
	}
	return found, err
}
