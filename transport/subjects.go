// Package transport is tenet's wire: NATS subjects, request and reply bodies, and errors.
//
// NATS grants permissions by subject, so each subject carries one kind of
// authority, and all that passes between services lies under one branch that
// no client needs. No stream covers a request subject.
package transport

import "strings"

// DefaultPrefix begins every subject unless another prefix is configured.
const DefaultPrefix = "tenet"

// Subjects names the subjects of one installation. The zero value uses DefaultPrefix.
// Shard and view names must have passed CheckName.
type Subjects struct{ prefix string }

// NewSubjects returns the subjects under prefix: one name, or several joined by dots.
// An empty prefix means DefaultPrefix.
func NewSubjects(prefix string) (Subjects, error) {
	if prefix == "" {
		return Subjects{}, nil
	}
	for token := range strings.SplitSeq(prefix, ".") {
		if err := CheckName("prefix", token); err != nil {
			return Subjects{}, err
		}
	}
	return Subjects{prefix: prefix}, nil
}

// Prefix is what every subject begins with.
func (s Subjects) Prefix() string {
	if s.prefix == "" {
		return DefaultPrefix
	}
	return s.prefix
}

// Shard is where a shard answers verb.
func (s Subjects) Shard(shard, verb string) string {
	return s.Prefix() + ".shard." + shard + "." + verb
}

// Facts is where a shard takes plain facts for one context.
func (s Subjects) Facts(shard, context string) string {
	return s.Shard(shard, "facts."+EncodeToken(context))
}

// SourceFacts is where a shard takes plain facts for one source in one context.
func (s Subjects) SourceFacts(shard, context, source string) string {
	return s.Facts(shard, context) + "." + EncodeToken(source)
}

// Handle is where coordinators answer verb for handles.
func (s Subjects) Handle(verb string) string { return s.Prefix() + ".handle." + verb }

// View is where coordinators answer verb for a view.
func (s Subjects) View(view, verb string) string { return s.Prefix() + ".view." + view + "." + verb }

// Ingest is where writes for a shard are published to JetStream.
func (s Subjects) Ingest(shard string) string { return s.Prefix() + ".ingest." + shard }

// Refused is where a shard reports ingested writes that it refused.
func (s Subjects) Refused(shard string) string { return s.Prefix() + ".refused." + shard }

// ShardFeed carries the changes in what one context of a shard believes.
func (s Subjects) ShardFeed(shard, context string) string {
	return s.Prefix() + ".feed.shard." + shard + "." + EncodeToken(context)
}

// ViewFeed carries the changes in what a view believes.
func (s Subjects) ViewFeed(view string) string { return s.Prefix() + ".feed.view." + view }

// Internal is a subject that only tenet's services may use.
func (s Subjects) Internal(tokens ...string) string {
	return s.Prefix() + ".internal." + strings.Join(tokens, ".")
}

// Resource names a stream or bucket of this installation.
func (s Subjects) Resource(parts ...string) string {
	return strings.ReplaceAll(s.Prefix(), ".", "_") + "_" + strings.Join(parts, "_")
}

// ShardFeedStream is the stream that holds every feed of a shard.
func (s Subjects) ShardFeedStream(shard string) string { return s.Resource("feed", "shard", shard) }

// ViewFeedStream is the stream that holds a view's feed.
func (s Subjects) ViewFeedStream(view string) string { return s.Resource("feed", "view", view) }
