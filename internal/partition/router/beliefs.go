package router

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// beliefs is one context of the view at some pins. It implements reads.Beliefs.
type beliefs struct {
	*pins
	want reads.Want
	// standing is told of a conflict on any shard that the read uses.
	standing *transport.Standing
}

func (b *beliefs) request(ctx context.Context, shard string) partition.ReadRequest {
	return partition.ReadRequest{At: b.at(ctx, shard), Context: b.want.Context, Lenient: b.want.Lenient}
}

// share asks each shard for its part of a read.
func share[Reply any](ctx context.Context, b *beliefs, op partition.Op[partition.ReadRequest, partition.Share[Reply]], shards []string, fill func(string, *partition.ReadRequest)) ([]Reply, error) {
	all, err := partition.Each(ctx, shards, func(ctx context.Context, shard string) (partition.Share[Reply], error) {
		req := b.request(ctx, shard)
		fill(shard, &req)
		return call(ctx, b.View, op, shard, req)
	})
	replies := make([]Reply, len(all))
	for i, one := range all {
		replies[i], b.standing.Satisfiable = one.Reply, b.standing.Satisfiable && !one.Conflicted
	}
	return replies, err
}

// asked lists the shards that each answer a question. It is empty if the question must be gathered for.
func (b *beliefs) asked(route placement.Route) []string {
	if len(b.want.Assume) > 0 {
		return nil
	}
	return askedOf(b.shape, route)
}

// local gathers a knowledge base for a subject, with what the read assumes.
func (b *beliefs) local(ctx context.Context, s subject) (reads.Local, error) {
	s.context, s.whole = b.want.Context, s.whole || len(b.want.Assume) > 0
	g, err := b.gather(ctx, s)
	if err == nil && len(b.want.Assume) > 0 {
		g.key += partition.Digest(b.want.Assume)
		g.value, _, err = g.value.Fork().Record(engine.Write{Assert: b.want.Assume, Strength: engine.Monotonic})
	}
	return reads.Local{
		Server: b.router.reads, Key: g.key + " " + s.context, Lenient: b.want.Lenient,
		Reader: func(ctx context.Context) (*engine.Reader, error) {
			reader, err := g.reader(ctx, s.context)
			if err == nil && !reader.Satisfiable() {
				b.standing.Satisfiable = false
			}
			return reader, err
		},
		Warnings: func(...sentence.Expr) []engine.Warning { return g.needs.Warnings },
		AllContexts: func(ctx context.Context) (engine.Report, error) {
			return g.value.Within(ctx, reads.Limits(ctx)).Clashes()
		},
	}, err
}

// closer gathers the premises of some questions, if they are few. A member also reasons about keys that it does not own, where
// the common facts name them, so it can have a doubt that the view has not. If they are many, that doubt is let stand.
func (b *beliefs) closer(ctx context.Context, questions ...sentence.Expr) (l reads.Local, found bool) {
	l, err := b.local(ctx, subject{queries: questions, whole: true, most: few})
	return l, err == nil
}

func doubting(w engine.Warning) bool { return w.Kind == "doubt" }

// Answers implements reads.Beliefs.
func (b *beliefs) Answers(ctx context.Context, query reads.Query, page reads.Page) (part reads.Part[transport.QueryReply], err error) {
	bound, err := engine.Bind(query.Body, query.Params.Terms())
	if err != nil {
		return part, err
	}
	route, err := b.shape.Places.Route(bound, query.Select)
	if err != nil {
		return part, err
	}
	shards := b.asked(route)
	if len(shards) == 0 {
		l, err := b.local(ctx, subject{queries: []sentence.Expr{bound}})
		if err != nil {
			return part, err
		}
		return l.Answers(ctx, query, page)
	}
	part, err = b.merged(ctx, shards, query, page)
	if len(shards) > 1 && (transport.HasCode(err, transport.CodeDoubtful) || slices.ContainsFunc(part.Reply.Warnings, doubting)) {
		if l, found := b.closer(ctx, bound); found {
			return l.Answers(ctx, query, page)
		}
	}
	return part, err
}

