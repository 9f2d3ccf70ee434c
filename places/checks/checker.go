// Package checks runs the policy's checks on the result of merging a Place, and records how they ended.
package checks

import (
	"context"
	"errors"
	"io"

	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Checker runs code that nobody has reviewed yet: in a sandbox, on a fresh checkout, with the trunk's
// set-up cache, and with no model or forge commands.
type Checker interface {
	// Check gives an error only when the check could not be run at all, or met a full or failing disk.
	Check(context.Context, Request) (Outcome, error)
}

// Images tells what the names of images in a trunk's policy stand for now.
type Images interface {
	PinImages(ctx context.Context, at *refs.Snapshot) ([]places.Image, error)
}

// ErrOutage matches the errors that say that an image's registry is unavailable.
var ErrOutage = errors.New("a registry is unavailable")

// Slots bounds how many checks execute at once, and decides whose turn it is.
type Slots interface {
	CheckSlots() int
	// WhyWaiting names what keeps checks from their slots, if that is more than their turn.
	WhyWaiting() string
	// AcquireCheck waits for a slot. held ends early if the slot is taken back for someone who has none.
	// id is the same each time that one check of one tree starts again.
	AcquireCheck(ctx context.Context, id, owner string, queued bool) (held context.Context, release func(), err error)
}

// Request is one of the policy's checks, and the merge result to run it on.
type Request struct {
	policy.Check
	At      *refs.Snapshot   // whose trunk gives the set-up hook and the network policy
	Objects *refs.Quarantine // holds Commit, which is not in the repository
	Commit  object.ID
	Target  string         // the branch that it is to land on
	Places  []places.Place // whose work it holds
	Images  []places.Image
	Log     io.Writer // gets the whole output, masked, as it comes
	LogID   string    // which its result will name, so that its artifacts can be found
}

// Outcome is how a check ended.
type Outcome struct {
	ExitCode int
	Stopped  string // the limit that it hit, if any, in words
	Output   string // masked, and only its end if it was long
}
