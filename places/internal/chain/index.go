// Package chain finds things that are kept as chains of records under hidden refs: Places and tasks.
//
// The tip of a chain holds its whole state. An [Index] holds the open ones in memory and the keys
// of the rest in a file, so nothing that it does costs more as closed ones pile up. The file is derived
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
	Commits []object.ID `json:"commits,omitempty"` // by which [Index.Sharing] finds it
}

func byAge(x, y Key) int { return cmp.Or(x.Created.Compare(y.Created), cmp.Compare(x.ID, y.ID)) }

type item[T any] struct {
	Key
	value *T
}

// Index follows the ledger, and is brought up to date by whoever reads it. It is safe for concurrent use.
// The values that it returns are shared, and never change.
type Index[T any] struct {
	repo      *refs.Repo
	prefix    string
	read      func(tip object.ID) (T, Key, error)
	commitsOf func(*T) ([]object.ID, error)

	mu      sync.Mutex
	at      *refs.Snapshot
	open    []*item[T] // oldest first
	byID    map[string]*item[T]
	byName  map[string]*item[T]
	damaged map[string]*refs.Damage // by ID
	store   store
	unsaved map[string]Key // by ID; these outdate the store's
	tried   int            // the entry at which saving was last tried
}

// NewIndex reads nothing until it is first used. The chains are under refs/bailey/NAME/.
// commitsOf, which may be nil, gives the commits by which [Index.Sharing] finds a chain.
func NewIndex[T any](repo *refs.Repo, name string, read func(tip object.ID) (T, Key, error), commitsOf func(*T) ([]object.ID, error)) *Index[T] {
	return &Index[T]{repo: repo, prefix: refs.Hidden + name + "/", read: read, commitsOf: commitsOf, store: store{path: repo.PrivateDir(name + ".index")}}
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
		} else if err == nil {
			err = x.damageNamed(name)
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
		return x.at, &value, x.repo.NameDamage(x.prefix+name, err)
	}
	if err := x.damageNamed(name); err != nil {
		return x.at, nil, err
	}
	if it := x.byName[name]; it != nil {
		return x.at, it.value, nil
	}
	found, err := x.newest(1, nameGroup(name))
	for _, d := range x.damaged {
		if slices.Equal(d.Branches, []string{name}) { // it may be the newest
			return x.at, nil, d
		}
	}
	if len(found) == 0 {
		return x.at, nil, err
	}
	return x.at, found[0], err
}

// List returns copies of up to limit chains, newest first. An empty state means any.
func (x *Index[T]) List(state string, limit int) ([]T, error) {
	shared, err := x.list(state, limit)
	list := make([]T, len(shared))
	for i, value := range shared {
		list[i] = *value
	}
	return list, err
}

func (x *Index[T]) list(state string, limit int) ([]*T, error) {
	if state == Open {
		_, list, err := x.Opened()
		return list[:min(len(list), limit)], err
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return nil, err
	}
	return x.newest(limit, stateGroup(state))
}

// Sharing returns the chains, open or closed, that are filed under any of these commits.
// It fails if a damaged chain may be among them.
func (x *Index[T]) Sharing(commits []object.ID) ([]*T, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err := x.refresh(); err != nil {
		return nil, err
	}
	sharing, err := x.newest(math.MaxInt, commitGroups(commits)...)
	if err != nil {
		return nil, err
	}
	return sharing, x.damageSharing(commits)
}

// Close saves what the next start would otherwise read from the ledger.
func (x *Index[T]) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.at != nil && x.store.Seq > 0 && x.refresh() == nil && x.at.Seq() > x.store.Seq {
		x.save()
	}
}

