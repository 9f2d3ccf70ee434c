package places

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs"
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
}

// Is reports whether both are the same entry, even if its options have changed.
func (q *Queued) Is(other *Queued) bool { return q != nil && other != nil && q.Time.Equal(other.Time) }

// LeaveQueue takes the Place out of the queue, if it is there, and notes why.
func (p *Place) LeaveQueue(reason string) {
	p.LeftQueue = ""
	if p.Queued != nil {
		p.Queued, p.LeftQueue = nil, reason
	}
}
