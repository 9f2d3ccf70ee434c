package web

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bailey-forge/bailey/forge/api"
)

const (
	turnsParam = "turns" // how many of the latest to leave out
	maxTurns   = 40
)

// transcriptView is the conversation of a run with a harness.
type transcriptView struct {
	api.Transcript
	Before, After string // links to the turns on either side
}

func readTranscript(v *visit) (t transcriptView, err error) {
	skipped := v.number(turnsParam)
	t.Transcript, err = call(v, api.RunTranscriptOp, api.RunTranscript{InRun: inRun(v), Limit: maxTurns, Offset: skipped})
	for _, turn := range t.Turns {
		for i, e := range turn.Entries {
			turn.Entries[i].Text, turn.Entries[i].Result = plainText(e.Text), plainText(strings.TrimSpace(e.Result))
		}
	}
	turns := v.pager(turnsParam, maxTurns, t.Earlier > 0)
	t.Before, t.After = turns.Next, turns.Previous
	return t, err
}

// Number writes a count with commas between its thousands.
func (*frame) Number(n int) string { return humanize.Comma(int64(n)) }
