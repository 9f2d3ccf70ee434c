// Package scrub finds known values, such as keys, in texts and streams: plain, escaped for JSON or a URL, or in base64, wrapped or not.
package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// MinLength is that of the shortest value that is looked for. A shorter one would be found in ordinary words.
const MinLength = 8

const (
	gramSize = 4
	gramBits = 18
)

// maxIndent bounds what a [Writer] holds back after a line break.
const maxIndent = 256

// clueMarks begin an escape or a line break.
const clueMarks = "%\\\r\n"

// A Set is some values to look for. A nil Set has none. It is safe for concurrent use.
//
// It is fast because it looks closely only near a clue: an escape, a line break, or a sample of gramSize bytes that one of the values has too.
type Set struct {
	forms    [256][]string // by their first byte, longest first
	all      []string
	alphabet [256]bool
	spelling [256]uint8 // 1 for the bytes of the alphabet, and for those that escapes and line breaks are made of
	grams    [1 << gramBits / 64]uint64
	stride   int // between samples, so that each form has a whole one
}

// New leaves out the values that are shorter than [MinLength], and returns nil if that leaves none.
func New(values ...string) *Set {
	var all []string
	for _, value := range values {
		all = append(all, formsOf(value)...)
	}
	if len(all) == 0 {
		return nil
	}
	slices.Sort(all)
	s := &Set{all: slices.Compact(all), stride: math.MaxInt}
	slices.SortStableFunc(s.all, func(a, b string) int { return len(b) - len(a) })
	for _, form := range s.all {
		s.forms[form[0]], s.stride = append(s.forms[form[0]], form), min(s.stride, len(form)-gramSize+1)
		for rest := []byte(form); len(rest) > 0; rest = rest[1:] {
			if s.alphabet[rest[0]] = true; len(rest) >= gramSize {
				gram := gramOf(rest)
				s.grams[gram/64] |= 1 << (gram % 64)
			}
		}
	}
	for _, b := range []byte(strings.Join(s.all, "") + clueMarks + " \trnu0123456789abcdefABCDEF") {
		s.spelling[b] = 1
	}
	return s
}

func formsOf(value string) []string {
	if len(value) < MinLength {
		return nil
	}
	quoted, _ := json.Marshal(value) // a string always encodes
	forms := []string{value, string(quoted[1 : len(quoted)-1]), url.QueryEscape(value), url.PathEscape(value),
		strings.ReplaceAll(value, "\n", "\r\n"), strings.Join(strings.Fields(value), " ")} // as a terminal and a shell's echo print it
	for skip := range 3 { // base64 spells it in one of three ways, by where it starts
		rest := []byte(value[skip:])
		own := len(rest) * 4 / 3 // a last character beyond these depends on what follows
		forms = append(forms, base64.StdEncoding.EncodeToString(rest)[:own], base64.URLEncoding.EncodeToString(rest)[:own])
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < MinLength })
}

func gramOf(data []byte) uint32 {
	const goldenRatio = 0x9e3779b1
	return binary.LittleEndian.Uint32(data) * goldenRatio >> (32 - gramBits)
}

// Find calls found with the bounds of each value in data, in order, until that returns false.
func (s *Set) Find(data []byte, found func(start, end int) bool) { s.scan(data, true, found) }

// Has reports whether a text holds one of the values.
func (s *Set) Has(text string) (has bool) {
	s.Find([]byte(text), func(int, int) bool {
		has = true
		return false
	})
	return has
}

// HasInAnyCase is [Set.Has] for a short text whose letters may have changed their case.
func (s *Set) HasInAnyCase(text string) bool {
	return s != nil && slices.ContainsFunc(s.all, func(form string) bool {
		return len(form) <= len(text) && strings.Contains(strings.ToLower(text), strings.ToLower(form))
	})
}

// Replace puts a mask in the place of each value in a text.
func (s *Set) Replace(text, mask string) string {
	if s == nil {
		return text
	}
	var out strings.Builder
	_ = (&Writer{To: &out, Set: s, Mask: mask}).pass([]byte(text), true) // a Builder does not fail
	return out.String()
}

// scan returns how much of data is settled. Unless data is the last, the rest could be the start of a value.
func (s *Set) scan(data []byte, last bool, found func(start, end int) bool) (settled int) {
	if s == nil {
		return len(data)
	}
	gram, marks := -1, [len(clueMarks)]int{-1, -1, -1, -1}
	for at := s.skipBinary(data); at < len(data); {
		if gram < at {
			gram = s.nextGram(data, at)
		}
		for i, mark := range marks {
			if mark < at {
				marks[i] = s.nextMark(data, at, clueMarks[i])
			}
		}
		clue := min(gram, slices.Min(marks[:]))
		for at = max(at, clue-len(s.all[0])+1); at <= clue && at < len(data); {
			size, undecided := s.match(data[at:], last)
			if undecided || (size > 0 && !found(at, at+size)) {
				return at
			}
			at += max(size, 1)
		}
	}
	return len(data)
}

