package coordinator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"weak"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
)

const (
	// fanOut bounds the calls that one request has in flight.
	fanOut = 32
	// maxRebuilds bounds how often one request builds its composition again because a leaf's state was lost.
	maxRebuilds = 4
)

// frozen is a composition with every leaf at a fixed version: all that is needed to build it.
type frozen struct {
	Boundary []string        `json:"boundary"`
	Leaves   []frozenLeaf    `json:"leaves,omitempty"`
	Programs []frozenProgram `json:"programs,omitempty"`
	Pins     []sentence.Expr `json:"pins,omitempty"`
	Private  []string        `json:"private,omitempty"`

	// holder keeps the leaves on their shards, and hosts are the leaders that have just held them, by shard.
	holder string
	hosts  map[string]string
}

type frozenLeaf struct {
	Shard    string `json:"shard"`
	Context  string `json:"context"`
	Revision uint64 `json:"revision"`
}

type frozenProgram struct {
	Shard  string `json:"shard"`
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

func (f frozen) revisions() map[string]uint64 {
	revisions := map[string]uint64{}
	for _, l := range f.Leaves {
		revisions[l.Shard] = max(revisions[l.Shard], l.Revision)
	}
	return revisions
}

// boundaries gives equal sets of predicates the same Boundary for as long as any State uses it, so that those States can be joined.
type boundaries struct {
	lock  sync.Mutex
	known map[string]weak.Pointer[composite.Boundary]
}

func (b *boundaries) of(predicates []string) (*composite.Boundary, error) {
	made, err := composite.NewBoundary(predicates...)
	if err != nil {
		return nil, err
	}
	key := boundaryKey(made)
	b.lock.Lock()
	defer b.lock.Unlock()
	if have := b.known[key].Value(); have != nil {
		return have, nil
	}
	if b.known == nil {
		b.known = map[string]weak.Pointer[composite.Boundary]{}
	}
	maps.DeleteFunc(b.known, func(_ string, p weak.Pointer[composite.Boundary]) bool { return p.Value() == nil })
	b.known[key] = weak.Make(made)
	return made, nil
}

func boundaryKey(b *composite.Boundary) string { return fmt.Sprintf("%q", b.Predicates()) }

// build joins f's leaves to some compositions that are built already, and adds f's pins.
// With anew, it trusts no leaf state that it has kept.
func (c *Coordinator) build(ctx context.Context, f frozen, operands []*composite.State, anew bool) (*composite.State, composite.Cost, error) {
	var cost composite.Cost
	boundary, err := c.boundaries.of(f.Boundary)
	if err != nil {
		return nil, cost, err
	}
	leaves, err := gather(ctx, f.Leaves, func(ctx context.Context, l frozenLeaf) (*composite.State, error) {
		return c.shardLeaf(ctx, boundary, l, f, anew)
	})
	if err != nil {
		return nil, cost, err
	}
	programs, err := gather(ctx, f.Programs, func(ctx context.Context, p frozenProgram) (*composite.State, error) {
		return c.preparedLeaf(ctx, boundary, p)
	})
	if err != nil {
		return nil, cost, err
	}
	all := append(append(leaves, programs...), operands...)
	s := all[0]
	if len(all) > 1 {
		if s, err = c.join(ctx, all); err != nil {
			return nil, cost, err
		}
		cost.Add(s.Cost())
	}
	if len(f.Pins) > 0 {
		if s, err = c.pin(ctx, s, f.Pins); err != nil {
			return nil, cost, err
		}
		cost.Add(s.Cost())
	}
	return s, cost, nil
}

func (c *Coordinator) join(ctx context.Context, all []*composite.State) (*composite.State, error) {
	return c.compose(ctx, "join", func(ctx context.Context) (*composite.State, error) { return composite.Join(ctx, all[0], all[1:]...) })
}

func (c *Coordinator) pin(ctx context.Context, s *composite.State, literals []sentence.Expr) (*composite.State, error) {
	return c.compose(ctx, "pin", func(ctx context.Context) (*composite.State, error) { return s.Pin(ctx, literals...) })
}

// shardLeaf reuses an opened leaf only under the same host: a shard that was wiped counts its revisions again.
func (c *Coordinator) shardLeaf(ctx context.Context, b *composite.Boundary, l frozenLeaf, f frozen, anew bool) (*composite.State, error) {
	open := func(ctx context.Context) (*composite.State, error) {
		opened, err := c.shards.Open(ctx, l.Shard, []string{l.Context}, b.Predicates(), &leafhost.Kept{Holder: f.holder, Revision: l.Revision})
		if err != nil {
			return nil, err
		}
		return b.Open(ctx, opened.Steps[0])
	}
	if f.hosts[l.Shard] == "" {
		return open(ctx)
	}
	key := fmt.Sprint("leaf ", boundaryKey(b), f.hosts[l.Shard], l.Context)
	if kept, found := c.leaves.Get(key); found && !anew && remotes(kept)[0].Revision == l.Revision {
		return kept, nil
	}
	return c.buildOnce(ctx, fmt.Sprint(key, "@", l.Revision), open, func(s *composite.State) { c.leaves.PutSized(key, s, weigh(s)) })
}

// preparedLeaf runs a shard's program here, where a pin costs no round trip.
func (c *Coordinator) preparedLeaf(ctx context.Context, b *composite.Boundary, p frozenProgram) (*composite.State, error) {
	return c.cached(ctx, fmt.Sprint("horn ", boundaryKey(b), p), func(ctx context.Context) (*composite.State, error) {
		text, err := c.shards.Program(ctx, p.Shard, p.Digest)
		if err != nil {
			return nil, err
		}
		horn, err := composite.ReadDIMACS(bytes.NewReader(text))
		if err != nil {
			return nil, err
		}
		return b.Prepare(p.Shard+"/"+p.Name, horn)
	})
}

// cached returns the state kept under key, which it builds if there is none.
func (c *Coordinator) cached(ctx context.Context, key string, build builder) (*composite.State, error) {
	if s, ok := c.states.Get(key); ok {
		return s, nil
	}
	return c.buildOnce(ctx, key, build, func(s *composite.State) { c.states.PutSized(key, s, weigh(s)) })
}

type builder func(context.Context) (*composite.State, error)

// buildOnce has one of those who want a state build it. If that one leaves first, another begins again.
func (c *Coordinator) buildOnce(ctx context.Context, key string, build builder, keep func(*composite.State)) (*composite.State, error) {
	for {
		shared := c.building.DoChan(key, func() (any, error) {
			s, err := build(ctx)
			if err == nil {
				keep(s)
			} else if ctx.Err() != nil {
				err = errBuilderLeft
			}
			return s, err
		})
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case result := <-shared:
			if s, _ := result.Val.(*composite.State); !errors.Is(result.Err, errBuilderLeft) {
				return s, result.Err
			}
		}
	}
}

