package composite

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Leaf is an immutable reasoner under some imported names. Unlike a prepared leaf it hears
// names of any class, and may take back what it held.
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

// Importer is a Leaf that takes names as the composition keeps them, which spares it their parsing and their memory.
type Importer interface {
	// Import is Leaf.Extend.
	Import(ctx context.Context, names Packed) (Step, error)
}

// Step is a leaf just after it was opened, extended or advanced.
type Step struct {
	Leaf Leaf
	// Changes lists every change in the names that the leaf holds, imports and labels included.
	Changes []engine.Name
	// Packed has any further changes.
	Packed Packed
	// Dependencies are all those among the boundary predicates, changed or not.
	Dependencies []engine.Dependency
	// Satisfiable says that the leaf holds no conflict.
	Satisfiable bool
	Needs
}

// Needs say which names a leaf must hear. The zero Needs hears them all.
type Needs struct {
	// Thin says that it need hear only the names that bear on Touched, as [engine.Leaf.Touched] lists them.
	Thin    bool     `json:"thin,omitempty"`
	Touched []string `json:"touched,omitempty"`
	// Merged says that it reads some symbols as one. The other leaves must then hear what could have merged them.
	Merged bool `json:"merged,omitempty"`
}

// Open returns the composition of one leaf that has imported nothing. Its Changes are all that it holds.
func (b *Boundary) Open(ctx context.Context, opened Step) (*State, error) {
	x := b.emptyState().exchange()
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

// Tell has one of [State.Leaves] hear these boundary predicates from now on or, with none, all of them, so that
// a read inside it sees their names. It returns s itself if the leaf hears them already. No belief changes.
func (s *State) Tell(ctx context.Context, leaf Leaf, predicates ...string) (*State, error) {
	at := s.seatOf(leaf)
	if at < 0 {
		return nil, refuse(sentence.Malformed, "cannot tell a leaf that is not in the composition")
	}
	x := s.exchange()
	if x.want(at, len(predicates) == 0, predicates); !x.mayWiden {
		return s, nil
	}
	return x.settle(ctx)
}

func (s *State) seatOf(leaf Leaf) offerer {
	if s.net == nil {
		return nobody
	}
	return offerer(slices.IndexFunc(s.net.leaves, func(l seat) bool { return l.leaf.Key() == leaf.Key() }))
}

// Local is a Leaf in this process: one reader of an engine value.
type Local struct {
	key, place string
	leaf       *engine.Leaf
	reader     *engine.Reader
	thin       bool
}

func newLocal(key, place string, leaf *engine.Leaf) *Local {
	return &Local{key: key, place: place, leaf: leaf, reader: leaf.Reader()}
}

var lastLocal atomic.Uint64

func newLocalKey() string { return fmt.Sprint("local ", lastLocal.Add(1)) }

// OpenLocal opens a context of a value as a leaf. Proofs say that its steps live in place.
func (b *Boundary) OpenLocal(place string, value *engine.Value, context string) (Step, error) {
	return (&Local{place: place}).open(b, value, context)
}

// OpenThin is OpenLocal for a leaf that hears only the names that bear on it. Its steps have their changes Packed.
// Its Reader lacks the other names until [State.Tell] has given them to it.
func (b *Boundary) OpenThin(place string, value *engine.Value, context string) (Step, error) {
	return (&Local{place: place, thin: true}).open(b, value, context)
}

func (l *Local) open(b *Boundary, value *engine.Value, context string) (Step, error) {
	leaf, err := value.Leaf(context, b.predicates)
	if err != nil {
		return Step{}, err
	}
	return l.stepTo(newLocalKey(), leaf), nil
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

// Import implements Importer.
func (l *Local) Import(_ context.Context, names Packed) (Step, error) {
	leaf, err := l.leaf.Import(names.All())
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
	next := newLocal(key, l.place, leaf)
	next.thin = l.thin
	step := Step{
		Leaf: next, Dependencies: leaf.Dependencies(), Satisfiable: next.reader.Satisfiable(),
		Needs: Needs{Thin: l.thin, Touched: leaf.Touched(), Merged: next.reader.Merged()},
	}
	if l.thin {
		step.Packed = Pack(leaf.Changed(l.leaf))
	} else {
		step.Changes = leaf.Changes(l.leaf)
	}
	return step
}

// bareKey is the key of a leaf with no premises. Prepared leaves know nothing of denials and
// declarations, so a composition of them alone takes on this leaf when it meets one.
const bareKey = "\x00bare"

// engineExchange starts an exchange from s that has at least one engine in it.
func (s *State) engineExchange() (*exchange, error) {
	if s.net != nil {
		return s.exchange(), nil
	}
	bare, err := s.boundary.load(func(func(engine.Name) bool) {})
	if err != nil {
		return nil, err
	}
	x := s.boundary.emptyState().exchange()
	x.record(x.seat(seat{}), Step{Leaf: bare, Satisfiable: true})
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
