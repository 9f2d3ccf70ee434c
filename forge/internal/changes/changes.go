// Package changes lays out a difference for its reviewer: risky files first, generated ones last,
// and no more at a time than fits in bounded memory.
package changes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places/risk"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/refs/trace"
)

// Limits on one answer.
const (
	maxFiles       = 1000
	maxBytesRead   = 32 << 20 // of files, to count their lines
	maxLinesShown  = 2000     // in all files together, or in the one that was asked for
	maxLinesUnfold = 1000     // edited in one file that was not asked for
	maxBytesShown  = 2 << 20
)

// File is a changed file, and how it ranks.
type File struct {
	diff.File
	risk        risk.Kind
	generated   bool // by its name, or by an attribute
	handwritten bool // an attribute says so, whatever it looks like
}

type listKey struct {
	from, to object.ID
	checks   string
}

var lists = memo.New[listKey](4<<20, func(files []File) (size int) {
	for _, f := range files {
		size += f.Size()
	}
	return size
})

// List gives the files that differ between two trees, in the order to read them. Do not change it.
func List(ctx context.Context, src diff.Source, from, to object.ID, checks []policy.Check) ([]File, error) {
	return lists.Get(listKey{from, to, fmt.Sprint(checks)}, func() ([]File, error) {
		changed, err := diff.Files(ctx, src, from, to)
		files := make([]File, len(changed))
		for i := 0; i < len(files) && err == nil; i++ {
			files[i] = File{File: changed[i], generated: risk.Generated(changed[i].Path, nil)}
			if files[i].risk, err = riskOf(src, changed[i], checks); err == nil {
				err = ctx.Err()
			}
		}
		slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(b.rank(), a.rank()) })
		return files, err
	})
}

// WithAttributes returns a list as the target's attributes have it. No attribute folds a risky file.
func WithAttributes(files []File, attributes map[string]trace.Attributes) []File {
	if len(attributes) == 0 {
		return files
	}
	files = slices.Clone(files)
	for i := range files {
		f, a := &files[i], attributes[files[i].Path]
		f.Encoding, f.handwritten = a.Encoding, a.Handwritten
		f.generated = (f.generated || (a.Generated && f.risk == risk.None)) && !a.Handwritten
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(a.Path, b.Path)) })
	return files
}

func (f File) rank() int {
	if f.generated {
		return 2 * int(f.risk)
	}
	return 2*int(f.risk) + 1
}

func riskOf(src object.Source, f diff.File, checks []policy.Check) (risk.Kind, error) {
	// A test that is renamed to something else no longer runs.
	before := risk.File{Path: f.OldPath, Deleted: !f.To.Exists() || !risk.IsTest(f.Path)}
	if !before.Deleted && f.From.Exists() && f.From.ID != f.To.ID {
		versions, err := f.Read(src)
		if err != nil {
			return 0, err
		}
		before.Old, before.New = versions.Content[0], versions.Content[1]
	}
	if f.Path == f.OldPath {
		return risk.Of(before, checks), nil
	}
	return max(risk.Of(before, checks), risk.Of(risk.File{Path: f.Path}, checks)), nil
}

// Show gives the part of a list that was asked for.
func Show(ctx context.Context, src object.Source, files []File, part api.DiffPart) (api.Diff, error) {
	out := api.Diff{Total: len(files)}
	if part.Path == "" {
		warnOfRenames(ctx, files)
		part.Skip, part.Text = 0, false
		files = files[min(part.Offset, len(files)):]
		files = files[:min(part.Limit, maxFiles, len(files))]
	} else if at := slices.IndexFunc(files, func(f File) bool { return f.Path == part.Path }); at >= 0 {
		files = files[at : at+1]
	} else {
		return out, ErrNoSuchFile
	}
	left := budget{read: maxBytesRead, lines: maxLinesShown, shown: maxBytesShown}
	for _, f := range files {
		shown, err := left.show(ctx, src, f, part)
		if err != nil {
			return out, err
		}
		if err := ctx.Err(); err != nil {
			return out, err
		}
		out.Files = append(out.Files, shown)
	}
	return out, nil
}

func warnOfRenames(ctx context.Context, files []File) {
	if slices.ContainsFunc(files, func(f File) bool { return f.Uncompared }) {
		notice.Warn(ctx, fault.New(fault.Limit, "the deleted and added files are too many or too large to compare, so a renamed file that was also edited shows as both").
			Hint("`git diff -M -l0` in a clone finds every rename"))
	}
}

// ErrNoSuchFile refuses a path that a difference does not touch.
var ErrNoSuchFile = fault.New(fault.NotFound, "the change does not touch that file").Hint("give its path from the repository's root, after any rename")

// budget is what an answer may still use.
type budget struct{ read, lines, shown int }

func (b *budget) show(ctx context.Context, src object.Source, f File, part api.DiffPart) (api.FileDiff, error) {
	out := api.FileDiff{Path: f.Path, OldPath: f.OldPath, Status: status(f.File), Old: side(f.From), New: side(f.To), Risk: f.risk.String()}
	if f.From.ID == f.To.ID {
		return out, nil
	}
	if b.read <= 0 {
		out.Omitted = "budget"
		return out, nil
	}
	p := pair{src: src, File: f.File, asText: part.Text}
	m, err := p.measure(ctx)
	out.Old.Size, out.New.Size, out.Added, out.Deleted = m.sizes[0], m.sizes[1], m.added, m.deleted
	out.Old.Encoding, out.New.Encoding = m.encodings[0], m.encodings[1]
	if size := int(m.sizes[0] + m.sizes[1]); m.obstacle == tooLarge {
		b.read -= min(size, maxBytesRead/8) // it was only streamed, and one such file must not hide all after it
	} else {
		b.read -= size
	}
	// Anyone can write the mark of a generated file, so it never folds a risky one.
	generated := (f.generated && f.risk <= risk.Dependencies) || (m.generated && f.risk == risk.None && !f.handwritten)
	switch asked := part.Path != ""; {
	case err != nil || m.obstacle != "":
		out.Omitted = m.obstacle
	case !asked && generated:
		out.Omitted = "generated"
	case !asked && m.added+m.deleted > maxLinesUnfold:
		out.Omitted = "long"
	case b.lines <= 0 || b.shown <= 0:
		out.Omitted = "budget"
	default:
		var e excerpt
		e, err = p.excerpt(m.edits, min(part.Context, diff.MaxFileLines), part.Skip)
		out.Hunks, out.Next, b.lines, b.shown = e.hunks, e.next, b.lines-e.lines, b.shown-e.bytes
	}
	return out, err
}

func status(f diff.File) string {
	switch {
	case !f.From.Exists():
		return "added"
	case !f.To.Exists():
		return "deleted"
	case f.Path != f.OldPath:
		return "renamed"
	}
	return "modified"
}

var kinds = map[object.Mode]string{
	object.ModeDir: "folder", object.ModeFile: "file", object.ModeExecutable: "executable", object.ModeSymlink: "link", object.ModeSubmodule: "submodule",
}

// Kind is the word for a mode.
func Kind(mode object.Mode) string { return kinds[mode] }

func side(node object.Node) api.FileSide {
	if !node.Exists() {
		return api.FileSide{}
	}
	return api.FileSide{Kind: Kind(node.Mode), Object: node.ID.String()}
}
