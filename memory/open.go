package memory

import (
	"slices"
	"sync"
)

// maxOpenIndexes keeps a process's memory and descriptors from growing with its number of repositories.
const maxOpenIndexes = 8

var openIndexes recentIndexers

// recentIndexers lists the indexers whose index is open, the least recently used first.
type recentIndexers struct {
	mu       sync.Mutex
	indexers []*indexer
}

// use puts m last, and closes the indexes that leave no room for it, except those in use at this moment.
func (r *recentIndexers) use(m *indexer) {
	r.mu.Lock()
	r.indexers = append(r.without(m), m)
	surplus := slices.Clone(r.indexers[:max(len(r.indexers)-maxOpenIndexes, 0)])
	r.mu.Unlock()
	for _, other := range surplus {
		select {
		case other.lock <- struct{}{}:
			other.closeIndex()
			<-other.lock
		default:
		}
	}
}

func (r *recentIndexers) remove(m *indexer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.indexers = r.without(m)
}

func (r *recentIndexers) without(m *indexer) []*indexer {
	return slices.DeleteFunc(r.indexers, func(other *indexer) bool { return other == m })
}
