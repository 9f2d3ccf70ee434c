package changes

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/memo"
	"github.com/bailey-forge/bailey/refs/diff"
)

const (
	maxLineLength    = 10_000
	maxHeadingLength = 100
	maxHeadingSearch = 300 // lines
)

// excerpt is as many of a file's hunks as one answer holds.
type excerpt struct {
	hunks              []api.Hunk
	lines, bytes, next int
}

type excerptKey struct {
	pairKey
	context, skip int
}

var excerpts = memo.New[excerptKey](3<<20, func(e excerpt) int { return e.bytes + 80*e.lines })

func (p *pair) excerpt(edits []diff.Edit, context, skip int) (excerpt, error) {
	return excerpts.Get(excerptKey{p.key(), context, skip}, func() (e excerpt, err error) {
		if p.lines[0] == nil {
			if err := p.split(); err != nil {
				return e, err
			}
		}
		position := 0
		for _, group := range diff.Group(edits, context) {
			var hunk api.Hunk
			for line := range p.around(group, context) {
				if position++; position <= skip {
					continue
				}
				if e.lines >= maxLinesShown || e.bytes >= maxBytesShown {
					e.next = position - 1
					break
				}
				line = trim(line)
				hunk.Lines, e.lines, e.bytes = append(hunk.Lines, line), e.lines+1, e.bytes+len(line.Text)
			}
			if hunk.Lines != nil {
				hunk.Heading = heading(p.lines[0][:max(group[0].Old-context, 0)])
				e.hunks = append(e.hunks, hunk)
			}
		}
		return e, nil
	})
}

// around lists the lines of one hunk.
func (p *pair) around(edits []diff.Edit, context int) iter.Seq[api.DiffLine] {
	before, after := p.lines[0], p.lines[1]
	return func(yield func(api.DiffLine) bool) {
		x := max(edits[0].Old-context, 0)
		y := edits[0].New - (edits[0].Old - x)
		for end, more := min(edits[len(edits)-1].OldEnd+context, len(before)), true; more; {
			switch {
			case len(edits) == 0 && x >= end:
				return
			case len(edits) == 0 || x < edits[0].Old:
				x, y = x+1, y+1
				more = yield(api.DiffLine{Old: x, New: y, Text: after[y-1]})
			case x < edits[0].OldEnd:
				x++
				more = yield(api.DiffLine{Old: x, Text: before[x-1]})
			case y < edits[0].NewEnd:
				y++
				more = yield(api.DiffLine{New: y, Text: after[y-1]})
			default:
				edits = edits[1:]
			}
		}
	}
}

func trim(line api.DiffLine) api.DiffLine {
	whole, ended := strings.CutSuffix(line.Text, "\n")
	line.Text, line.NoNewline = Clip(whole, maxLineLength), !ended
	line.Cut = len(whole) - len(line.Text)
	return line
}

// Clip copies the start of s, so that keeping it does not keep the rest.
func Clip(s string, limit int) string {
	end := min(limit, len(s))
	for end < len(s) && end > max(limit-utf8.UTFMax, 0) && !utf8.RuneStart(s[end]) {
		end--
	}
	return strings.Clone(s[:end])
}

// heading is the nearest line above that starts with a letter, which in most languages is a declaration.
func heading(above []string) string {
	for i := len(above) - 1; i >= max(len(above)-maxHeadingSearch, 0); i-- {
		if first, _ := utf8.DecodeRuneInString(above[i]); unicode.IsLetter(first) {
			return Clip(strings.TrimSpace(above[i]), maxHeadingLength)
		}
	}
	return ""
}
