package engine

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Label is a class, then a depth. A smaller label is a better one, and a fact
// always has a support made of facts with better labels.
type Label uint32

// Pinned is the label of a monotonic premise.
const Pinned Label = 0

// Class is the class that the label stands for.
func (l Label) Class() Class { return classOf(table.Label(l)) }

// Name is a boundary literal as a leaf holds it or, if Gone, no longer holds it.
type Name struct {
	Literal sentence.Expr
	Label   Label
	Gone    bool
}

// Boundary is the set of predicates whose facts cross between the leaves of a composition.
type Boundary struct {
	predicates map[string]bool
}

// NewBoundary refuses a built-in predicate: declarations cross by what they mention.
func NewBoundary(predicates ...string) (Boundary, error) {
	b := Boundary{predicates: make(map[string]bool, len(predicates))}
	for _, name := range predicates {
		if name == "" || vocab.Reserved(name) || vocab.Builtin(name) {
			return Boundary{}, sentence.Expr{}.Errorf(sentence.Malformed,
				"%s cannot be on a boundary: name predicates of your own, and the declarations about them will cross too", sentence.Symbol(name))
		}
		b.predicates[name] = true
	}
	return b, nil
}

// Predicates lists them in order.
func (b Boundary) Predicates() []string { return slices.Sorted(maps.Keys(b.predicates)) }

// Name returns s in its one canonical form, or refuses it if it is not one of the boundary's names.
func (b Boundary) Name(s sentence.Expr) (sentence.Expr, error) {
	st, err := b.statement(s)
	if err != nil {
		return sentence.Expr{}, err
	}
	return st.Fact.Expr(), nil
}

func (b Boundary) statement(s sentence.Expr) (form.Statement, error) {
	st, err := form.Sentence(s)
	if err != nil {
		return st, err
	}
	if st.Rule != nil || st.Excepts > 0 || st.Context != "" || !b.holds(st.Fact.Predicate.Text(), st.Fact.Args) {
		return st, s.Errorf(sentence.NotOnBoundary,
			"%s is neither a literal of a boundary predicate nor a declaration about those alone; add its predicate to the boundary", s)
	}
	return st, nil
}

func (b Boundary) holds(predicate string, args []sentence.Expr) bool {
	if b.predicates[predicate] {
		return true
	}
	if !vocab.Declarations.Has(predicate) || !form.WellShaped(predicate, args) {
		return false
	}
	for i, arg := range args {
		carriedByGenl := i == 2 && arg.Text() == vocab.Genl && vocab.Carriers.Has(predicate)
		if arg.Kind() != sentence.KindNumber && !b.predicates[arg.Text()] && !carriedByGenl {
			return false
		}
	}
	return true
}
