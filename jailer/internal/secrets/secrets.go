// Package secrets finds credentials in text, by the default rules of gitleaks.
//
// It takes the rules from gitleaks as data and runs them itself, because it is on the path of every
// push. Each stage lets little through to the next, dearer one:
//
//  1. One pass notes which rules have a keyword in the text.
//  2. For each of those, a sieve finds the offsets where the next bytes could begin a match.
//  3. The rule's shape, a cheap copy of its regular expression, is tried at each such offset.
//  4. The regular expression decides. It is compiled only when some text gets this far.
//  5. Entropy and allow-lists drop placeholders.
//
// With the rules as published, that finds what gitleaks finds. tuning.go holds every departure from them,
// and formats.go the rules that Bailey adds.
// Nothing in the text, such as a gitleaks:allow comment, can switch a rule off.
package secrets

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
)

// MaxMatches is the most that [Scan] returns. One is enough to refuse a push.
const MaxMatches = 100

const masked = "[secret]"

// Match says where a secret is. It never carries the secret.
type Match struct {
	Kind          string // the id of the rule
	Line, EndLine int    // from 1, within the text given
	Start, End    int    // byte offsets of the secret; both 0 when the file's name alone gives it away
}

// Scan returns the secrets in content, in order and without overlaps. Some rules look at the
// file's path, which may be empty. It is safe for concurrent use, and fails only when ctx ends.
func Scan(ctx context.Context, path string, content []byte) ([]Match, error) {
	matches := tunedRules().scan(ctx, path, content, MaxMatches)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return matches[:min(len(matches), MaxMatches)], nil
}

// Mask replaces each secret, however many there are, with "[secret]".
// It never changes text, and returns it as it is when it holds none.
func Mask(text []byte) []byte {
	matches := tunedRules().scan(context.Background(), "", text, math.MaxInt)
	if len(matches) == 0 {
		return text
	}
	out, done := make([]byte, 0, len(text)), 0
	for _, match := range matches {
		out = append(append(out, text[done:match.Start]...), masked...)
		done = match.End
	}
	return append(out, text[done:]...)
}

// scan looks at content as it is and, if it may be UTF-16, as that too. Each rule stops at limit matches.
func (s *ruleSet) scan(ctx context.Context, path string, content []byte, limit int) []Match {
	in := input{ctx: ctx, path: path, text: content, limit: limit}
	matches := s.findWithLines(in)
	if bytes.IndexByte(content, 0) >= 0 {
		wide := wideCharacters(content)
		in.text = wide.text(len(content))
		matches = merge(append(wide.locate(s.findWithLines(in)), matches...))
	}
	return matches
}

func (s *ruleSet) findWithLines(in input) []Match {
	matches := merge(slices.Concat(s.find(in), s.findInBase64(in), s.findInEscapes(in)))
	line, counted := 1, 0
	for i := range matches {
		match := &matches[i]
		line += bytes.Count(in.text[counted:match.Start], []byte("\n"))
		counted = match.Start
		match.Line = line
		match.EndLine = line + bytes.Count(in.text[match.Start:match.End], []byte("\n"))
	}
	return matches
}

// merge sorts matches and joins those that overlap, under the more telling kind.
func merge(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	merged := matches[:0]
	for _, match := range matches {
		if len(merged) == 0 || match.Start >= merged[len(merged)-1].End {
			if len(merged) == 0 || match != merged[len(merged)-1] {
				merged = append(merged, match)
			}
			continue
		}
		last := &merged[len(merged)-1]
		last.End, last.EndLine = max(last.End, match.End), max(last.EndLine, match.EndLine)
		if last.Kind == genericRule {
			last.Kind = match.Kind
		}
	}
	return merged
}
