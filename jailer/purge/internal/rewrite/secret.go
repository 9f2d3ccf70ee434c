package rewrite

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
)

const window = 32 << 10

// Spellings are the ways in which a secret may be stored, the longest first. There are none of an empty one.
type Spellings []string

// SpellingsOf adds to a secret how JSON escapes it, as in a transcript, and JSON inside that, as in a tool's arguments.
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
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}

// In reports whether content holds the secret.
func (s Spellings) In(content []byte) bool {
	return slices.ContainsFunc(s, func(spelling string) bool { return bytes.Contains(content, []byte(spelling)) })
}

// Scrub replaces the secret with as many bytes, so offsets into logs and binary files still hold.
func (s Spellings) Scrub(text string) string {
	for _, spelling := range s {
		if strings.Contains(text, spelling) {
			text = strings.ReplaceAll(text, spelling, (mark + strings.Repeat("x", len(spelling)))[:len(spelling)])
		}
	}
	return text
}

// StreamHolds is [Spellings.In] for content of any size.
func (s Spellings) StreamHolds(content io.Reader) (bool, error) {
	if len(s) == 0 {
		return false, nil
	}
	buffer := make([]byte, window+len(s[0]))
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
