package client

import (
	"context"
	"crypto/rand"
	"iter"
	"strconv"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Write is one atomic change, with its options. If it has no ID, the client makes one up.
type Write = transport.WriteRequest

// Shard is one replicated knowledge base. Its Reader reads CxUniverse.
type Shard struct {
	Reader
}

// Shard returns the shard with this name, without asking whether there is one.
func (c *Client) Shard(name string) Shard {
	return Shard{Reader{
		to:      service{client: c, shard: name, err: transport.CheckName("shard", name)},
		subject: func(verb string) string { return c.subjects.Shard(name, verb) },
	}}
}

// Assert states sentences in CxUniverse.
func (s Shard) Assert(ctx context.Context, sentences ...sentence.Expr) (transport.WriteReply, error) {
	return s.Write(ctx, Write{Assert: sentences})
}

// Retract takes sentences out of CxUniverse, whoever stated them.
func (s Shard) Retract(ctx context.Context, sentences ...sentence.Expr) (transport.WriteReply, error) {
	return s.Write(ctx, Write{Retract: sentences})
}

// Write applies w whole or not at all, however many messages it takes.
func (s Shard) Write(ctx context.Context, w Write) (transport.WriteReply, error) {
	return s.Load(ctx, w, Bulk{})
}

// Preview says what w would change, and stores nothing.
func (s Shard) Preview(ctx context.Context, w Write) (transport.WriteReply, error) {
	return s.Load(ctx, w, Bulk{Preview: true})
}

// WriteFacts is Write for a user who may state only plain facts and denials, and only in w's context.
func (s Shard) WriteFacts(ctx context.Context, w Write) (transport.WriteReply, error) {
	return s.Load(ctx, w, Bulk{FactsOnly: true})
}

// Premises yields what is stated, all from one revision. Paging in the filter is ignored. It stops after an error.
func (s Shard) Premises(ctx context.Context, filter transport.PremisesRequest) iter.Seq2[transport.StatedPremise, error] {
	all := pages(func(cursor string) (transport.PremisesReply, string, error) {
		request := filter
		request.Paging = transport.Paging{Cursor: cursor}
		page, err := call[transport.PremisesReply](ctx, s.to, s.subject(transport.VerbPremises), request)
		return page, page.Cursor, err
	})
	return flatten(all, func(page transport.PremisesReply) []transport.StatedPremise { return page.Premises })
}

// Profile names the predicates in use, and the rules and predicates that cost the most.
func (s Shard) Profile(ctx context.Context, request transport.ProfileRequest) (transport.ProfileReply, error) {
	return call[transport.ProfileReply](ctx, s.to, s.subject(transport.VerbProfile), request)
}

// Status describes the shard and its replicas. It answers during an election too.
func (s Shard) Status(ctx context.Context) (transport.StatusReply, error) {
	return call[transport.StatusReply](ctx, s.to, s.subject(transport.VerbStatus), struct{}{})
}

// Prepare stores a Horn program, written in DIMACS CNF, as the leaf (horn SHARD name).
func (s Shard) Prepare(ctx context.Context, name, dimacs string) (transport.PrepareReply, error) {
	pieces := splitLines(dimacs, s.to.client.partSize())
	return upload[transport.PrepareReply](ctx, s.to, s.subject(transport.VerbPrepare), len(pieces), nil, func(place transport.UploadPart) any {
		return transport.PrepareRequest{Name: name, DIMACS: pieces[place.Part], UploadPart: place}
	})
}

// Unprepare deletes a Horn program. Handles that use it keep it.
func (s Shard) Unprepare(ctx context.Context, name string) error {
	_, err := call[transport.PrepareReply](ctx, s.to, s.subject(transport.VerbPrepare), transport.PrepareRequest{Name: name, Delete: true})
	return err
}

// newID begins with the time, so that a shard stores recent ids together, which is cheaper than scattering them.
func newID() string { return strconv.FormatInt(time.Now().UnixMicro(), 36) + rand.Text() }
