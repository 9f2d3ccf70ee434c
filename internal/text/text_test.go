package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLineEscapesWhatDrivesATerminal(t *testing.T) {
	for in, want := range map[string]string{
		"naïve 日本語":      "naïve 日本語",
		"a\x1b[2Jb":      `a\x1b[2Jb`,
		"one\ntwo\r":     `one\ntwo\r`,
		"caf\xe9":        `caf\xe9`,
		"a\u202eb\u009b": `a\u202eb\u009b`,
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestBlockKeepsLinesAndTabs(t *testing.T) {
	if got, want := Block("a\r\n\tb\rc"), "a\n\tb\\rc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDecodeFollowsTheByteOrderMark(t *testing.T) {
	for _, saved := range []string{"hé", "\xef\xbb\xbfhé", "\xff\xfeh\x00\xe9\x00", "\xfe\xff\x00h\x00\xe9"} {
		if got, err := Decode([]byte(saved)); got != "hé" || err != nil {
			t.Errorf("Decode(%q) = %q, %v", saved, got, err)
		}
	}
}

func TestTailSaysThatItCut(t *testing.T) {
	if got := Tail("short", 100); got != "short" {
		t.Errorf("got %q", got)
	}
	got := Tail(strings.Repeat("é", 100)+"end", 100)
	if len(got) > 100 || !utf8.ValidString(got) || !strings.HasPrefix(got, "[Earlier output is left out.]\n") || !strings.HasSuffix(got, "éend") {
		t.Errorf("got %q", got)
	}
}
