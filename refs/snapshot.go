package refs

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/internal/reffiles"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/google/btree"
)

// Snapshot is all refs of a repository as of one ledger entry. It never changes.
type Snapshot struct {
	base  reffiles.Table     // what was packed when the repository was opened
	refs  *btree.BTreeG[ref] // the rest; zero hides a ref of the base
	repo  object.ID
	seq   int
	trunk string
	next  chan struct{}

	federation *Federation
	home       *Home // set on a follower
}

type ref struct {
	name string
	id   object.ID
}

func emptySnapshot() *Snapshot {
	return &Snapshot{refs: btree.NewG(16, func(a, b ref) bool { return a.name < b.name }), next: make(chan struct{})}
}

// RepoID is the hash of the ledger's first entry.
func (s *Snapshot) RepoID() object.ID { return s.repo }

// Seq is the number of the latest entry. The first is 1.
func (s *Snapshot) Seq() int { return s.seq }

// Superseded is closed once a newer Snapshot exists.
func (s *Snapshot) Superseded() <-chan struct{} { return s.next }

// Trunk is the name of the default branch, which may not exist yet.
func (s *Snapshot) Trunk() string { return cmp.Or(s.trunk, "main") }

// TrunkChosen reports whether the trunk's name is settled, or is still for an import to choose.
func (s *Snapshot) TrunkChosen() bool { return s.trunk != "" }

// TrunkTip is the trunk's commit, or zero.
func (s *Snapshot) TrunkTip() object.ID { return s.Get(s.headTarget()) }

func (s *Snapshot) headTarget() string { return Heads + s.Trunk() }

// Get returns a ref's value, or zero.
func (s *Snapshot) Get(name string) object.ID {
	if found, moved := s.refs.Get(ref{name: name}); moved {
		return found.id
	}
	return s.base.Get(name)
}

// Under lists the refs whose names start with prefix, in order.
func (s *Snapshot) Under(prefix string) iter.Seq2[string, object.ID] {
	return func(yield func(string, object.ID) bool) {
		more := true
		list := func(name string, id object.ID) {
			more = more && strings.HasPrefix(name, prefix) && (id.IsZero() || yield(name, id))
		}
		name, id, rest := s.base.From(prefix).Cut()
		s.refs.AscendGreaterOrEqual(ref{name: prefix}, func(moved ref) bool {
			for ; more && name != "" && name <= moved.name; name, id, rest = rest.Cut() {
				if name != moved.name {
					list(name, id)
				}
			}
			list(moved.name, moved.id)
			return more
		})
		for ; more && name != ""; name, id, rest = rest.Cut() {
			list(name, id)
		}
	}
}

// Visible lists the branches, notes and tags whose names start with prefix, in order.
// It spends no time on hidden refs.
func (s *Snapshot) Visible(prefix string) iter.Seq2[string, object.ID] {
	return func(yield func(string, object.ID) bool) {
		for _, space := range []string{Heads, Notes, Tags} {
			if !strings.HasPrefix(space, prefix) && !strings.HasPrefix(prefix, space) {
				continue
			}
			for name, id := range s.Under(max(space, prefix)) {
				if !yield(name, id) {
					return
				}
			}
		}
	}
}

func (s *Snapshot) all() iter.Seq2[string, object.ID] { return s.Under("") }

// fork returns a copy to change. Only the one writer may call it.
func (s *Snapshot) fork() *Snapshot {
	forked := *s
	forked.refs, forked.next = s.refs.Clone(), make(chan struct{})
	return &forked
}

func (s *Snapshot) set(name string, id object.ID) {
	if id.IsZero() && s.base.Get(name).IsZero() {
		s.refs.Delete(ref{name: name})
	} else {
		s.refs.ReplaceOrInsert(ref{name, id})
	}
}

// advance makes entry the latest, without touching the refs that it updates.
func (s *Snapshot) advance(entry Entry) {
	s.federation, s.home = entry.Federation, entry.Home
	s.set(s.commitPoint(), entry.ID)
	s.repo, s.seq, s.trunk = entry.repoID(), entry.Seq, entry.Trunk
}

func (s *Snapshot) replay(entry Entry) error {
	if entry.Seq != s.seq+1 {
		return fmt.Errorf("entry %d follows entry %d", entry.Seq, s.seq)
	}
	for _, u := range entry.Updates {
		if was := s.Get(u.Ref); was != u.Old {
			return fmt.Errorf("entry %d moves %s from %s, but earlier entries left it at %s", entry.Seq, u.Ref, u.Old, was)
		}
		s.set(u.Ref, u.New)
	}
	s.advance(entry)
	return nil
}

// CheckRoom refuses updates after which one ref would be the folder of another, such as dev and dev/x.
// Git keeps refs in files, so no clone could hold both.
func (s *Snapshot) CheckRoom(updates []Update) error {
	exists := make(map[string]bool, len(updates))
	for _, u := range updates {
		exists[u.Ref] = !u.New.IsZero()
	}
	remains := func(name string) bool {
		after, updated := exists[name]
		return after || (!updated && !s.Get(name).IsZero())
	}
	for _, u := range updates {
		if !u.Old.IsZero() || u.New.IsZero() {
			continue
		}
		for i := range len(u.Ref) {
			if u.Ref[i] == '/' && remains(u.Ref[:i]) {
				return noRoom(u.Ref, u.Ref[:i])
			}
		}
		for name := range s.Under(u.Ref + "/") {
			if remains(name) {
				return noRoom(u.Ref, name)
			}
		}
	}
	return nil
}

func noRoom(name, existing string) error {
	return fault.New(fault.Conflict, "cannot create %s beside %s: one name would be a folder of the other", name, existing).
		Hint("choose another name, for example with - in place of /")
}
