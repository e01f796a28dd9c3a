// Package packed is a persistent map from text to a few bytes, which costs little more than their length.
// Copying a Map value is a snapshot.
//
// Records lie end to end in buckets, which a trie finds by their keys' hashes. As in pmap, one batch
// of changes copies each node at most once, and must not go on after its map is shared.
package packed

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"

	"github.com/tenet-kb/tenet/composite/internal/pmap"
)

const (
	levelBits = 2
	fanOut    = 1 << levelBits
	hashBits  = 64
	// A bucket splits once it holds more records than this.
	bucketRecords = 32
)

var seed = maphash.MakeSeed()

// Map is empty when it is zero. Keys and values that it returns are valid until its next change.
type Map struct {
	root  *node
	size  int
	bytes int
}

// node is a bucket, unless it has children.
type node struct {
	owner    pmap.Owner
	count    int
	children *[fanOut]*node
	records  []byte
}

// Len counts the keys.
func (m Map) Len() int { return m.size }

// Bytes is the length of all the keys and values.
func (m Map) Bytes() int { return m.bytes }

func cut(data []byte) (field, rest []byte) {
	length, n := binary.Uvarint(data)
	return data[n : n+int(length)], data[n+int(length):] //nolint:gosec // The length was an int.
}

// recordAt returns the record that starts at an offset, and where the next one starts.
func (n *node) recordAt(at int) (key, value []byte, next int) {
	key, rest := cut(n.records[at:])
	value, rest = cut(rest)
	return key, value, len(n.records) - len(rest)
}

// find returns a key's value and the bounds of its record. For an absent key they are both the end of the bucket.
func (n *node) find(key []byte) (value []byte, start, end int) {
	for start < len(n.records) {
		has, value, end := n.recordAt(start)
		if bytes.Equal(has, key) {
			return value, start, end
		}
		start = end
	}
	return nil, start, start
}

func (n *node) get(key []byte, shift int) []byte {
	for hash := maphash.Bytes(seed, key); n != nil; shift += levelBits {
		if n.children == nil {
			value, _, _ := n.find(key)
			return value
		}
		n = n.children[hash>>shift%fanOut]
	}
	return nil
}

// Get returns a key's value, or nil.
func (m Map) Get(key []byte) []byte { return m.root.get(key, 0) }

// Set gives a key a value or, with an empty one, deletes it. Neither may be the map's own bytes.
func (m *Map) Set(owner pmap.Owner, key, value []byte) {
	var was int
	m.root, was = m.root.set(owner, key, value, maphash.Bytes(seed, key), 0)
	if was > 0 {
		m.size, m.bytes = m.size-1, m.bytes-len(key)-was
	}
	if len(value) > 0 {
		m.size, m.bytes = m.size+1, m.bytes+len(key)+len(value)
	}
}

// set returns the node that takes n's place, and the length of the value that the key had.
func (n *node) set(owner pmap.Owner, key, value []byte, hash uint64, shift int) (_ *node, was int) {
	if n == nil {
		n = &node{owner: owner}
	}
	if n.children != nil {
		if n.owner != owner {
			n = &node{owner: owner, children: new(*n.children)}
		}
		slot := &n.children[hash>>shift%fanOut]
		if *slot, was = (*slot).set(owner, key, value, hash, shift+levelBits); *n.children == [fanOut]*node{} {
			return nil, was
		}
		return n, was
	}
	n, was = n.replace(owner, key, value)
	switch {
	case n.count == 0:
		return nil, was
	case n.count > bucketRecords && shift < hashBits:
		split := &node{owner: owner, children: new([fanOut]*node)}
		n.all(func(key, value []byte) bool {
			split.set(owner, key, value, maphash.Bytes(seed, key), shift)
			return true
		})
		return split, was
	}
	return n, was
}

func (n *node) replace(owner pmap.Owner, key, value []byte) (_ *node, was int) {
	old, start, end := n.find(key)
	var room [128]byte
	record, count := room[:0], n.count
	if len(old) > 0 {
		count--
	}
	if len(value) > 0 {
		record = append(binary.AppendUvarint(record, uint64(len(key))), key...)
		record = append(binary.AppendUvarint(record, uint64(len(value))), value...)
		count++
	}
	from, length := n.records, len(n.records)-(end-start)+len(record)
	if n.owner != owner || length > cap(from) {
		// Append would double it, and most buckets never grow again.
		n = &node{owner: owner, records: append(make([]byte, 0, length+length/8), from[:start]...)}
	}
	n.count, n.records = count, n.records[:length]
	copy(n.records[start+len(record):], from[end:])
	copy(n.records[start:], record)
	return n, len(old)
}

// All yields the keys and values, in no useful order.
func (m Map) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) { m.root.all(yield) }
}

func (n *node) all(yield func(key, value []byte) bool) bool {
	if n == nil {
		return true
	}
	if n.children != nil {
		for _, child := range n.children {
			if !child.all(yield) {
				return false
			}
		}
	}
	for at := 0; at < len(n.records); {
		key, value, next := n.recordAt(at)
		if !yield(key, value) {
			return false
		}
		at = next
	}
	return true
}

// Diff visits each key whose value differs between two versions of a map, at the cost of that difference.
func Diff(before, after Map, visit func(key, was, now []byte)) {
	diff(before.root, after.root, 0, visit)
}

func diff(before, after *node, shift int, visit func(key, was, now []byte)) {
	if before == after {
		return
	}
	if before != nil && after != nil && before.children != nil && after.children != nil {
		for i := range fanOut {
			diff(before.children[i], after.children[i], shift+levelBits, visit)
		}
		return
	}
	after.beside(before, shift, func(key, now, was []byte) {
		if !bytes.Equal(was, now) {
			visit(key, was, now)
		}
	})
	before.beside(after, shift, func(key, was, now []byte) {
		if now == nil {
			visit(key, was, nil)
		}
	})
}

// beside visits n's records, each with the value that other has. Two versions of a bucket mostly run in step.
func (n *node) beside(other *node, shift int, visit func(key, value, others []byte)) {
	at := 0
	n.all(func(key, value []byte) bool {
		if other != nil && at < len(other.records) {
			has, others, next := other.recordAt(at)
			if !bytes.Equal(has, key) {
				others, _, next = other.find(key)
			}
			if others != nil {
				at = next
			}
			visit(key, value, others)
		} else {
			visit(key, value, other.get(key, shift))
		}
		return true
	})
}
