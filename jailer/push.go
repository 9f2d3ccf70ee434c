package jailer

import (
	"reflect"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// Pusher is an actor with what the rules need to know of them.
type Pusher struct {
	refs.Actor
	Maintainer bool            // a human maintainer of this repository, in person
	Keys       []ssh.PublicKey // that may sign their commits
}

// Push is everything that would enter together.
type Push struct {
	At      *refs.Snapshot
	Objects *refs.Quarantine
	Pusher  Pusher
	Updates []Update
	// Texts are what the forge would store beside the updates, such as a title.
	Texts []Text
	// Trunk is set for an import, to the branch that is or becomes the trunk.
	Trunk string
	// Task is not judged. A held push remembers it.
	Task string
	// Options are remembered likewise. A description must also be among the Texts.
	Options PlaceOptions
	// ID and Places are not judged either. They are set for a push that was first made on another forge.
	ID     string
	Places map[string]string // their IDs, by ref
}

// PlaceOptions are what a push says of the Places that it opens or revises. A zero field changes nothing.
type PlaceOptions struct {
	Target      string `json:"target,omitempty"` // a protected branch, or an open Place
	Description string `json:"description,omitempty"`
	Draft       *bool  `json:"draft,omitempty"`
}

func (o PlaceOptions) equal(other PlaceOptions) bool { return reflect.DeepEqual(o, other) }

// Update is a ref update, and what is known of its Place.
type Update struct {
	refs.Update
	ForeignOwner string // who owns the branch, if the pusher may not change it
	Waivers      []Waiver
	Target       object.ID // the tip from which its change is measured; that of the trunk if zero
}

// Text is a user's text, and what to call it in a finding.
type Text struct{ What, Value string }

// Judgement is the verdict on a push, and the reasons.
type Judgement struct {
	Verdict  Verdict
	Findings []Finding

	push   Push
	policy *trunkPolicy
	lfs    *lfsObjects
	joined []*lfsObjects // of the other promotions of a batch
	mask   func(string) string
	prunes int64 // the Jailer's count of prunes when judging began
}

// Protects reports whether a branch is the trunk or another protected one, and so no Place.
func (j *Judgement) Protects(branch string) bool { return j.policy.protects(j.push, branch) }

// Release changes a held verdict to promoted, because a maintainer has consented. It returns the rules that held the push.
func (j *Judgement) Release() (rules []string) {
	if j.Verdict != Held {
		return nil
	}
	j.Verdict = Promoted
	for _, f := range j.Findings {
		rules = append(rules, f.Rule)
	}
	return slices.Compact(slices.Sorted(slices.Values(rules)))
}
