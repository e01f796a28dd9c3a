// Package pmap is a persistent hash map. Copying a Map value is a snapshot.
//
// One batch of changes, named by its Owner, copies each node at most once and
// then writes it in place. A batch must not go on after its map is shared.
package pmap

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"
)

// Owner names one batch of changes.
type Owner uint64

var (
	lastOwner atomic.Uint64
	seed      = maphash.MakeSeed()
)

// NewOwner starts a batch.
func NewOwner() Owner { return Owner(lastOwner.Add(1)) }

const (
	levelBits = 4
	hashBits  = 64
)

// Map maps K to V. The zero Map is empty.
type Map[K comparable, V any] struct {
	root *node[K, V]
	size int
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

// A node past the last level has no slots, and lists the entries whose hashes are equal.
type node[K comparable, V any] struct {
	owner                  Owner
	entrySlots, childSlots uint16
	entries                []entry[K, V]
	children               []*node[K, V]
}

func slotAt(hash uint64, shift int) uint16 { return 1 << (hash >> shift & (1<<levelBits - 1)) }
func rank(slots, slot uint16) int          { return bits.OnesCount16(slots & (slot - 1)) }

// Len counts the entries.
func (m Map[K, V]) Len() int { return m.size }

// Get returns the value of key.
func (m Map[K, V]) Get(key K) (value V, ok bool) {
	if m.root == nil {
		return value, false
	}
	hash := maphash.Comparable(seed, key)
	for n, shift := m.root, 0; ; shift += levelBits {
		if slot := slotAt(hash, shift); n.childSlots&slot != 0 {
			n = n.children[rank(n.childSlots, slot)]
		} else if i := n.find(key, slot, shift); i >= 0 {
			return n.entries[i].value, true
		} else {
			return value, false
		}
	}
}

// Has reports whether key has a value.
func (m Map[K, V]) Has(key K) bool {
	_, ok := m.Get(key)
	return ok
}

// Set gives key this value.
func (m *Map[K, V]) Set(owner Owner, key K, value V) {
	var added bool
	m.root, added = m.root.set(owner, maphash.Comparable(seed, key), 0, entry[K, V]{key, value})
	if added {
		m.size++
	}
}

// Delete removes key, if it is there.
func (m *Map[K, V]) Delete(owner Owner, key K) {
	if m.Has(key) {
		m.root = m.root.without(owner, maphash.Comparable(seed, key), 0, key)
		m.size--
	}
}

// All lists the entries, in an order that differs between processes.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		if m.root != nil {
			m.root.each(yield)
		}
	}
}

func (n *node[K, V]) each(yield func(K, V) bool) bool {
	for i := range n.entries {
		if !yield(n.entries[i].key, n.entries[i].value) {
			return false
		}
	}
	for _, child := range n.children {
		if !child.each(yield) {
			return false
		}
	}
	return true
}

func (n *node[K, V]) find(key K, slot uint16, shift int) int {
	if shift >= hashBits {
		return slices.IndexFunc(n.entries, func(e entry[K, V]) bool { return e.key == key })
	}
	if i := rank(n.entrySlots, slot); n.entrySlots&slot != 0 && n.entries[i].key == key {
		return i
	}
	return -1
}

func (n *node[K, V]) ownedBy(owner Owner) *node[K, V] {
	switch {
	case n == nil:
		return &node[K, V]{owner: owner}
	case n.owner == owner:
		return n
	}
	return &node[K, V]{owner, n.entrySlots, n.childSlots, slices.Clone(n.entries), slices.Clone(n.children)}
}

func (n *node[K, V]) set(owner Owner, hash uint64, shift int, e entry[K, V]) (_ *node[K, V], added bool) {
	n = n.ownedBy(owner)
	slot := slotAt(hash, shift)
	if i := n.find(e.key, slot, shift); i >= 0 {
		n.entries[i] = e
		return n, false
	}
	if shift >= hashBits {
		n.entries = append(n.entries, e)
		return n, true
	}
	i, c := rank(n.entrySlots, slot), rank(n.childSlots, slot)
	if n.entrySlots&slot != 0 {
		var child *node[K, V]
		child, _ = child.set(owner, maphash.Comparable(seed, n.entries[i].key), shift+levelBits, n.entries[i])
		n.entries, n.entrySlots = slices.Delete(n.entries, i, i+1), n.entrySlots&^slot
		n.children, n.childSlots = slices.Insert(n.children, c, child), n.childSlots|slot
	}
	if n.childSlots&slot != 0 {
		n.children[c], added = n.children[c].set(owner, hash, shift+levelBits, e)
		return n, added
	}
	n.entries, n.entrySlots = slices.Insert(n.entries, i, e), n.entrySlots|slot
	return n, true
}

// without removes a key that is there, and returns nil for a node left empty.
func (n *node[K, V]) without(owner Owner, hash uint64, shift int, key K) *node[K, V] {
	n = n.ownedBy(owner)
	slot := slotAt(hash, shift)
	if i := n.find(key, slot, shift); i >= 0 {
		n.entries, n.entrySlots = slices.Delete(n.entries, i, i+1), n.entrySlots&^slot
	} else {
		c := rank(n.childSlots, slot)
		if n.children[c] = n.children[c].without(owner, hash, shift+levelBits, key); n.children[c] == nil {
			n.children, n.childSlots = slices.Delete(n.children, c, c+1), n.childSlots&^slot
		}
	}
	if len(n.entries)+len(n.children) == 0 {
		return nil
	}
	return n
}
