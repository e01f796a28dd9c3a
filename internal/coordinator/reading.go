package coordinator

import (
	"context"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// reading is the reads.Beliefs that one read sees: a snapshot under the read's assumptions, and perhaps one leaf of it.
type reading struct {
	c *Coordinator
	snapshot
	judgement *composite.Judgement
	leaf      *leafhost.Remote // nil for the boundary
	key       string
	options   transport.ReadOptions
}

// inLeaf reports whether a shard does the reading. A refuted composition has no facts anywhere.
func (r *reading) inLeaf() bool { return r.leaf != nil && !r.state.Refuted() }

func (r *reading) boundary() reads.Local {
	return reads.Local{Server: r.c.reads, Lenient: r.options.Lenient, Key: r.key, Reader: r.judgement.Read}
}

// askLeaf asks it once that knows what is doubtful and contested in the whole.
func askLeaf[T any](ctx context.Context, r *reading, ask func(*leafhost.Remote) (T, error)) (none T, err error) {
	qualified, err := r.judgement.Leaf(ctx, r.leaf)
	if err != nil {
		return none, err
	}
	leaf, _ := qualified.(*leafhost.Remote)
	return ask(leaf)
}

// Answers implements reads.Beliefs.
func (r *reading) Answers(ctx context.Context, query reads.Query, page reads.Page) (part reads.Part[transport.QueryReply], err error) {
	switch {
	case engine.NeedsSolver(query.Body):
		part, err = r.solve(ctx, query, page)
	case r.inLeaf():
		return askLeaf(ctx, r, func(leaf *leafhost.Remote) (reads.Part[transport.QueryReply], error) {
			return leaf.Answers(ctx, r.options.Lenient, query, page)
		})
	default:
		part, err = r.boundary().Answers(ctx, query, page)
	}
	if r.state.Refuted() {
		// Not even a query made only of guards has an answer.
		part.Reply.Answers, part.Reply.Total = nil, 0
	}
	if err == nil && page.After == nil {
		part.Reply.Warnings = append(part.Reply.Warnings, r.warnings(ctx, query.Body)...)
	}
	return part, err
}

func (r *reading) warnings(ctx context.Context, asked ...sentence.Expr) []engine.Warning {
	if r.leaf != nil {
		return nil
	}
	return queryWarnings(ctx, r.state, !r.options.Stale, asked...)
}

// Decide implements reads.Beliefs.
func (r *reading) Decide(ctx context.Context, sentences []sentence.Expr) (transport.DecideReply, error) {
	if r.inLeaf() {
		return askLeaf(ctx, r, func(leaf *leafhost.Remote) (transport.DecideReply, error) {
			return leaf.Decide(ctx, r.options.Lenient, sentences)
		})
	}
	reply, err := r.boundary().Decide(ctx, sentences)
	if err != nil {
		return reply, err
	}
	if r.state.Refuted() {
		reply.Verdicts = slices.Repeat([]engine.Decision{engine.No}, len(sentences))
	}
	reply.Warnings = append(reply.Warnings, r.warnings(ctx, reads.Suspects(sentences, reply.Verdicts)...)...)
	return reply, nil
}

// Clashes implements reads.Beliefs.
func (r *reading) Clashes(ctx context.Context, allContexts bool, page reads.Page) (reads.Part[transport.ClashesReply], error) {
	if r.inLeaf() && !allContexts {
		return askLeaf(ctx, r, func(leaf *leafhost.Remote) (reads.Part[transport.ClashesReply], error) {
			return leaf.Clashes(ctx, page)
		})
	}
	return r.outline(r.key).Clashes(ctx, allContexts, page)
}

func (r *reading) outline(key string) reads.Local {
	return reads.Local{Server: r.c.reads, Key: key, Reader: r.judgement.Outline}
}

// Why implements reads.Beliefs.
func (r *reading) Why(ctx context.Context, asked sentence.Expr, supports int) (reply transport.ComposedWhyReply, err error) {
	if reply.Refutation, err = r.state.Refutation(ctx); err != nil {
		return reply, err
	}
	if asked.IsZero() || asked.Equal(falsum) {
		err = r.whyUnsatisfiable(ctx, &reply)
		return reply, err
	}
	var in composite.Leaf
	if r.leaf != nil {
		in = r.leaf
	}
	ctx = composite.WithLimits(ctx, composite.Limits{Engine: reads.Limits(ctx), Room: r.c.room})
	if reply.Explanation, err = r.judgement.Why(ctx, in, asked, supports); err != nil {
		return reply, err
	}
	if !reply.Believed {
		reply.Warnings = r.warnings(ctx, asked)
	}
	return reply, r.admit(reply.Doubts)
}

// admit refuses an answer that could rest on these doubts, unless the read is lenient.
func (r *reading) admit(doubts []engine.Violation) error {
	if len(doubts) == 0 || r.options.Lenient {
		return nil
	}
	return engine.NewDoubtError(doubts)
}

var falsum = sentence.Symbol("false")

// conflictsShown bounds the conflicts that why lists from each leaf. Clashes pages through them all.
const conflictsShown = 20

// whyUnsatisfiable explains the sentence false, which is believed where the composition is unsatisfiable.
func (r *reading) whyUnsatisfiable(ctx context.Context, reply *transport.ComposedWhyReply) error {
	reply.Sentence, reply.Believed, reply.Proof = falsum, !r.state.Satisfiable(), reply.Refutation
	if !reply.Believed {
		reply.Reason, reply.Cause = engine.NotDerivable, &engine.Cause{Message: "the composition is satisfiable: give a sentence to ask about"}
		return nil
	}
	if reply.Strength = engine.Monotonic; r.state.Refuted() {
		return nil
	}
	seen, first := map[string]bool{}, reads.Page{Limit: conflictsShown}
	add := func(place string, part reads.Part[transport.ClashesReply]) {
		for _, clash := range part.Reply.Conflicts {
			if key := clash.Kind + sentence.List(clash.Members...).String(); !seen[key] {
				seen[key], reply.Conflicts = true, append(reply.Conflicts, transport.LeafClash{Clash: clash, Shard: place})
			}
		}
	}
	part, err := r.outline(r.key+" shared").Clashes(ctx, false, first)
	if err != nil {
		return err
	}
	add(composite.OnBoundary, part)
	leaves := remotes(r.state)
	parts, err := gather(ctx, leaves, func(ctx context.Context, leaf *leafhost.Remote) (reads.Part[transport.ClashesReply], error) {
		return leaf.Clashes(ctx, first)
	})
	for i, part := range parts {
		add(leaves[i].Shard, part)
	}
	return err
}

// Premises implements reads.Lister, a shard at a time.
func (r *reading) Premises(ctx context.Context, filter engine.Filter, page reads.Page) (part reads.Part[transport.PremisesReply], err error) {
	for _, shard := range slices.Sorted(maps.Keys(r.revisions)) {
		rest, passed := reads.Page{Limit: page.Limit - len(part.Reply.Premises)}, false
		if page.After != nil && shard == reads.PremiseShard(page.After) {
			rest.After = page.After
		} else if passed = page.After != nil && shard < reads.PremiseShard(page.After); passed {
			rest.Limit = 0
		}
		more, err := leafhost.Premises(ctx, remotesOn(r.state, shard), filter, rest)
		if err != nil {
			return part, err
		}
		for i := range more.Reply.Premises {
			more.Reply.Premises[i].Shard = shard
		}
		more.More = more.More && !passed
		part = reads.JoinPremises(part, more)
	}
	return part, nil
}
