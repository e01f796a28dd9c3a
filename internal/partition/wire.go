package partition

import (
	"strconv"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// Op is a request that a shard's leader answers.
type Op[Request, Reply any] string

// What routers ask of the common shard.
const (
	Define  Op[DefineRequest, StatusReply]     = "define"
	End     Op[Of, struct{}]                   = "end"
	Status  Op[Of, StatusReply]                = "status"
	Explain Op[Of, transport.ViewExplainReply] = "explain"
	Needs   Op[NeedsRequest, NeedsReply]       = "needs"
)

// What routers ask of any shard.
const (
	// Ping says for how long the leader has been listening without a break.
	Ping     Op[struct{}, time.Duration]                              = "ping"
	Pin      Op[PinRequest, Pinned]                                   = "pin"
	Write    Op[WriteRequest, transport.WriteReply]                   = "write"
	Seen     Op[SeenRequest, SeenReply]                               = "seen"
	Sums     Op[SumsRequest, map[string]uint64]                       = "sums"
	Rehearse Op[RehearseRequest, Rehearsed]                           = "rehearse"
	Discard  Op[transport.UploadPart, struct{}]                       = "discard"
	Answers  Op[ReadRequest, Share[reads.Part[transport.QueryReply]]] = "answers"
	Report   Op[ReadRequest, engine.Report]                           = "report"
	Decide   Op[ReadRequest, Share[transport.DecideReply]]            = "decide"
	Why      Op[ReadRequest, Share[transport.ComposedWhyReply]]       = "why"
	Premises Op[ReadRequest, reads.Part[transport.PremisesReply]]     = "premises"
	Describe Op[DescribeRequest, []transport.StatedPremise]           = "describe"
	Changes  Op[ChangesRequest, Changed]                              = "changes"
	Doubts   Op[ChangesRequest, []engine.Violation]                   = "doubts"
	Log      Op[LogRequest, LogReply]                                 = "log"
	Gather   Op[GatherRequest, Gathered]                              = "gather"
)

// Subject is where a shard answers.
func (op Op[Request, Reply]) Subject(subjects transport.Subjects, shard string) string {
	return subjects.Internal("shard", shard, "part", string(op))
}

// Of names the view that a request is about.
type Of struct {
	View string `json:"view"`
}

// DefineRequest creates a view or, with no keys, changes its members.
type DefineRequest struct {
	Of
	Keys    placement.Keys `json:"keys,omitempty"`
	Members []string       `json:"members"`
}

// StatusReply is how a view stands, as the common shard has heard.
type StatusReply struct {
	Shape    *Shape `json:"shape"`
	Revision uint64 `json:"revision"`
	transport.PartitionStatus
}

// PinRequest asks a shard which revision a read should see.
type PinRequest struct {
	Of
	// Revision or Time names one. With neither, it is the newest.
	Revision *uint64   `json:"revision,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	// Past allows one that has been out of date for longer than a cursor lasts.
	Past  bool `json:"past,omitempty"`
	Stale bool `json:"stale,omitempty"`
	// Routing asks only for the shape, which writes need even while no read can be answered.
	Routing bool `json:"routing,omitempty"`
	// Known is the digest of a shape that need not be sent.
	Known string `json:"known,omitempty"`
}

// Pinned is a revision of one shard.
type Pinned struct {
	Revision uint64 `json:"revision"`
	// Common is the common shard's revision that it stands at.
	Common uint64 `json:"common"`
	// Lineage changes if the shard is replaced by another of its name.
	Lineage string `json:"lineage"`
	Shape   *Shape `json:"shape,omitempty"`
	// Premises counts all that it holds.
	Premises int `json:"premises"`
	// Secret seals the view's cursors.
	Secret string `json:"secret"`
}

// Mark is how a cursor finds the revisions of a read again, on any coordinator.
func Mark(revisions map[string]uint64) (mark reads.Mark) {
	for _, revision := range revisions {
		mark.Revision += revision
	}
	mark.Token = string(transport.MomentOf(transport.Position{Revisions: revisions}))
	return mark
}

// At is one state of a shard.
type At struct {
	Of
	Revision uint64 `json:"revision"`
	// Common may be later than the revision's own. A member then takes the difference, for this request alone.
	Common uint64 `json:"common"`
	// Suppose, by shard, are writes to try there. It holds the common shard's and the receiver's.
	Suppose map[string]*transport.WriteRequest `json:"suppose,omitempty"`
	Budget  transport.Duration                 `json:"budget,omitempty"`
	// Done is as in a WriteRequest.
	Done *transport.SlotSet `json:"done,omitempty"`
}

// ReadRequest asks a shard for its share of a read.
type ReadRequest struct {
	At
	Context     string          `json:"context,omitempty"`
	AllContexts bool            `json:"all_contexts,omitempty"`
	Query       reads.Query     `json:"query,omitzero"`
	Page        reads.Page      `json:"page,omitzero"`
	Lenient     bool            `json:"lenient,omitempty"`
	Sentences   []sentence.Expr `json:"sentences,omitempty"`
	Supports    int             `json:"supports,omitempty"`
	Filter      engine.Filter   `json:"filter,omitzero"`
	After       *engine.Premise `json:"after,omitempty"`
}

// DescribeRequest asks what a shard's store knows of some of its premises.
type DescribeRequest struct {
	At
	Premises []transport.StatedPremise `json:"premises"`
}

// ChangesRequest asks for the change in those beliefs that the shard answers for, both before and after.
type ChangesRequest struct {
	At
	Since   At     `json:"since"`
	Context string `json:"context,omitempty"`
}

// NeedsRequest asks what some queries, and all the facts of some predicates, could rest on.
type NeedsRequest struct {
	At
	Queries    []sentence.Expr `json:"queries,omitempty"`
	Predicates []string        `json:"predicates,omitempty"`
	Context    string          `json:"context,omitempty"`
}

// NeedsReply has two ways to get the same answers.
type NeedsReply struct {
	// Thin will do while its inputs are clean, and Whole always will.
	Thin     placement.Need   `json:"thin"`
	Whole    placement.Need   `json:"whole"`
	Shape    *Shape           `json:"shape"`
	Warnings []engine.Warning `json:"warnings,omitempty"`
}

// LogRequest asks for the writes after one revision, up to another or, if that is 0, to the newest.
type LogRequest struct {
	Since uint64 `json:"since"`
	Until uint64 `json:"until"`
	// SinceCommon stands in for a Since of 0: the member's writes begin where it came to that common revision.
	SinceCommon uint64 `json:"since_common,omitempty"`
	// Keys, Need and Slots say which writes to a member matter. The common shard is given none.
	Keys  placement.Keys     `json:"keys"`
	Need  placement.Need     `json:"need"`
	Slots *transport.SlotSet `json:"slots,omitempty"`
}

// LogReply lists them in order. Oldest is when the shard's history begins.
type LogReply struct {
	Writes []Logged  `json:"writes,omitempty"`
	Oldest time.Time `json:"oldest"`
}

// Logged is a write that matters or, if Follows is set, one by which a member came to that common revision.
type Logged struct {
	transport.WriteInfo
	Follows uint64 `json:"follows,omitempty"`
	// Shapes says that a write to the common shard changed a rule, a declaration or the definition.
	Shapes bool `json:"shapes,omitempty"`
}

// GatherRequest asks a shard for its share of a need.
type GatherRequest struct {
	At
	Need placement.Need `json:"need"`
	// Under, with Context, are the predicates that the need's inputs rest on.
	Under   []string `json:"under,omitempty"`
	Context string   `json:"context,omitempty"`
	// Slots, if set, narrows the keyed facts.
	Slots *transport.SlotSet `json:"slots,omitempty"`
	// Since, if set, asks only for the difference from a state in which the shard owned the same slots.
	Since *At `json:"since,omitempty"`
	// Held is how many premises the receiver has from then. A difference that costs more than those is refused as not-found.
	Held int `json:"held,omitempty"`
	// Most is how many edits the receiver will take.
	Most int `json:"most"`
}

// InputSource begins the source of a fact that stands in for what it rests on. The member's name follows.
const InputSource = "tenet:input:"

// Gathered is one shard's share of a need.
type Gathered struct {
	Edits Edits `json:"edits"`
	// Unclean says that an input could be contested or doubtful, and TooMany that there are more than Most. Then there are no edits.
	Unclean bool `json:"unclean,omitempty"`
	TooMany bool `json:"too_many,omitempty"`
}

// WriteRequest is one shard's share of a write to the view.
type WriteRequest struct {
	Of
	Write transport.WriteRequest `json:"write"`
	// Layout is the one by which the write was split.
	Layout transport.LayoutID `json:"layout"`
	// Tried says that the write has been rehearsed, and Untried that it spans shards and has not.
	Tried   bool `json:"tried,omitempty"`
	Untried bool `json:"untried,omitempty"`
	// Done are slots whose former owners took this write already.
	Done *transport.SlotSet `json:"done,omitempty"`
}

// RehearseRequest asks a shard whether it would take its share, after the common shard's. It names no revision of the shard's own.
type RehearseRequest struct {
	At
	Layout transport.LayoutID `json:"layout"`
}

// Rehearsed is what a share would do at a revision.
type Rehearsed struct {
	Revision uint64 `json:"revision"`
	// Removed is what max_removed counts.
	Removed int  `json:"removed,omitempty"`
	Changes bool `json:"changes,omitempty"`
}

// SeenRequest asks what a shard answered to the id of a share, perhaps under a former layout.
type SeenRequest struct {
	Of
	Write  transport.WriteRequest `json:"write"`
	Layout transport.LayoutID     `json:"layout"`
	// Staged is the sum of the share's sentences that other shards now hold, in the parts of an upload.
	Staged uint64 `json:"staged,omitempty"`
}

// SeenReply has no Reply if the shard applied no write with that id.
type SeenReply struct {
	Reply *transport.WriteReply `json:"reply,omitempty"`
	// Different says that it was another write.
	Different bool `json:"different,omitempty"`
}

// SumsRequest asks a member to add up the parts of an upload that it holds, by the former owners of their keys.
type SumsRequest struct {
	transport.UploadPart
	Keys   placement.Keys   `json:"keys"`
	Owners transport.Owners `json:"owners"`
}

// Reused refuses a write whose id is another's.
func Reused(id string) error {
	return transport.Errorf(transport.CodeCondition, "the id %.200q was used for a different write, so this one changed nothing: give each write an id of its own", id)
}

// Unrehearsed refuses an Untried share, where another shard's could yet be refused for what it states.
func Unrehearsed() error { return Misrouted(unrehearsed) }

const unrehearsed = "the shards must first try this write"

// IsUnrehearsed reports whether an error, which may have travelled, came from Unrehearsed.
func IsUnrehearsed(err error) bool {
	return IsMisrouted(err) && strings.HasPrefix(transport.AsError(err).Message, unrehearsed)
}

// Scope sets the ids and uploads of each layout apart, since a member's share of a write differs between them.
func Scope(layout transport.LayoutID) string {
	return "view " + layout.Founding + " " + strconv.FormatUint(layout.Epoch, 10) + " "
}

// Misrouted refuses a request that was sent by a layout or by rules that are out of date.
func Misrouted(format string, args ...any) error {
	return transport.Errorf(transport.CodeUnavailable, format+misrouted, args...)
}

const misrouted = ": ask the view again"

// IsMisrouted reports whether an error, which may have travelled, came from Misrouted.
func IsMisrouted(err error) bool {
	return transport.HasCode(err, transport.CodeUnavailable) && strings.HasSuffix(transport.AsError(err).Message, misrouted)
}
