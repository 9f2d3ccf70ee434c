package rewrite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const window = 32 << 10

// Spellings are the ways in which a secret may be stored, the longest first. There are none of an empty one.
type Spellings []spelling

// spelling is a secret's bytes, and as many that take their place.
type spelling struct{ text, filler string }

// encodings are those in which pages read a file without being told to.
var encodings = []encoding.Encoding{
	unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), charmap.Windows1252,
}

// SpellingsOf adds to a secret how JSON escapes it, as in a transcript, and JSON inside that, as in a tool's arguments.
// It also adds the secret in UTF-16 and Windows-1252.
func SpellingsOf(secret string) Spellings {
	if secret == "" {
		return nil
	}
	all := []string{secret}
	for range 2 {
		for _, text := range all {
			all = append(all, inJSON(text, true), inJSON(text, false))
		}
	}
	var spellings Spellings
	for _, text := range all {
		spellings = append(spellings, spelling{text, filler(len(text))[:len(text)]})
	}
	for _, e := range encodings {
		// A secret that an encoding cannot write is in no file of that encoding.
		if text, err := e.NewEncoder().String(secret); err == nil && utf8.ValidString(secret) {
			encoded, _ := e.NewEncoder().String(filler(len(text))) // each of them can write ASCII
			spellings = append(spellings, spelling{text, encoded[:len(text)]})
		}
	}
	slices.SortFunc(spellings, func(a, b spelling) int { return cmp.Or(len(b.text)-len(a.text), strings.Compare(a.text, b.text)) })
	return slices.Compact(spellings)
}

func filler(atLeast int) string { return mark + strings.Repeat("x", atLeast) }

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// In reports whether content holds the secret.
func (s Spellings) In(content []byte) bool {
	return slices.ContainsFunc(s, func(one spelling) bool { return bytes.Contains(content, []byte(one.text)) })
}

// Scrub replaces the secret with as many bytes, so offsets into logs and binary files still hold.
func (s Spellings) Scrub(text string) string {
	for _, one := range s {
		text = strings.ReplaceAll(text, one.text, one.filler)
	}
	return text
}

// StreamHolds is [Spellings.In] for content of any size.
func (s Spellings) StreamHolds(content io.Reader) (bool, error) {
	if len(s) == 0 {
		return false, nil
	}
	buffer := make([]byte, window+len(s[0].text))
	for kept := 0; ; kept = copy(buffer, buffer[window:]) {
		n, err := io.ReadFull(content, buffer[kept:])
		found := s.In(buffer[:kept+n])
		if found || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return found, nil
		} else if err != nil {
			return false, err
		}
	}
}
