package review

import (
	"strings"
	"testing"
)

func TestASuggestionEditsItsLines(t *testing.T) {
	for _, c := range []struct{ comment, file, want string }{
		{"So:\n~~~suggestion\nB\n~~~\nThanks", "a\nb\nc\n", "a\nB\nc\n"},
		{"~~~suggestion\n~~~", "a\nb\nc\n", "a\nc\n"},
		{"~~~suggestion\n\n~~~", "a\nb\nc\n", "a\n\nc\n"},
		{"~~~suggestion:-1+1\nx\n~~~", "a\nb\nc\nd\n", "x\nd\n"},
		{"~~~suggestion\nx\ny\n~~~", "a\r\nb", "a\r\nx\r\ny"},
		{"~~~~suggestion\n~~~\n~~~~", "a\nb\n", "a\n```\n"},
		{"~~~~md\n~~~suggestion\nx\n~~~\n~~~~", "a\nb\n", ""},
		{"~~~suggestion\nnever closed", "a\nb\n", ""},
	} {
		var got string
		if s, found := ParseSuggestion(strings.ReplaceAll(c.comment, "~", "`")); found {
			got = string(s.edit([]byte(c.file), 2))
		}
		if got != c.want {
			t.Errorf("%q on line 2 of %q gives %q, not %q", c.comment, c.file, got, c.want)
		}
	}
}

func FuzzSuggestion(f *testing.F) {
	f.Add("```suggestion:-1+0\nx\n```", "a\nb\nc", 2)
	f.Fuzz(func(t *testing.T, comment, file string, line int) {
		s, found := ParseSuggestion(comment)
		lines := strings.SplitAfter(file, "\n")
		if !found || line > len(lines) || s.around(line, splitLines([]byte(file))) == nil {
			return
		}
		edited := string(s.edit([]byte(file), line))
		if !strings.HasPrefix(edited, strings.Join(lines[:line-1-s.Above], "")) || !strings.HasSuffix(edited, strings.Join(lines[line+s.Below:], "")) {
			t.Errorf("other lines have changed: %q", edited)
		}
	})
}
