package jailer

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/scrub"
	"github.com/bailey-forge/bailey/jailer/internal/secrets"
)

// ownSecret is the kind of a match that is one of the repository's own secrets.
const ownSecret = "a secret of this repository"

// scanner finds what looks like a credential, and the values of the repository's own secrets.
type scanner struct {
	values *scrub.Set
	exempt bool // the policy allows credentials here, so only the values count
}

func (s scanner) exempting(exempt bool) scanner {
	s.exempt = exempt
	return s
}

// idle reports whether it can find nothing, so that nothing need be read.
func (s scanner) idle() bool { return s.exempt && s.values == nil }

// scan is [secrets.Scan] for both kinds.
func (s scanner) scan(ctx context.Context, path string, content []byte) (matches []secrets.Match, err error) {
	line, counted := 1, 0
	s.values.Find(content, func(start, end int) bool {
		line, counted = line+bytes.Count(content[counted:start], []byte("\n")), start
		matches = append(matches, secrets.Match{Kind: ownSecret, Line: line, Start: start, End: end})
		return len(matches) < secrets.MaxMatches
	})
	if s.exempt {
		return matches, nil
	}
	others, err := secrets.Scan(ctx, path, content)
	matches = append(matches, others...)
	slices.SortStableFunc(matches, func(a, b secrets.Match) int { return cmp.Compare(a.Start, b.Start) })
	return matches[:min(len(matches), secrets.MaxMatches)], err
}
