// Package places gives each branch an owner and a history, and lands it on the trunk.
//
// A Place is a chain of signed operations under a hidden ref. Each operation carries the Place as
// it stands afterwards, so the tip alone says who owns a branch. An operation that brings a
// revision has its head as a parent, which keeps every revision readable after a force-push.
package places

import (
	"iter"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	refPrefix        = refs.Hidden + "places/"
	operationVersion = 1
)

// State is where a Place is in its life.
type State string

// The states of a Place.
const (
	Open      State = chain.Open
	Promoted  State = "promoted"
	Discarded State = "discarded"
)

// Place is a branch with an owner.
type Place struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Title    string    `json:"title"`
	Owner    string    `json:"owner"`
	State    State     `json:"state"`
	Head     object.ID `json:"head"`
	Base     object.ID `json:"base,omitzero"` // the merge base with the trunk, as of the latest revision
	Revision int       `json:"revision"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`

	Authors []string        `json:"authors,omitempty"`  // everyone who has pushed to it
	ByAgent bool            `json:"by_agent,omitempty"` // one of them was an agent or a run
	ByHand  bool            `json:"by_hand,omitempty"`  // some of its work came from outside a run
	Copied  bool            `json:"copied,omitempty"`   // it began with the work of another Place, without that one's reviews
	Stopped bool            `json:"stopped,omitempty"`  // a human has kept it from landing, in a way that no review shows
	Waivers []jailer.Waiver `json:"waivers,omitempty"`
	Task    string          `json:"task,omitempty"` // that its promotion closes

	StoppedAt []object.ID `json:"stopped_at,omitempty"` // the heads at which it was Stopped

	Comments  int      `json:"comments,omitempty"`
	Reviews   []Review `json:"reviews,omitempty"`
	Checked   Checked  `json:"checked,omitzero"`
	Queued    *Queued  `json:"queued,omitempty"`
	LeftQueue string   `json:"left_queue,omitempty"` // why it last did so without landing

	ClosedBy   string    `json:"closed_by,omitempty"`
	Reason     string    `json:"reason,omitempty"` // for a discard
	Commit     object.ID `json:"commit,omitzero"`  // that promoted it
	Unattended bool      `json:"unattended,omitempty"`

	tip object.ID // of its chain
}

// The kinds of operation, and of the ledger entries that carry them.
const (
	KindPush    = "push"
	KindImport  = "import"
	KindOpen    = "open"
	KindPromote = "promote"
	KindDiscard = "discard"
	KindRestore = "restore"
	KindRelease = "release" // a maintainer promoted a held push

	KindComment        = "comment"
	KindResolve        = "resolve"
	KindApprove        = "approve"
	KindRequestChanges = "request-changes"
	KindDismiss        = "dismiss"
	KindCheck          = "check"
	KindQueue          = "queue"
	KindDequeue        = "dequeue"
)

// Operation is one link in a Place's chain.
type Operation struct {
	Version  int        `json:"version"`
	Repo     object.ID  `json:"repo"`
	Previous object.ID  `json:"previous,omitzero"`
	Kind     string     `json:"kind"`
	Actor    refs.Actor `json:"actor"`
	Push     string     `json:"push,omitempty"`
	Revises  bool       `json:"revises,omitempty"` // it brings a new head
	Place    Place      `json:"place"`             // as it stands afterwards

	Comment    *Comment    `json:"comment,omitempty"` // also the text of a review
	Resolution *Resolution `json:"resolution,omitempty"`
	Dismissed  string      `json:"dismissed,omitempty"` // the reviewer
	Checks     []Result    `json:"checks,omitempty"`
	Promotion  *Decision   `json:"promotion,omitempty"`
}

// texts are the words of a user's that the Jailer has yet to see.
func (op Operation) texts() []jailer.Text {
	if op.Comment == nil {
		return nil
	}
	return []jailer.Text{{What: "comment", Value: op.Comment.Text}}
}

// OperationsOf returns what a ledger's update added to a Place, oldest first: the whole chain if it was
// replaced, and nothing if the ref is no Place's.
func OperationsOf(src object.Source, u refs.Update) ([]Operation, error) {
	if !strings.HasPrefix(u.Ref, refPrefix) {
		return nil, nil
	}
	return chain.Between(u.Old, u.New, func(id object.ID) (Operation, object.ID, error) {
		op, err := readOperation(src, id)
		return op, op.Previous, err
	})
}

// Revision is one head that a Place has had.
type Revision struct {
	Number     int
	Head, Base object.ID
	Actor      refs.Actor
	Push       string
	Time       time.Time
}

// record signs the operation that leaves the Place as p, and returns the update of its ref.
func (p *Place) record(at *refs.Snapshot, objects *refs.Quarantine, by identity.Principal, op Operation) (refs.Update, error) {
	p.Updated = time.Now().UTC()
	op.Version, op.Repo, op.Previous, op.Actor, op.Place = operationVersion, at.RepoID(), p.tip, by.Actor, *p
	message, err := refs.RecordMessage("Place "+p.Name+": "+op.Kind, op)
	if err != nil {
		return refs.Update{}, err
	}
	commit := object.Commit{Tree: object.EmptyTree, Parents: []object.ID{p.tip}, Message: message}
	if op.Revises {
		commit.Parents = append(commit.Parents, p.Head)
	}
	p.tip, err = objects.PutCommit(by.Signer, commit)
	return refs.Update{Ref: refPrefix + p.ID, Old: op.Previous, New: p.tip}, err
}

func readOperation(src object.Source, id object.ID) (op Operation, err error) {
	err = refs.ReadRecord(src, id, operationVersion, &op)
	op.Place.tip = id
	return op, err
}

// operations lists a Place's chain, newest first.
func (b *Book) operations(p Place) iter.Seq2[Operation, error] {
	return func(yield func(Operation, error) bool) {
		for id := p.tip; !id.IsZero(); {
			op, err := readOperation(b.repo, id)
			if !yield(op, b.repo.NameDamage(refPrefix+p.ID, err)) || err != nil {
				return
			}
			id = op.Previous
		}
	}
}

// Revisions lists the heads that a Place has had, newest first.
func (b *Book) Revisions(p Place) ([]Revision, error) {
	h, err := b.history(p)
	return h.revisions, err
}
