package odb

import (
	"math"
	"sync"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cacheOverhead is roughly what remembering an object costs besides its content.
const cacheOverhead = 192

// Cache keeps recently unpacked objects, since the next delta usually builds on one of them.
// All repositories of a forge share one, so its size does not grow with their number.
type Cache struct {
	mu          sync.Mutex
	objects     *simplelru.LRU[location, *cached]
	size, limit int
}

type location struct {
	pack   *Pack
	offset int64
}

type cached struct {
	location
	kind object.Kind
	data []byte
}

// NewCache holds at most limit bytes.
func NewCache(limit int) *Cache {
	c := &Cache{limit: limit}
	c.objects, _ = simplelru.NewLRU(math.MaxInt, func(_ location, old *cached) { c.size -= old.cost() })
	return c
}

func (o *cached) cost() int { return cap(o.data) + cacheOverhead }

func (c *Cache) get(p *Pack, offset int64) *cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	o, _ := c.objects.Get(location{p, offset})
	return o
}

func (c *Cache) put(o *cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.cost() > c.limit/4 || c.objects.Contains(o.location) {
		return
	}
	c.objects.Add(o.location, o)
	for c.size += o.cost(); c.size > c.limit; {
		c.objects.RemoveOldest()
	}
}

// forget drops a closing pack's objects: a refused push must not linger in memory.
func (c *Cache) forget(p *Pack) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, at := range c.objects.Keys() {
		if at.pack == p {
			c.objects.Remove(at)
		}
	}
}
