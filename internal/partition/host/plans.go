package host

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/raftfsm"
)

// planned is the common shard at one revision, with its rules placed.
type planned struct {
	revision uint64
	plan     *placement.Plan
	shape    *partition.Shape
}

func plan(s state) (*planned, error) {
	p, err := analyse(s.role.shape.Keys, s.value)
	if err != nil {
		return nil, err
	}
	return &planned{s.revision, p, partition.Planned(s.role.shape.Definition, p)}, nil
}

// plans places the rules again only when a write has changed them, or the definition.
type plans struct {
	host *Host
	kept *idle.Cache[uint64, *planned]

	mu     sync.Mutex
	newest *planned
}

func newPlans(h *Host) *plans {
	return &plans{host: h, kept: idle.New[uint64, *planned](idle.Limits{Items: 8, Idle: time.Minute})}
}

func (ps *plans) at(ctx context.Context, s state) (p *planned, err error) {
	if p, found := ps.kept.Get(s.revision); found {
		return p, nil
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if last := ps.newest; last != nil && last.revision <= s.revision {
		err = ps.host.between(ctx, last.revision, s.revision, func(e engine.Edit) bool {
			if e.Source == partition.Source || placement.Shapes(e.Sentence) {
				last = nil
			}
			return last != nil
		})
		if err == nil && last != nil {
			p = &planned{s.revision, last.plan, last.shape}
		}
	}
	if p == nil {
		if p, err = plan(s); err != nil {
			return nil, err
		}
	}
	if ps.kept.Put(s.revision, p); ps.newest == nil || ps.newest.revision < s.revision {
		ps.newest = p
	}
	return p, nil
}

// between visits edits that, in order, lead from one revision to another. It fails as not-found if either is given up.
func (h *Host) between(ctx context.Context, from, to uint64, visit func(engine.Edit) bool) error {
	if from == to {
		return nil
	}
	store, err := h.config.Store.View()
	if err != nil {
		return err
	}
	defer store.Close()
	var unread error
	err = store.Between(from, to, func(stored raftfsm.Edit) bool {
		var e engine.Edit
		e, unread = editOf(stored)
		return unread == nil && ctx.Err() == nil && visit(e)
	})
	return cmp.Or(unread, h.gone(err, min(from, to)), context.Cause(ctx))
}

func editOf(stored raftfsm.Edit) (e engine.Edit, err error) {
	e = engine.Edit{Premise: engine.Premise{Context: stored.Context, Source: stored.Source}, Removed: stored.Removed}
	if stored.Monotonic {
		e.Strength = engine.Monotonic
	}
	e.Sentence, err = sentence.Parse(cmp.Or(stored.Spelling, stored.Key))
	return e, err
}
