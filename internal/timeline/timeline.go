// Package timeline compares what a shard or a view believed at different moments. A diff compares two, a history
// goes back through every commit that could bear on a query, and a watch goes forward through them.
//
// A [Line] gives the readers. All else is here: finding the differences, cutting them into pages, and the
// cursors. A cursor holds all that is needed to go on, so what is cached only saves work.
package timeline

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"iter"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// What is kept for later pages takes up to one part in keptShare of the memory.
	keptShare = 16
	maxKept   = 1024
	keptIdle  = time.Minute
)

// Line is one reader of a shard or a view through time, for one request: its context, scope and limits are fixed.
type Line interface {
	// Identity changes when what is behind the name is replaced, and its positions start to mean something else. Clients see it.
	Identity() string
	// Key is the same for lines of one Identity that have the same readers.
	Key() string
	// Locate finds a moment, or refuses it as not-found. The zero When is the newest position.
	Locate(ctx context.Context, when transport.When) (transport.Position, error)
	// Oldest is the first position that is kept.
	Oldest(ctx context.Context) (transport.Position, error)
	// Lapsed reports whether a position was superseded too long ago for a reader who has no right to the past.
	Lapsed(ctx context.Context, at transport.Position) (bool, error)
	// Pair gives the readers at two positions. They are quickest to compare if they share a dictionary.
	Pair(ctx context.Context, a, b transport.Position) (atA, atB *engine.Reader, err error)
	// Steps yields the commits between two positions, from the first of them to the second: Backward, if that is the
	// earlier. It may leave out any that cannot change the query's answers or doubts, and its readers need answer no other.
	Steps(ctx context.Context, query sentence.Expr, from, to transport.Position, way Direction) iter.Seq2[Step, error]
	// Warnings names the likely slips in a query.
	Warnings(ctx context.Context, query sentence.Expr) []engine.Warning
}

// Direction is the way that a walk goes through time.
type Direction bool

// The directions.
const (
	Forward  Direction = false
	Backward Direction = true
)

// Step is one commit.
type Step struct {
	// At is the position that it made.
	At    transport.Position
	Write *transport.WriteInfo
	// Before and After are in the order of time, whichever way the walk goes.
	Before, After *engine.Reader
}

// Server answers for any Line. One serves a whole process. It has no goroutine, so its owner calls Sweep.
type Server struct {
	room    func() int
	solving solving.Options
	kept    *idle.Cache[keptKey, kept]
}

// keptKey names something that was found on a line.
type keptKey struct{ line, kind, query, from, to string }

// kept holds one of its fields.
type kept struct {
	answers *engine.Answers
	delta   *delta
	history *history
}

func keyOf(line Line, kind string, query sentence.Expr, from, to transport.Position) keptKey {
	return keptKey{line.Identity() + " " + line.Key(), kind, query.String(), string(transport.MomentOf(from)), string(transport.MomentOf(to))}
}

// NewServer returns a Server whose replies take no more than room bytes.
func NewServer(room func() int, solving solving.Options) *Server {
	return &Server{room, solving, idle.New[keptKey, kept](idle.Limits{Items: maxKept, Bytes: memory.Allowance() / keptShare, Idle: keptIdle})}
}

// Sweep forgets what nobody is paging through.
func (s *Server) Sweep(now time.Time) { s.kept.Sweep(now) }

// Shed forgets it all, for when memory is short.
func (s *Server) Shed() { s.kept.Clear() }

// Locate reads a moment, and finds it on a line.
func Locate(ctx context.Context, line Line, moment transport.Moment) (transport.Position, error) {
	when, err := moment.Parse(time.Now())
	if err != nil {
		return transport.Position{}, err
	}
	return line.Locate(ctx, when)
}

// EncodeCursor needs no seal where each position in a cursor is checked like a moment that the client had named.
func EncodeCursor[T any](cursor T) string {
	payload, _ := transport.Marshal(cursor) // Strings, numbers and sentences always encode.
	return base64.RawURLEncoding.EncodeToString(payload)
}

// DecodeCursor is the inverse of EncodeCursor.
func DecodeCursor[T any](text string) (cursor T, err error) {
	payload, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(payload, &cursor) != nil {
		return cursor, errBadCursor
	}
	return cursor, nil
}

var (
	errBadCursor   = transport.Errorf(transport.CodeMalformed, "the cursor is not one that a reply gave: send it as it came")
	errOtherCursor = transport.Errorf(transport.CodeMalformed, "the cursor belongs to another request: send it with the one that gave it")
	errReplaced    = transport.Errorf(transport.CodeNotFound, "the cursor is from a shard or a view that has been replaced since: ask again from the start")
	errNoQuery     = transport.Errorf(transport.CodeMalformed, `the query is missing: send one, such as {"query": "(down ?x)"}`)
)

// Space is what is left of a message.
type Space struct {
	left  int
	taken bool
}

// NewSpace leaves a little of room for the rest of a reply.
func NewSpace(room int) *Space { return &Space{left: room - min(room/4, 16<<10)} }

// Spend counts bytes that go in the message in any case.
func (s *Space) Spend(bytes int) { s.left -= bytes }

// Full reports whether nothing more should be added.
func (s *Space) Full() bool { return s.left <= 0 }

// Take reports whether an item fits, and counts it if so. The first always does.
func Take[T any](s *Space, item T) bool {
	bytes := size(item)
	if s.taken && bytes > s.left {
		return false
	}
	s.left, s.taken = s.left-bytes, true
	return true
}

func size[T any](item T) int {
	encoded, _ := transport.Marshal(item) // An item that cannot be encoded fails with its reply.
	return len(encoded) + 1
}
