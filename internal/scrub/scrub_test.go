package scrub

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var values = []string{"tangerine/marmalade+0123456789", "eightchr", "two\nlines of 100% \\ text"}

func TestEachSpellingIsFound(t *testing.T) {
	set := New(values...)
	for _, value := range values {
		quoted, _ := json.Marshal(value)
		spellings := []string{value, string(quoted), url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(value, "/", `\/`), strings.ReplaceAll(value, "e", `\u0065`)}
		for _, user := range []string{"", "a:", "ab:", "abc:"} {
			spellings = append(spellings, base64.StdEncoding.EncodeToString([]byte(user+value)))
		}
		for _, spelling := range spellings {
			text := strings.Repeat(".", 100) + spelling + strings.Repeat(".", 100)
			if got := set.Replace(text, ""); !set.Has(text) || strings.Contains(got, spelling) || len(got) != len(text) {
				t.Errorf("%q became %q", spelling, got)
			}
		}
	}
	if New("short") != nil || New().Has("anything") {
		t.Error("a set with no values must be nil, and find nothing")
	}
}

// wrap breaks a text into lines, as base64(1) and openssl do.
func wrap(text string, width int, lineBreak string) (out string) {
	for line := range slices.Chunk([]byte(text), width) {
		out += string(line) + lineBreak
	}
	return out
}

func TestWrappedBase64IsMaskedToItsLastByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[a-zA-Z0-9_~?-]{12,200}`).Draw(t, "value")
		before := strings.Repeat(".", rapid.IntRange(0, 80).Draw(t, "before"))
		after := rapid.SampledFrom([]string{"", "\n", "\nNEXT=1\n"}).Draw(t, "after")
		width := rapid.SampledFrom([]int{64, 76}).Draw(t, "width")
		lineBreak := rapid.SampledFrom([]string{"\n", "\r\n", `\n`, `\r\n`}).Draw(t, "lineBreak") + rapid.SampledFrom([]string{"", "    ", "\t"}).Draw(t, "indent")
		encoded := base64.StdEncoding.EncodeToString([]byte(before + value + after))

		got := strings.ReplaceAll(New(value).Replace(wrap(encoded, width, lineBreak), "[x]"), lineBreak, "")
		// Each 3 bytes take 4 characters. Those before the value's first whole group stay, and so does one that it shares with what follows.
		start, end := (len(before)+2)/3*4, (len(before)+len(value))*4/3
		if want := encoded[:start] + "[x]" + encoded[end:]; got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// slowly tries each offset, and so needs no clues.
func slowly(s *Set, text string) (out string) {
	for text != "" {
		size, _ := s.match([]byte(text), true)
		if size > 0 {
			out += "[x]"
		} else {
			out += text[:1]
		}
		text = text[max(size, 1):]
	}
	return out
}

func TestNoSkipOrCutHidesAValue(t *testing.T) {
	pieces := append([]string{values[0][:9], values[0][10:], values[0][:8], values[0][8:], " ", "\t", "\r", `\n`, `\r`, `\/`, "%2F", `\`, `\u00`, "%", "%7", "t", "\n", strings.Repeat("-", 37), "."}, values...)
	rapid.Check(t, func(t *rapid.T) {
		set := New(values[:rapid.IntRange(1, len(values)).Draw(t, "values")]...)
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		var cut strings.Builder
		w := &Writer{To: &cut, Set: set, Mask: "[x]"}
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "n")
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		w.Close()
		if want := slowly(set, text); cut.String() != want || set.Replace(text, "[x]") != want {
			t.Fatalf("%q became %q, and should be %q", text, cut.String(), want)
		}
	})
}

func FuzzSkippingMissesNothing(f *testing.F) {
	f.Add("..tangerine%2fmarmalade+0123456789..")
	f.Add("..tangerine/ma\r\nrmalade+0123456789..")
	set := New(values...)
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := set.Replace(text, "[x]"), slowly(set, text); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
