// Package markup writes code and diffs as HTML. A template would take too long over each line.
//
// All text is escaped here, and whatever a reader could not see is spelled out.
package markup

import (
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/bailey-forge/bailey/web/internal/syntax"
)

// maxColoured is the longest line that is highlighted. A longer one was not written by hand.
const maxColoured = 2000

// maxShown is how much of a file's line is laid out. A browser takes seconds over a megabyte.
const maxShown = 10_000

// span is a range of bytes.
type span struct{ start, end int }

type writer struct{ strings.Builder }

func (w *writer) put(parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
}

func (w *writer) html() template.HTML { return template.HTML(w.String()) }

// Text is a name or a sentence as it really is.
func Text(s string) template.HTML {
	var w writer
	w.text(s)
	return w.html()
}

// Block is a piece of code in a language.
func Block(language, code string) template.HTML {
	var w writer
	scanner := syntax.For(language)
	for line := range strings.Lines(code) {
		w.code(&scanner, strings.TrimRight(line, "\r\n"), nil)
		w.put("\n")
	}
	return w.html()
}

// Rows is the table rows of a file's lines, numbered from first. Each number links to its own line, as #L12.
func Rows(scanner *syntax.Scanner, lines []string, first int) template.HTML {
	var w writer
	for i, line := range lines {
		n := strconv.Itoa(first + i)
		w.put(`<tr id="L`, n, `"><td class="no"><a href="#L`, n, `" tabindex="-1">`, n, `</a><td class="src">`)
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		end := min(len(line), maxShown)
		for end < len(line) && end > maxShown-utf8.UTFMax && !utf8.RuneStart(line[end]) {
			end--
		}
		w.code(scanner, line[:end], nil)
		w.cut(len(line) - end)
		w.put("</tr>")
	}
	return w.html()
}

// cut says how much of a line is left out, if any.
func (w *writer) cut(size int) {
	if size > 0 {
		w.put(`<span class="hidden-char">`, humanize.IBytes(uint64(size)), " more on this line</span>")
	}
}

// code writes a line in its colours, with the changed parts marked.
func (w *writer) code(scanner *syntax.Scanner, line string, changed []span) {
	var tokens []syntax.Token
	if len(line) <= maxColoured {
		tokens = scanner.Line(line)
	}
	at := 0
	for _, c := range changed {
		tokens = w.colour(line, span{at, c.start}, tokens)
		w.put("<mark>")
		tokens, at = w.colour(line, c, tokens), c.end
		w.put("</mark>")
	}
	w.colour(line, span{at, len(line)}, tokens)
}

// colour writes a part of a line, and returns the tokens that reach past it.
func (w *writer) colour(line string, part span, tokens []syntax.Token) []syntax.Token {
	for part.start < part.end && len(tokens) > 0 && tokens[0].Start < part.end {
		t := tokens[0]
		start, end := max(t.Start, part.start), min(t.End, part.end)
		w.text(line[part.start:start])
		w.put(`<span class="t`, string(rune(t.Class)), `">`)
		w.text(line[start:end])
		w.put("</span>")
		if part.start = end; end == t.End {
			tokens = tokens[1:]
		}
	}
	w.text(line[part.start:part.end])
	return tokens
}

var escapes = [utf8.RuneSelf]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&#34;", '\'': "&#39;"}

func (w *writer) text(s string) {
	written, previous := 0, rune(0)
	for at, r := range s {
		var replacement string
		size := 1
		if r >= utf8.RuneSelf {
			_, size = utf8.DecodeRuneInString(s[at:])
		}
		switch {
		case (r >= ' ' && r <= '~') || r == '\t':
			replacement = escapes[r]
		case r == utf8.RuneError && size == 1:
			replacement = fmt.Sprintf(`<span class="hidden-char">\x%02X</span>`, s[at])
		case invisible(r) && !joinsEmoji(previous, r):
			replacement = fmt.Sprintf(`<span class="hidden-char">U+%04X</span>`, r)
		}
		if previous = r; replacement != "" {
			w.put(s[written:at], replacement)
			written = at + size
		}
	}
	w.put(s[written:])
}

func invisible(r rune) bool {
	const blankBraille = 0x2800
	return r == blankBraille || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// joinsEmoji allows one selector or joiner after a picture, which is too little to hide a message in.
func joinsEmoji(previous, r rune) bool {
	const picture, joiner = 0xFE0F, 0x200D
	return (r == picture || r == joiner) && unicode.Is(unicode.So, previous)
}
