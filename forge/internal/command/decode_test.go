package command

import (
	"bytes"
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
)

type everyKind struct {
	Name  string   `json:"name" arg:"NAME"`
	State string   `json:"state" flag:"state" enum:"open,all" default:"open"`
	Limit int      `json:"limit" flag:"limit"`
	Wait  bool     `json:"wait" flag:"wait"`
	For   Duration `json:"for" flag:"for"`
	Words []string `json:"words" rest:"WORDS"`
}

// Any input is refused with a next step, or else means the same when it is written out again.
func FuzzDecode(f *testing.F) {
	op := Define(Spec[struct{}, struct{}, everyKind, string]{Name: "try",
		Run: func(struct{}, context.Context, everyKind) (string, error) { return "", nil }})
	for _, seed := range []string{
		``, `{`, `[]`, `{"name": "a", "name": "b"}`, "\xff\xfe{\x00}\x00", `{"name": "a", "limit": 1e3}`,
		`{"NAME": "a", "state": "ALL", "limit": 3, "wait": true, "for": "1d2h", "words": ["x", ""]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		in, err := op.Decode(strings.NewReader(written))
		if err != nil {
			if refusal := Refusal(err); refusal.Kind == fault.Internal || refusal.Next == "" {
				t.Fatalf("refused with %v", err)
			}
			return
		}
		rewritten, _ := json.Marshal(in)
		if again, err := op.Decode(bytes.NewReader(rewritten)); err != nil || !reflect.DeepEqual(in, again) {
			t.Fatalf("%+v came back as %+v, %v", in, again, err)
		}
	})
}
