package rewrite

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs"
)

func FuzzARecordLosesASecretAndStillDecodes(f *testing.F) {
	f.Add(`it is pa"ss\word!`, `pa"ss\word`)
	f.Add(`"text":"version"`, "version")
	f.Fuzz(func(t *testing.T, text, secret string) {
		type record struct {
			Version int      `json:"version"`
			Text    []string `json:"text"`
		}
		text = strings.ToValidUTF8("said: "+text, "") // so that it is neither a hash nor a time
		message, err := refs.RecordMessage("Comment", record{1, []string{text, text}})
		if err != nil || secret == "" || strings.ToValidUTF8(secret, "") != secret {
			return
		}
		a := attempt{Rewriter: New(nil, Job{Secret: secret})}
		_, rewritten, _ := strings.Cut(a.message(message), "\n\n")
		var got record
		if err := json.Unmarshal([]byte(rewritten), &got); err != nil || got.Version != 1 || len(got.Text) != 2 || got.Text[1] != a.Scrub(text) {
			t.Fatalf("%q became %q: %v", message, rewritten, err)
		}
	})
}
