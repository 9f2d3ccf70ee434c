package diff

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/refs/object"
)

// Limits on a file whose lines are compared.
const (
	MaxFileSize  = 10 << 20
	MaxFileLines = 200_000
)

// Versions are a file before and after a change.
type Versions struct {
	Sizes     [2]int64
	Content   [2][]byte // empty if it is TooLarge
	TooLarge  bool
	Encodings [2]string // from which [Versions.Decode] has turned the content
}

// Read loads a file's two versions, unless they are past the limits.
func (f File) Read(src object.Source) (v Versions, err error) {
	nodes := [...]object.Node{f.From, f.To}
	for i, node := range nodes {
		if !node.HasBlob() {
			continue
		}
		if _, v.Sizes[i], err = src.Stat(node.ID); err != nil {
			return v, err
		}
	}
	if slices.Max(v.Sizes[:]) > MaxFileSize {
		return Versions{Sizes: v.Sizes, TooLarge: true}, nil
	}
	for i, node := range nodes {
		if node.Mode == object.ModeSubmodule {
			v.Content[i] = []byte("commit " + node.ID.String() + "\n")
		} else if node.HasBlob() {
			if v.Content[i], err = object.ReadAs(src, node.ID, object.KindBlob); err != nil {
				return v, err
			}
		}
		if bytes.Count(v.Content[i], []byte("\n")) > MaxFileLines {
			return Versions{Sizes: v.Sizes, TooLarge: true}, nil
		}
	}
	return v, nil
}

// Lines splits both versions.
func (v Versions) Lines() [2][]string {
	return [2][]string{Split(string(v.Content[0])), Split(string(v.Content[1]))}
}

// Comparison is how a file's lines have changed.
type Comparison struct {
	Versions
	object.LineCount
	Binary bool
	Edits  []Edit // none if it is Binary or TooLarge
}

// Compare is the one source of the line counts that reviewers see, so that a total is the sum of its files.
// In a file that is too large to compare, a line that only moves is not counted.
func (f File) Compare(ctx context.Context, src object.Source, asText bool) (c Comparison, err error) {
	if f.From.ID == f.To.ID {
		return c, nil
	}
	if c.Versions, err = f.Read(src); err != nil {
		return c, err
	}
	if c.TooLarge {
		c.LineCount, err = object.CountLines(ctx, src, f.From, f.To)
		return c, err
	}
	if !asText {
		c.Decode(f.Encoding)
	}
	if c.Binary = !asText && (IsBinary(c.Content[0]) || IsBinary(c.Content[1])); c.Binary {
		return c, nil
	}
	lines := c.Lines()
	if c.Edits = f.edits; !explain(c.Edits, lines[0], lines[1]) {
		c.Edits = Lines(lines[0], lines[1])
	}
	for _, e := range c.Edits {
		c.Added, c.Deleted = c.Added+e.NewEnd-e.New, c.Deleted+e.OldEnd-e.Old
	}
	return c, ctx.Err()
}

// explain reports whether all that the edits leave out is the same on both sides.
func explain(edits []Edit, from, to []string) bool {
	var done Edit
	for _, e := range edits {
		if e.Old < done.OldEnd || e.New < done.NewEnd || e.OldEnd > len(from) || e.NewEnd > len(to) ||
			!slices.Equal(from[done.OldEnd:e.Old], to[done.NewEnd:e.New]) {
			return false
		}
		done = e
	}
	return slices.Equal(from[done.OldEnd:], to[done.NewEnd:])
}

// IsBinary reports whether content is no use to read. Git asks only for a NUL byte, but one of
// those must not hide a script from its reviewer.
func IsBinary(content []byte) bool {
	sample, odd := content[:min(len(content), 8000)], 0
	for _, r := range string(sample) {
		if r == utf8.RuneError || (r < ' ' && (r < '\t' || r > '\r')) {
			odd++
		}
	}
	return object.IsBinary(sample) && odd > 2 && odd*10 > len(sample)
}
