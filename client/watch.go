package client

import (
	"context"
	"iter"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Change is a difference in the answers to a query. Apply Removed before Added:
// an answer whose class changed is in both.
type Change struct {
	// At is the revision, or revisions, at which the answers now stand.
	At       transport.Position `json:"at"`
	Added    []engine.Belief    `json:"added"`
	Removed  []engine.Belief    `json:"removed"`
	Warnings []engine.Warning   `json:"warnings,omitempty"`
}

// Watch yields a query's answers on a shard or a view, and then every difference in them.
// It ends only with an error or with ctx.
//
// A single literal is matched against the feed, so each revision's change is seen. A feed carries
// only facts, so any other query, or a literal that also has readings, merges or backward rules to
// go by, is asked again when the feed moves; changes that follow closely may then come as one.
func (r Reader) Watch(ctx context.Context, query sentence.Expr) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		r.options.Stale = false
		feed, err := r.openFeed(ctx, jetstream.DeliverLastPolicy)
		if err != nil {
			yield(Change{}, err)
			return
		}
		defer feed.Stop()
		w := watcher{reader: r, query: query}
		change, err := w.ask(ctx)
		if !yield(change, err) {
			return
		}
		for err == nil {
			change, err = w.next(ctx, feed)
			if (err != nil || len(change.Added)+len(change.Removed) > 0) && !yield(change, err) {
				return
			}
		}
	}
}

type watcher struct {
	reader  Reader
	query   sentence.Expr
	at      transport.Position
	answers map[string]engine.Belief
	// byFeed says that the answers are exactly the facts that match the query.
	byFeed    bool
	following bool
}

// next waits for one whole change of the feed.
func (w *watcher) next(ctx context.Context, feed jetstream.MessagesContext) (Change, error) {
	var change Change
	whole, recheck := false, false
	// The first change may be older than the answers. A later reset may be of a shard that was made anew.
	first := !w.following
	w.following = true
	for {
		event, err := nextEvent(ctx, feed)
		if err != nil {
			return Change{}, err
		}
		if event.Offset == 0 {
			// A write that changes no fact may have stated a backward rule.
			change, whole, recheck = Change{At: event.To()}, !event.Reset, w.reader.view == "" && len(event.Added)+len(event.Removed) == 0
		}
		change.Added = append(change.Added, w.matching(event.Added)...)
		change.Removed = append(change.Removed, w.matching(event.Removed)...)
		recheck = recheck || slices.ContainsFunc(event.Added, func(b engine.Belief) bool { return !engine.Plain(b.Sentence) })
		switch {
		case event.More:
			continue
		case reached(w.at, event.To()) && (whole || first):
			return Change{}, nil
		case w.byFeed && recheck:
			if w.byFeed, err = w.onlyFactsMatch(ctx); err != nil {
				return Change{}, err
			}
		}
		if !w.byFeed || !whole || !event.From.Equal(w.at) {
			return w.ask(ctx)
		}
		w.at = change.At
		for _, b := range change.Removed {
			delete(w.answers, b.Sentence.String())
		}
		for _, b := range change.Added {
			w.answers[b.Sentence.String()] = b
		}
		return change, nil
	}
}

// ask runs the query, and returns how its answers differ from those held.
func (w *watcher) ask(ctx context.Context) (Change, error) {
	var change Change
	// Both before and after, since a declaration may come or go meanwhile.
	before, err := w.onlyFactsMatch(ctx)
	if err != nil {
		return Change{}, err
	}
	answers := map[string]engine.Belief{}
	for page, err := range w.reader.Pages(ctx, w.query, 0) {
		if err != nil {
			return Change{}, err
		}
		if change.At = (transport.Position{Revision: page.Revision}); page.Standing != nil {
			change.At = transport.Position{Revisions: page.Revisions}
		}
		if w.answers == nil && change.Warnings == nil {
			change.Warnings = page.Warnings
		}
		for _, answer := range page.Answers {
			key, b := answer.Sentence.String(), engine.Belief{Sentence: answer.Sentence, Strength: answer.Strength}
			if old, ok := w.answers[key]; !ok || old.Strength != b.Strength {
				change.Added = append(change.Added, b)
			}
			answers[key] = b
		}
	}
	for key, old := range w.answers {
		if b, ok := answers[key]; !ok || old.Strength != b.Strength {
			change.Removed = append(change.Removed, old)
		}
	}
	slices.SortFunc(change.Removed, func(a, b engine.Belief) int { return sentence.Compare(a.Sentence, b.Sentence) })
	w.at, w.answers, w.byFeed = change.At, answers, false
	if before {
		w.byFeed, err = w.onlyFactsMatch(ctx)
	}
	return change, err
}

// onlyFactsMatch reports whether the query is a literal that nothing but a fact of its own predicate can answer.
func (w *watcher) onlyFactsMatch(ctx context.Context) (bool, error) {
	literal := w.query
	if literal.Head() == "not" && len(literal.Items()) == 2 {
		literal = literal.Items()[1]
	}
	if literal.Head() == "" || !engine.Plain(Fact(literal.Head())) {
		return false, nil
	}
	p, x, y, z := literal.Items()[0], sentence.Var("x"), sentence.Var("y"), sentence.Var("z")
	for _, declaration := range []sentence.Expr{
		sentence.Literal("genl", x, p), sentence.Literal("genl", p, x),
		sentence.Literal("transitiveInArg", p, y, z), sentence.Literal("transitiveInArgInverse", p, y, z),
		// These can merge symbols.
		sentence.Literal("functional", x), sentence.Literal("functionalInArg", x, y), sentence.Literal("anti_symmetric", x),
		sentence.Literal("sameAs", x, y), sentence.Literal("equals", x, y), sentence.Literal("rewriteOf", x, y),
	} {
		if page, err := w.reader.Count(ctx, declaration); err != nil || page.Total > 0 {
			return false, err
		}
	}
	if w.reader.to.shard == "" {
		return true, nil
	}
	for rule, err := range (Shard{w.reader}).Premises(ctx, transport.PremisesRequest{Kind: "rule"}) {
		if err != nil || mentions(rule.Sentence, "set/backwardRule") {
			return false, err
		}
	}
	return true, nil
}

func mentions(s sentence.Expr, head string) bool {
	return s.Head() == head || slices.ContainsFunc(s.Items(), func(item sentence.Expr) bool { return mentions(item, head) })
}

func (w *watcher) matching(beliefs []engine.Belief) []engine.Belief {
	var matches []engine.Belief
	bindings := map[string]sentence.Expr{}
	for _, b := range beliefs {
		if clear(bindings); w.byFeed && match(w.query, b.Sentence, bindings) {
			matches = append(matches, b)
		}
	}
	return matches
}

func match(pattern, fact sentence.Expr, bindings map[string]sentence.Expr) bool {
	switch pattern.Kind() {
	case sentence.KindVariable:
		if bound, ok := bindings[pattern.Text()]; ok {
			return bound.Equal(fact)
		}
		bindings[pattern.Text()] = fact
		return fact.Kind() != sentence.KindList
	case sentence.KindList:
		return slices.EqualFunc(pattern.Items(), fact.Items(), func(p, f sentence.Expr) bool { return match(p, f, bindings) })
	default:
		return pattern.Equal(fact)
	}
}
