package web

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

// colouring is the colours of both versions of a file.
type colouring struct{ before, after syntax.Colours }

// colours also works on the files that the page will draw next, since colouring is most of a page's time and can use every processor.
func (f *fileView) colours(ctx context.Context) (before, after syntax.Colours) {
	if f.coloured == nil {
		var work errgroup.Group
		work.SetLimit(runtime.GOMAXPROCS(0))
		f.startColouring(ctx, &work)
		for _, next := range f.diff.Shown[slices.Index(f.diff.Shown, f)+1:] {
			if next.coloured == nil && !next.Reviewed { // which is folded
				next.startColouring(ctx, &work)
			}
		}
		_ = work.Wait() // nothing fails
	}
	return f.coloured.before, f.coloured.after
}

// startColouring reads both versions of a file from their start, since a hunk may begin inside a comment or a string.
// Only deleted lines need the old version.
func (f *fileView) startColouring(ctx context.Context, work *errgroup.Group) {
	f.coloured = &colouring{}
	var lastOld, lastNew int
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			if lastNew = max(lastNew, line.New); line.New == 0 {
				lastOld = line.Old
			}
		}
	}
	start := func(into *syntax.Colours, path string, side api.FileSide, lastLine int, number func(api.DiffLine) int) {
		if lastLine > 0 {
			text := cmp.Or(f.wholeText(side), f.openingLines(number))
			work.Go(func() error {
				*into = syntax.Highlight(ctx, syntax.OfFile(path, text), text, lastLine)
				return nil
			})
		}
	}
	start(&f.coloured.before, f.OldPath, f.Old, lastOld, func(l api.DiffLine) int { return l.Old })
	start(&f.coloured.after, f.Path, f.New, lastNew, func(l api.DiffLine) int { return l.New })
}

// wholeText is empty for a version that is too large.
func (f *fileView) wholeText(side api.FileSide) string {
	if side.Size > syntax.MaxSize {
		return ""
	}
	raw, err := f.diff.readBlob(side.Object)
	if err != nil {
		return ""
	}
	if side.Encoding != "" {
		raw.Content, _ = diff.Decode(raw.Content, side.Encoding)
	}
	return string(raw.Content)
}

func (d *diffView) readBlob(id string) (api.Raw, error) {
	v := d.visit
	if d.Held != "" {
		return call(v, api.PushRawOp, api.PushRaw{InPush: api.InPush{InRepo: v.inRepo(), ID: d.Held}, Blob: id})
	}
	return call(v, api.CodeRawOp, api.CodeRaw{CodeAt: api.CodeAt{InRepo: v.inRepo()}, Blob: id})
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
