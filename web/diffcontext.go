package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/markup"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

const (
	// linesParam lists ranges of unchanged lines that a diff of one file also shows, as in 10-29,80-99. They count on the new side.
	linesParam = "lines"
	maxRanges  = 200

	usualContext    = 3
	maxContextBytes = 2000 // of a line
)

// expand adds the lines that the address asks for to the file's hunks, and has the layout offer more.
func (f *fileView) expand(layout *markup.Layout) {
	part := f.diff.part
	if f.Old.Kind == "" || f.New.Kind == "" || f.New.Size > syntax.MaxSize || part.Skip > 0 || part.Text {
		return
	}
	var asked string
	if part.Path != "" {
		asked = f.diff.visit.query(linesParam)
	}
	address, _, _ := strings.Cut(f.Alone("", 0), "#")
	layout.Expand = address + "&" + linesParam + "="
	last := f.Hunks[len(f.Hunks)-1].Lines
	trailing := last[max(len(last)-cmp.Or(part.Context, usualContext), 0):]
	layout.More = f.Next == 0 && !slices.ContainsFunc(trailing, func(l api.DiffLine) bool { return l.Old == 0 || l.New == 0 })
	var ranges [][2]int
	for text := range strings.SplitSeq(asked, ",") {
		var r [2]int
		if _, err := fmt.Sscanf(text, "%d-%d", &r[0], &r[1]); err == nil && len(ranges) < maxRanges {
			ranges, layout.Expand = append(ranges, r), layout.Expand+fmt.Sprintf("%d-%d,", r[0], r[1])
		}
	}
	if len(ranges) == 0 {
		return
	}
	file := slices.Collect(strings.Lines(f.wholeText(f.New)))
	f.Hunks = withContext(f.Hunks, file, f.Next == 0, func(number int) bool {
		return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= number && number <= r[1] })
	})
	last = f.Hunks[len(f.Hunks)-1].Lines
	layout.More = f.Next == 0 && last[len(last)-1].New < len(file)
}

// withContext adds the wanted ones of a file's unchanged lines to its hunks, and joins those that then touch.
// It goes past the last hunk only if there are no others.
func withContext(hunks []api.Hunk, file []string, complete bool, wanted func(number int) bool) (out []api.Hunk) {
	oldLine, newLine, touches := 0, 0, false
	add := func(heading string, line api.DiffLine) {
		if !touches {
			out, touches = append(out, api.Hunk{Heading: heading}), true
		}
		out[len(out)-1].Lines = append(out[len(out)-1].Lines, line)
	}
	passTo := func(last int) {
		for newLine < last {
			if oldLine, newLine = oldLine+1, newLine+1; newLine > len(file) || !wanted(newLine) {
				touches = false
				continue
			}
			text := strings.TrimSuffix(file[newLine-1], "\n")
			kept := min(len(text), maxContextBytes)
			add("", api.DiffLine{Old: oldLine, New: newLine, Text: text[:kept], Cut: len(text) - kept})
		}
	}
	for _, hunk := range hunks {
		passTo(hunk.Lines[0].New - 1)
		for _, line := range hunk.Lines {
			add(hunk.Heading, line)
			oldLine, newLine = max(oldLine, line.Old), max(newLine, line.New)
		}
	}
	if complete {
		passTo(len(file))
	}
	return out
}
