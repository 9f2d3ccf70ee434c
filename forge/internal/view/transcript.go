package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/runs"
)

// TurnEntry describes a part of a turn.
func TurnEntry(e runs.Entry) api.TurnEntry { return api.TurnEntry(e) }

// PrintTranscript prints the turns of a conversation.
func PrintTranscript(w *command.Printer, t api.Transcript) {
	indented := func(text string) {
		if text = strings.TrimSpace(text); text != "" {
			w.Block("    " + strings.ReplaceAll(text, "\n", "\n    "))
		}
	}
	if t.Earlier > 0 {
		w.Line("%d earlier turns are left out; see --limit and --offset.", t.Earlier)
	} else if len(t.Turns) == 0 {
		w.Line("No turn of a harness is on record.")
	}
	for _, turn := range t.Turns {
		w.Line("%s%s", turn.Step, NoteIf(turn.Usage.Calls > 0, fmt.Sprintf(", %d tokens", turn.Usage.Total)))
		for _, e := range turn.Entries {
			w.Line("  %s:", cmp.Or(e.Tool, e.Kind))
			if indented(e.Text); e.Result != "" {
				w.Line("  result:")
				indented(e.Result)
			}
		}
	}
}
