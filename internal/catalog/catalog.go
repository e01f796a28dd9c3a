// Package catalog lists tenet's public subjects, with the bodies that each takes and gives.
// The published JSON Schema, the HTTP routes and the OpenAPI document are all made from it.
package catalog

import (
	"reflect"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/transport"
)

// Effect is what a message on a subject can do.
type Effect uint8

const (
	// Read stores nothing, so it is safe to repeat.
	Read Effect = iota
	Change
	Admin
	// Event is published by tenet, and is no request.
	Event
)

// Subject is one kind of message. Its Pattern has no prefix, and braces round each token that is a name.
type Subject struct {
	Pattern string
	Effect  Effect
	Summary string
	// Request is nil where the body is empty or plain text.
	Request, Reply reflect.Type
}

// Tokens splits the pattern at its dots.
func (s Subject) Tokens() []string { return strings.Split(s.Pattern, ".") }

// Placeholder returns what a token such as {shard} stands for.
func Placeholder(token string) (name string, ok bool) {
	name, ok = strings.CutPrefix(token, "{")
	return strings.TrimSuffix(name, "}"), ok
}

type none struct{}

// EmptyReply is {}.
type EmptyReply struct{}

// ViewPremisesReply is a page of what a view's shards state, and where the view stood.
type ViewPremisesReply struct {
	transport.PremisesReply
	transport.Standing
}

// ShardWatchReply has the fields of one of these: the second if the request has watch.
type ShardWatchReply struct {
	*transport.WatchReply
	*transport.ChangesReply
}

// IngestReply is JetStream's acknowledgement that it has stored a write for the shard to apply.
type IngestReply struct {
	Stream    string `json:"stream"`
	Sequence  uint64 `json:"seq"`
	Duplicate bool   `json:"duplicate,omitempty"`
	Domain    string `json:"domain,omitempty"`
}

func subject[Request, Reply any](pattern string, effect Effect, summary string) Subject {
	s := Subject{Pattern: pattern, Effect: effect, Summary: summary, Reply: reflect.TypeFor[Reply]()}
	if request := reflect.TypeFor[Request](); request != reflect.TypeFor[none]() {
		s.Request = request
	}
	return s
}

func under(prefix string, subjects ...Subject) []Subject {
	subjects = slices.Clone(subjects)
	for i := range subjects {
		subjects[i].Pattern = prefix + "." + subjects[i].Pattern
	}
	return subjects
}

const (
	querySummary   = "List the answers to a query"
	decideSummary  = "Say of each sentence whether it holds"
	whySummary     = "Prove a sentence, or say why it is not believed"
	clashesSummary = "List dilemmas, conflicts, merges and violations"
	resolveSummary = "Say what the resolutions make of each contested fact"
)

var shardReads = []Subject{
	subject[transport.QueryRequest, transport.QueryReply]("query", Read, querySummary),
	subject[transport.DecideRequest, transport.DecideReply]("decide", Read, decideSummary),
	subject[transport.WhyRequest, transport.WhyReply]("why", Read, whySummary),
	subject[transport.ClashesRequest, transport.ClashesReply]("clashes", Read, clashesSummary),
	subject[transport.ResolveRequest, transport.ResolveReply]("resolve", Read, resolveSummary),
	subject[transport.PremisesRequest, transport.PremisesReply]("premises", Read, "List what is stated, and by whom"),
	subject[transport.ProfileRequest, transport.ProfileReply]("profile", Read, "Name the predicates in use, and the rules that cost the most"),
	subject[none, transport.StatusReply]("status", Read, "Describe the shard and its replicas"),
}

var composedReads = []Subject{
	subject[transport.ComposedQueryRequest, transport.ComposedQueryReply]("query", Read, querySummary),
	subject[transport.ComposedDecideRequest, transport.ComposedDecideReply]("decide", Read, decideSummary),
	subject[transport.ComposedWhyRequest, transport.ComposedWhyReply]("why", Read, whySummary),
	subject[transport.ComposedClashesRequest, transport.ComposedClashesReply]("clashes", Read, clashesSummary),
	subject[transport.ComposedResolveRequest, transport.ComposedResolveReply]("resolve", Read, resolveSummary),
}

// pastReads are those that a shard and a view share. Standing is left out of a shard's replies.
func pastReads[Query, Decide, Why, Clashes, Premises any]() []Subject {
	return under("past",
		subject[transport.PastQueryRequest, Query]("query", Read, querySummary+", at a moment"),
		subject[transport.PastDecideRequest, Decide]("decide", Read, "Say of each sentence whether it held at a moment"),
		subject[transport.PastWhyRequest, Why]("why", Read, "Prove a sentence as it was believed at a moment, or say why it was not"),
		subject[transport.PastClashesRequest, Clashes]("clashes", Read, clashesSummary+", at a moment"),
		subject[transport.PastPremisesRequest, Premises]("premises", Read, "List what was stated at a moment, and by whom"),
		subject[transport.DiffRequest, transport.DiffReply]("diff", Read, "List the beliefs, or a query's answers, that differ between two moments"),
		subject[transport.HistoryRequest, transport.HistoryReply]("history", Read, "List the spans in which each answer to a query held"),
		subject[transport.ChangesRequest, transport.ChangesReply]("watch", Read, "Give the next changes in a query's answers, from any moment"),
	)
}

