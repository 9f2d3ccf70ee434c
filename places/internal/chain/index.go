// Package chain finds things that are kept as chains of records under hidden refs: Places and tasks.
//
// The tip of a chain says how the thing stands. An [Index] holds the open ones in memory and the keys
// of the rest in a file, so nothing that it does costs more as closed ones pile up. The file follows
// from the ledger: if it is missing, damaged or of another history, it is made again.
package chain

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/boltfile"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Open is the one state that an index knows the meaning of.
const Open = "open"

// SaveEvery bounds the ledger entries that a start after a crash must read, if the index is read that often.
const SaveEvery = 128

// Key is what a chain is found and ordered by. Its State is empty once the chain has been erased.
type Key struct {
	ID      string      `json:"id"`
	Name    string      `json:"name,omitempty"`
	State   string      `json:"state"`
	Created time.Time   `json:"created"`
	Commits []object.ID `json:"commits,omitempty"` // as [Index.CommitsOf] gave them
}

func byAge(x, y Key) int { return cmp.Or(x.Created.Compare(y.Created), cmp.Compare(x.ID, y.ID)) }

type item[T any] struct {
	Key
	value *T
}

// Index follows the ledger, and is brought up to date by whoever reads it. It is safe for concurrent use.
// The values that it returns are shared, and never change.
type Index[T any] struct {
	// CommitsOf, if set before the first use, gives the commits by which [Index.Sharing] finds a chain.
	CommitsOf func(*T) ([]object.ID, error)

	repo   *refs.Repo
	prefix string
	read   func(tip object.ID) (T, Key, error)

	mu      sync.Mutex
	at      *refs.Snapshot
	open    []*item[T] // oldest first
	byID    map[string]*item[T]
	byName  map[string]*item[T]
	store   store
	unsaved map[string]Key // by ID; these outdate the store's
	tried   int            // the entry at which saving was last tried
}

// NewIndex reads nothing until it is first used. The chains are under refs/bailey/NAME/.
func NewIndex[T any](repo *refs.Repo, name string, read func(tip object.ID) (T, Key, error)) *Index[T] {
	return &Index[T]{repo: repo, prefix: refs.Hidden + name + "/", read: read, store: store{path: repo.PrivateDir(name + ".index")}}
}

// Opened lists the open chains, newest first.
func (x *Index[T]) Opened() (*refs.Snapshot, []*T, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.refresh()
	list := make([]*T, len(x.open))
	for i, it := range x.open {
		list[len(list)-1-i] = it.value
	}
	return x.at, list, err
}

// Named returns the open chain of each name, or nil.
func (x *Index[T]) Named(names ...string) (*refs.Snapshot, []*T, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	err := x.refresh()
	list := make([]*T, len(names))
	for i, name := range names {
		if it := x.byName[name]; it != nil {
			list[i] = it.value
		}
	}
	return x.at, list, err
}

// Find returns the chain with an ID, else the open one of that name, else the newest of that name, else nil.
// IDs come first, so that nobody can pass a branch off as another's Place by naming it after one.
func (x *Index[T]) Find(name string) (*refs.Snapshot, *T, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return nil, nil, err
	}
	if it := x.byID[name]; it != nil {
		return x.at, it.value, nil
	}
	if tip := x.at.Get(x.prefix + name); !tip.IsZero() {
		value, _, err := x.read(tip)
		return x.at, &value, err
	}
	if it := x.byName[name]; it != nil {
		return x.at, it.value, nil
	}
	found, err := x.newest(1, nameShelf(name))
	if len(found) == 0 {
		return x.at, nil, err
	}
	return x.at, found[0], err
}

// List returns up to limit chains, newest first. An empty state means any.
func (x *Index[T]) List(state string, limit int) ([]*T, error) {
	if state == Open {
		_, list, err := x.Opened()
		return list[:min(len(list), limit)], err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return nil, err
	}
	return x.newest(limit, stateShelf(state))
}

// Sharing returns the chains, open or closed, that are filed under any of these commits.
func (x *Index[T]) Sharing(commits []object.ID) ([]*T, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return nil, err
	}
	return x.newest(math.MaxInt, commitShelves(commits)...)
}

// Close saves what the next start would otherwise read from the ledger.
func (x *Index[T]) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.at != nil && x.store.Seq > 0 && x.refresh() == nil && x.at.Seq() > x.store.Seq {
		x.save()
	}
}