// merged is a page of the answers of several shards, no two of which have one in common.
func (b *beliefs) merged(ctx context.Context, shards []string, query reads.Query, page reads.Page) (whole reads.Part[transport.QueryReply], err error) {
	const slack = 32
	reply := &whole.Reply
	for bytes := 0; ; {
		// Keys fall evenly, so twice its part is nearly always enough of each.
		left := page.Limit - len(reply.Answers)
		parts, err := share(ctx, b, partition.Answers, shards, func(_ string, req *partition.ReadRequest) {
			req.Query, req.Page = query, reads.Page{After: page.After, Limit: min(left, 2*left/len(shards)+slack)}
		})
		if err != nil || len(shards) == 1 {
			return parts[0], err
		}
		reply.Variables, reply.Total, reply.Warnings = parts[0].Reply.Variables, 0, nil
		lists, more := make([][]engine.Answer, len(parts)), make([]bool, len(parts))
		for i, part := range parts {
			lists[i], more[i], reply.Total = part.Reply.Answers, part.More, reply.Total+part.Reply.Total
			reply.Warnings = union(reply.Warnings, part.Reply.Warnings)
		}
		var answers []engine.Answer
		answers, whole.More = merge(lists, more, left, answerOrder(reply.Variables, query.Order))
		for _, a := range answers {
			bytes += len(a.Sentence.String())
		}
		if reply.Answers = append(reply.Answers, answers...); !whole.More || len(answers) == left || bytes > b.router.reads.Room()/2 {
			return whole, nil
		}
		page.After = new(reads.Key)
		for _, name := range reply.Variables {
			page.After.Terms = append(page.After.Terms, answers[len(answers)-1].Bindings[name])
		}
	}
}

func answerOrder(variables, order []string) func(a, b engine.Answer) int {
	return func(a, b engine.Answer) int {
		for _, by := range order {
			name, descending := strings.CutPrefix(by, "-")
			name = strings.TrimPrefix(name, "?")
			if c := engine.Order(a.Bindings[name], b.Bindings[name]); c != 0 && descending {
				return -c
			} else if c != 0 {
				return c
			}
		}
		for _, name := range variables {
			if c := sentence.Compare(a.Bindings[name], b.Bindings[name]); c != 0 {
				return c
			}
		}
		return 0
	}
}

// merge joins sorted lists, up to a limit. It stops at the end of any list that has more, since what follows that is not known.
func merge[T any](lists [][]T, more []bool, limit int, compare func(a, b T) int) (merged []T, cut bool) {
	merged = slices.Concat(lists...)
	slices.SortStableFunc(merged, compare)
	for i, list := range lists {
		if more[i] {
			at, found := slices.BinarySearchFunc(merged, list[len(list)-1], compare)
			if cut = true; found {
				merged = merged[:at+1]
			}
		}
	}
	return merged[:min(len(merged), limit)], cut || len(merged) > limit
}

func union[T comparable](all, more []T) []T {
	for _, item := range more {
		if !slices.Contains(all, item) {
			all = append(all, item)
		}
	}
	return all
}

// firmer ranks the verdicts of members, the greatest of which is the view's.
var firmer = []engine.Decision{"", engine.No, engine.Contested, engine.Yes, engine.Doubtful}

// Decide implements reads.Beliefs.
func (b *beliefs) Decide(ctx context.Context, sentences []sentence.Expr) (reply transport.DecideReply, err error) {
	places, spread := map[string][]int{}, make([]bool, len(sentences))
	var shards []string
	var global []int
	for i, s := range sentences {
		route, err := b.shape.Places.Route(s, nil)
		if err != nil {
			return reply, err
		}
		asked := b.asked(route)
		if spread[i] = len(asked) > 1; len(asked) == 0 {
			global = append(global, i)
		}
		for _, shard := range asked {
			shards, places[shard] = union(shards, []string{shard}), append(places[shard], i)
		}
	}
	pick := func(places []int) (picked []sentence.Expr) {
		for _, i := range places {
			picked = append(picked, sentences[i])
		}
		return picked
	}
	reply.Verdicts = make([]engine.Decision, len(sentences))
	take := func(places []int, part transport.DecideReply) {
		for j, i := range places {
			reply.Verdicts[i] = firmer[max(slices.Index(firmer, reply.Verdicts[i]), slices.Index(firmer, part.Verdicts[j]))]
		}
		reply.Warnings = union(reply.Warnings, part.Warnings)
	}
	parts, err := share(ctx, b, partition.Decide, shards, func(shard string, req *partition.ReadRequest) { req.Sentences = pick(places[shard]) })
	if err != nil {
		return reply, err
	}
	for i, part := range parts {
		take(places[shards[i]], part)
	}
	var doubted []int
	for i, verdict := range reply.Verdicts {
		if spread[i] && verdict == engine.Doubtful {
			doubted = append(doubted, i)
		}
	}
	again := func(l reads.Local, places []int) error {
		part, err := l.Decide(ctx, pick(places))
		if err == nil {
			for _, i := range places {
				reply.Verdicts[i] = ""
			}
			take(places, part)
		}
		return err
	}
	if len(doubted) > 0 {
		if l, found := b.closer(ctx, pick(doubted)...); found {
			err = again(l, doubted)
		}
	}
	if err != nil || len(global) == 0 {
		return reply, err
	}
	l, err := b.local(ctx, subject{queries: pick(global)})
	if err != nil {
		return reply, err
	}
	return reply, again(l, global)
}

