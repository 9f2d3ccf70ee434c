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

func (v *visit) readTranscript() (t transcriptView, err error) {
	skipped := v.number(turnsParam)
	t.Transcript, err = call(v, api.RunTranscriptOp, api.RunTranscript{InRun: v.inRun(), Limit: maxTurns, Offset: skipped})
	for _, turn := range t.Turns {
		for i, e := range turn.Entries {
			turn.Entries[i].Text, turn.Entries[i].Result = readable(e.Text), readable(strings.TrimSpace(e.Result))
		}
	}
	turns := v.pager(turnsParam, maxTurns, t.Earlier > 0)
	t.Before, t.After = turns.Next, turns.Previous
	return t, err
}

// Number writes a count with its thousands apart.
func (*frame) Number(n int) string { return humanize.Comma(int64(n)) }
