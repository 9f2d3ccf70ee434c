package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"iter"
	"unicode"
)

// minBase64 is the length in base64 of the shortest token that is worth decoding for.
const minBase64 = 24

// characters yields the offset of each character of what may be wide text, and one byte for it.
// Credentials are ASCII, so unlike a decoder it need not keep the rest, and offsets map back.
// Without a byte order mark, as in the middle of a file, it drops the NUL bytes.
func characters(content []byte) iter.Seq2[int, byte] {
	var order binary.ByteOrder
	if bytes.HasPrefix(content, []byte("\xfe\xff")) {
		order = binary.BigEndian
	} else if bytes.HasPrefix(content, []byte("\xff\xfe")) {
		order = binary.LittleEndian
	}
	return func(yield func(int, byte) bool) {
		for at := 0; at < len(content); at++ {
			offset, char := at, content[at]
			if order != nil && at+1 < len(content) {
				char = byte(min(order.Uint16(content[at:]), 0xff))
				at++
			}
			if char != 0 && !yield(offset, char) {
				return
			}
		}
	}
}

func narrow(content []byte) []byte {
	text := make([]byte, 0, len(content))
	for _, char := range characters(content) {
		text = append(text, char)
	}
	return text
}

// widen moves merged matches in narrow(content) to their offsets in content.
func widen(matches []Match, content []byte) []Match {
	rest, index, start := matches, 0, 0
	for len(rest) > 0 && rest[0].End == 0 {
		rest = rest[1:]
	}
	for offset := range characters(content) {
		if len(rest) == 0 {
			break
		}
		if index == rest[0].Start {
			start = offset
		}
		if index++; index == rest[0].End {
			// In big-endian text the last character's offset is that of its NUL.
			rest[0].Start, rest[0].End = start, offset+1
			if content[offset] == 0 {
				rest[0].End++
			}
			rest = rest[1:]
		}
	}
	return matches
}

// findInBase64 looks one level into base64 that holds text, as in a kubeconfig or a Kubernetes Secret.
func (s *ruleSet) findInBase64(in input) (matches []Match) {
	for start, end := range base64Runs(in.text) {
		if len(matches) == in.limit || in.ctx.Err() != nil {
			break
		}
		var head [minBase64 / 4 * 3]byte
		if _, err := base64.RawStdEncoding.Decode(head[:], in.text[start:start+minBase64]); err != nil || !isText(head[:]) {
			continue
		}
		decoded, _ := base64.RawStdEncoding.AppendDecode(nil, in.text[start:end]) // a stray last byte spoils only itself
		if inside := s.find(input{ctx: in.ctx, text: decoded, limit: 1, decoded: true}); len(inside) > 0 {
			matches = append(matches, Match{Kind: inside[0].Kind, Start: start, End: end})
		}
	}
	return matches
}

func isText(text []byte) bool {
	for _, b := range text {
		if b > unicode.MaxASCII || (b < ' ' && !unicode.IsSpace(rune(b))) {
			return false
		}
	}
	return true
}

func isBase64(b byte) bool { return isLower(b) || isUpper(b) || isDigit(b) || b == '+' || b == '/' }

// base64Runs yields the bounds of each run of at least minBase64 such bytes. It looks from
// where a run would end backwards, and so skips most of an ordinary text.
func base64Runs(text []byte) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start+minBase64 <= len(text); {
			end := start + minBase64
			from := end
			for from > start && isBase64(text[from-1]) {
				from--
			}
			if from > start {
				start = from
				continue
			}
			for end < len(text) && isBase64(text[end]) {
				end++
			}
			if !yield(start, end) {
				return
			}
			start = end
		}
	}
}
