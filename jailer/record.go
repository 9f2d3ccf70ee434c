package jailer

import (
	"context"
	"errors"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// Admit lets in a transaction that moves only hidden refs, such as a comment or an episode.
// texts must hold every word of a user's that its objects do.
func (j *Jailer) Admit(ctx context.Context, tx refs.Transaction, texts ...Text) (refs.Entry, error) {
	for {
		at := j.repo.Snapshot()
		judged, err := j.Judge(ctx, Push{At: at, Objects: tx.Objects, Pusher: Pusher{Actor: tx.Actor}, Texts: texts})
		if err != nil {
			return refs.Entry{}, err
		}
		if judged.Verdict != Promoted {
			return refs.Entry{}, Refusal("the Jailer refused this", judged.Findings)
		}
		entry, err := j.Commit(ctx, judged, tx)
		if !errors.Is(err, refs.ErrStale) || j.repo.Snapshot().TrunkTip() == at.TrunkTip() {
			return entry, err
		}
	}
}

// Refusal is an error that lists findings.
func Refusal(cause string, findings []Finding) *fault.Error {
	var lines strings.Builder
	for _, f := range findings {
		lines.WriteString("\n" + f.String())
	}
	return fault.New(fault.Denied, "%s:%s", cause, lines.String())
}