// Subjects are all that a client may use.
var Subjects = slices.Concat(
	under("shard.{shard}", shardReads...),
	under("shard.{shard}.replica.{replica}", shardReads...),
	under("shard.{shard}",
		subject[none, transport.WriteReply]("assert", Change, "State the sentences in the body"),
		subject[none, transport.WriteReply]("retract", Change, "Take back the sentences in the body"),
		subject[transport.WriteRequest, transport.WriteReply]("write", Change, "Make one atomic write"),
		subject[transport.WriteRequest, transport.WriteReply]("facts.{context}", Change, "Write plain facts in one context"),
		subject[transport.WriteRequest, transport.WriteReply]("facts.{context}.{source}", Change, "Write plain facts in one context, for one source"),
		subject[transport.WriteRequest, transport.WriteReply]("preview", Read, "Say what a write would change, and store nothing"),
		subject[transport.ChangesRequest, ShardWatchReply]("watch", Change, "Start a context's feed or, with watch, give the next changes in a query's answers"),
		subject[transport.PrepareRequest, transport.PrepareReply]("prepare", Change, "Store a Horn program"),
		subject[transport.HandleCreateRequest, transport.HandleCreateReply]("handle", Change, "Freeze a composition of this shard and handles"),
	),
	under("shard.{shard}", pastReads[transport.QueryReply, transport.DecideReply, transport.WhyReply, transport.ClashesReply, transport.PremisesReply]()...),
	under("shard.{shard}", subject[transport.LogRequest, transport.LogReply]("past.log", Read, "List the writes, newest first")),
	under("view.{view}", pastReads[transport.ComposedQueryReply, transport.ComposedDecideReply, transport.ComposedWhyReply, transport.ComposedClashesReply, ViewPremisesReply]()...),
	under("shard.{shard}.admin",
		subject[transport.ForgetRequest, transport.ForgetReply]("forget", Admin, "Erase older history for good"),
		subject[transport.BackupRequest, transport.BackupReply]("backup", Admin, "Read a backup, piece by piece"),
		subject[transport.RestoreRequest, transport.WriteReply]("restore", Admin, "Restore a backup"),
		subject[transport.ReplicaRequest, transport.AdminReply]("remove", Admin, "Remove a replica"),
		subject[transport.ReplicaRequest, transport.AdminReply]("transfer", Admin, "Move leadership"),
		subject[none, transport.AdminReply]("snapshot", Admin, "Shorten the leader's log"),
		subject[transport.CancelRequest, transport.RunningRequest]("cancel", Admin, "Stop a request that is running"),
		subject[transport.WatchRequest, EmptyReply]("unwatch", Admin, "Stop a context's feed"),
	),
	under("handle", composedReads...),
	under("handle",
		subject[transport.HandleCreateRequest, transport.HandleCreateReply]("create", Change, "Freeze a composition"),
		subject[transport.HandleCreateRequest, transport.HandleCreateReply]("derive", Change, "Freeze a composition of handles"),
		subject[transport.HandleRequest, transport.HandleReply]("renew", Change, "Keep a handle for longer"),
		subject[transport.HandleRequest, transport.HandleReply]("release", Change, "Free a handle"),
	),
	under("view.{view}", subject[transport.ViewQueryRequest, transport.ComposedQueryReply]("query", Read, querySummary)),
	under("view.{view}", composedReads[1:]...),
	under("view.{view}",
		subject[none, transport.ViewStatusReply]("status", Read, "Describe the view, and how far it has come"),
		subject[transport.ViewPreviewRequest, transport.ViewPreviewReply]("preview", Read, "Say what writes to its shards would change on the boundary"),
		subject[transport.ViewCreateRequest, transport.ViewCreateReply]("create", Change, "Join shards in a view"),
		subject[transport.WriteRequest, transport.ViewWriteReply]("write", Change, "Write to a partitioned view, atomically on each of its shards"),
		subject[transport.PremisesRequest, ViewPremisesReply]("premises", Read, "List what is stated in a partitioned view, and by whom"),
		subject[transport.ViewExplainRequest, transport.ViewExplainReply]("explain", Read, "Say where a partitioned view computes each predicate, and why"),
		subject[transport.ComposedQueryRequest, transport.ComposedQueryReply]("query.{member}", Read, "Ask the member that owns a query's key"),
		subject[transport.ComposedDecideRequest, transport.ComposedDecideReply]("decide.{member}", Read, "Ask the member that owns the sentences' keys"),
		subject[transport.OwnerWriteRequest, transport.ViewWriteReply]("write.{member}", Change, "Write to the member that owns the facts' keys"),
		subject[transport.ViewUpdateRequest, transport.ViewCreateReply]("update", Change, "Change the view's definition"),
		subject[transport.HandleCreateRequest, transport.HandleCreateReply]("handle", Change, "Freeze a composition of this view and handles"),
		subject[none, transport.ViewDeleteReply]("delete", Change, "End the view"),
		subject[transport.CancelRequest, transport.RunningRequest]("admin.cancel", Admin, "Stop a request that its status lists as running"),
	),
	[]Subject{
		subject[none, transport.ViewListReply]("views.list", Read, "Name the views"),
		subject[transport.WriteRequest, IngestReply]("ingest.{shard}", Change, "Queue a write, to be applied once and in order"),
		subject[none, transport.RefusedIngest]("refused.{shard}", Event, "An ingested write that was refused"),
		subject[none, transport.FeedEvent]("feed.shard.{shard}.{context}", Event, "A change in what a context believes"),
		subject[none, transport.FeedEvent]("feed.view.{view}", Event, "A change on a view's boundary"),
	},
)
