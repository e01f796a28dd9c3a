// Package reads answers the reads of a shard, its past, a view and a handle alike.
//
// A [Source] gives the [Snapshot] that a read sees. All else is here: checking the request, asking the
// engine, cutting the answer into pages, and the cursors that lead from one page to the next.
//
// Every list is in an order of its content, and a cursor names the last item that was given. So any
// process that can reach the same snapshot can give the next page, and what is cached only saves work.
package reads

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/transport"
)

const (
	defaultPage = 5000
	maxPage     = 20000
	maxWarnings = 100

	// Whole answers are kept for their later pages, in up to one part in wholesShare of the memory.
	wholesShare = 8
	maxWholes   = 256
	wholeIdle   = time.Minute
)

// Source is where reads get their snapshots.
type Source interface {
	Snapshot(ctx context.Context, want Want) (Snapshot, error)
}

// Want says which snapshot a read is for.
type Want struct {
	transport.ReadOptions
	transport.Scope
	// About has the sentences that the read asks about. It is nil for one that could see anything.
	About []sentence.Expr
	// Resume is set for a later page. It comes from the client, so a Source must refuse one that
	// the same client could not have been given lately.
	Resume *Mark
}

// Mark is the part of a cursor by which a Source finds a snapshot again.
type Mark struct {
	Revision uint64 `json:"r"`
	Token    string `json:"t,omitempty"`
}

// Snapshot is what one read sees. It never changes.
type Snapshot struct {
	Mark
	// Secret seals cursors, and is never sent. Snapshots with the same Secret and Mark give the same answers.
	Secret string
	// Standing is nil for a shard.
	Standing *transport.Standing
	Beliefs  Beliefs
	// Warnings go in every reply.
	Warnings []engine.Warning
	// Keep, if it is set, is called when a cursor for the snapshot is given out.
	Keep func()
}

// warnings are those that a reply lists. With strict, any is an error.
func (at Snapshot) warnings(strict bool, found []engine.Warning) ([]engine.Warning, error) {
	all := slices.Concat(at.Warnings, found)
	return first(all, maxWarnings), transport.Strictly(strict, all)
}

// Beliefs is one reader of a snapshot, in this process ([Local]) or in another. It is lenient if its Want was.
type Beliefs interface {
	Answers(ctx context.Context, query Query, page Page) (Part[transport.QueryReply], error)
	Clashes(ctx context.Context, allContexts bool, page Page) (Part[transport.ClashesReply], error)
	Resolve(ctx context.Context, page Page) (Part[transport.ResolveReply], error)
	Decide(ctx context.Context, sentences []sentence.Expr) (transport.DecideReply, error)
	Why(ctx context.Context, asked sentence.Expr, supports int) (transport.ComposedWhyReply, error)
}

// Server answers reads. One serves all the sources of a process.
type Server struct {
	maxPayload func() int64
	solving    solving.Options
	wholes     *idle.Cache[wholeKey, whole]
}

// NewServer returns a Server whose replies fit the MaxPayload of a NATS connection.
// It has no goroutine, so its owner calls Sweep.
func NewServer(maxPayload func() int64, solving solving.Options) *Server {
	return &Server{maxPayload, solving, idle.New[wholeKey, whole](idle.Limits{Items: maxWholes, Bytes: memory.Allowance() / wholesShare, Idle: wholeIdle})}
}

// Sweep forgets the answers that nobody is paging through.
func (s *Server) Sweep(now time.Time) { s.wholes.Sweep(now) }

// Shed forgets them all, for when memory is short.
func (s *Server) Shed() { s.wholes.Clear() }

// Room is how many bytes a reply may take.
func (s *Server) Room() int {
	const most, headers = 1 << 20, 1 << 10
	if limit := int(s.maxPayload()); limit > 0 {
		return min(limit, most) - headers
	}
	return most - headers
}

func malformed(format string, args ...any) error {
	return transport.Errorf(transport.CodeMalformed, format, args...)
}

func overLimit(format string, args ...any) error {
	return transport.Errorf(transport.CodeLimit, format, args...)
}

// first returns up to n items, as a list that travels as [] and never as null.
func first[T any](items []T, n int) []T {
	if len(items) == 0 {
		return []T{}
	}
	return items[:min(n, len(items))]
}

func contextOrUniverse(name string) string { return cmp.Or(name, engine.Universe) }
