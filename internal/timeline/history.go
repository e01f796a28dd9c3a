package timeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// The spans of one history may take one part in spansShare of the memory.
	spansShare = 16
	// maxStretches is how many doubtful ones are listed. Spans are marked whatever their number.
	maxStretches = 100
)

// History answers with a page of the spans in which each answer to a query held.
func (s *Server) History(ctx context.Context, open Open, req *transport.HistoryRequest) (*transport.HistoryReply, error) {
	most, err := reads.PageSize(req.Limit)
	if err != nil {
		return nil, err
	}
	query, err := bind(req.Query, req.Params)
	if err != nil {
		return nil, err
	}
	var line Line
	asked := question{Kind: transport.VerbHistory, Query: query, Context: req.Context, Scope: req.Scope, Typed: req.Typed}
	switch {
	case req.Cursor != "":
		ctx, line, asked, err = resume(ctx, open, req.Cursor, asked, req.ReadOptions)
	case req.Query.IsZero():
		err = errNoQuery
	default:
		ctx, line, asked, err = begin(ctx, open, req.Since, req.Until, asked, req.ReadOptions)
	}
	if err == nil && !precedes(asked.From, asked.To) {
		err = transport.Errorf(transport.CodeMalformed, "since is later than until: swap them")
	}
	if err != nil {
		return nil, err
	}
	key := keyOf(line, asked.Kind, asked.Query, asked.From, asked.To)
	was, found := s.kept.Get(key)
	h := was.history
	if !found {
		if h, err = s.trace(ctx, line, asked); err != nil {
			return nil, err
		}
	}
	reply := &transport.HistoryReply{Spans: []transport.Span{}, Since: asked.From, Until: asked.To, Total: len(h.spans), Warnings: line.Warnings(ctx, asked.Query)}
	if asked.Offset == 0 {
		reply.Doubtful = h.doubtful[:min(len(h.doubtful), maxStretches)]
	}
	if err := transport.Strictly(req.Strict, reply.Warnings); err != nil {
		return nil, err
	}
	space, next := NewSpace(s.room()), asked.Offset
	space.Spend(size(reply) + size(asked)*2)
	for ; next < len(h.spans) && len(reply.Spans) < most; next++ {
		span := h.spans[next].Span
		if asked.Typed {
			span.Values = sentence.Values(span.Bindings)
		}
		if !Take(space, span) {
			break
		}
		reply.Spans = append(reply.Spans, span)
	}
	if reply.Cursor = asked.next(next, len(h.spans)); reply.Cursor != "" {
		s.kept.PutSized(key, kept{history: h}, answerBytes*int64(len(h.spans)))
	}
	return reply, nil
}

// history is found backward, since the present is at hand and the oldest revision is not.
type history struct {
	spans    []*span
	doubtful []transport.DoubtfulStretch

	// open and openDoubts are those that have yet to begin, by their text.
	open       map[string]*span
	openDoubts map[string]transport.DoubtfulStretch
	// steps counts those that have been undone, and doubted is the count as of the last doubtful position.
	steps, doubted int
}

type span struct {
	transport.Span
	// began and ended are the history's steps then. A greater one is earlier.
	began, ended int
}

func (s *Server) trace(ctx context.Context, line Line, asked question) (*history, error) {
	h := &history{open: map[string]*span{}, openDoubts: map[string]transport.DoubtfulStretch{}, doubted: -1}
	t := &tracker{server: s, query: asked.Query}
	last, _, err := line.Pair(ctx, asked.To, asked.To)
	if err != nil {
		return nil, err
	}
	d, err := t.start(ctx, last)
	if err == nil {
		err = h.undo(d, Step{})
	}
	if err != nil {
		return nil, err
	}
	for step, err := range line.Steps(ctx, asked.Query, asked.To, asked.From, Backward) {
		if err == nil {
			d, err = t.move(ctx, step.After, step.Before)
		}
		if err == nil {
			err = h.undo(d, step)
		}
		if err != nil {
			return nil, err
		}
	}
	h.finish(asked.From)
	return h, nil
}

// undo takes the change from just after a step to just before it. The zero Step stands for the end of the search.
func (h *history) undo(d *delta, step Step) error {
	if most := int(memory.Allowance() / spansShare / answerBytes); len(h.spans)+d.added.len > most {
		return transport.Errorf(transport.CodeLimit, "the history has more than %d spans: narrow the query, or give since and until", most)
	}
	ending := transport.Stretch{}
	if step.Before != nil {
		ending.To, ending.Ended = &step.At, step.Write
	}
	h.steps++
	heldBefore := map[string]bool{} // One that changed only its class goes on.
	for i := range d.added.len {
		answer := d.added.at(i)
		text := answer.Sentence.String()
		heldBefore[text] = true
		if h.open[text] == nil {
			h.open[text] = &span{Span: transport.Span{Sentence: answer.Sentence, Bindings: answer.Bindings, Stretch: ending}, ended: h.steps}
			h.spans = append(h.spans, h.open[text])
		}
		h.open[text].Contested = h.open[text].Contested || answer.Contested
	}
	for i := range d.removed.len {
		if text := d.removed.at(i).Sentence.String(); !heldBefore[text] {
			h.begin(h.open[text], step.At, step.Write, h.steps)
			delete(h.open, text)
		}
	}
	h.undoDoubts(d, step, ending)
	return nil
}

func (h *history) begin(s *span, at transport.Position, write *transport.WriteInfo, steps int) {
	s.From, s.Began, s.began, s.Doubtful = at, write, steps, h.doubted >= s.ended
}

func (h *history) undoDoubts(d *delta, step Step, ending transport.Stretch) {
	for text, stretch := range h.openDoubts {
		if !d.doubtful || slices.ContainsFunc(d.closed, func(doubt engine.Violation) bool { return doubt.String() == text }) {
			stretch.From, stretch.Began = step.At, step.Write
			h.doubtful = append(h.doubtful, stretch)
			delete(h.openDoubts, text)
		}
	}
	for _, doubt := range d.opened {
		h.openDoubts[doubt.String()] = transport.DoubtfulStretch{Doubt: doubt, Stretch: ending}
	}
	if d.doubtful {
		h.doubted = h.steps
	}
}

// finish begins at the oldest position all that was under way then, and puts the oldest first.
func (h *history) finish(oldest transport.Position) {
	for _, s := range h.open {
		h.begin(s, oldest, nil, math.MaxInt)
	}
	for _, stretch := range h.openDoubts {
		stretch.From = oldest
		h.doubtful = append(h.doubtful, stretch)
	}
	h.open, h.openDoubts = nil, nil
	slices.SortFunc(h.spans, func(a, b *span) int {
		if a.began != b.began {
			return cmp.Compare(b.began, a.began)
		}
		return sentence.Compare(a.Sentence, b.Sentence)
	})
	slices.SortFunc(h.doubtful, func(a, b transport.DoubtfulStretch) int {
		switch {
		case a.From.Equal(b.From):
			return cmp.Compare(a.Doubt.String(), b.Doubt.String())
		case precedes(a.From, b.From):
			return -1
		}
		return 1
	})
}
