package transport

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The last tokens of a shard's subjects. See Subjects.Shard.
const (
	VerbAssert   = "assert"
	VerbRetract  = "retract"
	VerbWrite    = "write"
	VerbPreview  = "preview"
	VerbQuery    = "query"
	VerbWhy      = "why"
	VerbClashes  = "clashes"
	VerbPremises = "premises"
	VerbProfile  = "profile"
	VerbStatus   = "status"
	VerbWatch    = "watch"

	VerbBackup   = "admin.backup"
	VerbRestore  = "admin.restore"
	VerbRemove   = "admin.remove"
	VerbTransfer = "admin.transfer"
	VerbSnapshot = "admin.snapshot"
	VerbUnwatch  = "admin.unwatch"
	VerbCancel   = "admin.cancel"
)

// AuthorHeader takes the place of Author on the message of a write. A gateway sets it to the user that it has let in.
const AuthorHeader = "Tenet-Author"

// AnyReplica stands for whichever replica NATS picks. See ReplicaVerb.
const AnyReplica = "any"

// ReplicaVerb addresses a read or a status request to one replica, or to AnyReplica,
// in place of the leader. Such a read is always stale.
func ReplicaVerb(replica, verb string) string { return "replica." + replica + "." + verb }

// WriteRequest is the body of write, facts, preview and ingest.
type WriteRequest struct {
	Assert  []sentence.Expr `json:"assert,omitzero"`
	Retract []sentence.Expr `json:"retract,omitempty"`
	// Named takes back the rules that set/named gave these names.
	Named []string `json:"named,omitempty"`
	// Where takes back the stated facts that match this literal.
	Where sentence.Expr `json:"where,omitzero"`
	// Text holds more sentences to assert, as in a .kb file. Errors give its lines and columns.
	Text     string       `json:"text,omitempty"`
	Context  string       `json:"context,omitempty"`
	Strength engine.Class `json:"strength,omitempty"`
	Source   string       `json:"source,omitempty"`

	// ID makes a repeat return the first reply and change nothing. A different write with the same ID is refused.
	ID string `json:"id,omitempty"`
	// Replace makes the asserted sentences all that Source states. To replace them with
	// nothing, give MaxRemoved, or an Assert that is empty and not nil.
	Replace bool `json:"replace,omitempty"`
	// MaxRemoved refuses a Replace or a Where that would remove more premises than this.
	MaxRemoved *int `json:"max_removed,omitempty"`
	// TTL has the leader retract the asserted premises after this long.
	TTL Duration `json:"ttl,omitempty"`
	// IfRevision refuses the write unless the shard is at this revision.
	IfRevision *uint64 `json:"if_revision,omitempty"`
	// RefuseIf refuses the write if this query has an answer afterwards.
	RefuseIf sentence.Expr `json:"refuse_if,omitzero"`
	// Report asks for the change in beliefs, as a preview gives it.
	Report bool `json:"report,omitempty"`
	// Strict refuses the write if it raises a warning or opens a doubt.
	Strict bool `json:"strict,omitempty"`
	// Budget is the longest that the write may take to settle.
	Budget Duration `json:"budget,omitempty"`

	// Author and Note are kept with the revision. The author is the writer's own claim.
	Author string `json:"author,omitempty"`
	Note   string `json:"note,omitempty"`

	// Revert undoes that revision. RevertTo makes Source state again what it stated then.
	Revert   *uint64 `json:"revert,omitempty"`
	RevertTo Moment  `json:"revert_to,omitempty"`

	// Plan asks a preview for a Plan, and for its beliefs counted by predicate.
	Plan bool `json:"plan,omitempty"`
	// IfSource is from a Plan. It refuses the write if what Source states has changed since.
	IfSource string `json:"if_source,omitempty"`
	// Draft is from a Plan, and takes the place of that write's sentences in a preview.
	Draft string `json:"draft,omitempty"`

	// Headers name the columns of the tables that the facts came from, by predicate. The shard remembers them.
	Headers map[string][]string `json:"headers,omitempty"`
	// Describe asks what the shard knows of these predicates' columns, in place of writing anything.
	Describe []string `json:"describe,omitempty"`

	UploadPart

	emptySource, emptyText, preview bool
}

func (w *WriteRequest) noteEmpty(field string) {
	w.emptySource = w.emptySource || field == "source"
	w.emptyText = w.emptyText || field == "text"
}

// EmptySource reports whether the decoded body gave "" as its source, as an unset variable would.
func (w *WriteRequest) EmptySource() bool { return w.emptySource }

// Asserts reports whether the request has assert or text, even if that holds no sentence.
func (w *WriteRequest) Asserts() bool { return w.Assert != nil || w.Text != "" || w.emptyText }

