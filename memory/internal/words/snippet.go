package words

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSnippetBytes = 240
	snippetLead     = 60
)

// Snippet is the line of a text that answers a search best.
type Snippet struct {
	Line  int // from 1
	Text  string
	Marks []Span // within Text
}

// Best picks the first of the lines with the most phrases, given where [Reader.Find] found them.
func Best(text string, found [][]Span) Snippet {
	type mark struct {
		Span
		phrase int
	}
	var marks []mark
	for phrase, spans := range found {
		for _, span := range spans {
			marks = append(marks, mark{span, phrase})
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var best []mark
	for most := 0; len(marks) > 0; {
		end, n, phrases := lineEnd(text, marks[0].Start), 0, map[int]bool{}
		for ; n < len(marks) && marks[n].Start < end; n++ {
			phrases[marks[n].phrase] = true
		}
		if len(phrases) > most {
			best, most = marks[:n], len(phrases)
		}
		marks = marks[n:]
	}
	first := len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	if len(best) > 0 {
		first = best[0].Start
	}
	start, end := window(text, first)
	s := Snippet{Line: 1 + strings.Count(text[:start], "\n"), Text: text[start:end]}
	for _, m := range best {
		span := Span{m.Start - start, min(m.End, end) - start}
		if last := len(s.Marks) - 1; last >= 0 && span.Start <= s.Marks[last].End {
			s.Marks[last].End = max(s.Marks[last].End, span.End)
		} else if span.Start < span.End {
			s.Marks = append(s.Marks, span)
		}
	}
	return s
}

func lineEnd(text string, at int) int {
	if n := strings.IndexByte(text[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(text)
}

// window is the line around an offset, without the space at its ends, and cut to length between characters.
func window(text string, at int) (start, end int) {
	start, end = strings.LastIndexByte(text[:at], '\n')+1, lineEnd(text, at)
	start = at - len(strings.TrimLeftFunc(text[start:at], unicode.IsSpace))
	if end-start > maxSnippetBytes {
		for start = max(start, at-snippetLead); start < at && !utf8.RuneStart(text[start]); {
			start++
		}
		for end = min(end, start+maxSnippetBytes); end > at && end < len(text) && !utf8.RuneStart(text[end]); {
			end--
		}
	}
	return start, start + len(strings.TrimRightFunc(text[start:end], unicode.IsSpace))
}
