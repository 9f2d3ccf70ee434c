package refs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

const signingDomain = "bailey.invalid"

// NameMap is one forge's time of writing records, and how it reads the names of the forge before it.
// A follower has a term of its own from the start, which becomes the ledger's if it adopts.
//
// A record keeps the names that its writer used, and its committer's address holds the term's ID.
// So no record is ever rewritten to change who is local.
type NameMap struct {
	ID    string `json:"id"`
	Peer  string `json:"was"` // what this forge calls the one before
	Alias string `json:"as"`  // what that one calls this
	// Clashes are this forge's Places that keep their longer names, since the other has the short ones.
	Clashes []string `json:"clashes,omitempty"`
}

// PeerOf names the forge of an actor, or is empty for a local one.
func PeerOf(actor string) string {
	_, peer, _ := strings.Cut(actor, "@")
	return peer
}

// Name reads an actor's name as the forge before wrote it.
func (t NameMap) Name(name string) string {
	switch local, peer, remote := strings.Cut(name, "@"); {
	case name == "":
		return ""
	case !remote:
		return name + "@" + t.Peer
	case peer == t.Alias:
		return local
	}
	return name
}

// Actor is [NameMap.Name] for an actor and their owner.
func (t NameMap) Actor(a Actor) Actor {
	a.Name, a.Owner = t.Name(a.Name), t.Name(a.Owner)
	return a
}

// Place reads a Place's name as the forge before wrote it.
func (t NameMap) Place(name string) string {
	if short, ours := strings.CutPrefix(name, t.Alias+"/"); ours && !slices.Contains(t.Clashes, short) {
		return short
	}
	return name
}

// A NameMapper is a record with names in it. [ReadRecord] has it rename them once for each later term.
type NameMapper interface{ MapNames(NameMap) }

// MapNames implements [NameMapper].
func (e *Entry) MapNames(t NameMap) { e.Actor = t.Actor(e.Actor) }

// terms ends with this forge's own, unless that is the first, which has no ID.
func (s *Snapshot) nameMaps() []NameMap {
	switch {
	case s == nil || (s.federation == nil && s.home == nil):
		return nil
	case s.Follows():
		return append(slices.Clip(s.federated().NameMaps), s.home.NameMap)
	}
	return s.federation.NameMaps
}

// ReadsAlike reports whether records give the same names at both snapshots.
func (s *Snapshot) ReadsAlike(other *Snapshot) bool {
	return slices.EqualFunc(s.nameMaps(), other.nameMaps(), func(x, y NameMap) bool { return reflect.DeepEqual(x, y) })
}

// address is where a signer of this forge is said to be.
func (s *Snapshot) address(name string) string {
	if terms := s.nameMaps(); len(terms) > 0 {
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

// nameMapsAfter lists the terms that came after the one in which a commit was written.
func (s *Snapshot) nameMapsAfter(id object.ID, commit []byte) []NameMap {
	terms := s.nameMaps()
	if len(terms) == 0 {
		return nil
	}
	parsed, _ := object.ParseCommit(id, commit) // one that is broken reads as the first home's
	return terms[1+slices.IndexFunc(terms, func(t NameMap) bool { return strings.HasSuffix(parsed.Committer.Email, "@"+t.ID+"."+signingDomain) }):]
}

// Provisional reports whether a record was written on this follower, so that the home's version will replace it.
func Provisional(src object.Source, id object.ID) bool {
	at := cmp.Or(snapshotOf(src), &Snapshot{})
	if !at.Follows() || id.IsZero() {
		return false
	}
	commit, err := object.ReadAs(src, id, object.KindCommit)
	return err == nil && len(at.nameMapsAfter(id, commit)) == 0
}

// IsID reports whether another forge's name for a record is fit to be one here.
func IsID(id string) bool {
	return len(id) >= 12 && len(id) <= 32 && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}
