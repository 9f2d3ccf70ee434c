package jailer

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
)

// Record is a push and what became of it. It never holds a secret.
type Record struct {
	Version    int           `json:"version"`
	ID         string        `json:"id"`
	Time       time.Time     `json:"time"`
	Verdict    Verdict       `json:"verdict"`
	Actor      refs.Actor    `json:"actor"`
	Title      string        `json:"title,omitempty"`
	Task       string        `json:"task,omitempty"`
	Updates    []refs.Update `json:"updates"`
	Findings   []Finding     `json:"findings"`
	DecidedBy  string        `json:"decided_by,omitempty"` // a maintainer, "(expired)" or "(outdated)"
	Decided    time.Time     `json:"decided,omitzero"`
	Reason     string        `json:"reason,omitempty"` // why it was discarded after it was held
	Unnotified bool          `json:"untold,omitempty"` // its pusher has not been told yet that it was discarded
	Seq        int           `json:"seq"`              // the ledger's latest entry when it was judged

	Refusal fault.Stored `json:"refusal,omitzero"` // of a peer's work; its finding has the same as text

	Options PlaceOptions `json:"options,omitzero"`

	Places map[string]string `json:"places,omitempty"` // as in [Push]
	LFS    []lfs.OID         `json:"lfs,omitempty"`    // the LFS objects that a held push points to
}

// label is what a record's file name says, which is enough to list pushes without reading them.
type label struct {
	nanos   int64
	id      string
	verdict Verdict
	actor   string
}

func (r Record) label() label { return label{r.Time.UnixNano(), r.ID, r.Verdict, actorTag(r.Actor)} }

// actorTag turns an actor's name into part of a file name. All actors of one peer get the same tag,
// and so share one limit on held pushes, because a peer can invent any number of actors.
func actorTag(actor refs.Actor) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(actor.Name[max(strings.IndexByte(actor.Name, '@'), 0):])))
}

func (l label) fileName() string {
	return fmt.Sprintf("%d.%s.%s.%s.json", l.nanos, l.id, l.verdict, l.actor)
}

func parseLabel(fileName string) (label, bool) {
	parts := strings.Split(fileName, ".")
	if len(parts) != 5 || parts[4] != "json" {
		return label{}, false
	}
	nanos, err := strconv.ParseInt(parts[0], 10, 64)
	return label{nanos, parts[1], Verdict(parts[2]), parts[3]}, err == nil
}

// WhyDiscarded says who discarded a held push and why, as in "discarded by ada: use the shared workflow".
func (r Record) WhyDiscarded() string {
	words := "discarded"
	if r.DecidedBy != byExpiry && r.DecidedBy != byMove {
		words += " by " + r.DecidedBy
	}
	if r.Reason != "" {
		words += ": " + r.Reason
	}
	return words
}
