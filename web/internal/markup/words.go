package markup

import (
	"strings"
	"unicode"

	"github.com/bailey-forge/bailey/refs/diff"
)

// changedWords finds what differs between a line and the one that replaces it. It finds nothing
// if they have less than half in common, when marks would only be noise.
func changedWords(before, after string) (deleted, added []span) {
	if len(before) > maxColoured || len(after) > maxColoured {
		return nil, nil
	}
	a, atA := words(before)
	b, atB := words(after)
	shared := len(before)
	for _, e := range diff.Sequences(a, b) {
		deleted, added = extend(deleted, span{atA[e.Old], atA[e.OldEnd]}), extend(added, span{atB[e.New], atB[e.NewEnd]})
		shared -= atA[e.OldEnd] - atA[e.Old]
	}
	indent := min(len(before)-len(strings.TrimSpace(before)), len(after)-len(strings.TrimSpace(after)))
	if 4*(shared-indent) < len(before)+len(after)-2*indent {
		return nil, nil
	}
	return deleted, added
}

// extend runs a mark over a single space or sign, so that a changed phrase reads as one.
func extend(spans []span, next span) []span {
	switch last := len(spans) - 1; {
	case next.start == next.end:
	case last >= 0 && next.start-spans[last].end <= 1:
		spans[last].end = next.end
	default:
		spans = append(spans, next)
	}
	return spans
}

// words cuts a line into words and single other characters. starts has one more entry, for the end.
func words(line string) (parts []string, starts []int) {
	inWord := false
	for at, r := range line {
		letter := r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
		if !letter || !inWord {
			starts = append(starts, at)
		}
		inWord = letter
	}
	starts = append(starts, len(line))
	for i, end := range starts[1:] {
		parts = append(parts, line[starts[i]:end])
	}
	return parts, starts
}
