package client

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/transport"
)

// At reads a shard or a view as it was at a moment, such as "12", "2026-03-01" or "2h". The empty moment is
// the present. It needs leave to use the subjects under past, and takes queries, decisions, proofs and clashes.
func (r Reader) At(moment transport.Moment) Reader {
	r.to.at = moment
	return r
}

// At is Reader.At, and also gives the Premises of that moment.
func (s Shard) At(moment transport.Moment) Shard { return Shard{s.Reader.At(moment)} }

var datedVerbs = []string{transport.VerbQuery, transport.VerbDecide, transport.VerbWhy, transport.VerbClashes, transport.VerbPremises}

// dated turns a read, whose body is a JSON object, into the same read of the past.
func (s service) dated(subject string, body []byte) (string, []byte, error) {
	cut := strings.LastIndexByte(subject, '.') + 1
	if verb := subject[cut:]; !slices.Contains(datedVerbs, verb) {
		return "", nil, transport.Errorf(transport.CodeMalformed, "%s cannot be asked of the past: leave the moment out", verb)
	}
	if subject[:cut] == s.client.subjects.Handle("") {
		return "", nil, errUnchanging
	}
	at, err := transport.Marshal(transport.Past{At: s.at})
	if len(body) > len("{}") {
		at = slices.Concat(at[:len(at)-1], []byte(","), body[1:])
	}
	return subject[:cut] + transport.PastVerb(subject[cut:]), at, err
}

var errUnchanging = transport.Errorf(transport.CodeMalformed, "a handle never changes, and has no past: ask a shard or a view")

// throughTime is the service for a request that names its own moments.
func (r Reader) throughTime() service {
	to := r.At("").to
	if to.err == nil && to.shard == "" && r.view == "" {
		to.err = errUnchanging
	}
	return to
}

func (r Reader) asking() transport.Asking {
	return transport.Asking{Params: r.shape.Params, Typed: r.shape.Typed}
}

// Diff yields, a page at a time, how the beliefs or a query's answers differ between two moments.
// The reader gives the request its context, options and params. It stops after an error.
func (r Reader) Diff(ctx context.Context, request transport.DiffRequest) iter.Seq2[transport.DiffReply, error] {
	request.ReadOptions, request.Scope, request.Asking = r.options, r.scope, r.asking()
	return pages(func(cursor string) (transport.DiffReply, string, error) {
		paged := request
		paged.Cursor = cursor
		page, err := call[transport.DiffReply](ctx, r.throughTime(), r.subject(transport.VerbDiff), paged)
		return page, page.Cursor, err
	})
}

// History yields, a page at a time and oldest first, the spans in which each answer to a query held.
// The reader gives the request its context, options and params. It stops after an error.
func (r Reader) History(ctx context.Context, request transport.HistoryRequest) iter.Seq2[transport.HistoryReply, error] {
	request.ReadOptions, request.Scope, request.Asking = r.options, r.scope, r.asking()
	return pages(func(cursor string) (transport.HistoryReply, string, error) {
		paged := request
		paged.Cursor = cursor
		page, err := call[transport.HistoryReply](ctx, r.throughTime(), r.subject(transport.VerbHistory), paged)
		return page, page.Cursor, err
	})
}

// Log yields the shard's writes, newest first. A large one comes in parts, and each but the last has More set.
// The request's Limit is the size of a page. It stops after an error.
func (s Shard) Log(ctx context.Context, request transport.LogRequest) iter.Seq2[transport.LoggedWrite, error] {
	all := pages(func(cursor string) (transport.LogReply, string, error) {
		paged := request
		paged.Cursor = cursor
		page, err := call[transport.LogReply](ctx, s.throughTime(), s.subject(transport.VerbLog), paged)
		return page, page.Cursor, err
	})
	return flatten(all, func(page transport.LogReply) []transport.LoggedWrite { return page.Writes })
}

// Forget erases the history before a moment, for good, from the shard's replicas, feeds and dead letters.
func (s Shard) Forget(ctx context.Context, before transport.Moment) (transport.ForgetReply, error) {
	return call[transport.ForgetReply](ctx, s.throughTime(), s.subject(transport.VerbForget), transport.ForgetRequest{Before: before})
}
