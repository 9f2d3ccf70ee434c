package memory

import (
	"slices"
	"sync"
)

// maxOpenIndexes keeps a process's memory and descriptors from growing with its number of repositories.
const maxOpenIndexes = 8

var openIndexes recentStores

// recentStores lists the Stores whose index is open, the least recently used first.
type recentStores struct {
	mu     sync.Mutex
	stores []*Store
}

// use puts m last, and closes the indexes that leave no room for it, but for those in use at this moment.
func (r *recentStores) use(m *Store) {
	r.mu.Lock()
	r.stores = append(r.without(m), m)
	surplus := slices.Clone(r.stores[:max(len(r.stores)-maxOpenIndexes, 0)])
	r.mu.Unlock()
	for _, other := range surplus {
		select {
		case other.reading <- struct{}{}:
			other.closeIndex()
			<-other.reading
		default:
		}
	}
}

func (r *recentStores) remove(m *Store) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stores = r.without(m)
}

func (r *recentStores) without(m *Store) []*Store {
	return slices.DeleteFunc(r.stores, func(other *Store) bool { return other == m })
}
