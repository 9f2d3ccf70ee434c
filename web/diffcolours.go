package web

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

// colours reads both versions of a file from their start, since a hunk may begin inside a comment or a string.
// Only deleted lines need the old version.
func (f *fileView) colours(ctx context.Context) (before, after syntax.Colours) {
	var lastOld, lastNew int
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			if lastNew = max(lastNew, line.New); line.New == 0 {
				lastOld = line.Old
			}
		}
	}
	var both sync.WaitGroup
	start := func(into *syntax.Colours, path string, side api.FileSide, lastLine int, number func(api.DiffLine) int) {
		if lastLine > 0 {
			text := cmp.Or(f.wholeText(side), f.openingLines(number))
			both.Go(func() { *into = syntax.Highlight(ctx, syntax.OfFile(path, text), text, lastLine) })
		}
	}
	start(&before, f.OldPath, f.Old, lastOld, func(l api.DiffLine) int { return l.Old })
	start(&after, f.Path, f.New, lastNew, func(l api.DiffLine) int { return l.New })
	both.Wait()
	return before, after
}

// wholeText is empty for a version that is too large, or that is not in the repository, as in a held push.
func (f *fileView) wholeText(side api.FileSide) string {
	if side.Size > syntax.MaxSize {
		return ""
	}
	v := f.diff.visit
	raw, err := call(v, api.CodeRawOp, api.CodeRaw{CodeAt: api.CodeAt{InRepo: v.inRepo()}, Blob: side.Object})
	if err != nil {
		return ""
	}
	if side.Encoding != "" {
		raw.Content, _ = diff.Decode(raw.Content, side.Encoding)
	}
	return string(raw.Content)
}

// openingLines is as much of a version as the hunks show without a gap, from its first line.
func (f *fileView) openingLines(number func(api.DiffLine) int) string {
	var text strings.Builder
	next := 1
	for _, line := range f.Hunks[0].Lines {
		if number(line) == next && line.Cut == 0 {
			text.WriteString(line.Text + "\n")
			next++
		}
	}
	return text.String()
}
