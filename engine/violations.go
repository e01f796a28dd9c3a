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
	undecidedMessage = "derived genl edges or generated rules make this depend on its own absence, so it is not believed; break the cycle"
)

// maxVoidSteps bounds the search for one rule's void firings: some seconds' work.
const maxVoidSteps = 500_000_000

// violations other than doubts are found when asked for, by running the few rules that could have any, so that writes pay nothing for them.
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
			for i := range in.Rule.Heads {
				r.voidFirings(vocabulary, program.Conclusion{Instance: in, Head: &in.Rule.Heads[i]}, goals, add)
			}
		}
	}
	all := append(slices.Collect(maps.Values(found)), r.Doubts(MaxReports)...)
	slices.SortFunc(all, compareViolations)
	return orEmpty(all[:min(len(all), MaxReports)])
}

func compareViolations(a, b Violation) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), sentence.Compare(a.Sentence, b.Sentence), sentence.Compare(a.Rule, b.Rule),
		compareAll(a.Facts, b.Facts), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Shard, b.Shard))
}

// believedSources routes the goals of a forward rule, which no backward conclusion matches.
func believedSources(v program.Vocabulary) program.Router {
	return func(shape intern.Shape, _ bool) []join.Source { return v.Sources(shape, true) }
}

func (r *Reader) voidFirings(v program.Vocabulary, c program.Conclusion, goals []*form.Goal, add func(Violation) bool) {
	restricted, void := c.OnRoster(v, goals)
	if !restricted {
		return
	}
	shape := c.Shape(v, c.Head)
	clause := c.Clause(v, believedSources(v), goals, c.Head.Args).Seal()
	run := join.NewRunner(clause, v.Tables, v.Terms)
	run.Budget = maxVoidSteps
	run.Emit = func(table.Label) bool {
		isReading := func(goal *join.Goal) bool {
			return goal.Kind == join.Match && goal.Form != nil &&
				v.Tables.Get(v.Dict.Lookup(c.Shape(v, &goal.Form.Literal))).Get(run.Tuple(goal.Args)) >= table.Defeated
		}
		return !void && !slices.ContainsFunc(clause.Body.Goals, isReading) || add(Violation{
			Kind: "void", Sentence: v.Terms.Literal(shape.Predicate, false, run.Tuple(clause.HeadArgs)), Rule: c.Rule.Written, RuleName: c.Rule.Name, Message: voidMessage,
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
			if name := clause.Names[slot]; name != "" && !form.Anonymous(name) {
				bindings[name] = terms.Expr(values[slot])
			}
		}
	}
	return bindings
}
