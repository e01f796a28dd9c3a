package doubt

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A denial, or an except, meets its fact in a join that no rule spells out: (not (allowed |1001|)) leaves (allowed 1001) standing.
// So the two are watched as the body of a rule. For a denial it would conclude each under the other's terms, which taints
// whichever could lose. For an except it would conclude the fact, which is tainted whatever supports it.

// opposites adds a watch wherever facts and their denials, or their excepts, hold kinds of term that could look alike.
func (s *Set) opposites(now *Beliefs, watches []watch) []watch {
	for against, theirs := range s.classes.All() {
		shape := now.Dict.Shape(against)
		hides := shape.Kind == intern.Hidden
		if !hides && (shape.Kind != intern.Fact || !shape.Denied) {
			continue
		}
		shape = shape.As(intern.Fact)
		shape.Denied = shape.Denied && hides
		facts := now.Dict.Lookup(shape)
		ours, apart := s.columnsOf(facts), func(a, b classes) bool { return !a.mayResemble(b) }
		if ours == nil || slices.EqualFunc(ours, *theirs, apart) {
			continue
		}
		w := watch{name: fmt.Sprintln("against", now.Dict.Expr(shape.Predicate), shape.Width, shape.Denied, hides), width: 2 * shape.Width}
		if i, known := slices.BinarySearchFunc(s.watches, w, compareWatches); known {
			watches = append(watches, s.watches[i])
			continue
		}
		w.rules = []*rule{now.joining(facts, against, facts)}
		if hides {
			w.rules[0].except = w.rules[0].literals[1]
		} else {
			w.rules = append(w.rules, now.joining(facts, against, against))
		}
		watches = append(watches, w)
	}
	return watches
}

// joining is the rule that matches a row of two relations alike, and concludes it of a third.
func (b *Beliefs) joining(first, second, head intern.Relation) *rule {
	args := make([]sentence.Expr, b.Dict.Shape(head).Width)
	for i := range args {
		args[i] = sentence.Var(strconv.Itoa(i))
	}
	relations := []intern.Relation{first, second}
	var goals []*form.Goal
	for _, relation := range relations {
		shape := b.Dict.Shape(relation)
		goals = append(goals, &form.Goal{Literal: form.Literal{Denied: shape.Denied, Predicate: b.Dict.Expr(shape.Predicate), Args: args}})
	}
	in, unrouted := program.Instance{Rule: &form.Rule{}}, func(intern.Shape, bool) []join.Source { return nil }
	clause := in.Clause(program.Vocabulary{Dict: b.Dict, Terms: &b.Dict.Terms, Tables: &table.Set{}}, unrouted, goals, args)
	for i, relation := range relations {
		clause.Body.Goals[i].Sources = []join.Source{{Relation: relation}}
	}
	clause.Head = head
	return newRule(clause.Seal(), nil, true)
}
