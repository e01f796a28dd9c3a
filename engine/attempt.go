package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	nearestRules = 5       // near misses listed
	sampleSize   = 1000    // matches among which the first in content order is shown
	attemptSteps = 1 << 22 // spent on one rule
)

// attempt is how far one rule gets toward a literal that is not believed.
type attempt struct {
	rule    *program.Instance
	matched []sentence.Expr
	passed  int
	// failed is the first goal that has no match, filled in; it is zero if the whole body has one.
	failed   sentence.Expr
	blockers []sentence.Expr // what matched it, if it is an unknown
	void     bool
	hidden   bool
}

func (a attempt) fires() bool { return a.failed.IsZero() }

// stopped says what kept the rule from concluding, if everything that it needs is there.
func (a attempt) stopped() (Reason, *Cause) {
	written := a.rule.Rule.Written
	switch {
	case a.blockers != nil && !a.hidden && a.rule.Mode <= form.Backward:
		message := fmt.Sprintf("the guard %s does not hold", a.failed)
		if len(a.blockers) > 0 {
			message += ", because of " + spellAll(a.blockers)
		}
		return Excepted, &Cause{Message: message, Rule: written, Guard: a.failed, Matched: a.blockers}
	case !a.fires():
	case a.hidden:
		except := sentence.Literal(vocab.Except, written)
		return Excepted, &Cause{Message: fmt.Sprintf("a rule would conclude it, but %s hides that rule", except), Rule: written, Guard: except}
	case a.rule.Mode == form.Inert:
		return Inert, &Cause{Message: "only an inert rule would conclude it", Rule: written}
	case a.void:
		return Void, &Cause{Message: voidMessage, Rule: written, Matched: a.matched}
	}
	return "", nil
}

func nearMisses(literal sentence.Expr, attempts []attempt) *Cause {
	cause := &Cause{Message: fmt.Sprintf("%s is not stated, and no rule could conclude it", literal)}
	for _, a := range attempts {
		if !a.fires() && !a.hidden && a.rule.Mode <= form.Backward && len(cause.Nearest) < nearestRules {
			cause.Message = fmt.Sprintf("%s is not stated, and every rule that could conclude it has a goal that fails", literal)
			cause.Nearest = append(cause.Nearest, NearMiss{Rule: a.shown(), Matched: a.matched, Failed: a.failed})
		}
	}
	return cause
}

// shown is the rule as written, or the declaration that it stands for.
func (a attempt) shown() sentence.Expr {
	if a.rule.Spelling == 0 {
		return a.rule.Rule.Body.Goals[0].Written
	}
	return a.rule.Rule.Written
}

// attempts tries every rule whose head could make the literal hold, and lists the furthest first.
func (q *question) attempts(shape intern.Shape, tuple []intern.Term) []attempt {
	v := q.model.Vocabulary(q.terms)
	v.Tables = &q.tables
	var attempts []attempt
	hidden := q.hiddenRules(v)
	for _, predicate := range v.Taxonomy().Feeding(shape.Predicate, shape.Denied) {
		shape.Predicate = predicate
		relation := v.Dict.Lookup(shape)
		inForce := q.model.Program.Conclusions[relation]
		for i, c := range slices.Concat(inForce, hidden[relation]) {
			for _, goals := range program.Alternatives(&c.Rule.Body) {
				if a, unifies := q.attempt(v, c, goals, tuple); unifies {
					a.hidden = i >= len(inForce)
					attempts = append(attempts, a)
				}
			}
		}
	}
	slices.SortFunc(attempts, func(a, b attempt) int {
		return cmp.Or(cmp.Compare(b.passed, a.passed), sentence.Compare(a.rule.Rule.Written, b.rule.Rule.Written), sentence.Compare(a.failed, b.failed))
	})
	return attempts
}

