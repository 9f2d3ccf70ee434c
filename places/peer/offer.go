// Package peer applies to Places and tasks what the actors of another forge did there,
// and tells a follower what it must keep until its home has taken it.
package peer

import (
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Offer is one entry of a peer's outbox. Its records are neither trusted nor stored:
// the home repeats what they describe, by its own rules, as that peer's agent.
type Offer struct {
	Names   refs.NameMap
	Push    string
	Records object.Source
	Links   []object.ID // the records, oldest first
	Objects *refs.Quarantine
	// Keyring takes the peer's actors by the names that the peer gives them.
	Keyring identity.Keyring
}

// Branch is what one of the peer's Places is called here.
func (o Offer) Branch(name string) string {
	return o.Names.Peer + "/" + strings.TrimPrefix(name, o.Names.Peer+"/")
}

// Stamp checks the ID of one of the peer's records, and returns its time, which may not be in the future.
func (Offer) Stamp(id string, when time.Time) (time.Time, error) {
	if now := time.Now(); when.After(now) || when.Unix() <= 0 {
		when = now
	}
	if !refs.IsID(id) {
		return when, fault.New(fault.Invalid, "a record's ID is not one that Bailey makes")
	}
	return when.UTC(), nil
}
