package composite

import (
	"context"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Qualifier is a Leaf that can tell which of its answers are doubtful or contested. The answers of any other never are.
type Qualifier interface {
	// Taints is [engine.Leaf.Taints].
	Taints(ctx context.Context, imported []engine.Taint) ([]engine.Taint, error)
	// Members lists the boundary names that are members of its dilemmas and conflicts.
	Members(ctx context.Context) ([]sentence.Expr, error)
	// Withhold is a step to [engine.Leaf.Withholding].
	Withhold(ctx context.Context, names []sentence.Expr) (Step, error)
	// Qualify returns the leaf as it is to be read. Sure came from its Withhold, or is nil.
	Qualify(ctx context.Context, taints []engine.Taint, around engine.Surroundings, sure Leaf) (Leaf, error)
}

// Terms are those on which a composition is judged.
type Terms struct {
	// Private predicates are meant to be each leaf's own, so a guard over one raises no doubt.
	Private []string
	// Pervasive are doubts that every answer rests on.
	Pervasive []engine.Violation
}

func (t Terms) equal(other Terms) bool {
	return slices.Equal(t.Private, other.Private) && slices.EqualFunc(t.Pervasive, other.Pervasive, func(a, b engine.Violation) bool { return a.Message == b.Message })
}

// Judgement is a composition with its doubts, and what is contested in it. No one leaf knows what its imports rest on, so a
// read goes through this. It asks the leaves when it is first read, and only if some has a doubt, a dilemma or a conflict.
type Judgement struct {
	Terms
	state     *State
	suppliers map[string]string
	// seats are in the order of their places, so that what is said of them does not depend on how they were joined.
	seats []seat
	// raised are, by seat, the taints of the doubts that lie between leaves.
	raised [][]engine.Taint

	spread   lazy[spread]
	sure     lazy[State]
	boundary lazy[Local]
	leaves   []lazy[Leaf]
}

// Judge returns the composition's Judgement, which it keeps until it is asked on other terms.
func (s *State) Judge(terms Terms) *Judgement {
	if kept := s.judgement.Load(); kept != nil && kept.equal(terms) {
		return kept
	}
	j := &Judgement{Terms: terms, state: s}
	if s.net != nil && !s.horn.failed {
		j.seats = slices.SortedStableFunc(slices.Values(s.net.leaves), func(a, b seat) int { return strings.Compare(a.leaf.Place(), b.leaf.Place()) })
	}
	j.suppliers = j.findSuppliers()
	for _, l := range j.seats {
		j.raised = append(j.raised, j.between(l))
	}
	j.leaves = make([]lazy[Leaf], len(j.seats))
	s.judgement.Store(j)
	return j
}

func (j *Judgement) seatOf(leaf Leaf) int {
	return slices.IndexFunc(j.seats, func(l seat) bool { return l.leaf.Key() == leaf.Key() })
}

func (j *Judgement) hasReports() bool {
	return slices.ContainsFunc(j.seats, func(l seat) bool { return l.reports })
}

// Outline is a reader of the boundary for comparing and counting. It lists the doubts, but asks no leaf,
// and so does not know what they taint or what is contested.
func (j *Judgement) Outline(ctx context.Context) (*engine.Reader, error) {
	mirror, err := j.state.loaded(ctx)
	if err != nil {
		return nil, err
	}
	return mirror.reader.Amid(j.Surroundings()), nil
}

// Read returns the reader of the boundary.
func (j *Judgement) Read(ctx context.Context) (*engine.Reader, error) {
	mirror, err := j.mirror(ctx)
	if err != nil {
		return nil, err
	}
	return mirror.Reader(), nil
}

func (j *Judgement) mirror(ctx context.Context) (*Local, error) {
	return j.boundary.get(ctx, func() (*Local, error) {
		mirror, err := j.state.loaded(ctx)
		if err != nil {
			return nil, err
		}
		tainted, err := j.taints(ctx)
		if err != nil {
			return nil, err
		}
		var sure *Local
		if j.hasReports() {
			without, err := j.uncontested(ctx)
			if err != nil {
				return nil, err
			}
			if sure, err = without.loaded(ctx); err != nil {
				return nil, err
			}
		}
		return mirror.qualified(tainted.from(func(int, engine.Taint) bool { return true }), j.Surroundings(), sure), nil
	})
}

// Leaf returns one of [State.Leaves] as it is to be read.
func (j *Judgement) Leaf(ctx context.Context, leaf Leaf) (Leaf, error) {
	at := j.seatOf(leaf)
	qualifier, can := leaf.(Qualifier)
	if at < 0 || !can {
		return leaf, nil
	}
	made, err := j.leaves[at].get(ctx, func() (*Leaf, error) {
		tainted, err := j.taints(ctx)
		if err != nil {
			return nil, err
		}
		var sure Leaf
		if j.hasReports() {
			without, err := j.uncontested(ctx)
			if err != nil {
				return nil, err
			}
			sure = without.net.leaves[without.seatOf(leaf)].leaf
		}
		qualified, err := qualifier.Qualify(ctx, j.imports(tainted, at), j.around(at), sure)
		return &qualified, err
	})
	if err != nil {
		return nil, err
	}
	return *made, nil
}

// uncontested returns the composition without the members of its dilemmas and conflicts.
func (j *Judgement) uncontested(ctx context.Context) (*State, error) {
	return j.sure.get(ctx, func() (*State, error) {
		seats := j.state.net.leaves
		members, err := eachQualifier(ctx, seats, func(ctx context.Context, at int, leaf Qualifier) ([]sentence.Expr, error) {
			if !seats[at].reports {
				return nil, nil
			}
			return leaf.Members(ctx)
		})
		if err != nil {
			return nil, err
		}
		names := slices.CompactFunc(slices.SortedFunc(slices.Values(slices.Concat(members...)), sentence.Compare), sentence.Expr.Equal)
		steps, err := eachQualifier(ctx, seats, func(ctx context.Context, at int, leaf Qualifier) (Step, error) {
			if len(names) == 0 && !seats[at].reports {
				return Step{}, nil
			}
			return leaf.Withhold(ctx, names)
		})
		if err != nil {
			return nil, err
		}
		x := j.state.exchange()
		for _, name := range names {
			x.offer(byPin, name.Append(nil), notHeld)
			x.offer(byPrepared, name.Append(nil), notHeld)
		}
		for at, step := range steps {
			if step.Leaf != nil {
				x.record(offerer(at), step)
			}
		}
		return x.settle(ctx)
	})
}
