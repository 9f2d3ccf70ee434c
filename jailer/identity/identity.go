// Package identity says who is calling, and what they may do in one repository.
// The forge answers that from its accounts and its peers. The layers below it only ask.
package identity

import (
	"context"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
)

// Profile is an actor with their rights in one repository. It cannot sign.
type Profile struct {
	jailer.Pusher
	// MayRevise reports whether they may change a Place that has this name and owner.
	MayRevise func(ctx context.Context, place, owner string) (bool, error)
	// MayName refuses a new branch whose name is reserved. Nil allows any name.
	MayName func(branch string) error
}

// Principal is an actor in whose name the holder can write.
type Principal struct {
	Profile
	// Signer signs the records that the forge writes for them.
	Signer refs.Signer
	// Receipt is set while they act for an entry of a peer's outbox, and goes into the transaction.
	Receipt *refs.Receipt
	// Once is set for a run's write, which is repeated after a crash. It becomes the ID of what is written, so that is written only once.
	Once string
}

// Forge is the principal for what no person decided, such as a check's result or an unattended promotion.
func Forge(signer refs.Signer) Principal {
	return Principal{Profile: Profile{Pusher: jailer.Pusher{Actor: refs.Actor{Name: signer.Name, Agent: true}}}, Signer: signer}
}

// Requirement is what must be true of an actor for a [Lookup] to return them.
type Requirement int

// Each requirement includes those before it.
const (
	Known  Requirement = iota // they have an account, or belong to a peer
	Active                    // they could sign in now
	Writer                    // they may write to the repository
)

// Query asks a [Lookup] about an actor.
type Query struct {
	Actor   refs.Actor
	Require Requirement
	// RunPlace names the Place of Actor.Run. If it is empty, the name is read from the run's record.
	RunPlace string
}

// Directory says who an actor is, and what they may do. Any code may ask it.
type Directory = Lookup[Profile]

// Keyring also lets its holder sign as the actor, so it goes only to code that writes for someone who is not calling.
type Keyring = Lookup[Principal]

// Lookup finds the current rights of an actor who is not on a connection, such as the pusher of a held push.
type Lookup[T Profile | Principal] func(context.Context, Query) (T, error)

// Find returns an actor, even one who can no longer sign in.
func (l Lookup[T]) Find(ctx context.Context, actor refs.Actor) (T, error) {
	return l(ctx, Query{Actor: actor})
}

// Active refuses an actor who can no longer sign in.
func (l Lookup[T]) Active(ctx context.Context, actor refs.Actor) (T, error) {
	return l(ctx, Query{Actor: actor, Require: Active})
}

// Writer refuses an actor who cannot write to the repository now.
func (l Lookup[T]) Writer(ctx context.Context, name string) (T, error) {
	return l(ctx, Query{Actor: refs.Actor{Name: name}, Require: Writer})
}

// Run returns a run that acts for an active actor in a Place. The run need not have a record yet.
func (l Lookup[T]) Run(ctx context.Context, actor, run, place string) (T, error) {
	return l(ctx, Query{Actor: refs.Actor{Name: actor, Run: run}, Require: Active, RunPlace: place})
}
