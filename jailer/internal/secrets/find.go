package secrets

import (
	"bytes"
	"context"
)

// input is one text to search.
type input struct {
	ctx     context.Context
	path    string
	text    []byte
	limit   int  // of matches for each rule
	decoded bool // the text came out of base64
}

// find returns each rule's matches, without lines. They are incomplete once the context has ended.
func (s *ruleSet) find(in input) (matches []Match) {
	wanted := s.keywords.rulesFor(in.text)
	for i, r := range s.rules {
		switch {
		case !wanted[i] && len(r.Keywords) > 0, in.decoded && !r.inBase64:
		case r.Path != nil && (in.path == "" || !r.Path.compiled().MatchString(in.path)):
		case r.Regex == "":
			matches = append(matches, Match{Kind: r.ID})
		default:
			matches = append(matches, r.find(in)...)
		}
	}
	return matches
}

func (r *rule) find(in input) (matches []Match) {
	previousEnd := 0
	for groups := range r.matcher().all(in.ctx, in.text) {
		from, to := groups[0], groups[1]
		for r.named && from > max(previousEnd, groups[0]-namePrefixSize) && isNameByte(in.text[from-1]) {
			from--
		}
		previousEnd = to
		start, end := r.secretIn(groups)
		match := bytes.TrimRight(in.text[from:to], "\n")
		if !r.accepts(candidate{
			path: in.path, line: lineAround(in.text, from, from+len(match)),
			match: match, secret: in.text[start:end], before: in.text[from:start],
		}) {
			continue
		}
		if r.wholeMatch {
			start, end = from, from+len(match)
		}
		if matches = append(matches, Match{Kind: r.ID, Start: start, End: end}); len(matches) == in.limit {
			break
		}
	}
	return matches
}

// secretIn picks the rule's own group, else the first that is not empty, else the whole match.
func (r *rule) secretIn(groups []int) (start, end int) {
	for i := 2 * max(1, r.SecretGroup); i < len(groups); i += 2 {
		if groups[i] < groups[i+1] {
			return groups[i], groups[i+1]
		}
	}
	return groups[0], groups[1]
}

func lineAround(text []byte, from, to int) []byte {
	first, last := max(0, from-lineReach), min(len(text), to+lineReach)
	first += bytes.LastIndexByte(text[first:from], '\n') + 1
	if n := bytes.IndexByte(text[to:last], '\n'); n >= 0 {
		last = to + n
	}
	return text[first:last]
}

func isDigit(b byte) bool    { return '0' <= b && b <= '9' }
func isLower(b byte) bool    { return 'a' <= b && b <= 'z' }
func isUpper(b byte) bool    { return 'A' <= b && b <= 'Z' }
func isWordByte(b byte) bool { return isLower(b) || isUpper(b) || isDigit(b) || b == '_' }
func isNameByte(b byte) bool { return isWordByte(b) || b == '.' || b == '-' }
