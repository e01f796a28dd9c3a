package doubt

import (
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A denial meets its fact in a join that no rule spells out: (not (allowed |1001|)) leaves (allowed 1001) standing.
// So the two are watched as the body of a rule that would conclude each under the other's terms, which taints whichever could lose.

// opposites adds a watch for each predicate whose facts and denials hold kinds of term that could look alike.
func (s *Set) opposites(now *Beliefs, watches []watch) []watch {
	for denials, theirs := range s.classes.All() {
		shape := now.Dict.Shape(denials)
		if shape.Kind != intern.Fact || !shape.Denied {
			continue
		}
		shape.Denied = false
		facts := now.Dict.Lookup(shape)
		ours, apart := s.columnsOf(facts), func(a, b classes) bool { return !a.mayResemble(b) }
		if ours == nil || slices.EqualFunc(ours, *theirs, apart) {
			continue
		}
		name := "denials " + now.Dict.Expr(shape.Predicate).String() + " " + strconv.Itoa(shape.Width)
		if i, known := slices.BinarySearchFunc(s.watches, watch{name: name}, compareWatches); known {
			watches = append(watches, s.watches[i])
			continue
		}
		w := watch{name: name, width: 2 * shape.Width}
		for _, head := range [...]intern.Relation{facts, denials} {
			w.rules = append(w.rules, newRule(now.bothWays(shape, head), nil, true))
		}
		watches = append(watches, w)
	}
	return watches
}

// bothWays is the clause that joins the facts of a shape with their denials.
func (b *Beliefs) bothWays(shape intern.Shape, head intern.Relation) *join.Clause {
	fact := form.Literal{Predicate: b.Dict.Expr(shape.Predicate), Args: make([]sentence.Expr, shape.Width)}
	for i := range fact.Args {
		fact.Args[i] = sentence.Var(strconv.Itoa(i))
	}
	denial := fact
	denial.Denied = true
	own := func(shape intern.Shape, _ bool) []join.Source { return []join.Source{{Relation: b.Dict.Lookup(shape)}} }
	in := program.Instance{Rule: &form.Rule{}}
	clause := in.Clause(program.Vocabulary{Dict: b.Dict, Terms: &b.Dict.Terms, Tables: &table.Set{}}, own, []*form.Goal{{Literal: fact}, {Literal: denial}}, fact.Args)
	clause.Head = head
	return clause.Seal()
}
