package places

import (
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// maxDiscardedSearched bounds the discarded Places in which a commit is looked for. A copy that the forge makes does not rely on the search.
const maxDiscardedSearched = 200

// peer describes the other forge that some of a Place's work has come from. It is empty if there is none.
func (p *Place) peer() string {
	for _, name := range p.Contributors() {
		if peer := refs.PeerOf(name); peer != "" {
			return "the forge " + peer
		}
	}
	if p.Remote() {
		return "another forge"
	}
	return ""
}

// UnlandedPeer describes a forge whose work is in a commit, or in the Places that the commit is made of, and on no protected branch.
// It is empty if there is none. Nobody here has accepted such work, so it must get no secret.
func UnlandedPeer(s *Store, at *refs.Snapshot, objects *refs.Quarantine, commit object.ID, madeOf []Place) (string, error) {
	heads := []object.ID{commit}
	for _, p := range madeOf {
		if peer := p.peer(); peer != "" {
			return peer, nil
		}
		heads = append(heads, p.Head) // which a squash does not reach
	}
	_, open, err := s.Opened()
	if err != nil {
		return "", err
	}
	others, err := s.List(Discarded, maxDiscardedSearched)
	if err != nil {
		return "", err
	}
	for _, p := range open {
		if p.Remote() {
			others = append(others, *p)
		}
	}
	search := peerSearch{store: s, history: objects.History(), heads: heads, madeOf: madeOf, landed: []object.ID{at.TrunkTip()}}
	rules := s.PolicyAt(at)
	for name, tip := range at.Under(refs.Heads) {
		if rules.Protects(name[len(refs.Heads):]) {
			search.landed = append(search.landed, tip)
		}
	}
	for _, p := range others {
		if !p.Remote() {
			continue
		}
		if found, err := search.sharesWork(p); found || err != nil {
			return p.peer(), err
		}
	}
	return "", nil
}

type peerSearch struct {
	store         *Store
	history       *object.History
	heads, landed []object.ID
	madeOf        []Place
}

// sharesWork reports whether one of the heads has an unlanded commit that any revision of a peer's Place has brought.
func (s peerSearch) sharesWork(p Place) (bool, error) {
	revisions, err := s.store.Revisions(p)
	if err != nil {
		return false, err
	}
	for _, revision := range revisions {
		notTheirs, err := s.knownBefore(revision)
		if err != nil {
			return false, err
		}
		for _, head := range s.heads {
			shared, err := s.history.MergeBase(head, revision.Head)
			if err != nil {
				return false, err
			} else if shared.IsZero() {
				continue
			}
			if theirs, err := s.history.Range(shared, notTheirs...); len(theirs) > 0 || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

// knownBefore lists the commits that a peer's revision may build on without making them its own.
func (s peerSearch) knownBefore(theirs Revision) ([]object.ID, error) {
	known := append(slices.Clip(s.landed), theirs.Base)
	for _, p := range s.madeOf {
		revisions, err := s.store.Revisions(p)
		if err != nil {
			return nil, err
		}
		for _, ours := range revisions {
			if ours.Time.Before(theirs.Time) {
				known = append(known, ours.Head)
			}
		}
	}
	return slices.DeleteFunc(known, object.ID.IsZero), nil
}

// peersOf lists the actors of other forges who have worked in a Place that has not landed.
func peersOf(s *Store, id string) ([]string, error) {
	if id == "" {
		return nil, nil
	}
	p, err := s.Find(id)
	if err != nil || p.State == Promoted {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(p.Contributors()), func(name string) bool { return refs.PeerOf(name) == "" }), nil
}
