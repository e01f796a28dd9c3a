package writer

import (
	"container/heap"
	"math"
)

// schedule is a map whose entries come due, each at its own time in Unix nanoseconds.
type schedule[K comparable, V any] struct {
	byKey map[K]*appointment[K, V]
	order appointments[K, V]
	// bytes is the sum of weigh, if that is set, over the entries.
	weigh func(K, V) int
	bytes int
}

type appointment[K comparable, V any] struct {
	key   K
	value V
	due   int64
	index int
}

func newSchedule[K comparable, V any]() *schedule[K, V] {
	return &schedule[K, V]{byKey: map[K]*appointment[K, V]{}}
}

func (s *schedule[K, V]) len() int { return len(s.order) }

func (s *schedule[K, V]) count(key K, value V, sign int) {
	if s.weigh != nil {
		s.bytes += sign * s.weigh(key, value)
	}
}

func (s *schedule[K, V]) set(key K, value V, due int64) {
	s.count(key, value, +1)
	if a, found := s.byKey[key]; found {
		s.count(key, a.value, -1)
		a.value, a.due = value, due
		heap.Fix(&s.order, a.index)
		return
	}
	a := &appointment[K, V]{key: key, value: value, due: due}
	s.byKey[key] = a
	heap.Push(&s.order, a)
}

func (s *schedule[K, V]) remove(key K) (value V, found bool) {
	a, found := s.byKey[key]
	if !found {
		return value, false
	}
	s.count(key, a.value, -1)
	delete(s.byKey, key)
	heap.Remove(&s.order, a.index)
	return a.value, true
}

// next is when the first entry is due.
func (s *schedule[K, V]) next() int64 {
	if len(s.order) == 0 {
		return math.MaxInt64
	}
	return s.order[0].due
}

// first is the key of the entry that is due at next.
func (s *schedule[K, V]) first() K { return s.order[0].key }

type appointments[K comparable, V any] []*appointment[K, V]

func (h appointments[K, V]) Len() int           { return len(h) }
func (h appointments[K, V]) Less(i, r int) bool { return h[i].due < h[r].due }

func (h appointments[K, V]) Swap(i, r int) {
	h[i], h[r] = h[r], h[i]
	h[i].index, h[r].index = i, r
}

func (h *appointments[K, V]) Push(x any) {
	a := x.(*appointment[K, V])
	a.index = len(*h)
	*h = append(*h, a)
}

func (h *appointments[K, V]) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return a
}
