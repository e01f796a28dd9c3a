package timeline

import (
	"context"
	"math"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// IdleWait is the longest that a watch with nothing to tell is kept waiting. It is less than a client waits before it asks again.
	IdleWait = time.Second
	// busyFor is how long a watch that is far behind works on one reply.
	busyFor = time.Second
)

// place is a watch's cursor.
type place struct {
	Identity string `json:"i"`
	// At is the position whose answers the watcher has.
	At transport.Position `json:"a"`
	// To and Offset say how much it has of the change that follows. With Reset, that lists the answers at To.
	To     *transport.Position `json:"t,omitempty"`
	Offset int                 `json:"o,omitempty"`
	Reset  bool                `json:"r,omitempty"`
}

var errLapsed = transport.Errorf(transport.CodeForbidden,
	"that moment was superseded more than five minutes ago, so it is part of the past: send the watch to past.watch, which needs a role that may read it")

// Watch answers with the changes that follow a place, and never waits. If the reply is idle, the
// caller should hold it until the line moves on from its At, or for IdleWait, and then send it as it is.
// Only with past set may it start further back than a cursor lasts.
func (s *Server) Watch(ctx context.Context, open Open, req *transport.ChangesRequest, past bool) (reply *transport.ChangesReply, idle bool, err error) {
	if req.Query.IsZero() {
		return nil, false, errNoQuery
	}
	query, err := bind(req.Query, req.Params)
	if err != nil {
		return nil, false, err
	}
	var follow transport.Follow
	if req.Watch != nil {
		follow = *req.Watch
	}
	ctx, line, err := open(ctx, req.ReadOptions, req.Scope)
	if err != nil {
		return nil, false, err
	}
	w := &watch{server: s, line: line, query: query, space: NewSpace(s.room()), reply: transport.ChangesReply{Changes: []transport.WatchedChange{}}}
	if err := w.find(ctx, follow, past); err != nil {
		return nil, false, err
	}
	if follow.Cursor == "" {
		w.reply.Warnings = line.Warnings(ctx, query)
		if err := transport.Strictly(req.Strict, w.reply.Warnings); err != nil {
			return nil, false, err
		}
		w.space.Spend(size(w.reply))
	}
	began := w.place
	if err := w.run(ctx, follow.Cursor == ""); err != nil && (len(w.reply.Changes) == 0 || ctx.Err() != nil) {
		return nil, false, err // Otherwise the changes before the fault go first, and the next request meets it again.
	}
	w.reply.At, w.reply.Cursor = w.place.At, EncodeCursor(w.place)
	return &w.reply, follow.Cursor != "" && len(w.reply.Changes) == 0 && (w.place.At.Equal(w.newest) || w.place.At.Equal(began.At)), nil
}

// watch makes one reply.
type watch struct {
	server *Server
	line   Line
	query  sentence.Expr
	newest transport.Position
	place  place
	space  *Space
	reply  transport.ChangesReply
}

// find sets the place to start from.
func (w *watch) find(ctx context.Context, follow transport.Follow, past bool) (err error) {
	w.place.Identity = w.line.Identity()
	switch {
	case follow.Cursor != "":
		w.place, err = DecodeCursor[place](follow.Cursor)
	case follow.From != "":
		w.place.At, err = Locate(ctx, w.line, follow.From)
	}
	if err == nil {
		w.newest, err = w.line.Locate(ctx, transport.When{})
	}
	switch {
	case err != nil:
		return err
	case w.place.Offset < 0 || w.place.To == nil && (w.place.Reset || w.place.Offset > 0):
		return errBadCursor
	case follow == transport.Follow{}, w.place.Identity != w.line.Identity(), !precedes(w.place.At, w.newest):
		w.place = place{Identity: w.line.Identity(), At: w.newest, To: &w.newest, Reset: true}
		return nil
	}
	for _, at := range []*transport.Position{&w.place.At, w.place.To} {
		if err := w.check(ctx, at, past); err != nil {
			return err
		}
	}
	return nil
}

