// Package peering is how two forges share a repository without trusting each other.
//
// A [Follower] asks, and its home answers through [Serve]. The follower verifies the home's ledger
// entries and applies them. The home takes the entries of the follower's outbox one at a time, and
// does again what they meant, by its own rules. docs/internals/federation-protocol.md states the protocol.
package peering

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"golang.org/x/crypto/ssh"
)

// Command is the only SSH command that a peer's key can run.
const Command = "bailey-peer"

const (
	protocolVersion = 1
	maxMessage      = 128 << 20
	maxVerdicts     = 100
)

// What a request asks for.
const (
	VerbWake   = "wake" // from a home, which has something for its followers
	verbPull   = "pull"
	verbWatch  = "watch"
	verbOffer  = "offer"
	verbReturn = "return"
	verbLarge  = "lfs-fetch"
	verbUpload = "lfs-upload"
)

// What became of an offer.
const (
	taken   = "taken" // which includes held and refused
	stale   = "stale"
	missing = "missing"
)

// Peer is another forge.
type Peer struct {
	Name, Address string
	Key           ssh.PublicKey
}

// Repo is a repository, with all that a peer's work touches.
type Repo struct {
	Git    *refs.Repo
	Jailer *jailer.Jailer
	Places *places.Store
	Runs   *runs.Manager
	Memory *memory.Store
	Forge  refs.Signer // signs what is recorded for a peer's actors
	// Erasing makes a change, and then erases what a purge in it has left on disk.
	Erasing func(ctx context.Context, change func() error) error
}

// Request is the line of JSON that starts an exchange.
type Request struct {
	Version int           `json:"version"`
	Verb    string        `json:"verb"`
	Repo    string        `json:"repo,omitempty"` // its name at home
	ID      object.ID     `json:"id,omitzero"`
	Have    refs.Position `json:"have"`
	Stamp   uint32        `json:"stamp,omitempty"` // of the verdicts that the follower has
	Pack    bool          `json:"pack,omitempty"`  // one follows the line
	Objects []largeObject `json:"objects,omitempty"`

	// These make an offer.
	After   object.ID `json:"after,omitzero"`
	Entry   []byte    `json:"entry,omitempty"`
	Records [][]byte  `json:"records,omitempty"`
	Home    string    `json:"home,omitempty"`  // what the follower calls its home
	Whole   bool      `json:"whole,omitempty"` // the pack assumes nothing but the trunk
}

type reply struct {
	Version   int             `json:"version"`
	Error     string          `json:"error,omitempty"`
	Fault     fault.Sent      `json:"fault,omitzero"` // the same error, in its parts
	As        string          `json:"as,omitempty"`   // what the home calls the follower
	Writer    bool            `json:"writer,omitempty"`
	Ledger    refs.Position   `json:"ledger"`
	Parting   []byte          `json:"parting,omitempty"` // an entry, if the ledger does not go through the follower's latest
	Epoch     []byte          `json:"epoch,omitempty"`   // the entry that began the epoch of that one
	Restoring bool            `json:"restoring,omitempty"`
	Stamp     uint32          `json:"stamp,omitempty"`
	Verdicts  []jailer.Record `json:"verdicts,omitempty"` // if the stamp differs
	Outcome   string          `json:"outcome,omitempty"`
	Pack      bool            `json:"pack,omitempty"`

	Large   bool          `json:"lfs,omitempty"`     // the repository uses Git LFS
	Objects []largeObject `json:"objects,omitempty"` // whose contents follow the line
	Wanted  []largeObject `json:"wanted,omitempty"`
}

// validName is what a forge, or an actor within one, may be called.
var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$`)

func writeMessage(w io.Writer, message any) error { return json.NewEncoder(w).Encode(message) }

// readMessage skips blank lines, with which a busy home shows that it is alive.
func readMessage(r *bufio.Reader, message any) error {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > maxMessage:
			return fault.New(fault.Limit, "a message is longer than the limit of %d MiB", maxMessage>>20).
				Hint("split the change into smaller ones")
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil:
			return io.ErrUnexpectedEOF
		case len(bytes.TrimSpace(line)) == 0:
			line = nil
		default:
			if err = refs.DecodeVersioned(line, protocolVersion, message); err != nil {
				return fault.New(fault.Invalid, "cannot read the other forge's message: %v", err)
			}
			return nil
		}
	}
}

// Conclude answers a request with nothing but an error, or none.
func Conclude(out io.Writer, err error) error {
	answer := reply{Version: protocolVersion}
	if err != nil {
		if fault.KindOf(err) == fault.Internal {
			err = errors.New("it failed, and its log has the cause")
		}
		answer.Error, answer.Fault = err.Error(), fault.Send(err)
	}
	return writeMessage(out, answer)
}
