package transport

import (
	"regexp"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The verbs of handles and views that shards do not have. See Subjects.Handle and Subjects.View.
const (
	VerbCreate  = "create"
	VerbRelease = "release"
	VerbRenew   = "renew"
	VerbDelete  = "delete"
	VerbUpdate  = "update"
	// VerbDerive is VerbCreate for a term that names nothing but handles.
	VerbDerive = "derive"
	// VerbHandle, on a shard or a view, is VerbCreate for a term that names nothing but that one, and handles.
	VerbHandle = "handle"
)

var handlePattern = regexp.MustCompile(`^h-[a-z2-7]{26,64}$`)

// IsHandle reports whether a name in a term is that of a handle. Any other is that of a view.
func IsHandle(name string) bool { return handlePattern.MatchString(name) }

// HandleCreateRequest freezes a composition.
type HandleCreateRequest struct {
	// Term is made of leaf, horn, join and pin. A name in it is a handle, or a view as it stands now.
	Term sentence.Expr `json:"term,omitzero"`
	// Boundary may be left out if Term names a handle or a view.
	Boundary []string `json:"boundary,omitzero"`
	// Private is as for a view. A handle also has those of the handles and views that Term names.
	Private []string `json:"private,omitempty"`
	// Budget is the longest that making it may take.
	Budget Duration `json:"budget,omitempty"`
	// Strict refuses the request if it raises a warning.
	Strict bool `json:"strict,omitempty"`
	// TTL is how long the handle lasts.
	TTL Duration `json:"ttl,omitempty"`
}

// SetShorthand takes a bare body as the term.
func (h *HandleCreateRequest) SetShorthand(text string) (err error) {
	h.Term, err = sentence.Parse(text)
	return err
}

// HandleCreateReply names a new handle.
type HandleCreateReply struct {
	Handle string `json:"handle"`
	Standing
	Cost     Cost             `json:"cost"`
	Expires  time.Time        `json:"expires"`
	Warnings []engine.Warning `json:"warnings"`
}

// Cost counts the work of composing.
type Cost struct {
	Z      int `json:"z"`      // true names read from the operands
	K      int `json:"k"`      // names pinned
	D      int `json:"D"`      // times that a name was passed on to a leaf
	A      int `json:"A"`      // variables of prepared leaves marked true
	E      int `json:"E"`      // antecedents visited
	Leaves int `json:"leaves"` // leaves that joins took over
	Rounds int `json:"rounds"` // round trips to the shards
}

// HandleRequest releases a handle, or renews it to last for TTL from now.
type HandleRequest struct {
	Handle string   `json:"handle"`
	TTL    Duration `json:"ttl,omitempty"`
}

// HandleReply answers release and renew.
type HandleReply struct {
	Handle  string    `json:"handle"`
	Expires time.Time `json:"expires,omitzero"`
}

// Scope says what a read of a handle or a view sees.
type Scope struct {
	// Handle is left out for a view, which the subject names.
	Handle string `json:"handle,omitempty"`
	// Shard reads inside that shard's leaf, private facts included. Context chooses among several.
	Shard string `json:"shard,omitempty"`
	// Assume pins these literals for this one read.
	Assume []sentence.Expr `json:"assume,omitempty"`
}

// Standing says what state of a composition a reply is exact for.
type Standing struct {
	// Revisions are by shard. A handle over several revisions of one shard gives the newest.
	Revisions   map[string]uint64 `json:"revisions"`
	Satisfiable bool              `json:"satisfiable"`
	// Partitioned says that the reply is a partitioned view's. Then all this is about the shards that the request needed.
	Partitioned bool `json:"partitioned,omitempty"`
	// Stalled says why a view cannot advance past Revisions.
	Stalled *Error `json:"stalled,omitempty"`
}

// ComposedQueryRequest queries a handle or a view.
type ComposedQueryRequest struct {
	QueryRequest
	Scope
}

// ComposedQueryReply is one page of answers. As in the other replies, Revision is the sum of Revisions.
type ComposedQueryReply struct {
	QueryReply
	Standing
}

// ComposedWhyRequest asks a handle or a view about a sentence or, with none, why it is unsatisfiable.
type ComposedWhyRequest struct {
	WhyRequest
	Scope
}

// ComposedWhyReply is an explanation whose steps say where they live.
type ComposedWhyReply struct {
	WhyReply
	Standing
	// Refutation is the chain of clauses that reaches false, if there is one.
	Refutation []engine.Step `json:"refutation,omitempty"`
	// Conflicts are those of every leaf, when no sentence was asked about.
	Conflicts []LeafClash `json:"conflicts,omitempty"`
}

// LeafClash is a clash and the first leaf that holds it.
type LeafClash struct {
	engine.Clash
	Shard string `json:"shard"`
}

// ComposedClashesRequest asks what stands unsettled in a handle or a view.
type ComposedClashesRequest struct {
	ClashesRequest
	Scope
}

// ComposedClashesReply is one page of a report.
type ComposedClashesReply struct {
	ClashesReply
	Standing
}
