package checks

import (
	"context"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// RefPrefix has the commits that wait for a reporter, as queue/COMMIT or place/COMMIT.
	RefPrefix = refs.Hidden + "checks/"
	// QueuedRefPrefix has those of them that a promotion waits for.
	QueuedRefPrefix = RefPrefix + "queue/"
	placeRefPrefix  = RefPrefix + "place/"

	// NoticesRef is the chain of all requests to reporters, and of their reports.
	NoticesRef    = refs.Hidden + "outside-checks"
	noticeVersion = 1
)

// The kinds of ledger entry that outside checks make.
const (
	KindRequest  = "check-request"
	KindReport   = "check-report"
	kindWithdraw = "check-withdraw"
)

// Notice is one link of [NoticesRef]: a request or a report.
type Notice struct {
	Version  int       `json:"version"`
	Repo     object.ID `json:"repo"`
	Previous object.ID `json:"previous,omitzero"`
	Kind     string    `json:"kind"`
	Commit   object.ID `json:"commit"`
	Checks   []string  `json:"checks"`

	// A request has these. The Place is the last whose work the commit holds, and Pusher made its revision.
	Ref     string     `json:"ref,omitempty"`
	Place   string     `json:"place,omitempty"`
	PlaceID string     `json:"place_id,omitempty"`
	Owner   string     `json:"owner,omitempty"`
	Pusher  refs.Actor `json:"pusher,omitzero"`

	// A report has these.
	Passed  bool   `json:"passed,omitempty"`
	URL     string `json:"url,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// MapNames implements [refs.NameMapper].
func (n *Notice) MapNames(t refs.NameMap) {
	if n.Place != "" {
		n.Place, n.Owner, n.Pusher = t.Place(n.Place), t.Name(n.Owner), t.Actor(n.Pusher)
	}
}

// ReadNotice decodes one link of [NoticesRef].
func ReadNotice(src object.Source, id object.ID) (n Notice, err error) {
	err = refs.ReadRecord(src, id, noticeVersion, &n)
	return n, err
}

// writeNotice adds to the chain, and makes other updates in the same transaction. The caller holds r.publishing.
func (r *Runner) writeNotice(ctx context.Context, by identity.Principal, objects *refs.Quarantine, n Notice, updates ...refs.Update) error {
	at := r.store.Repo.Snapshot()
	n.Version, n.Repo, n.Previous = noticeVersion, at.RepoID(), at.Get(NoticesRef)
	tip, err := objects.PutRecord(by.Signer, "Outside check: "+n.Kind, n, n.Previous)
	if err != nil {
		return err
	}
	tx := refs.Transaction{Kind: n.Kind, Actor: by.Actor, Objects: objects, Updates: append(updates, refs.Update{Ref: NoticesRef, Old: n.Previous, New: tip})}
	_, err = r.store.Jailer.Admit(ctx, tx, jailer.Text{What: "URL", Value: n.URL}, jailer.Text{What: "summary", Value: n.Summary})
	return err
}
