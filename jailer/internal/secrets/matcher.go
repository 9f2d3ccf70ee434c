package secrets

import (
	"context"
	"io"
	"iter"
	"math/bits"
	"regexp/syntax"
	"unicode/utf8"
)

// checkEvery is how many bytes pass between looks at the context.
const checkEvery = 64 << 10

// matcher finds the matches that Regexp.FindAllSubmatchIndex would, without showing it most of the text.
type matcher struct {
	sieve              [256]uint64 // bit n of sieve[b]: a match can have b at offset n
	width              int         // no match is shorter, so the sieve holds for this many bytes
	shape              *shape
	anchored, floating *pattern
}

func newMatcher(source string) *matcher {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		panic("an embedded gitleaks rule does not parse: " + err.Error())
	}
	m := &matcher{shape: shapeOf(tree), anchored: lazily(`\A(?:` + source + `)`), floating: lazily(source)}
	m.width = bits.TrailingZeros64(m.shape.fill(&m.sieve, 1))
	return m
}

// all yields the offsets of each match's groups, and stops early when ctx ends.
func (m *matcher) all(ctx context.Context, text []byte) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		reader := &runeReader{ctx: ctx, text: text}
		for at := m.next(ctx, text, 0); at >= 0; at = m.next(ctx, text, at) {
			// Attempts that read far and fail could add up to quadratic time. Once they have
			// cost as much as the whole text, one linear search takes their place.
			expression := m.anchored
			if reader.spent > len(text) {
				expression = m.floating
			}
			reader.at = at
			groups := expression.compiled().FindReaderSubmatchIndex(reader)
			if groups == nil {
				if at++; expression == m.floating {
					return
				}
				continue
			}
			for i, offset := range groups {
				if offset >= 0 {
					groups[i] += at
				}
			}
			if at = groups[1]; !yield(groups) {
				return
			}
		}
	}
}

// next returns the first offset, from the given one on, where a match may start, or -1.
func (m *matcher) next(ctx context.Context, text []byte, from int) int {
	var alive uint64 // bit n: the last n+1 bytes could begin a match
	sieve, passed := &m.sieve, uint64(1)<<(m.width-1)
	for ; from < len(text) && ctx.Err() == nil; from += checkEvery {
		for i, b := range text[from:min(len(text), from+checkEvery)] {
			if alive = (alive<<1 | 1) & sieve[b]; alive&passed != 0 {
				if start := from + i + 1 - m.width; m.shape.advance(text, start, 1) != 0 {
					return start
				}
			}
		}
	}
	return -1
}

// runeReader counts what a regular expression reads, and cuts it short when the context ends.
type runeReader struct {
	ctx       context.Context
	text      []byte
	at, spent int
}

func (r *runeReader) ReadRune() (rune, int, error) {
	if r.spent++; r.at == len(r.text) || (r.spent%checkEvery == 0 && r.ctx.Err() != nil) {
		return 0, 0, io.EOF
	}
	char, size := utf8.DecodeRune(r.text[r.at:])
	r.at += size
	return char, size, nil
}
