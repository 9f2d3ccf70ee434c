package review

import (
	"bytes"
	"context"
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

const maxQuoteBytes = 500

// quotes saves looking for secrets in the same lines at each reading.
var quotes = memo.New[[sha256.Size]byte](4<<20, func(quote string) int { return len(quote) })

// quote is the start of a line, without any secret.
func quote(line string) string {
	shown, _ := quotes.Get(sha256.Sum256([]byte(line)), func() (string, error) {
		masked := jailer.Mask(line)
		return strings.Clone(strings.ToValidUTF8(masked[:min(len(masked), maxQuoteBytes)], "")), nil
	})
	return shown
}

func side(r places.Revision, old bool) object.ID {
	if old {
		return r.Base
	}
	return r.Head
}

func nodeAt(src object.Source, commit object.ID, file string) (object.Node, error) {
	node, err := object.LookupAt(src, commit, file)
	if node.Mode == object.ModeDir {
		return object.Node{}, err
	}
	return node, err
}

// locate checks that a position exists. A file that only the base has is taken to be meant there.
func locate(ctx context.Context, src object.Source, on places.Revision, at places.Position) (places.Position, error) {
	if at.Path == "" {
		if at.Line > 0 {
			return at, fault.New(fault.Usage, "a line needs its file").Hint("add --path PATH")
		}
		return places.Position{}, nil
	}
	at.Path = strings.TrimPrefix(path.Clean(at.Path), "/")
	node, err := nodeAt(src, side(on, at.Old), at.Path)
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
	if err == nil && count.Added == 0 { // to git it is binary, but a diff may show it as text
		var text []byte
		if text, err = readText(src, node); !diff.IsBinary(text) {
			count.Added = len(splitLines(text))
		}
	}
	if err == nil && at.Line > count.Added {
		err = fault.New(fault.Invalid, "%s has %d lines of text in revision %d, so no line %d", at.Path, count.Added, on.Number, at.Line).
			Hint("count from 1, or leave --line out to comment on the whole file")
	}
	return at, err
}

// tracker finds lines again in a later commit. It compares each file once, however many comments are on it.
type tracker struct {
	src   diff.Source
	files map[trackedFile]*fileChange
	trees map[change.Span][]diff.File
}

type trackedFile struct {
	change.Span
	path string
}

// fileChange is what became of a file.
type fileChange struct {
	path   string // empty if it is gone
	same   bool
	before []string
	after  []string // unless it is the same
	moved  diff.LineMap
}

func newTracker(src diff.Source) *tracker {
	return &tracker{src, map[trackedFile]*fileChange{}, map[change.Span][]diff.File{}}
}

func (t *tracker) track(ctx context.Context, r *CommentView, across change.Span) (err error) {
	file := trackedFile{across, r.Path}
	if t.files[file] == nil {
		if t.files[file], err = t.compare(ctx, file); err != nil {
			return err
		}
	}
	changed, line := t.files[file], r.Line-1
	if line >= 0 && line < len(changed.before) {
		r.Quote = quote(changed.before[line])
	}
	switch {
	case changed.same || (changed.path != "" && line < 0):
		r.Path = changed.path
	case changed.moved.Find(line, 1) >= 0:
		r.Path, r.Line = changed.path, changed.moved[line]+1
	default:
		r.Outdated = true
	}
	return nil
}

func (t *tracker) compare(ctx context.Context, file trackedFile) (*fileChange, error) {
	was, err := nodeAt(t.src, file.From, file.path)
	if err != nil {
		return nil, err
	}
	is, err := nodeAt(t.src, file.To, file.path)
	if err != nil {
		return nil, err
	}
	content, err := readText(t.src, was)
	if err != nil {
		return nil, err
	}
	out := &fileChange{path: file.path, before: splitLines(content)}
	if !is.Exists() {
		if out.path, is, err = t.renamed(ctx, file); out.path == "" {
			return out, err
		}
	}
	if out.same = is.ID == was.ID; !out.same {
		content, err = readText(t.src, is)
		out.after = splitLines(content)
		out.moved = diff.Track(unindented(out.before), unindented(out.after))
	}
	return out, err
}

func (t *tracker) renamed(ctx context.Context, file trackedFile) (string, object.Node, error) {
	files, known := t.trees[file.Span]
	var err error
	if !known {
		files, err = file.Files(ctx, t.src)
		t.trees[file.Span] = files
	}
	if at := slices.IndexFunc(files, func(other diff.File) bool { return other.OldPath == file.path && other.To.Exists() }); at >= 0 {
		return files[at].Path, files[at].To, err
	}
	return "", object.Node{}, err
}

// readText gives a file in UTF-8, so that its lines are those that a diff shows.
func readText(src object.Source, node object.Node) ([]byte, error) {
	content, err := change.ReadSmall(src, node)
	text, _ := diff.Decode(content, "")
	return text, err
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
