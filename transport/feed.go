package transport

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/tenet-kb/tenet/engine"
)

// Position is a place in a feed: a shard's revision, or the revisions of a view's shards.
// In JSON it is a number or an object.
type Position struct {
	Revision  uint64
	Revisions map[string]uint64
}

// Equal reports whether p and q are the same place.
func (p Position) Equal(q Position) bool {
	return p.Revision == q.Revision && maps.Equal(p.Revisions, q.Revisions)
}

// IsZero reports whether p is the zero Position.
func (p Position) IsZero() bool { return p.Equal(Position{}) }

// MarshalJSON writes the revisions if p has them, and otherwise the revision.
func (p Position) MarshalJSON() ([]byte, error) {
	if p.Revisions != nil {
		return json.Marshal(p.Revisions)
	}
	return json.Marshal(p.Revision)
}

// UnmarshalJSON reads what MarshalJSON writes.
func (p *Position) UnmarshalJSON(data []byte) error {
	*p = Position{}
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &p.Revisions)
	}
	return json.Unmarshal(data, &p.Revision)
}

// FeedEvent is a net change in beliefs, or one part of a large one.
//
// Apply Removed before Added. The parts of a change share From and To, and
// only after the last part do a follower's beliefs match a revision.
type FeedEvent struct {
	// From is where the previous change ended. It is where this one ends too, if a view has stalled.
	From Position `json:"from"`
	// Revision is where this change ends, in a shard's feed.
	Revision uint64 `json:"revision"`
	// Revisions is where this change ends, in a view's feed.
	Revisions map[string]uint64 `json:"revisions,omitempty"`
	// Reset says to forget everything, unfinished parts too: this change adds the whole state.
	// Only the first part has it.
	Reset bool `json:"reset,omitempty"`
	// Offset counts the facts, clashes and doubts in the earlier parts.
	Offset int `json:"offset,omitempty"`
	// More says that another part follows.
	More    bool            `json:"more,omitempty"`
	Added   []engine.Belief `json:"added"`
	Removed []engine.Belief `json:"removed"`
	Clashes ClashChanges    `json:"clashes"`
	DoubtChanges
}

// To is where the change ends.
func (e FeedEvent) To() Position { return Position{Revision: e.Revision, Revisions: e.Revisions} }

// Items counts what the event holds, as Offset does.
func (e FeedEvent) Items() int {
	return len(e.Removed) + len(e.Added) + len(e.Clashes.Closed) + len(e.Clashes.Opened) + len(e.DoubtsClosed) + len(e.DoubtsOpened)
}

// ClashChanges are the dilemmas and conflicts that a change opened and closed.
type ClashChanges struct {
	Opened []engine.Clash `json:"opened"`
	Closed []engine.Clash `json:"closed"`
}

// DoubtChanges are the first of the doubts that a change opened and closed: up to engine.MaxChangedDoubts of each.
type DoubtChanges struct {
	DoubtsOpened []engine.Violation `json:"doubts_opened,omitempty"`
	DoubtsClosed []engine.Violation `json:"doubts_closed,omitempty"`
}
