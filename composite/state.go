package composite

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// State is a composition at rest.
type State struct {
	boundary *Boundary
	horn     block
	// net is nil while the composition is prepared leaves and plain names alone.
	// Then horn is all of it, and the names given to horn are the pins.
	net  *network
	cost Cost
	// mirror is the true names loaded into an engine, once a Reader was asked for.
	mirror    lazy[Local]
	judgement atomic.Pointer[Judgement]
}

// Boundary is the boundary that the composition was made over.
func (s *State) Boundary() *Boundary { return s.boundary }

// Cost is what the operation that made s did.
func (s *State) Cost() Cost { return s.cost }

// Join composes its operands. The private predicates of each stay its own.
func Join(ctx context.Context, first *State, others ...*State) (*State, error) {
	base := first
	for _, s := range others {
		if s.boundary != first.boundary {
			return nil, refuse(sentence.NotOnBoundary, "cannot join compositions made over different boundaries, (%s) and (%s): make them over one",
				strings.Join(first.boundary.Predicates(), " "), strings.Join(s.boundary.Predicates(), " "))
		}
		if s.outweighs(base) {
			base = s
		}
	}
	rest := slices.DeleteFunc(append([]*State{first}, others...), func(s *State) bool { return s == base })
	if base.net != nil {
		x := base.exchange()
		for _, s := range rest {
			x.adopt(s)
		}
		return x.settle(ctx)
	}
	joined := &State{boundary: base.boundary, horn: base.horn}
	for _, s := range rest {
		run := base.boundary.propagate(joined.horn)
		run.absorb(&s.horn)
		horn, cost := run.finish()
		joined.horn = horn
		joined.cost.Add(cost)
	}
	return joined, nil
}

// outweighs reports whether it is cheaper to add other to s than s to other.
func (s *State) outweighs(other *State) bool {
	switch {
	case s.net != nil && other.net != nil:
		return s.net.ledger.len() > other.net.ledger.len()
	case s.net != nil || other.net != nil:
		return s.net != nil
	}
	return s.horn.weight() > other.horn.weight()
}

// Pin adds boundary literals as monotonic premises. Any other literal is refused as not-on-boundary.
func (s *State) Pin(ctx context.Context, literals ...sentence.Expr) (*State, error) {
	names, plain := make([]name, 0, 1), true
	for _, literal := range literals {
		n, err := s.boundary.lookup(literal)
		if err != nil {
			return nil, err
		}
		names, plain = append(names, n), plain && n.plain
	}
	if s.net == nil && plain {
		run := s.boundary.propagate(s.horn)
		for _, n := range names {
			run.give(n.text, &input{n.literal, engine.Pinned})
		}
		pinned := &State{boundary: s.boundary}
		pinned.horn, pinned.cost = run.finish()
		pinned.cost.K = len(names)
		return pinned, nil
	}
	x, err := s.engineExchange()
	if err != nil {
		return nil, err
	}
	x.cost.K = len(names)
	for _, n := range names {
		x.offer(byPin, []byte(n.text), engine.Pinned)
	}
	return x.settle(ctx)
}

// Refuted reports whether a clause of a prepared leaf concluded false. Then there are no facts to read.
func (s *State) Refuted() bool { return s.horn.failed }

// Satisfiable reports whether the composition holds no conflict, private ones included, and is not refuted.
func (s *State) Satisfiable() bool {
	return !s.horn.failed && (s.net == nil || !slices.ContainsFunc(s.net.leaves, func(l seat) bool { return !l.satisfiable }))
}

// Holds reports whether a boundary literal is among the true names.
func (s *State) Holds(literal sentence.Expr) (bool, error) {
	n, err := s.boundary.lookup(literal)
	if err != nil || s.horn.failed {
		return false, err
	}
	if s.net != nil {
		return s.entryOf([]byte(n.text)).from != nobody, nil
	}
	s.boundary.index.RLock()
	defer s.boundary.index.RUnlock()
	if m := s.boundary.index.mentions[n.text]; m != nil {
		return s.horn.holds(m, new(Cost)), nil
	}
	return s.horn.given.Has(n.text), nil
}

// Leaves lists the leaves that are not prepared ones, as they stand under the composition's names.
// Reading one, by way of [Judgement.Leaf], shows its private facts. It is not the leaf alone, so do not start a composition from it.
func (s *State) Leaves() []Leaf {
	var leaves []Leaf
	if s.net != nil {
		for _, l := range s.net.leaves {
			if l.leaf.Key() != bareKey {
				leaves = append(leaves, l.leaf)
			}
		}
	}
	return leaves
}