// hiddenRules lists the heads of the stated rules that an except hides.
func (q *question) hiddenRules(v program.Vocabulary) map[intern.Relation][]program.Conclusion {
	if !q.model.HidesRules() {
		return nil
	}
	hidden := map[intern.Relation][]program.Conclusion{}
	for p := range q.model.Premises(statedRules, nil) {
		if !q.model.HidesRule(p.Tuple[0]) {
			continue
		}
		rule := v.Dict.Spelled(p.Tuple[1])
		in := &program.Instance{Rule: rule, Mode: rule.Mode, Identity: p.Tuple[0], Spelling: p.Tuple[1]}
		for i := range rule.Heads {
			relation := v.Dict.Lookup(v.Shape(&rule.Heads[i]))
			hidden[relation] = append(hidden[relation], program.Conclusion{Instance: in, Head: &rule.Heads[i]})
		}
	}
	delete(hidden, 0)
	return hidden
}

// attempt adds one goal at a time, in the order that a person would try them, until there is no match.
func (q *question) attempt(v program.Vocabulary, c program.Conclusion, goals []*form.Goal, tuple []intern.Term) (attempt, bool) {
	route := believedSources(v)
	if c.Mode == form.Backward {
		route = v.Sources
	}
	clause := c.Clause(v, route, goals, c.Head.Args).Seal()
	order := program.InOrder(clause, join.Matching(0, clause.HeadArgs...))
	run := join.NewRunner(clause, v.Tables, v.Terms)
	var values []intern.Term
	done := 0
	for ; done < len(order); done++ {
		found := firstMatch(run, v.Terms, clause.Entry(clause.HeadArgs, order[1:done+1]), order[:done+1], tuple)
		if found == nil {
			break
		}
		values = found
	}
	if values == nil {
		return attempt{}, false
	}
	a := attempt{rule: c.Instance, passed: done}
	a.void, _ = c.OnRoster(v, goals)
	bindings := bindingsOf(v.Terms, c.Instance, clause, values, order[:done])
	for _, goal := range order[1:done] {
		if goal.Kind == join.Match && goal.Form != nil {
			a.matched = append(a.matched, form.Fill(goal.Form.Written, bindings))
		}
	}
	if done == len(order) {
		return a, true
	}
	failed := order[done]
	if failed.Form == nil { // no generator's match gives this rule, or a declaration wants a symbol
		return attempt{}, false
	}
	a.failed = form.Fill(failed.Form.Written, bindings)
	if failed.Kind == join.Unknown && !slices.ContainsFunc(order[done:], func(g *join.Goal) bool { return g.Kind == join.Match }) {
		copy(run.Values, values)
		a.blockers = blockers(run, v, c.Instance, failed)
	}
	return a, true
}

// firstMatch returns the values of a match of some goals, or nil.
func firstMatch(run *join.Runner, terms *intern.Terms, entry *join.Entry, goals []*join.Goal, tuple []intern.Term) []intern.Term {
	var slots []join.Slot
	for _, goal := range goals {
		slots = append(slots, goal.Binds()...)
	}
	var values, least []intern.Term
	sampled := 0
	run.Budget = run.Steps + attemptSteps
	run.Emit = func(table.Label) bool {
		if bound := run.Tuple(slots); values == nil || slices.CompareFunc(bound, least, terms.Compare) < 0 {
			values, least = append(values[:0:0], run.Values...), bound
			if values == nil {
				values = []intern.Term{}
			}
		}
		sampled++
		return sampled < sampleSize
	}
	run.Run(entry, tuple, table.Monotonic)
	return values
}

// blockers lists the facts of the first match within a guard.
func blockers(run *join.Runner, v program.Vocabulary, in *program.Instance, guard *join.Goal) []sentence.Expr {
	var first []sentence.Expr
	for _, alternative := range guard.Within {
		sampled := 0
		run.Within(&join.Goal{Within: []*join.Body{alternative}}, func(table.Label) bool {
			facts := []sentence.Expr{}
			for _, goal := range alternative.Goals {
				if goal.Kind == join.Match {
					shape := in.Shape(v, &goal.Form.Literal)
					facts = append(facts, v.Terms.Literal(shape.Predicate, shape.Denied, run.Tuple(goal.Args)))
				}
			}
			if first == nil || compareAll(facts, first) < 0 {
				first = facts
			}
			sampled++
			return sampled < sampleSize
		})
	}
	return first
}
