package composite

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Leaf is an immutable reasoner under some imported names. Unlike a prepared leaf it hears
// every name, and may take back what it held.
type Leaf interface {
	// Key is equal for leaves with the same premises, whatever they have imported.
	Key() string
	// Place says where the leaf's steps of a proof live.
	Place() string
	// Extend imports each name at its label, in place of any earlier import. A Gone name is withdrawn.
	Extend(ctx context.Context, names []engine.Name) (Step, error)
	// Why explains each sentence, with up to supports other proofs. An import is a step by engine.ByImport.
	Why(ctx context.Context, sentences []sentence.Expr, supports int) ([]engine.Explanation, error)
}

// Step is a leaf just after it was opened, extended or advanced.
type Step struct {
	Leaf Leaf
	// Changes lists every change in the names that the leaf holds, imports and labels included.
	Changes []engine.Name
	// Dependencies are all those among the boundary predicates, changed or not.
	Dependencies []engine.Dependency
	// Satisfiable says that the leaf holds no conflict.
	Satisfiable bool
}

// Open returns the composition of one leaf that has imported nothing. Its Changes are all that it holds.
func (b *Boundary) Open(ctx context.Context, opened Step) (*State, error) {
	x := (&State{boundary: b, net: &network{}}).exchange()
	x.record(x.seat(seat{}), opened)
	return x.settle(ctx)
}

// Advance follows leaves whose premises changed. Each step is under the key of the leaf, one of
// [State.Leaves], that it came from, and has kept that leaf's imports.
func (s *State) Advance(ctx context.Context, steps map[string]Step) (*State, error) {
	x, err := s.engineExchange()
	if err != nil {
		return nil, err
	}
	found := 0
	for i, l := range x.leaves {
		if step, ok := steps[l.leaf.Key()]; ok {
			x.record(offerer(i), step)
			found++
		}
	}
	if found < len(steps) {
		return nil, refuse(sentence.Malformed, "cannot advance a leaf that is not in the composition")
	}
	return x.settle(ctx)
}

// Local is a Leaf in this process: one reader of an engine value.
type Local struct {
	key, place string
	leaf       *engine.Leaf
	reader     *engine.Reader
}

func newLocal(key, place string, leaf *engine.Leaf) *Local {
	return &Local{key, place, leaf, leaf.Reader()}
}

var lastLocal atomic.Uint64

func newLocalKey() string { return fmt.Sprint("local ", lastLocal.Add(1)) }

// OpenLocal opens a context of a value as a leaf. Proofs say that its steps live in place.
func (b *Boundary) OpenLocal(place string, value *engine.Value, context string) (Step, error) {
	leaf, err := value.Leaf(context, b.predicates)
	if err != nil {
		return Step{}, err
	}
	return (&Local{place: place}).stepTo(newLocalKey(), leaf), nil
}

// Key implements Leaf.
func (l *Local) Key() string { return l.key }

// Place implements Leaf.
func (l *Local) Place() string { return l.place }

// Reader reads the leaf, private facts included.
func (l *Local) Reader() *engine.Reader { return l.reader }

// Work is what the engine did to make this leaf.
func (l *Local) Work() engine.Work { return l.leaf.Work() }

// Extend implements Leaf.
func (l *Local) Extend(_ context.Context, names []engine.Name) (Step, error) {
	leaf, err := l.leaf.Extend(names)
	if err != nil {
		return Step{}, err
	}
	return l.stepTo(l.key, leaf), nil
}

// Advance moves to a later value of the same knowledge base, for [State.Advance].
func (l *Local) Advance(value *engine.Value) (Step, error) {
	leaf, err := l.leaf.Advance(value)
	if err != nil {
		return Step{}, err
	}
	return l.stepTo(newLocalKey(), leaf), nil
}

// Why implements Leaf.
func (l *Local) Why(_ context.Context, sentences []sentence.Expr, supports int) ([]engine.Explanation, error) {
	explanations := make([]engine.Explanation, len(sentences))
	for i, s := range sentences {
		var err error
		if explanations[i], err = l.reader.Why(s, supports); err != nil {
			return nil, err
		}
	}
	return explanations, nil
}

func (l *Local) stepTo(key string, leaf *engine.Leaf) Step {
	return Step{
		Leaf:         newLocal(key, l.place, leaf),
		Changes:      leaf.Changes(l.leaf),
		Dependencies: leaf.Dependencies(),
		Satisfiable:  leaf.Reader().Satisfiable(),
	}
}

// bareKey is the key of a leaf with no premises. Prepared leaves know nothing of denials and
// declarations, so a composition of them alone takes on this leaf when it meets one.
const bareKey = "\x00bare"

// engineExchange starts an exchange from s that has at least one engine in it.
func (s *State) engineExchange() (*exchange, error) {
	if s.net != nil {
		return s.exchange(), nil
	}
	bare, err := s.boundary.load(nil)
	if err != nil {
		return nil, err
	}
	x := (&State{boundary: s.boundary, net: &network{}}).exchange()
	x.seat(seat{leaf: bare, satisfiable: true})
	x.adopt(s)
	return x, nil
}

func (s *State) withEngine() (*State, error) {
	x, err := s.engineExchange()
	if err != nil {
		return nil, err
	}
	x.cost.Add(s.cost)
	return x.settle(context.Background())
}
