package markup

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

// Row is a table row of a diff, and the line that it shows of each side, or 0.
type Row struct {
	HTML     template.HTML
	Old, New int
}

// Layout says how a file's diff is drawn.
type Layout struct {
	Split bool
	// On a side that takes comments, a line's number is a link: this address with the number added.
	PickOld, PickNew string
	// Expand, if set, is the address that also shows a range of lines, once that is added as in 10-29.
	Expand string
	More   bool // lines may follow the last hunk
}

// Diff draws the hunks of a file. A unified table has three columns, and a split one four.
func Diff(hunks []api.Hunk, layout Layout, before, after syntax.Colours) (rows []Row) {
	shown := 0 // the last line of the new side
	for i, hunk := range hunks {
		if first := hunk.Lines[0]; i > 0 || max(first.Old, first.New) > 1 {
			rows = append(rows, layout.gap(hunk.Heading, shown+1, first.New-1))
		}
		shown = hunk.Lines[len(hunk.Lines)-1].New
		d := drawing{Layout: layout, before: before, after: after, rows: rows}
		for lines := hunk.Lines; len(lines) > 0; {
			var deleted, added []api.DiffLine
			deleted, lines = cutWhile(lines, func(l api.DiffLine) bool { return l.New == 0 })
			added, lines = cutWhile(lines, func(l api.DiffLine) bool { return l.Old == 0 })
			if len(deleted)+len(added) > 0 {
				d.edit(deleted, added)
			} else {
				d.unchanged(lines[0])
				lines = lines[1:]
			}
		}
		rows = d.rows
	}
	if layout.Expand != "" && layout.More && shown > 0 {
		rows = append(rows, layout.gap("", shown+1, math.MaxInt))
	}
	return rows
}

func cutWhile(lines []api.DiffLine, holds func(api.DiffLine) bool) (run, rest []api.DiffLine) {
	n := 0
	for n < len(lines) && holds(lines[n]) {
		n++
	}
	return lines[:n], lines[n:]
}

// expandStep is how many lines one click adds to a hunk.
const expandStep = 20

// gap stands for the lines from first to last, which are left out.
func (l Layout) gap(heading string, first, last int) Row {
	columns := "3"
	if l.Split {
		columns = "4"
	}
	var links string
	offer := func(label string, from, to int) {
		links += fmt.Sprintf(`<a href="%s%d-%d" data-part>%s</a>`, template.HTMLEscapeString(l.Expand), from, to, label)
	}
	switch count := last - first + 1; {
	case l.Expand == "" || count <= 0:
	case count <= expandStep:
		offer("Show "+english.Plural(count, "line", ""), first, last)
	default:
		if first > 1 {
			offer("↓ Show more", first, first+expandStep-1)
		}
		if last < math.MaxInt {
			offer("↑ Show more", last-expandStep+1, last)
			offer("All "+strconv.Itoa(count), first, last)
		}
	}
	return Row{HTML: template.HTML(`<tr class="gap"><td colspan="`+columns+`">`+links) + Text(heading) + "</tr>"}
}

// drawing is one hunk under way.
type drawing struct {
	Layout
	before, after syntax.Colours
	rows          []Row
}

func (d *drawing) row(oldLine, newLine int, cells ...string) {
	d.rows = append(d.rows, Row{template.HTML("<tr>" + strings.Join(cells, "") + "</tr>"), oldLine, newLine})
}

func (d *drawing) unchanged(line api.DiffLine) {
	line.Text = strings.TrimSuffix(line.Text, "\r")
	oldNumber, newNumber, source := number("", line.Old, ""), number("", line.New, d.PickNew), cell(d.after.Line(line.New), "", line, nil)
	if d.Split {
		d.row(line.Old, line.New, oldNumber, source, newNumber, source)
	} else {
		d.row(line.Old, line.New, oldNumber, newNumber, source)
	}
}

func (d *drawing) edit(deleted, added []api.DiffLine) {
	const absent = `<td class="no void"><td class="void">`
	oldCells, newCells := make([]string, len(deleted)), make([]string, len(added))
	for i := range max(len(deleted), len(added)) {
		var before, after api.DiffLine
		var removed, inserted []span
		if i < len(deleted) {
			before = deleted[i]
		}
		if i < len(added) {
			after = added[i]
		}
		// A carriage return is shown only where it is what changed.
		if before.Old == 0 || after.New == 0 || strings.HasSuffix(before.Text, "\r") == strings.HasSuffix(after.Text, "\r") {
			before.Text, after.Text = strings.TrimSuffix(before.Text, "\r"), strings.TrimSuffix(after.Text, "\r")
		}
		if before.Old > 0 && after.New > 0 {
			removed, inserted = changedWords(before.Text, after.Text)
		}
		left, right := absent, absent
		if before.Old > 0 {
			oldCells[i] = cell(d.before.Line(before.Old), " del", before, removed)
			left = number(" del", before.Old, d.PickOld) + oldCells[i]
		}
		if after.New > 0 {
			newCells[i] = cell(d.after.Line(after.New), " add", after, inserted)
			right = number(" add", after.New, d.PickNew) + newCells[i]
		}
		if d.Split {
			d.row(before.Old, after.New, left, right)
		}
	}
	if d.Split {
		return
	}
	for i, line := range deleted {
		d.row(line.Old, 0, number(" del", line.Old, d.PickOld), `<td class="no del">`, oldCells[i])
	}
	for i, line := range added {
		d.row(0, line.New, `<td class="no add">`, number(" add", line.New, d.PickNew), newCells[i])
	}
}

func number(class string, line int, pick string) string {
	n := strconv.Itoa(line)
	if pick != "" {
		n = `<a href="` + template.HTMLEscapeString(pick) + n + `" tabindex="-1">` + n + "</a>"
	}
	return `<td class="no` + class + `">` + n
}

func cell(tokens []syntax.Token, class string, line api.DiffLine, changed []span) string {
	var w writer
	w.put(`<td class="src`, class, `">`)
	w.code(tokens, line.Text, changed)
	w.cut(line.Cut)
	if line.NoNewline && class != "" {
		w.put(`<span class="aside">no line break at the end</span>`)
	}
	return w.String()
}
