package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	voidMessage = "only a strict rule without guards, whose goals all match facts on the roster, may conclude a fact on the roster; " +
		"state the fact, or put the rule's predicates on the roster with forced_monotonic_predicate"
	comparisonMessage = "a number is compared with something that is not a number, which never matches; write both as numbers, or neither"
	undecidedMessage  = "derived genl edges or generated rules make this depend on its own absence, so it is not believed; break the cycle"
)

// violations are found when asked for, by running the few rules that could have any, so that writes pay nothing for them.
func (r *Reader) violations() []Violation {
	found := map[string]Violation{}
	add := func(v Violation) bool {
		found[v.Kind+v.Sentence.String()+v.Rule.String()] = v
		return len(found) < MaxReports
	}
	r.model.EachUndecided(func(relation intern.Relation, tuple []intern.Term) {
		add(Violation{Kind: "undecided", Sentence: r.model.Dict.Sentence(relation, tuple), Message: undecidedMessage})
	})
	vocabulary := r.model.Vocabulary(r.model.Dict.Scratch())
	for _, in := range r.model.Program.Instances {
		for _, goals := range program.Alternatives(&in.Rule.Body) {
			if slices.ContainsFunc(goals, func(g *form.Goal) bool { return g.Kind == form.Compare }) {
				r.incomparables(vocabulary, in, goals, add)
			}
			for i := range in.Rule.Heads {
				r.voidFirings(vocabulary, program.Conclusion{Instance: in, Head: &in.Rule.Heads[i]}, goals, add)
			}
		}
	}
	return orEmpty(slices.SortedFunc(maps.Values(found), compareViolations))
}

func compareViolations(a, b Violation) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), sentence.Compare(a.Sentence, b.Sentence), sentence.Compare(a.Rule, b.Rule))
}

// believedSources routes the goals of a forward rule, which no backward conclusion matches.
func believedSources(v program.Vocabulary) program.Router {
	return func(shape intern.Shape, _ bool) []join.Source { return v.Sources(shape, true) }
}

func (r *Reader) incomparables(v program.Vocabulary, in *program.Instance, goals []*form.Goal, add func(Violation) bool) {
	clause := in.Clause(v, believedSources(v), goals, nil).Seal()
	run := join.NewRunner(clause, v.Tables, v.Terms)
	run.Lenient, run.Budget = true, MaxQuerySteps
	run.Emit = func(table.Label) bool {
		if run.Incomparable == nil {
			return true
		}
		// Every such comparison is listed, whichever the join met last.
		for _, goal := range clause.Body.Goals {
			if goal.Kind == join.Compare && mixesNumbers(v.Terms, run.Tuple(goal.Args)) && !add(Violation{
				Kind: "comparison", Rule: in.Rule.Written, Message: comparisonMessage,
				Sentence: form.Fill(goal.Form.Written, bindingsOf(v.Terms, in, clause, run.Values, clause.Body.Goals)),
			}) {
				return false
			}
		}
		return true
	}
	run.Run(clause.Whole(), nil, table.Monotonic)
}

func mixesNumbers(terms *intern.Terms, tuple []intern.Term) bool {
	isNumber := func(t intern.Term) bool { return terms.Expr(t).Kind() == sentence.KindNumber }
	return slices.ContainsFunc(tuple, func(t intern.Term) bool { return isNumber(t) != isNumber(tuple[0]) })
}

func (r *Reader) voidFirings(v program.Vocabulary, c program.Conclusion, goals []*form.Goal, add func(Violation) bool) {
	restricted, void := c.OnRoster(v, goals)
	if !restricted {
		return
	}
	shape := c.Shape(v, c.Head)
	clause := c.Clause(v, believedSources(v), goals, c.Head.Args).Seal()
	run := join.NewRunner(clause, v.Tables, v.Terms)
	run.Budget = MaxQuerySteps
	run.Emit = func(table.Label) bool {
		isReading := func(goal *join.Goal) bool {
			return goal.Kind == join.Match && goal.Form != nil &&
				v.Tables.Get(v.Dict.Lookup(c.Shape(v, &goal.Form.Literal))).Get(run.Tuple(goal.Args)) >= table.Defeated
		}
		return !void && !slices.ContainsFunc(clause.Body.Goals, isReading) || add(Violation{
			Kind: "void", Sentence: v.Terms.Literal(shape.Predicate, false, run.Tuple(clause.HeadArgs)), Rule: c.Rule.Written, Message: voidMessage,
		})
	}
	run.Run(clause.Whole(), nil, table.Monotonic)
}

// bindingsOf names the values that these goals of a clause have bound.
func bindingsOf(terms *intern.Terms, in *program.Instance, clause *join.Clause, values []intern.Term, goals []*join.Goal) map[string]sentence.Expr {
	bindings := map[string]sentence.Expr{}
	for name, term := range in.Fixed {
		bindings[name] = terms.Expr(term)
	}
	for _, goal := range goals {
		for _, slot := range goal.Binds() {
			if name := clause.Names[slot]; name != "" {
				bindings[name] = terms.Expr(values[slot])
			}
		}
	}
	return bindings
}
