// Package memo remembers answers that never go stale, such as those that depend only on git objects.
package memo

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// overhead is roughly what an entry costs besides its value.
const overhead = 256

// Cache keeps the most recently used values that fit in its limit. It is safe for concurrent use.
// Values are shared, so nobody may change one.
type Cache[K comparable, V any] struct {
	sizeOf func(V) int

	mu          sync.Mutex
	entries     *simplelru.LRU[K, entry[V]]
	size, limit int
}

type entry[V any] struct {
	value V
	size  int
}

// New holds at most limit bytes, as sizeOf counts them.
func New[K comparable, V any](limit int, sizeOf func(V) int) *Cache[K, V] {
	c := &Cache[K, V]{sizeOf: sizeOf, limit: limit}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, old entry[V]) { c.size -= old.size })
	return c
}

// Peek returns a value if it is there.
func (c *Cache[K, V]) Peek(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found, ok := c.entries.Get(key)
	return found.value, ok
}

// Get returns the value for key, and computes it if it must. Errors are not remembered.
func (c *Cache[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	if value, ok := c.Peek(key); ok {
		return value, nil
	}
	value, err := compute()
	if err == nil {
		c.Put(key, value)
	}
	return value, err
}

// Put remembers a value, in place of any that the key has.
func (c *Cache[K, V]) Put(key K, value V) {
	e := entry[V]{value, c.sizeOf(value) + overhead}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Remove(key); e.size > c.limit/2 {
		return
	}
	c.entries.Add(key, e)
	for c.size += e.size; c.size > c.limit; {
		c.entries.RemoveOldest()
	}
}
