package places

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// maxFollowedBytes bounds a file in which a comment follows its line through changes.
	maxFollowedBytes = 2 << 20
	maxQuoteBytes    = 500
)

func (r Revision) side(old bool) object.ID {
	if old {
		return r.Base
	}
	return r.Head
}

func nodeAt(src object.Source, commit object.ID, file string) (object.Node, error) {
	tree, err := object.TreeOf(src, commit)
	if err != nil {
		return object.Node{}, err
	}
	node, err := object.Lookup(src, tree, file)
	if node.Mode == object.ModeDir {
		return object.Node{}, err
	}
	return node, err
}

// readSmall returns a file's content, or nil if it has none or is too large to compare.
func readSmall(src object.Source, node object.Node) ([]byte, error) {
	if !node.HasBlob() {
		return nil, nil
	}
	if _, size, err := src.Stat(node.ID); err != nil || size > maxFollowedBytes {
		return nil, err
	}
	content, err := object.ReadAs(src, node.ID, object.KindBlob)
	if content == nil && err == nil {
		content = []byte{}
	}
	return content, err
}

// locate checks that a position exists. A file that only the base has is taken to be meant there.
func locate(ctx context.Context, src object.Source, on Revision, at Position) (Position, error) {
	if at.Path == "" {
		if at.Line > 0 {
			return at, fault.New(fault.Usage, "a line needs its file").Hint("add --path PATH")
		}
		return Position{}, nil
	}
	at.Path = strings.TrimPrefix(path.Clean(at.Path), "/")
	node, err := nodeAt(src, on.side(at.Old), at.Path)
	if err == nil && !node.Exists() && !at.Old {
		at.Old = true
		node, err = nodeAt(src, on.Base, at.Path)
	}
	if err == nil && !node.Exists() {
		err = fault.New(fault.NotFound, "revision %d has no file %q on that side", on.Number, jailer.Mask(at.Path)).
			Hint("give the path from the repository's root, as `place diff` shows it")
	}
	if err != nil || at.Line == 0 {
		return at, err
	}
	count, err := object.CountLines(ctx, src, object.Node{}, node)
	if err == nil && at.Line > count.Added {
		err = fault.New(fault.Invalid, "%s has %d lines of text in revision %d, so no line %d", at.Path, count.Added, on.Number, at.Line).
			Hint("count from 1, or leave --line out to comment on the whole file")
	}
	return at, err
}

// follower finds lines again in a later commit. It compares each file once, however many comments are on it.
type follower struct {
	src   object.Source
	files map[followedFile]*fate
	trees map[span][]diff.File
}

type followedFile struct {
	span
	path string
}

// fate is what became of a file.
type fate struct {
	path   string // empty if it is gone
	same   bool
	before []string
	moved  diff.LineMap
}

func newFollower(src object.Source) *follower {
	return &follower{src, map[followedFile]*fate{}, map[span][]diff.File{}}
}

func (f *follower) follow(ctx context.Context, r *Remark, across span) (err error) {
	file := followedFile{across, r.Path}
	if f.files[file] == nil {
		if f.files[file], err = f.trace(ctx, file); err != nil {
			return err
		}
	}
	fate, line := f.files[file], r.Line-1
	if line >= 0 && line < len(fate.before) {
		quote := jailer.Mask(fate.before[line])
		r.Quote = strings.ToValidUTF8(quote[:min(len(quote), maxQuoteBytes)], "")
	}
	switch {
	case fate.same || (fate.path != "" && line < 0):
		r.Path = fate.path
	case fate.moved.Find(line, 1) >= 0:
		r.Path, r.Line = fate.path, fate.moved[line]+1
	default:
		r.Outdated = true
	}
	return nil
}

func (f *follower) trace(ctx context.Context, file followedFile) (*fate, error) {
	was, err := nodeAt(f.src, file.from, file.path)
	is, isErr := nodeAt(f.src, file.to, file.path)
	content, readErr := readSmall(f.src, was)
	if err = cmp.Or(err, isErr, readErr); err != nil {
		return nil, err
	}
	out := &fate{path: file.path, before: splitLines(content)}
	if !is.Exists() {
		if out.path, is, err = f.renamed(ctx, file); out.path == "" {
			return out, err
		}
	}
	if out.same = is.ID == was.ID; !out.same {
		content, err = readSmall(f.src, is)
		out.moved = diff.Track(unindented(out.before), unindented(splitLines(content)))
	}
	return out, err
}

func (f *follower) renamed(ctx context.Context, file followedFile) (string, object.Node, error) {
	files, known := f.trees[file.span]
	var err error
	if !known {
		files, err = file.files(ctx, f.src)
		f.trees[file.span] = files
	}
	if at := slices.IndexFunc(files, func(other diff.File) bool { return other.OldPath == file.path && other.To.Exists() }); at >= 0 {
		return files[at].Path, files[at].To, err
	}
	return "", object.Node{}, err
}

func splitLines(content []byte) (lines []string) {
	for line := range bytes.Lines(content) {
		lines = append(lines, string(bytes.TrimRight(line, "\r\n")))
	}
	return lines
}

// unindented makes a line that was only indented count as the same.
func unindented(lines []string) []string {
	trimmed := make([]string, len(lines))
	for i, line := range lines {
		trimmed[i] = strings.TrimSpace(line)
	}
	return trimmed
}
