package places

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Promotion says how to land a Place.
type Promotion struct {
	Squash bool   `json:"squash,omitempty"`
	Rebase bool   `json:"rebase,omitempty"`
	Head   string `json:"-"` // if set, the commit that the promoter saw, whole or abbreviated
	// Message replaces the one that the forge would write, except for its own trailers.
	Message string `json:"message,omitempty"`
	// Release consents to what the policy would now hold, though it did not when the Place was pushed.
	Release bool `json:"release,omitempty"`
	// Episodes are those that the promoter vouches for. Nil means all of the Place's, and empty means none.
	Episodes []string `json:"episodes,omitzero"`
	// NoWait returns the Place as soon as it is queued, if it has to be.
	NoWait bool `json:"-"`
}

// Decision is what the operation that promotes a Place says of the promotion.
type Decision struct {
	Unattended bool     `json:"unattended,omitempty"`
	Episodes   []string `json:"episodes,omitzero"` // as in [Promotion]
}

// Trusts reports whether the promoter's list covers an episode. It does not ask whether there was a promoter.
func (d *Decision) Trusts(episode string) bool {
	return d == nil || d.Episodes == nil || slices.Contains(d.Episodes, episode)
}

// Queued is a maintainer's decision to land a head once its checks pass. The queue consists only of these,
// in the Places' own records, so it survives a restart with them.
type Queued struct {
	By   refs.Actor `json:"by"`
	Time time.Time  `json:"time"`
	Promotion
	Unattended bool          `json:"unattended,omitempty"` // no maintainer decided it, but the policy's auto_paths
	Broken     *BrokenTarget `json:"broken,omitempty"`
}

// BrokenTarget says that an entry has failed a check that its target fails too. It holds while the tip and the checks stay the same.
type BrokenTarget struct {
	Tip    object.ID `json:"tip"`
	Checks []string  `json:"checks"` // the keys of all of the policy's
	Reason string    `json:"reason"`
}

// AheadPrefix begins the last line of the reason why a Place left the queue, if others landed while it waited.
const AheadPrefix = "These Places were ahead of it, and have landed: "

// Is reports whether both are the same entry, even if its options have changed.
func (q *Queued) Is(other *Queued) bool { return q != nil && other != nil && q.Time.Equal(other.Time) }

// LeaveQueue takes the Place out of the queue, if it is there, and notes why.
func (p *Place) LeaveQueue(reason string) { p.Eject(fault.Plain(reason)) }

// Eject is [Place.LeaveQueue] for a reason that may have a hint.
func (p *Place) Eject(reason fault.Stored) {
	p.LeftQueue = fault.Stored{}
	if p.Queued != nil {
		p.Queued, p.LeftQueue = nil, reason
	}
}
