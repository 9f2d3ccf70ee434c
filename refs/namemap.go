package refs

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
)

const signingDomain = "bailey.invalid"

// NameMap translates the names of actors and Places from how a peer wrote them to how this forge shows them.
// A follower has one for its home from the start, and the ledger gains it if the follower adopts the repository.
//
// A record keeps the names that its writer used, and its committer's address holds the ID of the writer's NameMap.
// So no record has to be rewritten when the home changes.
type NameMap struct {
	ID    string `json:"id"`
	Peer  string `json:"was"` // what this forge calls the peer
	Alias string `json:"as"`  // what the peer calls this forge
	// Clashes are this forge's Places that keep their longer names, since the other has the short ones.
	Clashes []string `json:"clashes,omitempty"`
}

// PeerOf names the forge of an actor, or is empty for a local one.
func PeerOf(actor string) string {
	_, peer, _ := strings.Cut(actor, "@")
	return peer
}

// Name translates an actor's name as the peer wrote it.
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

// Place translates a Place's name as the peer wrote it.
func (t NameMap) Place(name string) string {
	if short, ours := strings.CutPrefix(name, t.Alias+"/"); ours && !slices.Contains(t.Clashes, short) {
		return short
	}
	return name
}

// A NameMapper is a record with names in it. [ReadRecord] calls MapNames once for each forge that has had the ledger after the record's writer.
type NameMapper interface{ MapNames(NameMap) }

// MapNames implements [NameMapper].
func (e *Entry) MapNames(t NameMap) { e.Actor = t.Actor(e.Actor) }

// nameMaps lists one map for each change of forge, oldest first. The last is this forge's own, unless it is the first home.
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

// address is the email address of one of this forge's signers.
func (s *Snapshot) address(name string) string {
	if nameMaps := s.nameMaps(); len(nameMaps) > 0 {
		return name + "@" + nameMaps[len(nameMaps)-1].ID + "." + signingDomain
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

// nameMapsAfter lists the maps that a commit's names must pass through.
func (s *Snapshot) nameMapsAfter(id object.ID, commit []byte) []NameMap {
	nameMaps := s.nameMaps()
	if len(nameMaps) == 0 {
		return nil
	}
	parsed, _ := object.ParseCommit(id, commit) // one that is broken reads as the first home's
	return nameMaps[1+slices.IndexFunc(nameMaps, func(t NameMap) bool { return strings.HasSuffix(parsed.Committer.Email, "@"+t.ID+"."+signingDomain) }):]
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

// IsID reports whether an ID that another forge sent has the form of one from [NewID].
func IsID(id string) bool {
	return len(id) >= 12 && len(id) <= 32 && strings.Trim(id, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// ShortName is what one of this forge's Places is called here, given what its present or former home called it.
func (s *Snapshot) ShortName(place string) string {
	if nameMaps := s.nameMaps(); len(nameMaps) > 0 {
		return nameMaps[len(nameMaps)-1].Place(place)
	}
	return place
}
