package composite

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Local is a Leaf in this process: one reader of an engine value.
type Local struct {
	key, place string
	leaf       *engine.Leaf
	reader     *engine.Reader
	thin       bool
	signs      *Signs
}

func newLocal(key, place string, leaf *engine.Leaf) *Local {
	return &Local{key: key, place: place, leaf: leaf, reader: leaf.Reader()}
}

var lastLocal atomic.Uint64

func newLocalKey() string { return fmt.Sprint("local ", lastLocal.Add(1)) }

// OpenLocal opens a context of a value as a leaf. Proofs say that its steps live in place.
func (b *Boundary) OpenLocal(place string, value *engine.Value, context string) (Step, error) {
	leaf, err := value.Leaf(context, b.predicates)
	return (&Local{key: newLocalKey(), place: place}).stepTo(leaf, err)
}

// OpenThin is OpenLocal for a leaf that hears only the names that bear on it. Its steps have their changes Packed.
// Its Reader lacks the other names until [State.Tell] has given them to it.
func (b *Boundary) OpenThin(place string, value *engine.Value, context string) (Step, error) {
	leaf, err := value.Leaf(context, b.predicates)
	return (&Local{key: newLocalKey(), place: place, thin: true}).stepTo(leaf, err)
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
func (l *Local) Extend(ctx context.Context, names []engine.Name) (Step, error) {
	return l.stepTo(within(ctx, l.leaf).Import(slices.Values(names)))
}

// Import implements Importer.
func (l *Local) Import(ctx context.Context, names Packed) (Step, error) {
	return l.stepTo(within(ctx, l.leaf).Import(names.All()))
}

// Advance moves to a later value of the same knowledge base, for [State.Advance].
func (l *Local) Advance(value *engine.Value) (Step, error) {
	moving := *l
	moving.key = newLocalKey()
	return moving.stepTo(l.leaf.Advance(value))
}

// Compact is a step, for [State.Advance], that drops the terms of old imports. It has no Leaf unless they have piled up.
// Extend does the same when it must, but then every pin on the one State pays for it again.
func (l *Local) Compact(ctx context.Context) (Step, error) {
	bound := within(ctx, l.leaf)
	compact, err := bound.Compact()
	if compact == bound {
		return Step{}, nil
	}
	return l.stepTo(compact, err)
}

// Why implements Leaf. Where a doubt would refuse it, an explanation lists that.
func (l *Local) Why(ctx context.Context, sentences []sentence.Expr, supports int) ([]engine.Explanation, error) {
	explanations, reader := make([]engine.Explanation, len(sentences)), l.reader.Within(ctx, limitsOf(ctx).Engine).Lenient()
	for i, s := range sentences {
		var err error
		if explanations[i], err = reader.Why(s, supports); err != nil {
			return nil, err
		}
	}
	return explanations, nil
}

// Taints implements Qualifier.
func (l *Local) Taints(ctx context.Context, imported []engine.Taint) ([]engine.Taint, error) {
	taints, err := within(ctx, l.leaf).Taints(imported)
	return widen(taints, MaxTaints), err
}

// Members implements Qualifier.
func (l *Local) Members(context.Context) ([]sentence.Expr, error) {
	return slices.DeleteFunc(l.reader.Members(), func(member sentence.Expr) bool {
		_, private := l.leaf.Boundary().Name(member)
		return private != nil
	}), nil
}

// Withhold implements Qualifier.
func (l *Local) Withhold(ctx context.Context, names []sentence.Expr) (Step, error) {
	return l.stepTo(within(ctx, l.leaf).Withholding(append(l.reader.Members(), names...)))
}

// Qualify implements Qualifier.
func (l *Local) Qualify(_ context.Context, taints []engine.Taint, around engine.Surroundings, sure Leaf) (Leaf, error) {
	without, _ := sure.(*Local)
	return l.qualified(taints, around, without), nil
}

func (l *Local) qualified(taints []engine.Taint, around engine.Surroundings, sure *Local) *Local {
	made := *l
	made.reader = l.reader.Amid(around)
	if len(taints) > 0 {
		made.reader = made.reader.Under(taints)
	}
	if sure != nil {
		made.reader = made.reader.Beside(sure.reader)
	}
	return &made
}

func (l *Local) stepTo(leaf *engine.Leaf, err error) (Step, error) {
	if err != nil {
		return Step{}, err
	}
	next := newLocal(l.key, l.place, leaf)
	next.thin = l.thin
	next.signs = next.signsAfter(l)
	step := Step{
		Leaf: next, Dependencies: leaf.Dependencies(), Satisfiable: next.reader.Satisfiable(), Reports: next.reader.HasReports(), Signs: next.signs,
		Needs: Needs{Thin: l.thin, Touched: leaf.Touched(), Merged: next.reader.Merged()},
	}
	if l.thin {
		step.Packed = Pack(leaf.Changed(l.leaf))
	} else {
		step.Changes = leaf.Changes(l.leaf)
	}
	return step, nil
}
