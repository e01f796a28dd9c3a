package client

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// Changes yields each reply to a watch of a query, as the server gives it. With the zero Follow, the first lists
// the present answers. While nothing changes, an empty one comes about every second. Each reply, and each change
// in it, has a cursor that a later watch can go on from.
//
// It outlasts elections and outages, and ends only with ctx or a lasting refusal. A start more than
// five minutes back needs leave to use the subjects under past.
func (r Reader) Changes(ctx context.Context, query sentence.Expr, from transport.Follow) iter.Seq2[transport.ChangesReply, error] {
	return func(yield func(transport.ChangesReply, error) bool) {
		follow := from
		for begun := false; ; {
			reply, err := r.nextChanges(ctx, query, follow)
			if err != nil && begun && transport.AsError(err).Retryable && !r.to.client.conn.IsClosed() && wait.For(ctx, longestPause) {
				continue
			}
			if !yield(reply, err) || err != nil {
				return
			}
			begun, follow = true, transport.Follow{Cursor: reply.Cursor}
		}
	}
}

func (r Reader) nextChanges(ctx context.Context, query sentence.Expr, follow transport.Follow) (transport.ChangesReply, error) {
	request := transport.ChangesRequest{Query: query, Watch: &follow, Asking: r.asking(), ReadOptions: r.options, Scope: r.scope}
	request.Stale, request.After = false, 0
	verb := transport.VerbWatch
	if r.view != "" {
		verb = transport.VerbQuery // The one subject of a view that every reader may use.
	}
	reply, err := call[transport.ChangesReply](ctx, r.throughTime(), r.subject(verb), request)
	if follow == (transport.Follow{}) || !transport.HasCode(err, transport.CodeForbidden) {
		return reply, err
	}
	reply, pastErr := call[transport.ChangesReply](ctx, r.throughTime(), r.subject(transport.PastVerb(transport.VerbWatch)), request)
	if transport.HasCode(pastErr, transport.CodeForbidden) {
		return reply, err // It says why the past was needed.
	}
	return reply, pastErr
}

// Change is what one commit did to the answers to a query. Apply Removed before Added:
// an answer whose class changed is in both.
type Change struct {
	// At is the revision, or revisions, at which the answers now stand.
	At      transport.Position `json:"at"`
	Added   []engine.Belief    `json:"added"`
	Removed []engine.Belief    `json:"removed"`
	// Answers is the same change with each answer's values, and with the doubts that opened and closed.
	Answers transport.AnswerChanges `json:"-"`
	// Reset says that commits were missed, because the shard was replaced or no longer keeps them.
	// The lists then lead from the answers so far to the present ones.
	Reset bool `json:"reset,omitempty"`
	// Cursor, given to Changes, goes on from here.
	Cursor   string           `json:"cursor,omitempty"`
	Warnings []engine.Warning `json:"warnings,omitempty"`
}

// Watch yields a query's answers on a shard or a view, and then every commit's change in them, once and in order.
// On a Reader that is At a moment, it starts with the first change after that instead.
// It ends only with an error or with ctx.
func (r Reader) Watch(ctx context.Context, query sentence.Expr) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		var w watcher
		if r.to.at == "" {
			w.held = map[string]transport.ChangedAnswer{}
		}
		err := w.run(r.Changes(ctx, query, transport.Follow{From: r.to.at}), yield)
		// The answers in hand are enough to go on from, when the commits since are out of reach.
		for w.held != nil && w.moved && (transport.HasCode(err, transport.CodeNotFound) || transport.HasCode(err, transport.CodeForbidden)) {
			err = w.run(r.Changes(ctx, query, transport.Follow{}), yield)
		}
		if err != nil {
			yield(Change{}, err)
		}
	}
}

// watcher joins the parts of each change.
type watcher struct {
	// held are the answers so far, by their text. It is nil for a watch that was never told them.
	held map[string]transport.ChangedAnswer
	// begun says that a change has been yielded, and moved that the last run had a reply.
	begun, moved bool
	change       Change
}

// run returns nil if the caller has stopped.
func (w *watcher) run(replies iter.Seq2[transport.ChangesReply, error], yield func(Change, error) bool) error {
	w.moved, w.change = false, Change{}
	for reply, err := range replies {
		if err != nil {
			return err
		}
		w.moved = true
		if !w.begun {
			w.change.Warnings = append(w.change.Warnings, reply.Warnings...)
		}
		for _, part := range reply.Changes {
			w.add(part)
			if !part.More && !yield(w.finish(), nil) {
				return nil
			}
		}
	}
	return nil
}

func (w *watcher) add(part transport.WatchedChange) {
	if part.Reset {
		w.change = Change{Reset: true, Warnings: w.change.Warnings}
	}
	c, all := &w.change, &w.change.Answers
	c.At, c.Cursor, all.Doubtful = part.At, part.Cursor, part.Doubtful
	all.Added, all.Removed = append(all.Added, part.Added...), append(all.Removed, part.Removed...)
	all.DoubtsOpened, all.DoubtsClosed = append(all.DoubtsOpened, part.DoubtsOpened...), append(all.DoubtsClosed, part.DoubtsClosed...)
}

func (w *watcher) finish() Change {
	c, all := w.change, &w.change.Answers
	switch {
	case w.held == nil:
	case c.Reset && w.begun:
		w.replace(all)
	default:
		c.Reset = false
		for _, a := range all.Removed {
			delete(w.held, a.Sentence.String())
		}
		for _, a := range all.Added {
			w.held[a.Sentence.String()] = a
		}
	}
	all.Added, all.Removed = append([]transport.ChangedAnswer{}, all.Added...), append([]transport.ChangedAnswer{}, all.Removed...)
	c.Answers, c.Added, c.Removed = *all, beliefsOf(all.Added), beliefsOf(all.Removed)
	w.change, w.begun = Change{}, true
	return c
}

// replace turns a list of all the answers into their difference from those that are held.
func (w *watcher) replace(all *transport.AnswerChanges) {
	gone := w.held
	w.held = make(map[string]transport.ChangedAnswer, len(all.Added))
	all.Added = slices.DeleteFunc(all.Added, func(a transport.ChangedAnswer) bool {
		text := a.Sentence.String()
		w.held[text] = a
		was, had := gone[text]
		same := had && was.Strength == a.Strength && was.Contested == a.Contested
		if same {
			delete(gone, text)
		}
		return same
	})
	all.Removed = slices.SortedFunc(maps.Values(gone), func(a, b transport.ChangedAnswer) int { return sentence.Compare(a.Sentence, b.Sentence) })
}

func beliefsOf(answers []transport.ChangedAnswer) (beliefs []engine.Belief) {
	for _, a := range answers {
		beliefs = append(beliefs, a.Belief)
	}
	return beliefs
}
