package transport

import (
	"bytes"
	"encoding/json"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Views is where coordinators list the views. The reply is a ViewListReply.
func (s Subjects) Views() string { return s.Prefix() + ".views.list" }

// ViewListReply names the views, sorted.
type ViewListReply struct {
	Views []string `json:"views"`
}

// ViewCreateRequest defines a view. Creating it again with the same definition changes nothing.
type ViewCreateRequest struct {
	Shards   []ViewLeaf `json:"shards"`
	Boundary []string   `json:"boundary,omitzero"`
	// Private lists predicates that are meant to be each shard's own, so that a guard over one raises no doubt.
	Private []string `json:"private,omitempty"`
	// Common and Keys make the view partitioned. Its Shards are then its members, and it has no Boundary.
	Common string         `json:"common,omitempty"`
	Keys   placement.Keys `json:"keys,omitempty"`
	// Strict refuses the request if it raises a warning.
	Strict bool `json:"strict,omitempty"`
}

// ViewUpdateRequest changes a view's definition. A field that is left out stays as it is, and an empty list clears it.
// The reply is a ViewCreateReply.
type ViewUpdateRequest struct {
	Shards   []ViewLeaf `json:"shards,omitzero"`
	Boundary []string   `json:"boundary,omitzero"`
	Private  []string   `json:"private,omitzero"`
	// Common and Keys cannot change, but may be repeated.
	Common string         `json:"common,omitempty"`
	Keys   placement.Keys `json:"keys,omitempty"`
	// Strict refuses the request if it raises a warning.
	Strict bool `json:"strict,omitempty"`
}

// ViewLeaf is one reader of a shard. In JSON it may be just the shard's name.
type ViewLeaf struct {
	Shard   string `json:"shard"`
	Context string `json:"context,omitempty"`
}

// UnmarshalJSON reads a name, or an object with shard and context.
func (l *ViewLeaf) UnmarshalJSON(data []byte) error {
	*l = ViewLeaf{}
	if bytes.HasPrefix(data, []byte(`"`)) {
		return json.Unmarshal(data, &l.Shard)
	}
	type object ViewLeaf
	return Decode(data, (*object)(l))
}

// ViewCreateReply answers create.
type ViewCreateReply struct {
	// Move is set if an update has left a partitioned view moving slots. Status shows the rest of that.
	Move     *MoveStatus      `json:"move,omitempty"`
	Warnings []engine.Warning `json:"warnings"`
	Standing
}

// ViewQueryRequest is the body of a view's query subject. With Watch it is a ChangesRequest, and the reply is a ChangesReply.
type ViewQueryRequest struct {
	ComposedQueryRequest
	Watch *Follow `json:"watch,omitempty"`
}

// Changes is the request as a watch. It refuses the fields that only a query has.
func (r *ViewQueryRequest) Changes() (*ChangesRequest, error) {
	body, err := Marshal(r)
	if err != nil {
		return nil, err
	}
	watch := new(ChangesRequest)
	return watch, Decode(body, watch)
}

// ViewDeleteReply answers delete.
type ViewDeleteReply struct {
	Warnings []engine.Warning `json:"warnings"`
}

// ViewStatusReply is a view's definition, and where it stands without asking its shards.
type ViewStatusReply struct {
	View string `json:"view"`
	ViewCreateRequest
	Standing
	// Facts counts those believed on the boundary.
	Facts int `json:"facts"`
	// Doubts counts those of its leaves, and those that lie between them.
	Doubts int `json:"doubts"`
	// Partitions is set for a partitioned view, unless it is Stalled because its common shard cannot be reached.
	Partitions *PartitionStatus `json:"partitions,omitempty"`
	// Coordinator is the one that runs the view.
	Coordinator string `json:"coordinator"`
	// Running is what that coordinator has in hand, for any view or handle.
	Running []RunningRequest `json:"running,omitempty"`
	// Stream holds the view's feed. It is empty until the feed has started.
	Stream string `json:"stream,omitempty"`
}

// ViewPreviewRequest asks what writes to its shards would do to a view. Nothing is stored.
type ViewPreviewRequest struct {
	Writes map[string]WriteRequest `json:"writes"`
	// Plan asks for the changes counted by predicate.
	Plan bool `json:"plan,omitempty"`
	// RefuseIf is asked of the boundary as it would be. If it has an answer, or is doubtful, the reply has a Refusal.
	RefuseIf sentence.Expr `json:"refuse_if,omitzero"`
	// Budget is the longest that the preview may run.
	Budget Duration `json:"budget,omitempty"`
	// Strict refuses the request if it raises a warning.
	Strict bool `json:"strict,omitempty"`
}

// ViewPreviewReply is the change on the boundary. Satisfiable is as it would be afterwards.
type ViewPreviewReply struct {
	BeliefChanges
	Standing
	// Doubts are the first of those that the writes open.
	Doubts   []engine.Violation `json:"doubts,omitempty"`
	Refusal  *Error             `json:"refusal,omitempty"`
	Warnings []engine.Warning   `json:"warnings"`
}
