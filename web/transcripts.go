package web

import "github.com/bailey-forge/bailey/forge/api"

func transcriptRoutes(_, repo routes) { repo.get("/transcripts/:id", showTranscript) }

type transcriptPage struct {
	api.AttachedTranscript
	Run runPage // a finished one, since the conversation is shown like a run's
}

func showTranscript(v *visit) error {
	t, err := call(v, api.TranscriptShowOp, api.TranscriptShow{InTranscript: api.InTranscript{InRepo: v.inRepo(), ID: v.param("id")},
		Limit: maxTurns, Offset: v.number(turnsParam)})
	if err != nil {
		return err
	}
	turns := v.pager(turnsParam, maxTurns, t.Earlier > 0)
	c := conversation{Before: turns.Next, After: turns.Previous}
	for _, turn := range t.Turns {
		turn.Commit = turn.Step // which names it on the page
		c.Turns = append(c.Turns, showTurn(turn, nil, ""))
	}
	page := transcriptPage{t.AttachedTranscript, runPage{Run: api.Run{State: "succeeded"}, Conversation: c}}
	return v.render(view{page: "transcript", title: t.Title, tab: "places", data: page})
}
