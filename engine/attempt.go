package engine

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	nearestRules    = 5    // near misses listed
	nearestBranches = 10   // other branches listed for each
	sampleSize      = 1000 // matches among which the first in content order is shown
)

// attempt is how far one alternative of a rule gets toward a literal that is not believed.
type attempt struct {
	rule    *program.Instance
	matched []sentence.Expr
	passed  int
	// failed is a goal that has no match beside those, filled in. It is zero if the whole body has one, which concludes head.
	failed   sentence.Expr
	head     []intern.Term
	blockers []sentence.Expr // what matched it, if it is an unknown and only unknowns fail
	void     bool
	hidden   bool
	// missesBackward says that failed is in a forward rule, and reads a predicate that a backward rule concludes.
	missesBackward bool
}

func (a attempt) fires() bool { return a.failed.IsZero() }

// shown is the rule as written, or the declaration that it stands for.
func (a attempt) shown() sentence.Expr {
	if a.rule.Spelling == 0 && len(a.rule.Rule.Body.Goals) > 0 {
		return a.rule.Rule.Body.Goals[0].Written
	}
	return a.rule.Rule.Written
}

func compareAttempts(a, b attempt) int {
	return cmp.Or(cmp.Compare(b.passed, a.passed), sentence.Compare(a.rule.Rule.Written, b.rule.Rule.Written), sentence.Compare(a.failed, b.failed))
}

// vocabulary reads the tables that answer the question.
func (q *question) vocabulary() program.Vocabulary {
	v := q.model.Vocabulary(q.terms)
	v.Tables = &q.tables
	return v
}

// attempts tries every rule whose head could make a literal hold, and lists the furthest first. The tuple has 0 where any term will do.
func (q *question) attempts(shape intern.Shape, tuple []intern.Term) []attempt {
	v := q.vocabulary()
	var attempts []attempt
	hidden := q.hiddenRules(v)
	for _, predicate := range v.Taxonomy().Feeding(shape.Predicate, shape.Denied) {
		shape.Predicate = predicate
		relation := v.Dict.Lookup(shape)
		inForce := q.model.Program.Conclusions(relation)
		for i, c := range slices.Concat(inForce, hidden[relation]) {
			for _, goals := range program.Alternatives(&c.Rule.Body) {
				if a, unifies := q.attempt(v, c, goals, tuple); unifies {
					a.hidden = i >= len(inForce)
					attempts = append(attempts, a)
				}
			}
		}
	}
	slices.SortFunc(attempts, compareAttempts)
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

func (q *question) attempt(v program.Vocabulary, c program.Conclusion, goals []*form.Goal, tuple []intern.Term) (attempt, bool) {
	route := believedSources(v)
	if c.Mode == form.Backward {
		route = v.Asking
	}
	clause := c.Clause(v, route, goals, c.Head.Args).Seal()
	t := trial{run: q.model.Runner(clause, v.Tables, v.Terms), clause: clause, asked: join.Matching(0)}
	for i, term := range tuple {
		if term != 0 {
			t.asked.Args, t.terms = append(t.asked.Args, clause.HeadArgs[i]), append(t.terms, term)
		}
	}
	if t.values, _ = t.with(); t.values == nil {
		return attempt{}, false
	}
	if c.Via != nil {
		if generated, _ := t.with(clause.Body.Goals[0]); generated == nil {
			return attempt{}, false
		}
	}
	if readsConcluded(v.Dict, clause) {
		t.untilFailure(func(part *join.Clause) *join.Runner {
			asked, err := q.model.Ask(q.terms, []*join.Clause{part})
			if err != nil {
				q.model.Meter().Stop(err)
			}
			return q.model.Runner(clause, &asked.Tables, v.Terms)
		})
	} else {
		t.asFarAsPossible()
	}
	if slices.ContainsFunc(t.failed, func(g *join.Goal) bool { return g.Form == nil }) { // no generator's match gives this rule, or a declaration wants a symbol
		return attempt{}, false
	}
	a := attempt{rule: c.Instance, passed: len(t.held)}
	a.void, _ = c.OnRoster(v, goals)
	bindings := bindingsOf(v.Terms, c.Instance, clause, t.values, append(slices.Clip(t.held), t.asked))
	for _, goal := range clause.Body.Goals {
		if goal.Kind == join.Match && goal.Form != nil && slices.Contains(t.held, goal) {
			a.matched = append(a.matched, matchedLiteral(v.Terms, goal, bindings, t.values))
		}
	}
	copy(t.run.Values, t.values)
	if len(t.failed) == 0 {
		a.head = t.run.Tuple(clause.HeadArgs)
		return a, true
	}
	failed := t.failed[0]
	if t.alone {
		bindings = bindingsOf(v.Terms, c.Instance, clause, t.values, []*join.Goal{t.asked})
	}
	a.failed = form.Fill(failed.Form.Written, bindings)
	if c.Mode != form.Backward {
		graph.Literals(failed.Form, false, func(l *form.Literal, _ bool) {
			a.missesBackward = a.missesBackward || len(q.model.Program.BackwardRules(v, c.Shape(v, l))) > 0
		})
	}
	if failed.Kind == join.Unknown && !slices.ContainsFunc(clause.Body.Goals, func(g *join.Goal) bool { return !g.IsGuard() && !slices.Contains(t.held, g) }) {
		a.blockers = blockers(t.run, v, c.Instance, failed)
	}
	return a, true
}

// matchedLiteral spells the row that a literal has matched.
func matchedLiteral(terms *intern.Terms, goal *join.Goal, bindings map[string]sentence.Expr, values []intern.Term) sentence.Expr {
	l := form.Literal{Denied: goal.Form.Literal.Denied, Predicate: goal.Form.Literal.Predicate.Substitute(bindings)}
	for _, slot := range goal.Args {
		l.Args = append(l.Args, terms.Expr(values[slot]))
	}
	return l.Expr()
}

func readsConcluded(dict *intern.Dictionary, clause *join.Clause) (reads bool) {
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		for _, source := range goal.Sources {
			reads = reads || source.Relation != 0 && dict.Shape(source.Relation).Kind == intern.Concluded
		}
	})
	return reads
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
