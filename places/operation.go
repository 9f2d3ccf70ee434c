package places

import (
	"strings"
	"time"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// The kinds of operation, and of the ledger entries that carry them.
const (
	KindPush    = "push"
	KindImport  = "import"
	KindOpen    = "open"
	KindPromote = "promote"
	KindDiscard = "discard"
	KindRestore = "restore"
	KindRelease = "release" // a maintainer promoted a held push

	KindEdit     = "edit"
	KindRetarget = "retarget"
	KindUpdate   = "update" // the forge rebased it

	KindApplySuggestion = "apply-suggestion" // of an entry; its operation is a push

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
	Place    Place      `json:"place"`             // its state after the operation

	// Options are those of the push that brought a revision, so that the home of a follower can repeat it.
	Options jailer.PlaceOptions `json:"options,omitzero"`

	Joined   bool `json:"joined,omitempty"`    // it entered in one transaction with the operation before
	InReview bool `json:"in_review,omitempty"` // it is part of a review that had pending comments

	Edit       *Edit       `json:"edit,omitempty"`    // what it changed
	Comment    *Comment    `json:"comment,omitempty"` // also the text of a review
	Resolution *Resolution `json:"resolution,omitempty"`
	Suggestion string      `json:"suggestion,omitempty"` // the ID of the comment that a revision applies
	Dismissed  string      `json:"dismissed,omitempty"`  // the reviewer
	Checks     []Result    `json:"checks,omitempty"`
	Promotion  *Decision   `json:"promotion,omitempty"`
}

// texts returns the user's text that the Jailer must scan.
func (op Operation) texts() []jailer.Text {
	if op.Comment == nil {
		return nil
	}
	return []jailer.Text{{What: "comment", Value: op.Comment.Text}}
}

// OperationsOf returns what a ledger's update added to a Place, oldest first: the whole chain if it was
// replaced, and nothing if the ref is no Place's.
func OperationsOf(src object.Source, u refs.Update) ([]Operation, error) {
	if !strings.HasPrefix(u.Ref, RefPrefix) {
		return nil, nil
	}
	return chain.Between(u.Old, u.New, func(id object.ID) (Operation, object.ID, error) {
		op, err := ReadOperation(src, id)
		return op, op.Previous, err
	})
}

// Record signs an operation that carries p as the new state, and returns the update of the Place's ref.
func (p *Place) Record(at *refs.Snapshot, objects *refs.Quarantine, by identity.Principal, op Operation) (_ refs.Update, err error) {
	p.Updated = time.Now().UTC()
	op.Version, op.Repo, op.Previous, op.Actor, op.Place = RecordVersion, at.RepoID(), p.tip, by.Actor, *p
	parents := []object.ID{p.tip}
	if op.Revises {
		parents = append(parents, p.Head)
	}
	p.tip, err = objects.PutRecord(by.Signer, "Place "+p.Name+": "+op.Kind, op, parents...)
	return refs.Update{Ref: RefPrefix + p.ID, Old: op.Previous, New: p.tip}, err
}

// ReadOperation decodes one link of a Place's chain.
func ReadOperation(src object.Source, id object.ID) (op Operation, err error) {
	err = refs.ReadRecord(src, id, RecordVersion, &op)
	op.Place.tip = id
	return op, err
}

// homeOnly are the operations that decide what lands, which a follower may not make.
var homeOnly = []string{KindApprove, KindDismiss, KindCheck, KindQueue, KindDequeue}

// MapNames implements [refs.NameMapper].
func (op *Operation) MapNames(t refs.NameMap) {
	p := &op.Place
	if p.Title == p.Name {
		p.Title = t.Place(p.Name)
	}
	op.Actor, op.Dismissed = t.Actor(op.Actor), t.Name(op.Dismissed)
	p.Name, p.Owner, p.ClosedBy = t.Place(p.Name), t.Name(p.Owner), t.Name(p.ClosedBy)
	if p.Stacked() {
		p.ParentName = t.Place(p.ParentName)
	}
	p.mapNames(t)
	if op.Edit != nil {
		mapEach(t, op.Edit.Request, op.Edit.Unrequest)
	}
	for i, name := range p.Authors {
		p.Authors[i] = t.Name(name)
	}
	for i, w := range p.Waivers {
		p.Waivers[i].Maintainer = t.Name(w.Maintainer)
	}
	for i, r := range p.Reviews {
		// No other forge can say that a human of this one has approved.
		p.Reviews[i].Author, p.Reviews[i].Human = t.Name(r.Author), r.Human && refs.PeerOf(r.Author) != t.Alias
	}
	if p.Queued != nil {
		p.Queued.By = t.Actor(p.Queued.By)
	}
}
