package program

import (
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
)

// claim is how much of an array is in use by the programs that share it.
type claim *atomic.Int64

// extend is append for a slice that other programs may hold. Only the first to extend it does so in place.
func extend[T any](items []T, used *claim, item T) []T {
	n := int64(len(items))
	if *used != nil && len(items) < cap(items) && (*atomic.Int64)(*used).CompareAndSwap(n, n+1) {
		return append(items, item)
	}
	own := new(atomic.Int64)
	own.Store(n + 1)
	*used = own
	return append(slices.Clip(items), item)
}

// shorten is slices.DeleteFunc for such a slice.
func shorten[T any](items []T, used *claim, goes func(T) bool) []T {
	kept := slices.DeleteFunc(slices.Clone(items), goes)
	own := new(atomic.Int64)
	own.Store(int64(len(kept)))
	*used = own
	return kept
}

// list is such a slice with its claim. It is immutable, and a nil list is empty.
type list[T any] struct {
	items []T
	used  claim
}

func (l *list[T]) all() []T {
	if l == nil {
		return nil
	}
	return l.items
}

func (l *list[T]) with(item T) *list[T] {
	next := &list[T]{}
	if l != nil {
		*next = *l
	}
	next.items = extend(next.items, &next.used, item)
	return next
}

func (l *list[T]) without(goes func(T) bool) *list[T] {
	next := &list[T]{}
	if next.items = shorten(l.all(), &next.used, goes); len(next.items) == 0 {
		return nil
	}
	return next
}

// termSet is immutable but for add, which changes only the copy that it is called on.
type termSet struct {
	members idmap.Map[intern.Term, struct{}]
}

func (s *termSet) has(term intern.Term) bool { return s.members.Get(term) != nil }

func (s *termSet) add(term intern.Term) {
	if !s.has(term) {
		s.members = s.members.With(term, &struct{}{})
	}
}