var errBuilderLeft = errors.New("the request that was building it has ended")

func isStateLost(err error) bool { return errors.Is(err, leafhost.ErrStateLost) }

// rebuilding runs work again, with anew set, while it fails because a leaf's state was lost.
func rebuilding[T any](ctx context.Context, c *Coordinator, work func(anew bool) (T, error)) (T, error) {
	for attempt := 0; ; attempt++ {
		result, err := work(attempt > 0)
		if !isStateLost(err) || attempt == maxRebuilds {
			return result, err
		}
		c.metrics.rebuilds.Add(ctx, 1)
	}
}

// gather calls each on all the items at once. A failure cancels no other call, since another
// request may be sharing it, and the error is that of the first item to have one.
func gather[T, R any](ctx context.Context, items []T, each func(context.Context, T) (R, error)) ([]R, error) {
	results, errs := make([]R, len(items)), make([]error, len(items))
	var calls errgroup.Group
	calls.SetLimit(fanOut)
	for i, item := range items {
		calls.Go(func() error {
			results[i], errs[i] = each(ctx, item)
			return errs[i]
		})
	}
	if calls.Wait() == nil {
		return results, nil
	}
	for len(errs) > 1 && errs[0] == nil {
		errs = errs[1:]
	}
	return results, errs[0]
}
