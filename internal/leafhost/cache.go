package leafhost

import (
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Cache keeps soft state: at most so many values, each until it has been idle too long.
// Unlike the library's expiring cache it has no goroutine, and its owner calls Sweep.
type Cache[K comparable, V any] struct {
	entries *lru.Cache[K, *cached[V]]
	idle    time.Duration
}

type cached[V any] struct {
	value V
	used  atomic.Int64
}

// NewCache returns an empty cache. Its size must be positive.
func NewCache[K comparable, V any](size int, idle time.Duration) *Cache[K, V] {
	entries, err := lru.New[K, *cached[V]](size)
	if err != nil {
		panic(err)
	}
	return &Cache[K, V]{entries, idle}
}

// Get returns a value, and counts as a use of it.
func (c *Cache[K, V]) Get(key K) (value V, ok bool) {
	entry, ok := c.entries.Get(key)
	if !ok {
		return value, false
	}
	entry.used.Store(time.Now().UnixNano())
	return entry.value, true
}

// Put stores a value, in place of the least recently used if the cache is full.
func (c *Cache[K, V]) Put(key K, value V) {
	entry := &cached[V]{value: value}
	entry.used.Store(time.Now().UnixNano())
	c.entries.Add(key, entry)
}

// Remove forgets a value.
func (c *Cache[K, V]) Remove(key K) { c.entries.Remove(key) }

// Len counts the values.
func (c *Cache[K, V]) Len() int { return c.entries.Len() }

// Sweep forgets the values that are idle at now.
func (c *Cache[K, V]) Sweep(now time.Time) {
	for {
		key, entry, ok := c.entries.GetOldest()
		if !ok || now.Sub(time.Unix(0, entry.used.Load())) < c.idle {
			return
		}
		c.entries.Remove(key)
	}
}
