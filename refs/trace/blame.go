package trace

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxBlameSize is the largest file that is traced. A larger earlier version counts as another file.
const maxBlameSize = 2 << 20

// Origin is where a line was written.
type Origin struct {
	Commit object.ID
	Path   string // in that commit
	Line   int    // likewise, from 1
}

// suspect is a line that is still being traced: its index in the answer, and in the version at hand.
type suspect struct{ answer, line int }

// Blame gives the origin of each of a file's lines from first to last, counted from 1, through renames.
// A last of 0 is the end of the file.
func Blame(ctx context.Context, src object.Source, commit object.ID, path string, first, last int) ([]Origin, error) {
	b := blamer{reader: reader{src: src}}
	start, err := b.version(ctx, commit, path)
	if err != nil {
		return nil, err
	}
	if !start.node.HasBlob() {
		return nil, fault.New(fault.NotFound, "commit %s has no file at that path", commit.Short()).Hint("give a path from the repository's root")
	}
	lines, err := b.lines(start.node)
	switch first = max(first, 1); {
	case err != nil:
		return nil, err
	case lines == nil:
		return nil, fault.New(fault.Limit, "the file is past the limit of %d MiB for blame", maxBlameSize>>20).Hint("use git blame in a clone")
	case first > max(len(lines), 1) || (last != 0 && last < first):
		return nil, fault.New(fault.Invalid, "the file has no such lines").Hint("give lines from 1 to %d", len(lines))
	}
	origins := make([]Origin, min(cmp.Or(last, len(lines)), len(lines))-first+1)
	open := make([]suspect, len(origins))
	for i := range open {
		open[i] = suspect{i, first - 1 + i}
	}
	for b.queue.add(start, open...); len(b.queue) > 0; {
		at, open := b.queue.next()
		if open, err = b.pass(ctx, at, open); err != nil {
			return nil, err
		}
		for _, s := range open {
			origins[s.answer] = Origin{at.ID, at.path, s.line + 1}
		}
	}
	return origins, nil
}

type blamer struct {
	reader
	queue frontier[suspect]

	// One step's parent is nearly always the next step's child.
	latest      object.ID
	latestLines []string
}

// lines is nil for a file that is too large.
func (b *blamer) lines(file object.Node) ([]string, error) {
	if file.ID == b.latest {
		return b.latestLines, nil
	}
	if _, size, err := b.src.Stat(file.ID); err != nil || size > maxBlameSize {
		return nil, err
	}
	data, err := object.ReadAs(b.src, file.ID, object.KindBlob)
	b.latest, b.latestLines = file.ID, diff.Split(string(data))
	return b.latestLines, err
}

// pass hands each line to a parent that has it too, and returns the rest.
func (b *blamer) pass(ctx context.Context, at version, open []suspect) ([]suspect, error) {
	parents, err := b.parents(ctx, at)
	for i := 0; i < len(parents) && err == nil; i++ {
		if !parents[i].node.HasBlob() {
			err = b.followRename(ctx, at, &parents[i])
		}
		if err == nil && parents[i].node.ID == at.node.ID {
			b.queue.add(parents[i], open...)
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	ours, err := b.lines(at.node)
	for _, parent := range parents {
		if err != nil || !parent.node.HasBlob() || len(open) == 0 {
			continue
		}
		var theirs []string
		theirs, err = b.lines(parent.node)
		var passed []suspect
		if passed, open = divide(open, diff.Lines(theirs, ours)); len(passed) > 0 {
			b.queue.add(parent, passed...)
		}
	}
	return open, err
}

func (b *blamer) followRename(ctx context.Context, at version, parent *version) error {
	files, err := diff.Files(ctx, b.src, parent.Tree, at.Tree)
	if i := slices.IndexFunc(files, func(f diff.File) bool { return f.Path == at.path && f.From.HasBlob() }); i >= 0 {
		parent.path, parent.node = files[i].OldPath, files[i].From
	}
	return err
}

// divide separates the lines that the edits wrote from the older ones, which it numbers as they were.
func divide(lines []suspect, edits []diff.Edit) (older, written []suspect) {
	for _, s := range lines {
		switch i := sort.Search(len(edits), func(i int) bool { return edits[i].New > s.line }) - 1; {
		case i < 0:
			older = append(older, s)
		case s.line < edits[i].NewEnd:
			written = append(written, s)
		default:
			older = append(older, suspect{s.answer, s.line + edits[i].OldEnd - edits[i].NewEnd})
		}
	}
	return older, written
}
