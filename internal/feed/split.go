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

// split encodes a change, less its first skip items, as events of at most limit bytes.
// Items have one order, so that another publisher can finish the change.
func split(from transport.Position, change Change, skip, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		count := maxItems
		for offset := skip; ; {
			event := part(from, change, offset, count)
			body, err := transport.Marshal(event)
			if err == nil && len(body) > limit {
				if count = items(event) / 2; count > 0 {
					continue
				}
				err = transport.Errorf(transport.CodeLimit,
					"one fact or clash takes %d bytes in the feed and NATS carries %d: raise its max_payload", len(body), limit)
			}
			if !yield(body, err) || err != nil || !event.More {
				return
			}
			offset += items(event)
			if len(body) < limit/2 {
				count = min(2*count, maxItems)
			}
		}
	}
}

// part is the event that holds up to count items of a change, from offset on.
func part(from transport.Position, change Change, offset, count int) transport.FeedEvent {
	event := transport.FeedEvent{
		From:      from,
		Revision:  change.To.Revision,
		Revisions: change.To.Revisions,
		Reset:     change.Reset && offset == 0,
		Offset:    offset,
	}
	if event.Revisions != nil && from.Revisions == nil {
		event.From.Revisions = map[string]uint64{}
	}
	w := window{start: offset, end: offset + count}
	event.Removed = w.spell(change.Delta.Removed)
	event.Added = w.spell(change.Delta.Added)
	event.Clashes.Closed = take(&w, change.Delta.Closed)
	event.Clashes.Opened = take(&w, change.Delta.Opened)
	event.More = w.end < 0
	return event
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

func items(e transport.FeedEvent) int {
	return len(e.Removed) + len(e.Added) + len(e.Clashes.Closed) + len(e.Clashes.Opened)
}
