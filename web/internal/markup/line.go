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

type writer struct {
	strings.Builder
	prose bool
}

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

// Prose is [Text] for running text, where wide spaces and a joiner within a word are ordinary.
func Prose(s string) template.HTML {
	w := writer{prose: true}
	w.text(s)
	return w.html()
}

// Block is a piece of code in its colours.
func Block(code string, colours syntax.Colours) template.HTML {
	return new(writer).block(code, colours)
}

// ProseBlock is [Prose] for many lines.
func ProseBlock(text string) template.HTML { return (&writer{prose: true}).block(text, nil) }

func (w *writer) block(code string, colours syntax.Colours) template.HTML {
	n := 0
	for line := range strings.Lines(code) {
		n++
		w.code(colours.Line(n), strings.TrimRight(line, "\r\n"), nil)
		w.put("\n")
	}
	return w.html()
}

// Rows is the table rows of a file's lines, numbered from first. Each number links to its own line, as #L12.
func Rows(colours syntax.Colours, lines []string, first int) template.HTML {
	var w writer
	for i, line := range lines {
		n := strconv.Itoa(first + i)
		w.put(`<tr id="L`, n, `"><td class="no"><a href="#L`, n, `" tabindex="-1">`, n, `</a><td class="src">`)
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		end := min(len(line), maxShown)
		for end < len(line) && end > maxShown-utf8.UTFMax && !utf8.RuneStart(line[end]) {
			end--
		}
		w.code(colours.Line(first+i), line[:end], nil)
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
func (w *writer) code(tokens []syntax.Token, line string, changed []span) {
	if len(line) > maxColoured {
		tokens = nil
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
	for part.start < part.end && len(tokens) > 0 && int(tokens[0].Start) < part.end {
		t := tokens[0]
		start, end := max(int(t.Start), part.start), min(int(t.End), part.end)
		w.text(line[part.start:start])
		w.put(`<span class="t`, string(rune(t.Class)), `">`)
		w.text(line[start:end])
		w.put("</span>")
		if part.start = end; end == int(t.End) {
			tokens = tokens[1:]
		}
	}
	w.text(line[part.start:part.end])
	return tokens
}

var escapes = [utf8.RuneSelf]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&#34;", '\'': "&#39;"}

func (w *writer) text(s string) {
	written := 0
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
		case invisible(r) && !joinsEmoji(s[:at], r, s[at+size:]) && (!w.prose || !belongsInProse(s[:at], r, s[at+size:])):
			replacement = fmt.Sprintf(`<span class="hidden-char">U+%04X</span>`, r)
		}
		if replacement != "" {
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

const nonJoiner, joiner, asText, asPicture, keycap = '\u200c', '\u200d', '\ufe0e', '\ufe0f', '\u20e3'

// joinsEmoji allows the one selector after a picture, and the one joiner between two, which are too little to hide a message in.
func joinsEmoji(before string, r rune, after string) bool {
	next, _ := utf8.DecodeRuneInString(after)
	if r == joiner {
		previous, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(before, string(asPicture)))
		return isPicture(previous) && isPicture(next)
	}
	previous, _ := utf8.DecodeLastRuneInString(before)
	return (r == asPicture || r == asText) && (isPicture(previous) || next == keycap)
}

func isPicture(r rune) bool {
	return r >= '©' && r != utf8.RuneError && (unicode.IsSymbol(r) || strings.ContainsRune("ℹ‼⁉〰〽", r))
}

// belongsInProse allows spaces, and one joiner or soft hyphen inside a word, as Persian and the scripts of India need.
func belongsInProse(before string, r rune, after string) bool {
	const softHyphen = '\u00ad'
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	inWord := func(r rune) bool { return unicode.In(r, unicode.L, unicode.M) && !invisible(r) }
	return unicode.Is(unicode.Zs, r) || ((r == joiner || r == nonJoiner || r == softHyphen) && inWord(previous) && inWord(next))
}
