// Package idmap is a persistent map from small dense ids to pointers.
package idmap

import "iter"

const (
	bits   = 4
	fanout = 1 << bits
)

// Map is immutable: copying it is a snapshot. The zero Map is empty.
type Map[K ~uint32, V any] struct {
	root  *node[V]
	shift int // of the digit that the root reads
}

type node[V any] struct {
	children *[fanout]*node[V]
	values   *[fanout]*V
}

// Get returns nil for a key that is not set.
func (m Map[K, V]) Get(key K) *V {
	if uint64(key)>>m.shift >= fanout {
		return nil
	}
	n := m.root
	for shift := m.shift; shift > 0 && n != nil; shift -= bits {
		n = n.children[key>>shift%fanout]
	}
	if n == nil {
		return nil
	}
	return n.values[key%fanout]
}

// With returns m with key set to value; nil unsets it.
func (m Map[K, V]) With(key K, value *V) Map[K, V] {
	for uint64(key)>>m.shift >= fanout {
		m = m.deeper()
	}
	m.root = with(m.root, m.shift, uint32(key), value)
	return m
}

func (m Map[K, V]) deeper() Map[K, V] {
	if m.root != nil {
		m.root = &node[V]{children: &[fanout]*node[V]{m.root}}
	}
	m.shift += bits
	return m
}

func with[V any](n *node[V], shift int, key uint32, value *V) *node[V] {
	if shift == 0 {
		whole := &nodeWith[V, V]{room: n.valuesOrNone()}
		whole.room[key%fanout], whole.values = value, &whole.room
		return &whole.node
	}
	whole, i := &nodeWith[V, node[V]]{room: n.childrenOrNone()}, key>>shift%fanout
	whole.room[i], whole.children = with(whole.room[i], shift-bits, key, value), &whole.room
	return &whole.node
}

// nodeWith makes a node and its array one allocation.
type nodeWith[V, Item any] struct {
	node[V]
	room [fanout]*Item
}

func (n *node[V]) valuesOrNone() (values [fanout]*V) {
	if n == nil {
		return values
	}
	return *n.values
}

func (n *node[V]) childrenOrNone() (children [fanout]*node[V]) {
	if n == nil {
		return children
	}
	return *n.children
}

// All yields what is set, by ascending key.
func (m Map[K, V]) All() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		diff(nil, m.root, m.shift, 0, func(key K, _, value *V) bool { return yield(key, value) })
	}
}

// Diff visits each key whose pointer differs, skipping the nodes that the maps share.
func Diff[K ~uint32, V any](before, after Map[K, V], visit func(key K, was, now *V)) {
	for before.shift < after.shift {
		before = before.deeper()
	}
	for after.shift < before.shift {
		after = after.deeper()
	}
	diff(before.root, after.root, after.shift, 0, func(key K, was, now *V) bool {
		visit(key, was, now)
		return true
	})
}

func diff[K ~uint32, V any](a, b *node[V], shift int, base K, visit func(K, *V, *V) bool) bool {
	if a == b {
		return true
	}
	if shift == 0 {
		was, now := a.valuesOrNone(), b.valuesOrNone()
		for i := range K(fanout) {
			if was[i] != now[i] && !visit(base+i, was[i], now[i]) {
				return false
			}
		}
		return true
	}
	was, now := a.childrenOrNone(), b.childrenOrNone()
	for i := range K(fanout) {
		if !diff(was[i], now[i], shift-bits, base+i<<shift, visit) {
			return false
		}
	}
	return true
}
