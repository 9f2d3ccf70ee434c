package secrets

import (
	"math/bits"
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// shape is a regular expression over bytes that says quickly whether a match may start at an offset.
// It tracks all ways to match at once, as a set of distances from that offset, one bit each.
// It looks 63 bytes ahead, and answers "maybe" for whatever gets that far.
type shape struct {
	kind     shapeKind
	bytes    byteSet
	parts    []*shape
	min, max int // of a repeat; max is -1 for no limit
}

type shapeKind uint8

const (
	oneByte shapeKind = iota
	sequence
	choice
	repeat
	wordBoundary
	textStart
	textEnd
)

const horizon = 1 << 63

type byteSet [4]uint64

func (s *byteSet) has(b byte) bool { return s[b>>6]&(1<<(b&63)) != 0 }

func (s *byteSet) add(low, high rune) {
	for b := low; b <= high; b++ {
		s[b>>6] |= 1 << (b & 63)
	}
}

func shapeOf(re *syntax.Regexp) *shape {
	s := &shape{kind: sequence} // without parts it always matches, which is safe for any other assertion
	for _, sub := range re.Sub {
		s.parts = append(s.parts, shapeOf(sub))
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			s.parts = append(s.parts, classShape(ranges...))
		}
	case syntax.OpCharClass:
		return classShape(re.Rune...)
	case syntax.OpAnyChar:
		return classShape(0, unicode.MaxRune)
	case syntax.OpAnyCharNotNL:
		return classShape(0, '\n'-1, '\n'+1, unicode.MaxRune)
	case syntax.OpAlternate:
		s.kind = choice
	case syntax.OpQuest:
		s.kind, s.max = repeat, 1
	case syntax.OpStar:
		s.kind, s.max = repeat, -1
	case syntax.OpPlus:
		s.kind, s.min, s.max = repeat, 1, -1
	case syntax.OpRepeat:
		s.kind, s.min, s.max = repeat, re.Min, re.Max
	case syntax.OpWordBoundary:
		s.kind = wordBoundary
	case syntax.OpBeginText:
		s.kind = textStart
	case syntax.OpEndText:
		s.kind = textEnd
	}
	return s
}

// classShape takes pairs of first and last runes. It leaves out the long s and the Kelvin sign,
// which (?i) adds to s and k, and which no credential holds.
func classShape(ranges ...rune) *shape {
	ascii, beyondASCII := &shape{}, false
	for i := 0; i < len(ranges); i += 2 {
		low, high := ranges[i], ranges[i+1]
		ascii.bytes.add(low, min(high, unicode.MaxASCII))
		beyondASCII = beyondASCII || (high > unicode.MaxASCII && low != '\u017f' && low != '\u212a')
	}
	if !beyondASCII {
		return ascii
	}
	other := &shape{}
	other.bytes.add(utf8.RuneSelf, 0xff)
	return &shape{kind: choice, parts: []*shape{ascii, {kind: repeat, parts: []*shape{other}, min: 1, max: utf8.UTFMax}}}
}

// advance returns the distances from start at which s can end, if it begins at one of from.
func (s *shape) advance(text []byte, start int, from uint64) (to uint64) {
	if from&horizon != 0 {
		return horizon
	}
	switch s.kind {
	case sequence:
		for _, part := range s.parts {
			if from = part.advance(text, start, from); from == 0 {
				break
			}
		}
		return from
	case choice:
		for _, part := range s.parts {
			to |= part.advance(text, start, from)
		}
		return to
	case repeat:
		return s.repeated(from, func(from uint64) uint64 { return s.parts[0].advance(text, start, from) })
	}
	for ; from != 0; from &= from - 1 {
		distance := bits.TrailingZeros64(from)
		if at := start + distance; s.kind != oneByte {
			if s.holdsAt(text, at) {
				to |= 1 << distance
			}
		} else if at < len(text) && s.bytes.has(text[at]) {
			to |= 2 << distance
		}
	}
	return to
}

func (s *shape) holdsAt(text []byte, at int) bool {
	switch s.kind {
	case textStart:
		return at == 0
	case textEnd:
		return at == len(text)
	default:
		return (at > 0 && isWordByte(text[at-1])) != (at < len(text) && isWordByte(text[at]))
	}
}

func (s *shape) repeated(from uint64, step func(uint64) uint64) uint64 {
	for n := 0; n < s.min && from != 0; n++ {
		from = step(from)
	}
	reached := from
	for n := s.min; n != s.max && from != 0; n++ {
		from = step(from) &^ reached
		reached |= from
	}
	return reached
}

// fill is advance for every text at once. It notes in sieve which bytes can stand at which distance.
func (s *shape) fill(sieve *[256]uint64, from uint64) (to uint64) {
	switch s.kind {
	case oneByte:
		for b := range sieve {
			if s.bytes.has(byte(b)) {
				sieve[b] |= from
			}
		}
		return from << 1
	case choice:
		for _, part := range s.parts {
			to |= part.fill(sieve, from)
		}
		return to
	case repeat:
		return s.repeated(from, func(from uint64) uint64 { return s.parts[0].fill(sieve, from) })
	default:
		for _, part := range s.parts {
			from = part.fill(sieve, from)
		}
		return from
	}
}
