// Package text keeps users' text harmless on its way in and out.
package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads a file as an editor saved it: UTF-8, or whatever its byte order mark says.
func Decode(saved []byte) (string, error) {
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), saved)
	return string(decoded), err
}

// Line escapes whatever could end a line, drive a terminal or reorder what it shows.
func Line(s string) string { return escape(s, "") }

// Block is [Line] for text that may hold line breaks and tabs.
func Block(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if invalid := r == utf8.RuneError && size == 1; invalid || (drivesTerminal(r) && !strings.ContainsRune(keep, r)) {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

func drivesTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Tail is s if that is shorter than limit bytes, and otherwise its end behind a line that says so, in at most limit bytes.
// A text of just that length counts as cut, since an earlier step may have kept only so much.
func Tail(s string, limit int) string {
	const mark = "[Earlier output is left out.]\n"
	if len(s) < limit {
		return s
	}
	return mark + strings.ToValidUTF8(s[len(s)-(limit-len(mark)):], "")
}