// Resolve implements reads.Beliefs.
func (b *beliefs) Resolve(ctx context.Context, page reads.Page) (part reads.Part[transport.ResolveReply], err error) {
	l, err := b.local(ctx, subject{all: true})
	if err != nil {
		return part, err
	}
	return l.Resolve(ctx, page)
}

// Clashes implements reads.Beliefs.
func (b *beliefs) Clashes(ctx context.Context, allContexts bool, page reads.Page) (part reads.Part[transport.ClashesReply], err error) {
	l := reads.Local{
		Server: b.router.reads, Key: partition.Digest([]any{b.secret, b.revisions, b.lineages, b.want.Context, b.want.Assume, allContexts}),
		AllContexts: func(ctx context.Context) (engine.Report, error) { return b.report(ctx, allContexts) },
	}
	part, err = l.Clashes(ctx, true, page)
	if page.After == nil { // Conflicts come first.
		b.standing.Satisfiable = len(part.Reply.Conflicts) == 0
	}
	return part, err
}

func (b *beliefs) report(ctx context.Context, allContexts bool) (whole engine.Report, err error) {
	gathered := func(s subject) (report engine.Report, err error) {
		l, err := b.local(ctx, s)
		if err != nil {
			return report, err
		}
		if allContexts {
			return l.AllContexts(ctx)
		}
		reader, err := l.Reader(ctx)
		if err != nil {
			return report, err
		}
		return reader.Clashes(), nil
	}
	if len(b.want.Assume) > 0 {
		return gathered(subject{all: true})
	}
	parts, err := partition.Each(ctx, everyShard(b.shape), func(ctx context.Context, shard string) (engine.Report, error) {
		req := b.request(ctx, shard)
		req.AllContexts = allContexts
		return call(ctx, b.View, partition.Report, shard, req)
	})
	if globals := b.shape.Places.Globals(); err == nil && len(globals) > 0 {
		var report engine.Report
		report, err = gathered(subject{predicates: globals, whole: true, most: few})
		if errors.Is(err, errTooMany) {
			report, err = gathered(subject{predicates: globals, whole: allContexts})
		}
		parts = append(parts, partition.Placed(b.shape.Places, placement.Global).Report(report))
	}
	if err != nil {
		return whole, err
	}
	whole.Merges = parts[len(b.shape.Slots)].Merges // They are all the common shard's.
	for _, part := range parts {
		whole.Conflicts, whole.Dilemmas = append(whole.Conflicts, part.Conflicts...), append(whole.Dilemmas, part.Dilemmas...)
		whole.Violations, whole.Truncated = append(whole.Violations, part.Violations...), whole.Truncated || part.Truncated
	}
	keyless := partition.Keep(func(rule sentence.Expr, facts ...sentence.Expr) bool {
		place, _, known := b.shape.Places.Reported(rule, facts)
		return place == placement.Local && !known
	})
	if len(keyless.Violations(whole.Violations)) > 0 { // It may be a member's own, about a key that it does not own.
		if exact, err := gathered(subject{all: true, most: few}); err == nil {
			return exact, nil
		}
	}
	slices.SortFunc(whole.Conflicts, compareClashes)
	slices.SortFunc(whole.Dilemmas, compareClashes)
	whole.Violations = distinct(whole.Violations)
	return whole, nil
}

func compareClashes(a, b engine.Clash) int {
	return cmp.Or(slices.CompareFunc(a.Members, b.Members, sentence.Compare), cmp.Compare(a.Kind, b.Kind))
}

func distinct(all []engine.Violation) []engine.Violation {
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(v engine.Violation) bool {
		digest := partition.Digest(v)
		again := seen[digest]
		seen[digest] = true
		return again
	})
}

// Premises implements reads.Lister.
func (b *beliefs) Premises(ctx context.Context, filter engine.Filter, page reads.Page) (whole reads.Part[transport.PremisesReply], err error) {
	var after *engine.Premise
	if page.After != nil {
		after = &engine.Premise{Context: page.After.Terms[0].Text(), Sentence: page.After.Terms[1], Source: page.After.Terms[2].Text()}
	}
	limit := page.Limit
	parts, err := partition.Each(ctx, everyShard(b.shape), func(ctx context.Context, shard string) (reads.Part[transport.PremisesReply], error) {
		req := b.request(ctx, shard)
		req.Filter, req.After, req.Page.Limit = filter, after, limit
		return call(ctx, b.View, partition.Premises, shard, req)
	})
	if err != nil {
		return whole, err
	}
	lists, more := make([][]transport.StatedPremise, len(parts)), make([]bool, len(parts))
	for i, part := range parts {
		lists[i], more[i], whole.Reply.Total = part.Reply.Premises, part.More, whole.Reply.Total+part.Reply.Total
	}
	whole.Reply.Premises, whole.More = merge(lists, more, limit, func(a, b transport.StatedPremise) int { return engine.ComparePremises(a.Premise, b.Premise) })
	return whole, nil
}