func (x *Index[T]) newest(limit int, shelves ...string) ([]*T, error) {
	keys, err := x.store.newest(shelves, limit, x.unsaved)
	if err != nil {
		if err := x.rebuild(x.at); err != nil {
			return nil, err
		}
		keys = nil
		defer x.save()
	}
	slices.Sort(shelves)
	wanted := func(shelf string) bool {
		_, found := slices.BinarySearch(shelves, shelf)
		return found
	}
	for _, key := range x.unsaved {
		if slices.ContainsFunc(key.shelves(), wanted) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return byAge(b, a) })
	keys = slices.CompactFunc(keys, func(a, b Key) bool { return a.ID == b.ID })
	list := make([]*T, min(len(keys), limit))
	for i := range list {
		value, _, err := x.read(x.at.Get(x.prefix + keys[i].ID))
		if err != nil {
			return nil, err
		}
		list[i] = &value
	}
	return list, nil
}

func (x *Index[T]) refresh() error {
	now := x.repo.Snapshot()
	var err error
	switch {
	case now == x.at:
		return nil
	case x.at != nil && x.at.Follows() == now.Follows() && x.at.ReadsAlike(now):
		err = x.follow(markOf(x.at), now)
	case x.at != nil:
		err = x.rebuild(now)
	case x.load(now) != nil:
		err = x.rebuild(now)
	}
	if err == nil && (now.Seq()-x.tried >= SaveEvery || x.tried == 0 && len(x.unsaved) >= SaveEvery) {
		x.save()
	}
	if x.at == nil {
		return cmp.Or(err, errOutdated)
	}
	return err
}

// save may fail at the cost of only memory and time: the keys stay here until the next try.
func (x *Index[T]) save() {
	now := x.at
	err := x.store.save(markOf(now), x.unsaved)
	if errors.Is(err, boltfile.ErrUnusable) && x.rebuild(now) == nil {
		err = x.store.save(markOf(now), x.unsaved)
	}
	if x.tried = now.Seq(); err == nil {
		x.unsaved = map[string]Key{}
	}
}

func (x *Index[T]) reset() {
	x.at, x.open, x.byID, x.byName, x.unsaved = nil, nil, map[string]*item[T]{}, map[string]*item[T]{}, map[string]Key{}
}

func (x *Index[T]) load(now *refs.Snapshot) error {
	x.reset()
	open, err := x.store.load()
	for i := len(open) - 1; i >= 0 && err == nil; i-- {
		err = x.take(now, open[i].ID)
	}
	if err != nil {
		return err
	}
	clear(x.unsaved) // those that have changed since are taken again
	x.tried = x.store.Seq
	return x.follow(x.store.mark, now)
}

func (x *Index[T]) rebuild(now *refs.Snapshot) error {
	x.reset()
	x.store.mark, x.tried = mark{}, 0
	_ = os.Remove(x.store.path) // if it stays, its mark keeps it from being used
	for ref := range now.Under(x.prefix) {
		if err := x.take(now, strings.TrimPrefix(ref, x.prefix)); err != nil {
			return err
		}
	}
	x.at = now
	return nil
}

func (x *Index[T]) follow(from mark, now *refs.Snapshot) error {
	taken, before := map[string]bool{}, now.Tip()
	for entry, err := range x.repo.EntriesAfter(from.Seq, now) {
		for _, u := range entry.Updates {
			if id, ours := strings.CutPrefix(u.Ref, x.prefix); ours && !taken[id] {
				taken[id], err = true, errors.Join(err, x.take(now, id))
			}
		}
		if before = entry.Parent; err != nil {
			return err
		}
	}
	if before != from.Entry {
		return errOutdated
	}
	x.at = now
	return nil
}

// take reads a chain as it is now.
func (x *Index[T]) take(now *refs.Snapshot, id string) (err error) {
	it := &item[T]{Key{ID: id}, new(T)}
	if tip := now.Get(x.prefix + id); !tip.IsZero() {
		if *it.value, it.Key, err = x.read(tip); err != nil {
			return err
		}
		if x.CommitsOf != nil {
			if it.Commits, err = x.CommitsOf(it.value); err != nil {
				return err
			}
		}
	}
	position := func(key Key) int {
		at, _ := slices.BinarySearchFunc(x.open, key, func(other *item[T], key Key) int { return byAge(other.Key, key) })
		return at
	}
	if old := x.byID[id]; old != nil {
		at := position(old.Key)
		x.open = slices.Delete(x.open, at, at+1)
		delete(x.byID, id)
		if x.byName[old.Name] == old {
			delete(x.byName, old.Name)
		}
	}
	if x.unsaved[id] = it.Key; it.State == Open {
		x.open, x.byID[id] = slices.Insert(x.open, position(it.Key), it), it
		if it.Name != "" {
			x.byName[it.Name] = it
		}
	}
	return nil
}