func (x *Index[T]) newest(limit int, groups ...string) ([]*T, error) {
	keys, err := x.store.newest(groups, limit, x.unsaved)
	if err != nil {
		if err := x.rebuild(x.at); err != nil {
			return nil, err
		}
		keys = nil
		defer x.save()
	}
	slices.Sort(groups)
	wanted := func(group string) bool {
		_, found := slices.BinarySearch(groups, group)
		return found
	}
	for _, key := range x.unsaved {
		if slices.ContainsFunc(key.groups(), wanted) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return byAge(b, a) })
	keys = slices.CompactFunc(keys, func(a, b Key) bool { return a.ID == b.ID })
	var list []*T
	expected := min(len(keys), limit)
	for _, key := range keys[:expected] {
		value, _, err := x.read(x.at.Get(x.prefix + key.ID))
		if refs.IsDamage(err) {
			err = x.reload(x.at, key.ID) // which removes it from its groups
		} else {
			list = append(list, &value)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(list) < expected {
		return x.newest(limit, groups...) // others move up
	}
	return list, nil
}

func (x *Index[T]) refresh() error {
	now := x.repo.Snapshot()
	var err error
	switch {
	case now == x.at:
		return x.retryDamaged()
	case x.at != nil && x.at.Follows() == now.Follows() && x.at.ReadsAlike(now):
		err = x.follow(checkpointOf(x.at), now)
	case x.at != nil:
		err = x.rebuild(now)
	case x.load(now) != nil:
		err = x.rebuild(now)
	}
	if err == nil && (now.Seq()-x.tried >= SaveEvery || x.tried == 0 && len(x.unsaved) >= SaveEvery) {
		x.save()
	}
	if x.at == nil && err == nil {
		return errOutdated
	}
	return err
}

// save may fail at the cost of only memory and time: the keys stay here until the next try.
func (x *Index[T]) save() {
	now := x.at
	err := x.store.save(checkpointOf(now), x.unsaved)
	if errors.Is(err, boltfile.ErrUnusable) && x.rebuild(now) == nil {
		err = x.store.save(checkpointOf(now), x.unsaved)
	}
	x.tried = now.Seq()
	if err == nil {
		x.unsaved = map[string]Key{}
	}
}

func (x *Index[T]) reset() {
	x.at, x.open, x.byID, x.byName, x.unsaved = nil, nil, map[string]*item[T]{}, map[string]*item[T]{}, map[string]Key{}
	x.damaged = map[string]*refs.Damage{}
}

func (x *Index[T]) load(now *refs.Snapshot) error {
	x.reset()
	open, damaged, err := x.store.load()
	for i := len(open) - 1; i >= 0 && err == nil; i-- {
		err = x.reload(now, open[i].ID)
	}
	if err != nil {
		return err
	}
	clear(x.unsaved) // those that have changed since are reloaded
	for _, key := range damaged {
		if err := x.reload(now, key.ID); err != nil {
			return err
		}
	}
	for id := range x.damaged {
		x.unsaved[id] = Key{ID: id, State: damagedState}
	}
	x.tried = x.store.Seq
	return x.follow(x.store.checkpoint, now)
}

func (x *Index[T]) rebuild(now *refs.Snapshot) error {
	x.reset()
	x.store.checkpoint, x.tried = checkpoint{}, 0
	_ = os.Remove(x.store.path) // if it stays, its checkpoint keeps it from being used
	for ref := range now.Under(x.prefix) {
		if err := x.reload(now, strings.TrimPrefix(ref, x.prefix)); err != nil {
			return err
		}
	}
	x.at = now
	return nil
}

func (x *Index[T]) follow(from checkpoint, now *refs.Snapshot) error {
	reloaded, before := map[string]bool{}, now.Tip()
	for entry, err := range x.repo.EntriesAfter(from.Seq, now) {
		for _, u := range entry.Updates {
			if id, ours := strings.CutPrefix(u.Ref, x.prefix); ours && !reloaded[id] {
				reloaded[id], err = true, errors.Join(err, x.reload(now, id))
			}
		}
		before = entry.Parent
		if err != nil {
			return err
		}
	}
	if before != from.Entry {
		return errOutdated
	}
	x.at = now
	return nil
}

// readItem gives an item with only its ID for a chain that has been erased.
func (x *Index[T]) readItem(now *refs.Snapshot, id string) (it *item[T], err error) {
	it = &item[T]{Key{ID: id}, new(T)}
	tip := now.Get(x.prefix + id)
	if tip.IsZero() {
		return it, nil
	}
	if *it.value, it.Key, err = x.read(tip); err != nil {
		return nil, err
	}
	if x.commitsOf != nil {
		it.Commits, err = x.commitsOf(it.value)
	}
	return it, err
}

// reload reads a chain again, and updates the index.
func (x *Index[T]) reload(now *refs.Snapshot, id string) error {
	it, err := x.readItem(now, id)
	if d := x.repo.NoteDamage(x.prefix+id, err); d != nil {
		it, x.damaged[id] = &item[T]{Key: Key{ID: id, State: damagedState}}, d
	} else if err != nil {
		return err
	} else {
		delete(x.damaged, id)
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
	x.unsaved[id] = it.Key
	if it.State == Open {
		x.open, x.byID[id] = slices.Insert(x.open, position(it.Key), it), it
		if it.Name != "" {
			x.byName[it.Name] = it
		}
	}
	return nil
}
