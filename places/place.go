// Package places stores Places: branches that have an owner and a history. It takes pushes, and
// opens, discards and restores Places. The packages below it review, check and promote them.
//
// A Place is a chain of signed operations under a hidden ref. Each operation carries the whole state
// of the Place after it, so the tip alone says who owns a branch. An operation that brings a
// revision has its head as a parent, which keeps every revision readable after a force-push.
package places

import (
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// RefPrefix is followed by a Place's ID in the name of the ref that holds its chain.
	RefPrefix = refs.Hidden + "places/"

	// RecordVersion is the format of a Place's operations. Version 2 brought targets and drafts, which a reader of version 1 would land on the trunk.
	RecordVersion = 2

	minAbbreviation = 7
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
	Base     object.ID `json:"base,omitzero"` // where its own change begins, as of the latest revision
	Revision int       `json:"revision"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`

	Target      string `json:"target,omitempty"`      // the protected branch that it lands on; empty for the trunk
	Parent      string `json:"parent,omitempty"`      // the ID of the Place that it is stacked on
	ParentName  string `json:"parent_name,omitempty"` // the name of that Place
	Description string `json:"description,omitempty"`
	Draft       bool   `json:"draft,omitempty"`
	FromPeer    bool   `json:"from_peer,omitempty"` // its work came from another forge, whoever owns it now

	Authors []string        `json:"authors,omitempty"`  // everyone who has pushed to it
	ByAgent bool            `json:"by_agent,omitempty"` // one of them was an agent or a run
	ByHand  bool            `json:"by_hand,omitempty"`  // some of its work came from outside a run
	Copied  bool            `json:"copied,omitempty"`   // it began with the work of another Place, without that one's reviews
	Stopped bool            `json:"stopped,omitempty"`  // a human has kept it from landing, in a way that no review shows
	Waivers []jailer.Waiver `json:"waivers,omitempty"`
	Task    string          `json:"task,omitempty"` // that its promotion closes

	StoppedAt []object.ID `json:"stopped_at,omitempty"` // the heads at which it was Stopped

	People

	Comments  int          `json:"comments,omitempty"`
	Reviews   []Review     `json:"reviews,omitempty"`
	Checked   Checked      `json:"checked,omitzero"`
	Queued    *Queued      `json:"queued,omitempty"`
	LeftQueue fault.Stored `json:"left_queue,omitzero"` // why it last did so without landing

	ClosedBy   string    `json:"closed_by,omitempty"`
	Reason     string    `json:"reason,omitempty"` // for a discard
	Commit     object.ID `json:"commit,omitzero"`  // that promoted it
	Unattended bool      `json:"unattended,omitempty"`

	tip object.ID // of its chain
}

// Tip is the latest operation of the Place. It changes whenever the Place does.
func (p *Place) Tip() object.ID { return p.tip }

// Remote reports whether the Place belongs to another forge. Its code runs and lands only when a maintainer asks.
func (p *Place) Remote() bool { return p.FromPeer || refs.PeerOf(p.Owner) != "" }

// OnlyImported reports whether the Place is just a branch that came with an import, which nobody has proposed.
func (p *Place) OnlyImported() bool {
	return p.Revision == 1 && len(p.Waivers) > 0 && p.Waivers[0].Imported
}

// CheckOpen refuses a Place that is closed, or whose head is not seen: a commit, whole or abbreviated. An empty seen matches any head.
func (p *Place) CheckOpen(seen string) error {
	switch {
	case p.State == Promoted:
		return fault.New(fault.Conflict, "the Place %s has already been promoted, as commit %s", p.Name, p.Commit.Short()).
			Hint("push the branch again to open a new Place")
	case p.State == Discarded:
		return fault.New(fault.Conflict, "the Place %s has been discarded", p.Name).Hint("`place restore {repo} %s` opens it again", p.Name)
	case seen != "" && !abbreviates(seen, p.Head):
		return fault.New(fault.Conflict, "the head of %s is %s, at revision %d, which is not the commit that you gave", p.Name, p.Head, p.Revision).
			Hint("review what has changed with `place diff {repo} %s --since COMMIT`, then try again with the new head", p.Name)
	}
	return nil
}

func abbreviates(short string, commit object.ID) bool {
	return len(short) >= minAbbreviation && strings.HasPrefix(commit.String(), strings.ToLower(short))
}
