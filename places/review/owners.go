package review

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Owned is changed files that have the same code owners, none of whom has approved.
type Owned struct {
	Owners  []string // as CODEOWNERS writes them
	Unknown []string // those of them that name nobody on this forge
	Humans  []string // whom the others stand for
	Paths   []string
}

type ownersFile struct {
	*policy.CodeOwners
	size int
}

// ownersFiles are kept by their blobs. A parsed line takes a few times its length.
var ownersFiles = memo.New[object.ID](32<<20, func(f ownersFile) int { return 8 * f.size })

// readOwners returns the CODEOWNERS of a commit, which names nobody if there is none. A file with mistakes gives a [fault.Invalid].
func readOwners(src object.Source, commit object.ID) (*policy.CodeOwners, error) {
	for _, name := range policy.CodeOwnersPaths {
		node, err := nodeAt(src, commit, name)
		if err != nil {
			return nil, err
		}
		if !node.Exists() {
			continue
		}
		if !node.IsFile() {
			return nil, fault.New(fault.Invalid, "%s is a link or a submodule, not a plain file", name)
		}
		file, err := ownersFiles.Get(node.ID, func() (ownersFile, error) { return parseOwners(src, name, node.ID) })
		return file.CodeOwners, err
	}
	return &policy.CodeOwners{}, nil
}

func parseOwners(src object.Source, name string, blob object.ID) (ownersFile, error) {
	_, size, err := src.Stat(blob)
	if err != nil {
		return ownersFile{}, err
	}
	if size > policy.MaxCodeOwnersSize {
		return ownersFile{}, fault.New(fault.Invalid, "%s is larger than the limit of %d MiB", name, policy.MaxCodeOwnersSize>>20)
	}
	saved, err := object.ReadAs(src, blob, object.KindBlob)
	if err != nil {
		return ownersFile{}, err
	}
	parsed, err := policy.ParseCodeOwners(saved)
	if mistakes, ok := errors.AsType[policy.Mistakes](err); ok {
		return ownersFile{}, fault.New(fault.Invalid, "%s, line %d: %s", name, mistakes[0].Line, mistakes[0].Message)
	}
	return ownersFile{parsed, len(saved)}, err
}

// Unapproved lists the files of a Place that still need a code owner, by the CODEOWNERS at tip.
// The Place's reviews must be those of [Tally.Current].
func (t *Tally) Unapproved(ctx context.Context, p *places.Place, tip object.ID) ([]Owned, error) {
	if !t.rules.CodeOwners {
		return nil, nil
	}
	paths, err := changedPaths(ctx, t.store.Repo, change.Between(p.Base, p.Head))
	if err != nil {
		return nil, err
	}
	return t.unapproved(ctx, p, tip, paths)
}

func (t *Tally) unapproved(ctx context.Context, p *places.Place, tip object.ID, paths []string) (all []Owned, err error) {
	file, err := readOwners(t.store.Repo, tip)
	if fault.KindOf(err) == fault.Invalid && !slices.ContainsFunc(paths, func(path string) bool { return !policy.IsCodeOwners(path) }) {
		return nil, nil // a Place that only mends the file must be able to land
	}
	if err != nil {
		return nil, err
	}
	byOwners := map[string]int{}
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		owners := file.Of(path)
		if len(owners) == 0 {
			continue
		}
		key := strings.Join(owners, " ")
		if _, seen := byOwners[key]; !seen {
			owned, err := t.resolve(ctx, owners)
			if err != nil {
				return nil, err
			}
			byOwners[key], all = len(all), append(all, owned)
		}
		owned := &all[byOwners[key]]
		owned.Paths = append(owned.Paths, jailer.Mask(path))
	}
	return slices.DeleteFunc(all, func(owned Owned) bool {
		return slices.ContainsFunc(p.Reviews, func(r places.Review) bool { return p.Counts(r) && slices.Contains(owned.Humans, r.Author) })
	}), nil
}

func (t *Tally) resolve(ctx context.Context, owners []string) (owned Owned, err error) {
	for _, owner := range owners {
		humans, known := t.members[owner]
		if !known {
			if humans, err = t.lookUp(ctx, owner); err != nil {
				return owned, err
			}
			t.members[owner] = humans
		}
		owned.Owners, owned.Humans = append(owned.Owners, jailer.Mask(owner)), append(owned.Humans, humans...)
		if len(humans) == 0 {
			owned.Unknown = append(owned.Unknown, jailer.Mask(owner))
		}
	}
	return owned, nil
}

// lookUp takes @NAME for the human of that name, or else the group, and @ORGANIZATION/NAME for the group.
// An email address names nobody, since accounts have none.
func (t *Tally) lookUp(ctx context.Context, owner string) ([]string, error) {
	name, isName := strings.CutPrefix(owner, "@")
	if !isName {
		return nil, nil
	}
	if !strings.Contains(name, "/") {
		who, err := t.store.Directory.Find(ctx, refs.Actor{Name: name})
		if err != nil && fault.KindOf(err) != fault.NotFound {
			return nil, err
		}
		if err == nil && who.Human() {
			return []string{who.Name}, nil
		}
	}
	return t.store.Members(ctx, path.Base(name))
}

// changedPaths has both names of a file that is renamed, so that moving a file away from its owners needs them.
func changedPaths(ctx context.Context, src object.Source, spans ...change.Span) (paths []string, err error) {
	for _, span := range spans {
		changes, err := span.Changes(ctx, src)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			paths = append(paths, c.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
