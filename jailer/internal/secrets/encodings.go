package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"iter"
	"strconv"
	"strings"
	"unicode"
)

// minBase64 is the length in base64 of the shortest token that is worth decoding for.
const minBase64 = 24

// minEscaped is the length of the shortest line that can hold an escape and a token.
const minEscaped = 22

// span is where a character is written in the text as it is stored.
type span struct{ start, end int }

// decoding yields the characters of an encoded text, one byte for each. Credentials are ASCII,
// so unlike a decoder it need not keep the rest, and it says where each came from.
type decoding iter.Seq2[span, byte]

// wideCharacters reads what may be UTF-16. Without a byte order mark, as in the middle of a file, it drops the NUL bytes.
func wideCharacters(content []byte) decoding {
	var order binary.ByteOrder
	if bytes.HasPrefix(content, []byte("\xfe\xff")) {
		order = binary.BigEndian
	} else if bytes.HasPrefix(content, []byte("\xff\xfe")) {
		order = binary.LittleEndian
	}
	return func(yield func(span, byte) bool) {
		for at := 0; at < len(content); at++ {
			where, char := span{at, at + 1}, content[at]
			if order != nil && at+1 < len(content) {
				char = byte(min(order.Uint16(content[at:]), 0xff))
				if at++; order == binary.BigEndian {
					where.end++
				}
			}
			if char != 0 && !yield(where, char) {
				return
			}
		}
	}
}

// unescaped reads a line that quotes other text, as a notebook quotes its code.
func unescaped(line []byte) decoding {
	return func(yield func(span, byte) bool) {
		for at := 0; at < len(line); {
			char, size := firstCharacter(line[at:])
			if !yield(span{at, at + size}, char) {
				return
			}
			at += size
		}
	}
}

const xmlQuote = "&quot;"

// firstCharacter takes a run of backslashes for one, since each level of quoting doubles them.
func firstCharacter(text []byte) (char byte, size int) {
	if text[0] == '&' && bytes.HasPrefix(text, []byte(xmlQuote)) {
		return '"', len(xmlQuote)
	}
	if text[0] != '\\' {
		return text[0], 1
	}
	rest := bytes.TrimLeft(text, `\`)
	size = len(text) - len(rest)
	if len(rest) == 0 {
		return '\\', size
	}
	if i := strings.IndexByte(`"'/nrt`, rest[0]); i >= 0 {
		return "\"'/\n\r\t"[i], size + 1
	}
	if len(rest) >= len("u0022") && rest[0] == 'u' {
		if code, err := strconv.ParseUint(string(rest[1:5]), 16, 8); err == nil {
			return byte(code), size + 5
		}
	}
	return '\\', size
}

func (d decoding) text(size int) []byte {
	text := make([]byte, 0, size)
	for _, char := range d {
		text = append(text, char)
	}
	return text
}

// locate moves merged matches in the decoded text to their offsets in the stored one.
func (d decoding) locate(matches []Match) []Match {
	rest, index, start := matches, 0, 0
	for len(rest) > 0 && rest[0].End == 0 {
		rest = rest[1:]
	}
	for where := range d {
		if len(rest) == 0 {
			break
		}
		if index == rest[0].Start {
			start = where.start
		}
		if index++; index == rest[0].End {
			rest[0].Start, rest[0].End = start, where.end
			rest = rest[1:]
		}
	}
	return matches
}

// findInEscapes searches each line that has escapes once more, without them.
func (s *ruleSet) findInEscapes(in input) (matches []Match) {
	if bytes.IndexByte(in.text, 0) >= 0 {
		return nil // it is searched again without its NUL bytes
	}
	end := 0
	for line := range bytes.Lines(in.text) {
		start := end
		end += len(line)
		if len(line) < minEscaped || (bytes.IndexByte(line, '\\') < 0 && !bytes.Contains(line, []byte(xmlQuote))) {
			continue
		}
		if len(matches) >= in.limit || in.ctx.Err() != nil {
			break
		}
		plain := unescaped(line)
		for _, m := range plain.locate(merge(s.find(input{ctx: in.ctx, path: in.path, text: plain.text(len(line)), limit: in.limit}))) {
			if m.End > 0 {
				matches = append(matches, Match{Kind: m.Kind, Start: start + m.Start, End: start + m.End})
			}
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
		decoded, _ := base64.RawStdEncoding.AppendDecode(nil, in.text[start:end]) // a stray last byte does not affect the bytes before it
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
