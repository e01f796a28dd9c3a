package feed

import (
	"iter"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// headerRoom is what a message keeps free for its headers.
	headerRoom = 1024
	// maxItems bounds the facts and clashes of one event.
	maxItems = 4096
)

// pieces are one change. There is at least one, and all removals come before any addition.
type pieces = iter.Seq2[engine.Difference, error]

// part is an event and its encoding.
type part struct {
	event transport.FeedEvent
	body  []byte
}

// split encodes a change, less its first skip items, as events like blank of at most limit bytes.
func split(blank transport.FeedEvent, all pieces, skip, limit int) iter.Seq2[part, error] {
	return func(yield func(part, error) bool) {
		s := splitter{blank: blank, offset: skip, count: maxItems, limit: limit, yield: yield}
		// A piece is held back until it is known whether another follows.
		var held *engine.Difference
		for piece, err := range all {
			if err != nil {
				yield(part{}, err)
				return
			}
			if held != nil && !s.emit(*held, true) {
				return
			}
			held = &piece
		}
		s.emit(*held, false)
	}
}

type splitter struct {
	blank transport.FeedEvent
	// base counts the items of earlier pieces, and offset all those that have been passed.
	base, offset int
	count, limit int
	yield        func(part, error) bool
}

// emit reports whether to go on.
func (s *splitter) emit(piece engine.Difference, more bool) bool {
	for {
		event := s.blank
		event.Offset, event.Reset = s.offset, event.Reset && s.offset == 0
		left := fill(&event, piece, s.offset-s.base, s.count)
		event.More = left || more
		body, err := transport.Marshal(event)
		if err == nil && len(body) > s.limit {
			if s.count = event.Items() / 2; s.count > 0 {
				continue
			}
			err = transport.Errorf(transport.CodeLimit,
				"one fact or clash takes %d bytes in the feed and NATS carries %d: raise its max_payload", len(body), s.limit)
		}
		if (event.Items() > 0 || !more) && !s.yield(part{event, body}, err) || err != nil {
			return false
		}
		s.offset += event.Items()
		if len(body) < s.limit/2 {
			s.count = min(2*s.count, maxItems)
		}
		if !left {
			s.base = s.offset
			return true
		}
	}
}

// fill gives an event up to count items of a piece, from start on, and reports whether any are left.
func fill(event *transport.FeedEvent, piece engine.Difference, start, count int) bool {
	w := window{start: start, end: start + count}
	event.Removed = w.spell(piece.Removed)
	event.Added = w.spell(piece.Added)
	event.Clashes.Closed = take(&w, piece.Closed)
	event.Clashes.Opened = take(&w, piece.Opened)
	event.DoubtsClosed = take(&w, piece.DoubtsClosed)
	event.DoubtsOpened = take(&w, piece.DoubtsOpened)
	return w.end < 0
}

// window is a range over several lists laid end to end.
type window struct{ start, end int }

// pass returns what w covers of the next list, and moves past that list.
func (w *window) pass(length int) (start, end int) {
	start, end = min(max(w.start, 0), length), min(max(w.end, 0), length)
	w.start, w.end = w.start-length, w.end-length
	return start, end
}

func (w *window) spell(list *engine.Beliefs) []engine.Belief { return list.Slice(w.pass(list.Len())) }

// take never returns nil.
func take[T any](w *window, list []T) []T {
	start, end := w.pass(len(list))
	if start == end {
		return []T{}
	}
	return list[start:end]
}
