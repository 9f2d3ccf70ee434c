package refs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

const signingDomain = "bailey.invalid"

// Term is one forge's time of writing records, and how it reads the names of the forge before it.
// A follower has a term of its own from the start, which becomes the ledger's if it adopts.
//
// A record keeps the names that its writer used, and its committer's address holds the term's ID.
// So no record is ever rewritten to change who is local.
type Term struct {
	ID  string `json:"id"`
	Was string `json:"was"` // what this forge calls the one before
	As  string `json:"as"`  // what that one calls this
	// Clashes are this forge's Places that keep their longer names, since the other has the short ones.
	Clashes []string `json:"clashes,omitempty"`
}

// PeerOf names the forge of an actor, or is empty for a local one.
func PeerOf(actor string) string {
	_, peer, _ := strings.Cut(actor, "@")
	return peer
}

// Name reads an actor's name as the forge before wrote it.
func (t Term) Name(name string) string {
	switch local, peer, remote := strings.Cut(name, "@"); {
	case name == "":
		return ""
	case !remote:
		return name + "@" + t.Was
	case peer == t.As:
		return local
	}
	return name
}

// Actor is [Term.Name] for an actor and their owner.
func (t Term) Actor(a Actor) Actor {
	a.Name, a.Owner = t.Name(a.Name), t.Name(a.Owner)
	return a
}

// Place reads a Place's name as the forge before wrote it.
func (t Term) Place(name string) string {
	if short, ours := strings.CutPrefix(name, t.As+"/"); ours && !slices.Contains(t.Clashes, short) {
		return short
	}
	return name
}

// A Renamer is a record with names in it. [ReadRecord] has it rename them once for each later term.
type Renamer interface{ Rename(Term) }

// Rename implements [Renamer].
func (e *Entry) Rename(t Term) { e.Actor = t.Actor(e.Actor) }

// terms ends with this forge's own, unless that is the first, which has no ID.
func (s *Snapshot) terms() []Term {
	switch {
	case s == nil || (s.federation == nil && s.home == nil):
		return nil
	case s.Follows():
		return append(slices.Clip(s.federated().Terms), s.home.Term)
	}
	return s.federation.Terms
}

// ReadsAlike reports whether records give the same names at both snapshots.
func (s *Snapshot) ReadsAlike(other *Snapshot) bool {
	return slices.EqualFunc(s.terms(), other.terms(), func(x, y Term) bool { return reflect.DeepEqual(x, y) })
}

// address is where a signer of this forge is said to be.
func (s *Snapshot) address(name string) string {
	if terms := s.terms(); len(terms) > 0 {
		return name + "@" + terms[len(terms)-1].ID + "." + signingDomain
	}
	return name + "@" + signingDomain
}

func snapshotOf(src object.Source) *Snapshot {
	switch src := src.(type) {
	case *Repo:
		return src.Snapshot()
	case *Quarantine:
		return src.repo.Snapshot()
	}
	return nil
}

// termsAfter lists the terms that came after the one in which a commit was written.
func (s *Snapshot) termsAfter(id object.ID, commit []byte) []Term {
	terms := s.terms()
	if len(terms) == 0 {
		return nil
	}
	parsed, _ := object.ParseCommit(id, commit) // one that is broken reads as the first home's
	return terms[1+slices.IndexFunc(terms, func(t Term) bool { return strings.HasSuffix(parsed.Committer.Email, "@"+t.ID+"."+signingDomain) }):]
}

// Provisional reports whether a record was written on this follower, so that the home's version will replace it.
func Provisional(src object.Source, id object.ID) bool {
	at := cmp.Or(snapshotOf(src), &Snapshot{})
	if !at.Follows() || id.IsZero() {
		return false
	}
	commit, err := object.ReadAs(src, id, object.KindCommit)
	return err == nil && len(at.termsAfter(id, commit)) == 0
}

// IsID reports whether another forge's name for a record is fit to be one here.
func IsID(id string) bool {
	return len(id) >= 12 && len(id) <= 32 && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}