func (w *watch) check(ctx context.Context, at *transport.Position, past bool) error {
	if at == nil || at.Equal(w.newest) {
		return nil
	}
	if _, err := w.line.Locate(ctx, transport.When{Position: at}); err != nil || past {
		return err
	}
	lapsed, err := w.line.Lapsed(ctx, *at)
	if lapsed {
		return errLapsed
	}
	return err
}

func (w *watch) run(ctx context.Context, starting bool) error {
	t := &tracker{server: w.server, query: w.query}
	switch {
	case w.place.To != nil:
		if whole, err := w.resume(ctx); err != nil || !whole {
			return err
		}
	case starting:
		if err := w.markDoubts(ctx, t); err != nil {
			return err
		}
	}
	if w.place.At.Equal(w.newest) {
		return nil
	}
	answersAt := func() keptKey { return keyOf(w.line, "answers", w.query, w.place.At, w.place.At) }
	if was, found := w.server.kept.Get(answersAt()); found {
		t.answers = was.answers
		w.server.kept.Remove(answersAt())
	}
	caughtUp, err := w.follow(ctx, t)
	if caughtUp {
		w.place.At = w.newest
	}
	if err == nil && t.answers != nil && w.place.To == nil {
		w.server.kept.PutSized(answersAt(), kept{answers: t.answers}, t.answers.Bytes())
	}
	return err
}

func (w *watch) follow(ctx context.Context, t *tracker) (caughtUp bool, err error) {
	began := time.Now()
	for step, err := range w.line.Steps(ctx, w.query, w.place.At, w.newest, Forward) {
		if err != nil {
			return false, err
		}
		d, err := t.move(ctx, step.Before, step.After)
		if err != nil {
			return false, err
		}
		if d.empty() {
			w.place.At = step.At
		} else if w.place.To = &step.At; !w.send(d) {
			return false, nil
		}
		if w.space.Full() || time.Since(began) > busyFor {
			return false, nil
		}
	}
	return true, nil
}

// markDoubts tells a watch that starts at a moment of the doubts that stood then. It also checks the query.
func (w *watch) markDoubts(ctx context.Context, t *tracker) error {
	at, _, err := w.line.Pair(ctx, w.place.At, w.place.At)
	if err == nil {
		err = t.recall(at)
	}
	if err == nil && len(t.doubts) > 0 {
		w.place.To = new(w.place.At)
		w.send(&delta{opened: without(t.doubts, nil), doubtful: true})
	}
	return err
}

func (w *watch) changeKey() keptKey {
	kind := "change"
	if w.place.Reset {
		kind = "reset"
	}
	return keyOf(w.line, kind, w.query, w.place.At, *w.place.To)
}

// resume sends more of the change that the place is in.
func (w *watch) resume(ctx context.Context) (whole bool, err error) {
	d, err := w.server.keptDelta(w.changeKey(), func() (*delta, error) {
		if !w.place.Reset {
			return w.server.compare(ctx, w.line, w.query, w.place.At, *w.place.To)
		}
		at, _, err := w.line.Pair(ctx, *w.place.To, *w.place.To)
		if err != nil {
			return nil, err
		}
		return (&tracker{server: w.server, query: w.query}).start(ctx, at)
	})
	return err == nil && w.send(d) && !w.space.Full(), err
}

// send adds what fits of the change that the place is in, and reports whether that ends it.
func (w *watch) send(d *delta) (whole bool) {
	change := transport.WatchedChange{At: *w.place.To, Reset: w.place.Reset && w.place.Offset == 0}
	w.space.Spend(size(change) + 2*size(w.place))
	var next int
	change.AnswerChanges, next = d.part(w.place.Offset, math.MaxInt32, true, w.space)
	if change.More = next < d.len(); change.More {
		w.server.kept.PutSized(w.changeKey(), kept{delta: d}, d.bytes)
		if next == w.place.Offset {
			return false
		}
		w.place.Offset = next
	} else {
		w.place = place{Identity: w.place.Identity, At: change.At}
	}
	change.Cursor = EncodeCursor(w.place)
	w.reply.Changes = append(w.reply.Changes, change)
	return !change.More
}
