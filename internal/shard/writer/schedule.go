package writer

import (
	"container/heap"
	"math"
)

// schedule is a map whose entries come due, each at its own time in Unix nanoseconds.
type schedule[V any] struct {
	byKey map[string]*appointment[V]
	order appointments[V]
}

type appointment[V any] struct {
	key   string
	value V
	due   int64
	index int
}

func newSchedule[V any]() *schedule[V] { return &schedule[V]{byKey: map[string]*appointment[V]{}} }

func (s *schedule[V]) len() int { return len(s.order) }

func (s *schedule[V]) set(key string, value V, due int64) {
	if a, found := s.byKey[key]; found {
		a.value, a.due = value, due
		heap.Fix(&s.order, a.index)
		return
	}
	a := &appointment[V]{key: key, value: value, due: due}
	s.byKey[key] = a
	heap.Push(&s.order, a)
}

func (s *schedule[V]) remove(key string) (value V, found bool) {
	a, found := s.byKey[key]
	if !found {
		return value, false
	}
	delete(s.byKey, key)
	heap.Remove(&s.order, a.index)
	return a.value, true
}

// next is when the first entry is due.
func (s *schedule[V]) next() int64 {
	if len(s.order) == 0 {
		return math.MaxInt64
	}
	return s.order[0].due
}

// first is the key of the entry that is due at next.
func (s *schedule[V]) first() string { return s.order[0].key }

type appointments[V any] []*appointment[V]

func (h appointments[V]) Len() int           { return len(h) }
func (h appointments[V]) Less(i, r int) bool { return h[i].due < h[r].due }

func (h appointments[V]) Swap(i, r int) {
	h[i], h[r] = h[r], h[i]
	h[i].index, h[r].index = i, r
}

func (h *appointments[V]) Push(x any) {
	a := x.(*appointment[V])
	a.index = len(*h)
	*h = append(*h, a)
}

func (h *appointments[V]) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return a
}
