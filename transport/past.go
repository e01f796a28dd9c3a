package transport

import (
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The verbs of history. The past holds retracted text, so it has subjects of its own. See PastVerb.
const (
	VerbLog     = "past.log"
	VerbDiff    = "past.diff"
	VerbHistory = "past.history"
	VerbForget  = "admin.forget"
)

// PastVerb addresses a read, or a watch, to the past.
func PastVerb(verb string) string { return "past." + verb }

// Past is what a read under past. adds to the ordinary request. Later pages need only their cursor.
type Past struct {
	At Moment `json:"at,omitempty"`
}

// PastQueryRequest is the body of past.query.
type PastQueryRequest struct {
	ComposedQueryRequest
	Past
}

// PastWhyRequest is the body of past.why.
type PastWhyRequest struct {
	ComposedWhyRequest
	Past
}

// PastClashesRequest is the body of past.clashes.
type PastClashesRequest struct {
	ComposedClashesRequest
	Past
}

// PastPremisesRequest is the body of past.premises.
type PastPremisesRequest struct {
	PremisesRequest
	Past
}

// The kinds of write in the log. An ordinary one has none.
const (
	WriteExpiry  = "expiry"
	WriteRestore = "restore"
	WriteRevert  = "revert"
	// WriteGrouped is the net change of one or more writes that an earlier release made. Its time may be later than theirs.
	WriteGrouped = "grouped"
)

// WriteInfo says who made a revision, and when. The author is the writer's own claim.
type WriteInfo struct {
	// Shard is set in the replies of a view.
	Shard    string    `json:"shard,omitempty"`
	Revision uint64    `json:"revision"`
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind,omitempty"`
	// Reverts is the revision that a revert undid, or went back to.
	Reverts uint64 `json:"reverts,omitempty"`
	Source  string `json:"source,omitempty"`
	Author  string `json:"author,omitempty"`
	Note    string `json:"note,omitempty"`
}

// LogRequest asks for writes, newest first. An empty filter selects all.
type LogRequest struct {
	// Source and Predicate select the writes that changed such premises, and list only those.
	Source    string `json:"source,omitempty"`
	Predicate string `json:"predicate,omitempty"`
	// Since and Until select the writes that lead from one moment to the other.
	Since Moment `json:"since,omitempty"`
	Until Moment `json:"until,omitempty"`
	// Sample, if it is set, is the most premises to list for one write.
	Sample int `json:"sample,omitempty"`
	// Budget is the longest that the read may run. Strict is taken as on any request, though a log has no warnings.
	Budget Duration `json:"budget,omitempty"`
	Strict bool     `json:"strict,omitempty"`
	Paging
}

// LogReply is one page of writes.
type LogReply struct {
	Writes []LoggedWrite `json:"writes"`
	Cursor string        `json:"cursor,omitempty"`
	// Oldest is the revision that the log goes back to.
	Oldest   uint64 `json:"oldest"`
	Revision uint64 `json:"revision"`
}

// LoggedWrite is a write with what it changed. A premise that changed its strength is in both lists.
type LoggedWrite struct {
	WriteInfo
	Added   []engine.Premise `json:"added"`
	Removed []engine.Premise `json:"removed"`
	// AddedCount and RemovedCount are those of the whole write, under the filters.
	AddedCount   int `json:"added_count"`
	RemovedCount int `json:"removed_count"`
	// More says that the lists go on, in the first write of the next page. Truncated says that Sample cut them.
	More      bool `json:"more,omitempty"`
	Truncated bool `json:"truncated,omitempty"`
}

// ChangedAnswer is a belief, or an answer to a query, that came or went.
type ChangedAnswer struct {
	engine.Belief
	Bindings map[string]sentence.Expr `json:"bindings,omitempty"`
	// Values are the Bindings, typed. A watch always has them.
	Values    map[string]sentence.Value `json:"values,omitempty"`
	Contested bool                      `json:"contested,omitempty"`
}

// Asking is what a query through time takes of a Shape.
type Asking struct {
	Params Params `json:"params,omitempty"`
	Typed  bool   `json:"typed,omitempty"`
}

// AnswerChanges is a difference in what is believed. Apply Removed before Added: an answer
// that changed its class, or whether it is contested, is in both.
type AnswerChanges struct {
	Added   []ChangedAnswer `json:"added"`
	Removed []ChangedAnswer `json:"removed"`
	// Doubtful says that the answers could rest on a doubt afterwards, and so may be wrong.
	Doubtful     bool               `json:"doubtful,omitempty"`
	DoubtsOpened []engine.Violation `json:"doubts_opened,omitempty"`
	DoubtsClosed []engine.Violation `json:"doubts_closed,omitempty"`
}

// DiffRequest asks how the beliefs, or a query's answers, differ from one moment to another.
type DiffRequest struct {
	From Moment `json:"from,omitempty"`
	// To is now, unless it is set. It may be the earlier.
	To    Moment        `json:"to,omitempty"`
	Query sentence.Expr `json:"query,omitzero"`
	Asking
	Paging
	ReadOptions
	Scope
}

// DiffReply is one page of a difference. The pages run through Removed, and then Added.
type DiffReply struct {
	From Position `json:"from"`
	To   Position `json:"to"`
	AnswerChanges
	// Clashes are on the first page, if there is no query.
	Clashes      ClashChanges     `json:"clashes"`
	AddedCount   int              `json:"added_count"`
	RemovedCount int              `json:"removed_count"`
	Cursor       string           `json:"cursor,omitempty"`
	Warnings     []engine.Warning `json:"warnings"`
}

// HistoryRequest asks when each answer to a query held: in all the history that is kept, or between two moments.
type HistoryRequest struct {
	Query sentence.Expr `json:"query,omitzero"`
	Since Moment        `json:"since,omitempty"`
	Until Moment        `json:"until,omitempty"`
	Asking
	Paging
	ReadOptions
	Scope
}

// SetShorthand takes a bare body as the query.
func (h *HistoryRequest) SetShorthand(text string) (err error) {
	h.Query, err = sentence.Parse(text)
	return err
}

// HistoryReply is one page of spans, oldest first.
type HistoryReply struct {
	Spans []Span `json:"spans"`
	// Doubtful, on the first page, are the stretches in which the answers could rest on a doubt.
	Doubtful []DoubtfulStretch `json:"doubtful,omitempty"`
	// Since and Until are what was searched.
	Since    Position         `json:"since"`
	Until    Position         `json:"until"`
	Total    int              `json:"total"`
	Cursor   string           `json:"cursor,omitempty"`
	Warnings []engine.Warning `json:"warnings"`
}

// Stretch is a run of revisions, with the writes that began and ended it.
type Stretch struct {
	From Position `json:"from"`
	// To is the first revision outside it. It is absent if the stretch runs to the end of the search.
	To *Position `json:"to,omitempty"`
	// Began is absent if the stretch was under way when the search begins.
	Began *WriteInfo `json:"began,omitempty"`
	Ended *WriteInfo `json:"ended,omitempty"`
}

// Span is a stretch in which an answer held.
type Span struct {
	Sentence sentence.Expr             `json:"sentence"`
	Bindings map[string]sentence.Expr  `json:"bindings,omitempty"`
	Values   map[string]sentence.Value `json:"values,omitempty"`
	Stretch
	// Contested and Doubtful say that it was so for some of that time.
	Contested bool `json:"contested,omitempty"`
	Doubtful  bool `json:"doubtful,omitempty"`
}

// DoubtfulStretch is one in which a query's answers could rest on a doubt.
type DoubtfulStretch struct {
	Doubt engine.Violation `json:"doubt"`
	Stretch
}

// Follow makes a request a watch of its query: it is answered with a ChangesReply, at once if anything
// has changed, and otherwise after about a second. With no field set, the first change lists the present answers.
type Follow struct {
	// From leaves that list out, and starts with the first change after a moment.
	From Moment `json:"from,omitempty"`
	// Cursor goes on from a reply, or from one of its changes.
	Cursor string `json:"cursor,omitempty"`
}

// ChangesRequest is the body of a watch. A shard takes it at its watch subject, a view at its query subject,
// and both at past.watch, which alone goes back more than five minutes.
type ChangesRequest struct {
	Query sentence.Expr `json:"query,omitzero"`
	Watch *Follow       `json:"watch,omitempty"`
	Asking
	ReadOptions
	Scope
}

// ChangesReply holds the next changes of a watch, in order.
type ChangesReply struct {
	Changes []WatchedChange `json:"changes"`
	// At is how far the watch has looked, and Cursor goes on from there.
	At       Position         `json:"at"`
	Cursor   string           `json:"cursor"`
	Warnings []engine.Warning `json:"warnings,omitempty"`
}

// WatchedChange is what one commit did to a query's answers, or a part of that.
type WatchedChange struct {
	At Position `json:"at"`
	AnswerChanges
	// Reset says to forget all answers: this change lists the present ones. It starts a watch, and it
	// comes again if the shard has been replaced by another of its name. Only its first part has it.
	Reset bool `json:"reset,omitempty"`
	// More says that another part follows.
	More bool `json:"more,omitempty"`
	// Cursor goes on from just after this change.
	Cursor string `json:"cursor"`
}

// ForgetRequest erases the history before a moment. What was stated at that moment can still be read.
type ForgetRequest struct {
	Before Moment `json:"before"`
}

// ForgetReply says that the history is gone from the shard's answers, its feeds and dead letters, and its replicas' files.
type ForgetReply struct {
	Oldest uint64 `json:"oldest"`
	// Pending are the replicas that have not erased it yet. Each does so by itself, if need be when it comes back.
	Pending []string `json:"pending"`
}

// HistoryStatus says how much of its past a shard keeps.
type HistoryStatus struct {
	// Oldest is the first revision that can be read. Since is the first time, and is absent while all is known.
	Oldest uint64    `json:"oldest"`
	Since  time.Time `json:"since,omitzero"`
	Bytes  uint64    `json:"bytes"`
	// Forgets counts the requests to forget, and Erased those that the answering replica has carried out.
	Forgets uint64 `json:"forgets,omitempty"`
	Erased  uint64 `json:"erased,omitempty"`
}