// TableInfo is what a shard knows of a predicate's columns.
type TableInfo struct {
	// Declaration is its set/table, if it has one.
	Declaration sentence.Expr `json:"declaration,omitzero"`
	// Headers are those that it was loaded with, newest first.
	Headers [][]string `json:"headers,omitempty"`
}

// UploadPart places a message in a request that is too large for one.
//
// Send parts 0 to n-1 with More set, in any order and as often as need be. Once all
// are acknowledged, send part n without More: it carries the options, and applies
// all the parts at once. Parts wait in the leader's memory, so if the last message
// is answered with CodeNotFound, send them all again.
type UploadPart struct {
	// Upload is a name that the sender makes up, and that nobody else could guess.
	Upload string `json:"upload,omitempty"`
	Part   int    `json:"part,omitempty"`
	More   bool   `json:"more,omitempty"`
}

// SetShorthand takes a bare body as sentences to assert.
func (w *WriteRequest) SetShorthand(text string) error {
	w.Text = text
	return nil
}

// MarkPreview notes that the request came by the preview subject, which always reports.
func (w *WriteRequest) MarkPreview() { w.Report, w.preview = true, true }

// Previews reports whether MarkPreview has been called.
func (w *WriteRequest) Previews() bool { return w.preview }

// SetAuthor takes the value of AuthorHeader.
func (w *WriteRequest) SetAuthor(author string) { w.Author = author }

// Write gathers the request's sentences into what the engine applies.
func (w *WriteRequest) Write() (engine.Write, error) {
	write := engine.Write{
		Assert: w.Assert, Retract: w.Retract, RetractNamed: w.Named,
		Context: w.Context, Strength: w.Strength, Source: w.Source, Replace: w.Replace,
	}
	if !w.Where.IsZero() {
		write.RetractWhere = []sentence.Expr{w.Where}
	}
	if w.Text == "" {
		return write, nil
	}
	more, err := sentence.ParseAll(w.Text)
	if err != nil {
		return engine.Write{}, err
	}
	if len(w.Assert) == 0 {
		write.Assert = more
	} else {
		write.Assert = append(append([]sentence.Expr{}, w.Assert...), more...)
	}
	return write, nil
}

// WriteReply answers a write or a preview.
type WriteReply struct {
	// Revision is the one that the write made, or that the preview was made on.
	// Every accepted write takes one, even if it changes nothing.
	Revision uint64           `json:"revision"`
	Warnings []engine.Warning `json:"warnings"`
	// Doubts are the first of those that the write opened, each of which is also a warning. A facts subject names none.
	Doubts []engine.Violation `json:"doubts,omitempty"`
	// Absent counts retractions of what was not stated.
	Absent int `json:"absent"`
	// Replaced counts the premises that a replace took from its source.
	Replaced int `json:"replaced,omitempty"`
	// Retracted counts the premises that a where took back.
	Retracted int `json:"retracted,omitempty"`
	// Tables answers a describe. It leaves out a predicate of which nothing is known.
	Tables map[string]TableInfo `json:"tables,omitempty"`
	// Staged acknowledges a part of an upload. Nothing is applied yet.
	Staged bool `json:"staged,omitempty"`
	// Plan is set for a preview that asked for one.
	Plan *Plan `json:"plan,omitempty"`
	// BeliefChanges is set for a preview, and for a write that asked for a report.
	*BeliefChanges
}

// BeliefChanges is the difference that a write makes to what its context believes.
type BeliefChanges struct {
	Added   []engine.Belief `json:"added"`
	Removed []engine.Belief `json:"removed"`
	Clashes ClashChanges    `json:"clashes"`
	DoubtChanges
	// Predicates, in a plan, count Added and Removed by predicate.
	Predicates []PredicateChanges `json:"predicates,omitempty"`
	// AddedCount and RemovedCount are exact even when the lists are truncated.
	AddedCount   int `json:"added_count"`
	RemovedCount int `json:"removed_count"`
	// Truncated says that the lists were cut to fit one message.
	Truncated bool `json:"truncated,omitempty"`
}

// RefusedIngest is what goes to a shard's refused subject for a message that it could not apply.
type RefusedIngest struct {
	// Sequence is the message's place in the ingest stream.
	Sequence uint64 `json:"sequence"`
	Error    *Error `json:"error"`
	// Body is the message as it was published. Truncated says that only its start fitted.
	Body      string `json:"body"`
	Truncated bool   `json:"truncated,omitempty"`
}

// WatchRequest starts a context's feed or, on the unwatch subject, stops it.
type WatchRequest struct {
	Context string `json:"context,omitempty"`
}

// WatchReply says where a feed is. When it arrives, the feed has its first event,
// and a read made afterwards can be followed from its revision.
type WatchReply struct {
	Stream   string `json:"stream"`
	Subject  string `json:"subject"`
	Revision uint64 `json:"revision"`
}
