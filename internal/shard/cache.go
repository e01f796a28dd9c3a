package shard

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cache keeps a few things that are dear to make, until they are idle.
type cache[K comparable, V any] struct {
	mu    sync.Mutex
	items *simplelru.LRU[K, cached[V]]
}

type cached[V any] struct {
	value V
	used  time.Time
}

func newCache[K comparable, V any](size int) *cache[K, V] {
	items, _ := simplelru.NewLRU[K, cached[V]](size, nil) // It fails only for a size below 1.
	return &cache[K, V]{items: items}
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	item, found := c.items.Get(key)
	if found {
		c.items.Add(key, cached[V]{item.value, time.Now()})
	}
	return item.value, found
}

func (c *cache[K, V]) put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.items.Add(key, cached[V]{value, time.Now()})
}

func (c *cache[K, V]) dropIdle(idle time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		_, oldest, found := c.items.GetOldest()
		if !found || time.Since(oldest.used) < idle {
			return
		}
		c.items.RemoveOldest()
	}
}