// skipBinary returns where data first has enough bytes in a row that could spell a value. Compressed data has none, but many false escapes.
func (s *Set) skipBinary(data []byte) int {
	shortest := s.stride + gramSize - 1
	for at := 0; at+gramSize <= len(data); at += s.stride {
		if sample := data[at : at+gramSize]; s.spelling[sample[0]]&s.spelling[sample[1]]&s.spelling[sample[2]]&s.spelling[sample[3]] == 0 {
			continue
		}
		start, end := at, at
		for start > 0 && s.spelling[data[start-1]] == 1 {
			start--
		}
		for end < len(data) && end-start < shortest && s.spelling[data[end]] == 1 {
			end++
		}
		if end-start >= shortest || end == len(data) {
			return start
		}
	}
	return max(len(data)-shortest, 0)
}

func (s *Set) hasGram(data []byte) bool {
	gram := gramOf(data)
	return s.grams[gram/64]&(1<<(gram%64)) != 0
}

func (s *Set) nextGram(data []byte, at int) int {
	for ; at+gramSize <= len(data); at += s.stride {
		if s.hasGram(data[at:]) {
			return at
		}
	}
	return len(data)
}

// nextMark finds an escape of a byte that a value has, or a line break after a piece of one.
func (s *Set) nextMark(data []byte, at int, mark byte) int {
	for ; ; at++ {
		n := bytes.IndexByte(data[at:], mark)
		if n < 0 {
			return len(data)
		}
		at += n
		if b, size := unescape(data[at:]); size == 0 || (size > 1 && s.alphabet[b]) {
			return at
		}
		if at >= gramSize && s.hasGram(data[at-gramSize:]) && lineBreak(data[at:]) > 0 {
			return at
		}
	}
}

// match returns how many bytes at the start of data spell a value, or that data ends too soon to tell.
func (s *Set) match(data []byte, last bool) (size int, undecided bool) {
	forms := s.forms[data[0]]
	if data[0] == '%' || data[0] == '\\' {
		forms = s.all
	}
	for _, form := range forms {
		if size, undecided := spelled(data, form); size > 0 || (undecided && !last) {
			return size, undecided
		}
	}
	return 0, false
}

func spelled(data []byte, form string) (n int, undecided bool) {
	for i := range len(form) {
		if i > 0 && i%4 == 0 && strings.IndexByte(clueMarks, form[i]) < 0 { // base64 is wrapped between its groups of four
			n += lineBreak(data[n:])
		}
		if n == len(data) {
			return 0, true
		}
		b, size := data[n], 1
		if b != form[i] {
			b, size = unescape(data[n:])
		}
		if size == 0 || b != form[i] {
			return 0, size == 0
		}
		n += size
	}
	return n, false
}

// lineBreak returns the size of the CR, LF or both at the start of data, plain or as JSON escapes them,
// with the indentation that follows, as in a YAML block.
func lineBreak(data []byte) (size int) {
	for _, part := range [...]string{"\r", `\r`, "\n", `\n`} {
		if bytes.HasPrefix(data[size:], []byte(part)) {
			size += len(part)
		}
	}
	if size == 0 {
		return 0
	}
	indent := data[size:min(size+maxIndent, len(data))]
	return size + len(indent) - len(bytes.TrimLeft(indent, " \t"))
}

// unescape reads \/, \u002f or %2f. The size is zero if data ends within one.
func unescape(data []byte) (b byte, size int) {
	var digits int
	switch {
	case data[0] == '%':
		digits, size = 1, 3
	case data[0] != '\\':
		return data[0], 1
	case len(data) > 1 && data[1] != 'u' && isAlphanumeric(data[1]): // such as \n, which is no n
		return data[0], 1
	case len(data) > 1 && data[1] != 'u':
		return data[1], 2
	default:
		digits, size = 2, 6
	}
	if len(data) < size {
		return 0, 0
	}
	if !isAlphanumeric(data[size-1]) || !isAlphanumeric(data[size-2]) { // spares most binary data the cost of an error
		return data[0], 1
	}
	code, err := strconv.ParseUint(string(data[digits:size]), 16, 8)
	if err != nil {
		return data[0], 1
	}
	return byte(code), size
}

func isAlphanumeric(b byte) bool { return b-'0' < 10 || (b|0x20)-'a' < 26 }
