// Package terminal reads what a program printed for a terminal, as lines of coloured text.
package terminal

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/internal/text"
)

// Span is text of one style. Its control characters are spelled out.
type Span struct {
	Text   string
	Colour string // one of the six hues, or empty
	Bold   bool
}

var (
	control = regexp.MustCompile(`\x1b\[([0-9;:?]*)([A-Za-z])`)
	// Black and white have no hue, since one of them would vanish in each theme.
	hues = [8]string{"", "red", "green", "yellow", "blue", "magenta", "cyan", ""}
)

// Lines keeps colours and bold, and drops other styles and cursor movements. A style lasts across lines.
func Lines(output string) (lines [][]Span) {
	var style Span
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(output)) {
		var spans []Span
		add := func(plain string) {
			if style.Text = text.Block(plain); plain != "" {
				spans = append(spans, style)
			}
		}
		start := 0
		for _, at := range control.FindAllStringSubmatchIndex(line, -1) {
			add(line[start:at[0]])
			if start = at[1]; line[at[4]] == 'm' {
				style.apply(strings.Split(line[at[2]:at[3]], ";"))
			}
		}
		add(line[start:])
		lines = append(lines, spans)
	}
	return lines
}

// apply takes the parameters of a Select Graphic Rendition sequence.
func (s *Span) apply(codes []string) {
	for _, code := range codes {
		switch n, err := strconv.Atoi("0" + code); {
		case err != nil:
		case n == 0:
			*s = Span{}
		case n == 1, n == 22:
			s.Bold = n == 1
		case n >= 30 && n <= 37, n >= 90 && n <= 97:
			s.Colour = hues[n%10]
		case n == 39:
			s.Colour = ""
		case n == 38, n == 48: // what follows is a colour's number, and no code
			return
		}
	}
}
