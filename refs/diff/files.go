package diff

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/refs/object"
)

// File is a change to one file, link or submodule.
type File struct {
	Path     string
	OldPath  string // the same as Path, unless it was renamed
	From, To object.Node
	// Uncompared marks a deletion or an addition that may be half of an edited rename, and was past the limits of the search.
	Uncompared bool
	Encoding   string // that an attribute declares; the caller may fill it in

	edits []Edit // as git has them, if it has compared the two versions
}

// Size is roughly how much memory f takes.
func (f File) Size() int { return 150 + len(f.Path) + 32*cap(f.edits) }

// Files lists what differs between two trees, in order of path. Git says which files were renamed, and which lines have changed.
func Files(ctx context.Context, src Source, from, to object.ID) ([]File, error) {
	return list(ctx, src, question{from: from, to: to, edits: true})
}

// Paths is [Files] for a caller that compares no lines. It needs git only if one file is deleted and another added.
func Paths(ctx context.Context, src Source, from, to object.ID) ([]File, error) {
	return list(ctx, src, question{from: from, to: to})
}

func list(ctx context.Context, src Source, q question) ([]File, error) {
	// This refuses trees that expand to more paths than git should be given.
	changes, err := (&object.Differ{Source: src}).Changes(ctx, q.to, q.from)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(changes))
	gone, come := map[string]*File{}, map[string]*File{}
	for i, c := range changes {
		files[i] = File{Path: c.Path, OldPath: c.Path, From: c.From[0], To: c.To}
		if !c.To.Exists() {
			gone[c.Path] = &files[i]
		} else if !c.From[0].Exists() {
			come[c.Path] = &files[i]
		}
	}
	modified, mayBeRenamed := len(files)-len(gone)-len(come), min(len(gone), len(come))
	q.edits = q.edits && modified+mayBeRenamed <= maxFilesForGit
	if mayBeRenamed == 0 && (modified == 0 || !q.edits) {
		return files, nil
	}
	large, err := bothHaveLarge(src, gone, come)
	if err != nil {
		return nil, err
	}
	if q.similarity = 50; large {
		q.similarity = 100
	}
	a, err := q.ask(ctx, src)
	if err != nil {
		return nil, err
	}
	for path, oldPath := range a.renamedFrom {
		if was, is := gone[oldPath], come[path]; was != nil && is != nil {
			is.OldPath, is.From, *was = oldPath, was.From, File{}
			delete(gone, oldPath)
			delete(come, path)
		}
	}
	pairs := len(gone) * len(come)
	cut := pairs > 0 && (large || a.late || pairs > maxRenameCandidates*maxRenameCandidates)
	files = slices.DeleteFunc(files, func(f File) bool { return f.Path == "" })
	for i, f := range files {
		files[i].Uncompared = cut && f.From.Exists() != f.To.Exists()
		files[i].edits = a.edits[f.From.ID.String()+".."+f.To.ID.String()]
	}
	return files, nil
}

// bothHaveLarge reports whether git would load two files past [MaxFileSize] to see how alike they are. It loads none
// that is only moved, and no two whose sizes are far apart.
func bothHaveLarge(src object.Source, gone, come map[string]*File) (bool, error) {
	if len(gone) == 0 || len(come) == 0 {
		return false, nil
	}
	surplus := map[object.ID]int{} // how many more files have come with a content than have gone
	for step, files := range map[int]map[string]*File{-1: gone, 1: come} {
		for _, f := range files {
			if node := cmp.Or(f.From, f.To); node.HasBlob() {
				surplus[node.ID] += step
			}
		}
	}
	var largeGone, largeCome bool
	for blob, n := range surplus {
		_, size, err := src.Stat(blob)
		if err != nil {
			return false, err
		}
		if size > MaxFileSize {
			largeGone, largeCome = largeGone || n < 0, largeCome || n > 0
		}
	}
	return largeGone && largeCome, nil
}
