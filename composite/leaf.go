package composite

import (
	"context"
	"slices"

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
	// Reports says that it holds a dilemma or a conflict.
	Reports bool
	// Signs are nil from a leaf that is no Qualifier.
	Signs *Signs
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
	if err := checkRoom(ctx, opened.Packed.heldBytes()); err != nil {
		return nil, err
	}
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
			if err := checkRoom(ctx, step.Packed.heldBytes()); err != nil {
				return nil, err
			}
			x.record(offerer(i), step)
			found++
		}
	}
	if found < len(steps) {
		return nil, refuse(sentence.Malformed, "cannot advance a leaf that is not in the composition")
	}
	return x.settle(ctx)
}

// Hears reports whether one of [State.Leaves] has the names of all those of these predicates that are on the boundary.
func (s *State) Hears(leaf Leaf, predicates []string) bool {
	at := s.seatOf(leaf)
	return at >= 0 && !slices.ContainsFunc(predicates, func(name string) bool {
		t, shared := s.boundary.topicOfPredicate(name)
		return shared && !s.net.leaves[at].hears[t]
	})
}

// Tell returns a State in which the leaf Hears the predicates, as it then will in all that are made from that. No belief changes.
func (s *State) Tell(ctx context.Context, leaf Leaf, predicates []string) (*State, error) {
	at := s.seatOf(leaf)
	if at < 0 {
		return nil, refuse(sentence.Malformed, "cannot tell a leaf that is not in the composition")
	}
	x := s.exchange()
	x.want(at, false, predicates)
	return x.settle(ctx)
}

func (s *State) seatOf(leaf Leaf) offerer {
	if s.net == nil {
		return nobody
	}
	return offerer(slices.IndexFunc(s.net.leaves, func(l seat) bool { return l.leaf.Key() == leaf.Key() }))
}

// bareKey is the key of a leaf with no premises. Prepared leaves know nothing of denials and
// declarations, so a composition of them alone takes on this leaf when it meets one.
const bareKey = "\x00bare"

// engineExchange starts an exchange from s that has at least one engine in it.
func (s *State) engineExchange() (*exchange, error) {
	if s.net != nil {
		return s.exchange(), nil
	}
	bare, err := s.boundary.load(context.Background(), func(func(engine.Name) bool) {})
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
