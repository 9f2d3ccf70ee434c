package harness

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"pgregory.net/rapid"
)

const piHeader = `{"type":"session","version":3,"id":"one"}` + "\n"

func piSays(text string) string {
	return fmt.Sprintf(`{"type":"message","message":{"role":"assistant","content":%q}}`+"\n", text)
}

func TestASessionFileIsTakenAsFarAsItIsWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringMatching(`[a-zé{}"]{1,9}`), 2, 9).Draw(t, "texts")
		file, ending := piHeader, rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(t, "ending")
		for _, text := range texts {
			file += piSays(text)
		}
		lost := rapid.IntRange(0, 30).Draw(t, "lost")
		file = strings.ReplaceAll(file[:len(file)-lost], "\n", ending)
		want, cutAt := len(texts), 0
		if lost > 1 {
			want, cutAt = want-1, strings.Count(file, "\n")+1
		}
		if s, err := ReadSaved([]byte(file)); err != nil || len(s.Entries) != want || s.CutAt != cutAt || s.Entries[want-1].Text != texts[want-1] {
			t.Fatalf("got %+v, %v", s, err)
		}
	})
}

func TestABadSessionFileIsRefusedWithItsLine(t *testing.T) {
	for file, want := range map[string]string{
		"notes.jsonl":                          "line 1 of the session file is not JSON",
		piHeader + "{\n" + piSays("Hello"):     "line 2 of the session file is not JSON",
		`{"role":"user"}`:                      "no session file of Claude Code, Codex or pi",
		piHeader:                               "has no message",
		strings.Replace(piHeader, "3", "4", 1): "line 1 gives this session file of pi the version 4",
		"{}\n" + `{"type":"user","sessionId":"one","version":"3.0.1"}`:         `line 2 gives this session file of claude the version 3.0.1,`,
		`{"type":"session_meta","payload":{"id":"one","cli_version":"1.0.0"}}`: "line 1 gives this session file of codex the version 1.0.0",
	} {
		if _, err := ReadSaved([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", file, err)
		}
	}
}

func FuzzReadSaved(f *testing.F) {
	f.Add(piHeader + piSays("Hello"))
	f.Fuzz(func(t *testing.T, file string) {
		if s, err := ReadSaved([]byte(file)); err != nil && fault.KindOf(err) != fault.Invalid || err == nil && (s.Session == "" || len(s.Entries) == 0) {
			t.Fatalf("got %+v, %v", s, err)
		}
	})
}
