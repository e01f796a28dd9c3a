package router

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// Why implements reads.Beliefs.
func (b *beliefs) Why(ctx context.Context, asked sentence.Expr, supports int) (reply transport.ComposedWhyReply, err error) {
	if asked.IsZero() {
		return b.whyUnsatisfiable(ctx)
	}
	if shards := b.asked(b.shape.Places.RouteSentence(asked)); len(shards) == 1 {
		replies, err := share(ctx, b, partition.Why, shards, func(_ string, req *partition.ReadRequest) { req.Query.Body, req.Supports = asked, supports })
		if reply = replies[0]; err != nil {
			return reply, err
		}
		return reply, b.attribute(ctx, &reply.Explanation)
	}
	// With the premises, a proof goes all the way down. With conclusions in their place, it is cut there.
	l, err := b.local(ctx, subject{queries: []sentence.Expr{asked}, whole: true, most: few})
	if errors.Is(err, errTooMany) {
		l, err = b.local(ctx, subject{queries: []sentence.Expr{asked}})
	}
	if err != nil {
		return reply, err
	}
	if reply, err = l.Why(ctx, asked, supports); err != nil {
		return reply, err
	}
	reply.Explanation = reply.Fit(b.router.reads.Room())
	return reply, b.attribute(ctx, &reply.Explanation)
}

func (b *beliefs) whyUnsatisfiable(ctx context.Context) (reply transport.ComposedWhyReply, err error) {
	const most = 100
	report, err := b.report(ctx, false)
	for _, c := range report.Conflicts[:min(len(report.Conflicts), most)] {
		reply.Conflicts = append(reply.Conflicts, transport.LeafClash{Clash: c})
	}
	b.standing.Satisfiable = len(report.Conflicts) == 0
	return reply, err
}

// attribute gives each premise in a proof its own source, and what the shard that it was stated on knows of it.
func (b *beliefs) attribute(ctx context.Context, e *engine.Explanation) error {
	homes := map[string][]*transport.StatedPremise{}
	for _, proof := range e.Proofs() {
		for i := range *proof {
			step := &(*proof)[i]
			for j := range step.Stated {
				p, home := &step.Stated[j], b.common
				if input, stood := strings.CutPrefix(p.Source, partition.InputSource); stood {
					step.Shard, _, _ = strings.Cut(input, ":")
					step.By, step.Stated, step.Cut = engine.ByImport, nil, true
					break
				}
				p.Source = strings.TrimPrefix(p.Source, partition.CopySource)
				if slot, keyed, _ := b.shape.Keys.Home(p.Sentence); keyed {
					home = b.shape.Slots.Of(slot)
				}
				if step.Shard = home; !slices.ContainsFunc(b.want.Assume, p.Sentence.Equal) {
					homes[home] = append(homes[home], p)
				}
			}
			if !step.Rule.IsZero() && step.By != engine.ByImport { // What is stated is then its rule.
				step.Shard = b.computing(step.Sentence)
			}
		}
	}
	_, err := partition.Each(ctx, slices.Collect(maps.Keys(homes)), func(ctx context.Context, shard string) (struct{}, error) {
		req := partition.DescribeRequest{At: b.at(ctx, shard)}
		for _, p := range homes[shard] {
			req.Premises = append(req.Premises, *p)
		}
		described, err := call(ctx, b.View, partition.Describe, shard, req)
		for i, p := range described {
			*homes[shard][i] = p
		}
		return struct{}{}, err
	})
	return err
}

// computing names the shard that answers for a conclusion, and is "" for a global one.
func (b *beliefs) computing(fact sentence.Expr) string {
	switch place, slot := b.shape.Places.Fact(fact); place {
	case placement.Local:
		return b.shape.Slots.Of(slot)
	case placement.Common:
		return b.common
	case placement.Global:
	}
	return ""
}

var _ reads.Beliefs = (*beliefs)(nil)
