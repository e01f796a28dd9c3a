package timeline

import (
	"context"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// maxDoubts is how many are listed for one change.
const maxDoubts = 20

// list is answers or beliefs, which are spelled only when they are sent.
type list struct {
	len int
	at  func(i int) transport.ChangedAnswer
}

func changed(a engine.Answer) transport.ChangedAnswer {
	return transport.ChangedAnswer{Belief: engine.Belief{Sentence: a.Sentence, Strength: a.Strength}, Bindings: a.Bindings, Contested: a.Contested}
}

func listOf(answers []engine.Answer) list {
	return list{len(answers), func(i int) transport.ChangedAnswer { return changed(answers[i]) }}
}

func picked(answers *engine.Answers, places []int) list {
	return list{len(places), func(i int) transport.ChangedAnswer { return changed(answers.At(places[i])) }}
}

func whole(answers *engine.Answers) list {
	return list{answers.Len(), func(i int) transport.ChangedAnswer { return changed(answers.At(i)) }}
}

func beliefs(b *engine.Beliefs) list {
	return list{b.Len(), func(i int) transport.ChangedAnswer { return transport.ChangedAnswer{Belief: b.Slice(i, i+1)[0]} }}
}

// delta is how one reader differs from another.
type delta struct {
	added, removed list
	clashes        transport.ClashChanges
	opened, closed []engine.Violation
	doubtful       bool
	// bytes is about the memory that it holds.
	bytes int64
}

func (d *delta) len() int { return d.added.len + d.removed.len }

func (d *delta) empty() bool { return d.len()+len(d.opened)+len(d.closed) == 0 }

// part lists, from an offset, as many as fit: first the removed, then the added. The first part has the doubts.
func (d *delta) part(offset, most int, typed bool, space *Space) (part transport.AnswerChanges, next int) {
	part = transport.AnswerChanges{Added: []transport.ChangedAnswer{}, Removed: []transport.ChangedAnswer{}, Doubtful: d.doubtful}
	if offset == 0 {
		part.DoubtsOpened, part.DoubtsClosed = d.opened, d.closed
		space.Spend(size(part))
	}
	for next = offset; next < min(d.len(), offset+most); next++ {
		from, into, i := d.removed, &part.Removed, next
		if next >= d.removed.len {
			from, into, i = d.added, &part.Added, next-d.removed.len
		}
		item := from.at(i)
		if typed {
			item.Values = sentence.Values(item.Bindings)
		}
		if !Take(space, item) {
			break
		}
		*into = append(*into, item)
	}
	return part, next
}

// tracker follows the answers to one query from reader to reader. It answers through doubts, and marks them.
type tracker struct {
	server *Server
	query  sentence.Expr
	// answers, if they are at hand, are those of the reader that it has come to, and doubts are theirs if known.
	answers *engine.Answers
	doubts  []engine.Violation
	known   bool
}

func (t *tracker) ask(ctx context.Context, r *engine.Reader) (*engine.Answers, error) {
	return t.server.solving.Query(ctx, r.Lenient(), t.query)
}

// start comes to a reader from nothing.
func (t *tracker) start(ctx context.Context, at *engine.Reader) (*delta, error) {
	answers, err := t.ask(ctx, at)
	if err != nil {
		return nil, err
	}
	t.answers, t.doubts, t.known = answers, nil, true
	return t.withDoubts(&delta{added: whole(answers), bytes: answers.Bytes()}, answers.Doubts()), nil
}

// move goes on from a reader that answers as the last one did.
func (t *tracker) move(ctx context.Context, from, to *engine.Reader) (_ *delta, err error) {
	if err := t.recall(from); err != nil {
		return nil, err
	}
	added, removed, quick, err := to.Lenient().AnswerChanges(from.Lenient(), t.query)
	if err != nil {
		return nil, err
	}
	if quick {
		doubts, err := to.Doubtful(t.query)
		if len(added)+len(removed) > 0 || len(doubts)+len(t.doubts) > 0 {
			t.answers = nil
		}
		return t.withDoubts(&delta{added: listOf(added), removed: listOf(removed), bytes: answerBytes * int64(len(added)+len(removed))}, doubts), err
	}
	before := t.answers
	if before == nil {
		if before, err = t.ask(ctx, from); err != nil {
			return nil, err
		}
	}
	after, err := t.ask(ctx, to)
	if err != nil {
		return nil, err
	}
	t.answers = after
	came, went := after.Changes(before)
	return t.withDoubts(&delta{added: picked(after, came), removed: picked(before, went), bytes: before.Bytes() + after.Bytes()}, after.Doubts()), nil
}

// answerBytes is about what an answer takes once it is spelled.
const answerBytes = 1 << 10

// recall finds the doubts of the reader that it has come to.
func (t *tracker) recall(at *engine.Reader) (err error) {
	switch {
	case t.known:
	case t.answers != nil:
		t.doubts = t.answers.Doubts()
	default:
		t.doubts, err = at.Doubtful(t.query)
	}
	t.known = true
	return err
}

func (t *tracker) withDoubts(d *delta, doubts []engine.Violation) *delta {
	d.opened, d.closed, d.doubtful = without(doubts, t.doubts), without(t.doubts, doubts), len(doubts) > 0
	t.doubts = doubts
	return d
}

func without(doubts, others []engine.Violation) (rest []engine.Violation) {
	for _, doubt := range doubts {
		text := doubt.String()
		if len(rest) < maxDoubts && !slices.ContainsFunc(others, func(other engine.Violation) bool { return other.String() == text }) {
			rest = append(rest, doubt)
		}
	}
	return rest
}

// compare finds the difference in a query's answers or, with no query, in all beliefs.
func (s *Server) compare(ctx context.Context, line Line, query sentence.Expr, from, to transport.Position) (*delta, error) {
	before, after, err := line.Pair(ctx, from, to)
	if err != nil {
		return nil, err
	}
	if !query.IsZero() {
		return (&tracker{server: s, query: query}).move(ctx, before, after)
	}
	const beliefBytes = 32
	difference, err := after.Difference(before, 0)
	d := &delta{
		added: beliefs(difference.Added), removed: beliefs(difference.Removed), doubtful: after.DoubtCount() > 0,
		clashes: transport.ClashChanges{Opened: difference.Opened, Closed: difference.Closed},
	}
	d.opened, d.closed = after.DoubtChanges(before, maxDoubts)
	d.bytes = beliefBytes * int64(d.len())
	return d, err
}

// keptDelta returns the delta that was kept under a key, or else finds it.
func (s *Server) keptDelta(key keptKey, find func() (*delta, error)) (*delta, error) {
	if was, found := s.kept.Get(key); found {
		return was.delta, nil
	}
	return find()
}
