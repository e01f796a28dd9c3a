package router

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// few premises are worth gathering where there is a cheaper answer that is only less precise.
	few = 100_000
	// gatherAtOnce bounds the replies that are held while they wait to be replayed.
	gatherAtOnce = 4
	// premiseBytes is about what one takes in a knowledge base, with what it brings about.
	premiseBytes = 200
)

var (
	errUnclean = errors.New("an input is contested or doubtful")
	errTooMany = transport.Errorf(transport.CodeLimit,
		"the answer rests on more than %d facts from different members, which is all that a coordinator gathers: give the key, keep it among the columns, or narrow the question with a local rule", partition.MaxGathered)
)

// mirror is a knowledge base that holds one need, as of some revisions.
type mirror struct {
	value     *engine.Value
	revisions map[string]uint64
}

// subject is what a knowledge base is gathered for.
type subject struct {
	context    string
	queries    []sentence.Expr
	predicates []string
	// all asks for every premise, and whole for premises and never for conclusions in their place.
	all, whole bool
	// slots, if set, are all that can matter.
	slots *transport.SlotSet
	most  int
}

// gathered is a knowledge base that answers about a subject as the whole view would.
type gathered struct {
	value *engine.Value
	needs *partition.NeedsReply
	// key is the same for two that believe the same.
	key string
}

func (p *pins) needs(ctx context.Context, s subject) (*partition.NeedsReply, error) {
	req := partition.NeedsRequest{At: p.at(ctx, p.common), Queries: s.queries, Predicates: s.predicates, Context: s.context}
	key := p.secret + partition.Digest(req)
	if needs, found := p.router.needs.Get(key); found {
		return needs, nil
	}
	needs, err := call(ctx, p.View, partition.Needs, p.common, req)
	if err == nil {
		p.router.needs.Put(key, &needs)
	}
	return &needs, err
}

func (p *pins) gather(ctx context.Context, s subject) (g gathered, err error) {
	if g.needs, err = p.needs(ctx, s); err != nil {
		return g, err
	}
	req := partition.GatherRequest{Need: g.needs.Whole, Slots: s.slots, Most: partition.MaxGathered}
	if s.most > 0 {
		req.Most = s.most
	}
	if s.all {
		req.Need = placement.Need{All: true}
	} else if thin := req; !s.whole && len(g.needs.Thin.Inputs) > 0 {
		thin.Need, thin.Under, thin.Context = g.needs.Thin, g.needs.Whole.Predicates, s.context
		if g.value, g.key, err = p.mirror(ctx, thin); !errors.Is(err, errUnclean) {
			return g, err
		}
	}
	g.value, g.key, err = p.mirror(ctx, req)
	return g, err
}

// holders lists the shards that might have some of a need.
func (p *pins) holders(req partition.GatherRequest) []string {
	keyed := len(req.Need.Inputs) > 0
	for name := range p.shape.Keys {
		keyed = keyed || req.Need.Wants(sentence.Literal(name))
	}
	return append([]string{p.common}, slices.DeleteFunc(p.shape.Slots.Members(), func(member string) bool {
		return !keyed || req.Slots != nil && p.shape.Slots[member].Where(req.Slots.Has).Len() == 0
	})...)
}

// mirror moves the last knowledge base that held the same need to the pins, at the cost of the difference.
func (p *pins) mirror(ctx context.Context, req partition.GatherRequest) (value *engine.Value, key string, err error) {
	shards, revisions, named := p.holders(req), map[string]uint64{}, req
	named.Most = 0
	name := fmt.Sprint(p.secret, p.shape.Epoch, partition.Digest(named))
	for _, shard := range shards {
		if revisions[shard] = p.revisions[shard]; shard != p.common {
			name += p.lineages[shard]
		}
	}
	key = fmt.Sprint(name, revisions, partition.Digest(p.suppose))
	last, _ := p.router.mirrors.Get(name)
	if last != nil && p.suppose == nil && maps.Equal(last.revisions, revisions) {
		return last.value, key, nil
	}
	// Those who ask at once share the work, which goes on if the first of them leaves.
	done := p.router.gathering.DoChan(fmt.Sprint(key, req.Most), func() (any, error) {
		work := context.WithoutCancel(ctx)
		value, err := p.fetch(work, req, shards, last)
		if last != nil && (transport.HasCode(err, transport.CodeNotFound) || errors.Is(err, errTooMany)) {
			value, err = p.fetch(work, req, shards, nil)
		}
		if err == nil && p.suppose == nil {
			value = value.Compact()
			p.router.mirrors.PutSized(name, &mirror{value, revisions}, int64(value.Size())*premiseBytes)
		}
		return value, err
	})
	select {
	case result := <-done:
		value, _ = result.Val.(*engine.Value)
		return value, key, result.Err
	case <-ctx.Done():
		return nil, key, context.Cause(ctx)
	}
}

func (p *pins) fetch(ctx context.Context, req partition.GatherRequest, shards []string, last *mirror) (*engine.Value, error) {
	value, most := engine.New(engine.Options{}), req.Most
	if last != nil {
		if value = last.value; p.suppose != nil {
			value = value.Fork()
		}
		shards = slices.DeleteFunc(slices.Clone(shards), func(shard string) bool {
			concludes := len(req.Need.Inputs) > 0 && (last.revisions[p.common] != p.revisions[p.common] || p.suppose[p.common] != nil)
			return last.revisions[shard] == p.revisions[shard] && p.suppose[shard] == nil && !concludes
		})
	}
	for some := range slices.Chunk(shards, gatherAtOnce) {
		shares, err := partition.Each(ctx, some, func(ctx context.Context, shard string) (partition.Gathered, error) {
			own := req
			if own.At = p.at(ctx, shard); last != nil {
				own.Since = &partition.At{Of: p.Of, Revision: last.revisions[shard], Common: last.revisions[p.common]}
				own.Held = last.value.Size()
			} else {
				own.Most -= value.Size()
			}
			return call(ctx, p.View, partition.Gather, shard, own)
		})
		if err != nil {
			return nil, err
		}
		for _, share := range shares {
			if share.Unclean {
				return nil, errUnclean
			}
			if value, err = share.Edits.Replay(value); err != nil {
				return nil, err
			}
			if share.TooMany || value.Size() > most {
				return nil, errTooMany
			}
			if err := value.Fits(0); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// reader is bound by the request's limits.
func (g gathered) reader(ctx context.Context, context string) (*engine.Reader, error) {
	return g.value.Within(ctx, reads.Limits(ctx)).Reader(context)
}
