package command

import (
	"strings"
	"testing"
	"time"
)

type note struct {
	Text string   `json:"text"`
	Tags []string `json:"tags"`
}

type page struct {
	note
	Seen  time.Time `json:"seen,omitzero"`
	Notes []*note   `json:"notes"`
}

func TestJSONHasNoNullListAndChangesNothing(t *testing.T) {
	shared := &page{Notes: []*note{{Text: "<\u202e\u009b>"}}}
	var out strings.Builder
	err := WriteJSON(&out, []any{shared, []int(nil), map[string]note{"k": {}}, nil})
	want := `[{"text":"","tags":[],"notes":[{"text":"<\u202e\u009b>","tags":[]}]},[],{"k":{"text":"","tags":[]}},null]` + "\n"
	if err != nil || out.String() != want || shared.Tags != nil || shared.Notes[0].Tags != nil {
		t.Errorf("got %s, %v; the input is now %+v", &out, err, shared)
	}
}

func TestPlainOutput(t *testing.T) {
	for want, write := range map[string]func(*Printer){
		"Nothing to list.\n":   func(p *Printer) { p.value([]note(nil)) },
		"":                     func(p *Printer) { p.value(struct{}{}) },
		"a\\nb\n  7 \\x1b\n":   func(p *Printer) { p.Line("%s\n%3d %v", "a\nb", 7, "\x1b") },
		"\x1b\r\n":             func(p *Printer) { p.Raw("\x1b\r\n") },
		"a:     1\nlong:  x\n": func(p *Printer) { p.Fields("a", 1, "empty", "", "long", "x") },
		"text:  t\n\nnotes:\nTEXT  TAGS\na\\tb  x, y\n-     -\n": func(p *Printer) {
			p.value(page{note: note{Text: "t"}, Notes: []*note{{"a\tb", []string{"x", "y"}}, nil}})
		},
	} {
		var out strings.Builder
		if write(&Printer{&out}); out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	}
}
