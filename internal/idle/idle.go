// Package idle keeps things that are dear to make, until they have not been used for a while.
package idle

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Limits bound a Cache.
type Limits struct {
	// Items must be positive.
	Items int
	// Bytes bounds the sum of the sizes given to PutSized. Zero is no bound.
	Bytes int64
	// Idle is how long Sweep spares an item after its last use.
	Idle time.Duration
}

// Cache drops the least recently used items to stay within its limits. It has no
// goroutine, so its owner calls Sweep. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limits Limits

	mu    sync.Mutex
	items *simplelru.LRU[K, *item[V]]
	bytes int64
}

type item[V any] struct {
	value V
	bytes int64
	used  time.Time
}

func New[K comparable, V any](limits Limits) *Cache[K, V] {
	c := &Cache[K, V]{limits: limits}
	items, err := simplelru.NewLRU(limits.Items, func(_ K, dropped *item[V]) { c.bytes -= dropped.bytes })
	if err != nil {
		panic(err)
	}
	c.items = items
	return c
}

// Get counts as a use.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept, found := c.items.Get(key)
	if !found {
		return value, false
	}
	kept.used = time.Now()
	return kept.value, true
}

// Put keeps a value whose size does not matter.
func (c *Cache[K, V]) Put(key K, value V) { c.PutSized(key, value, 0) }

// PutSized keeps a value, unless it alone is over the limit on bytes.
func (c *Cache[K, V]) PutSized(key K, value V, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(key)
	bounded := c.limits.Bytes > 0
	if bounded && bytes > c.limits.Bytes {
		return
	}
	c.items.Add(key, &item[V]{value, bytes, time.Now()})
	c.bytes += bytes
	for bounded && c.bytes > c.limits.Bytes {
		c.items.RemoveOldest()
	}
}

func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Remove(key)
}

// Clear drops everything, as when memory is short.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Purge()
}

func (c *Cache[K, V]) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.items.Len()
}

// Sweep drops the items that are idle at now.
func (c *Cache[K, V]) Sweep(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		_, oldest, found := c.items.GetOldest()
		if !found || now.Sub(oldest.used) < c.limits.Idle {
			return
		}
		c.items.RemoveOldest()
	}
}
