package diff

import (
	"slices"
	"strings"
)

// Split cuts text into lines, each with its line break.
func Split(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

// Lines is [Sequences] for lines. Where a block could as well start a little higher or lower,
// it starts where a reader would expect.
func Lines(from, to []string) []Edit {
	edits := Sequences(from, to)
	settled := edits[:0]
	for i, e := range edits {
		var ceiling int
		if len(settled) > 0 {
			ceiling = settled[len(settled)-1].OldEnd
		}
		floor := len(from)
		if i+1 < len(edits) {
			floor = edits[i+1].Old
		}
		by := 0
		switch above, below := e.Old-ceiling, floor-e.OldEnd; {
		case e.Old == e.OldEnd:
			by = slide(to, e.New, e.NewEnd, above, below)
		case e.New == e.NewEnd:
			by = slide(from, e.Old, e.OldEnd, above, below)
		}
		e = Edit{e.Old + by, e.OldEnd + by, e.New + by, e.NewEnd + by}
		if last := len(settled) - 1; last >= 0 && e.Old == ceiling {
			settled[last].OldEnd, settled[last].NewEnd = e.OldEnd, e.NewEnd
		} else {
			settled = append(settled, e)
		}
	}
	return settled
}

// slide says how far to move the block lines[start:end], within the unchanged lines above and below it.
func slide(lines []string, start, end, above, below int) (best int) {
	const most = 100
	for -best < min(above, most) && lines[start+best-1] == lines[end+best-1] {
		best--
	}
	for by := best; by < min(below, most) && lines[start+by] == lines[end+by]; {
		if by++; seam(lines, start+by)+seam(lines, end+by) <= seam(lines, start+best)+seam(lines, end+best) {
			best = by
		}
	}
	return best
}

// seam is the cost of a cut above lines[i]: low after a blank line, and where the code is least indented.
func seam(lines []string, i int) int {
	if i == 0 || i == len(lines) {
		return 0
	}
	code := strings.TrimLeft(lines[i], " \t")
	cost := len(lines[i]) - len(code)
	if strings.TrimSpace(lines[i-1]) != "" {
		cost += 8
	}
	if strings.IndexAny(code, "})]") == 0 {
		cost += 8
	}
	return cost
}

// Group joins the edits whose context, of so many lines on each side, would touch.
func Group(edits []Edit, context int) (hunks [][]Edit) {
	start := 0
	for i := range edits {
		if i+1 == len(edits) || edits[i+1].Old-edits[i].OldEnd > 2*context {
			hunks, start = append(hunks, edits[start:i+1]), i+1
		}
	}
	return hunks
}
