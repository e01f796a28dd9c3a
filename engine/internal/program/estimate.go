package program

import (
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// estimator orders goals before they run, as the runner does while they run: by the rows that each would give.
type estimator struct {
	tables *table.Set
	dict   *intern.Dictionary
	// rules lists the clauses that conclude a relation on demand.
	rules   func(intern.Relation) []*Clause
	guesses map[asking]float64
}

const (
	// recursionFanout is the guess for a call that is being guessed at already.
	recursionFanout = 8
	// callCost makes a table go before a backward goal that seems to give as many rows.
	callCost = 2
	// testRejects is the guess at the rows that a test is given for each that it passes.
	testRejects = 4
)

// order lists goals as they should run after those before, which it leaves out: each test as soon
// as it can run, then the literal with the fewest rows. Aggregates go last, and so do guards that must wait for backward rules.
func (e *estimator) order(clause *join.Clause, goals, before []*join.Goal) []*join.Goal {
	order, _ := e.plan(clause, goals, before)
	return order
}

// plan also returns a guess at the matches for each match of before.
func (e *estimator) plan(clause *join.Clause, goals, before []*join.Goal) ([]*join.Goal, float64) {
	order, matches := slices.Clone(before), 1.0
	for rest := slices.Clone(goals); len(rest) > 0; {
		best, least := 0, math.Inf(1)
		for i, goal := range rest {
			cost := e.cost(clause, goal, order)
			if goal.Kind == join.Match && isFiltered(goal, rest) {
				cost /= testRejects
			}
			if cost < least {
				best, least = i, cost
			}
		}
		if rest[best].Kind == join.Match {
			matches = min(matches*least, mostRows)
		}
		order, rest = append(order, rest[best]), slices.Delete(rest, best, best+1)
	}
	return order[len(before):], matches
}

const mostRows = 1e30

// isFiltered reports whether one of some goals tests a literal's row by itself.
func isFiltered(literal *join.Goal, goals []*join.Goal) bool {
	return slices.ContainsFunc(goals, func(g *join.Goal) bool {
		return g.Kind == join.Compare && len(g.Needs()) > 0 && !slices.ContainsFunc(g.Needs(), func(slot join.Slot) bool { return !slices.Contains(literal.Args, slot) })
	})
}

func (e *estimator) cost(clause *join.Clause, goal *join.Goal, before []*join.Goal) float64 {
	isKnown := func(slot join.Slot) bool { return clause.Constants[slot] != 0 || boundIn(before, slot) }
	switch {
	case slices.ContainsFunc(goal.Needs(), func(slot join.Slot) bool { return !isKnown(slot) }):
		return math.MaxFloat64
	case goal.Kind == join.Aggregate || goal.Kind == join.Unknown && readsBackward(e.dict, goal):
		return math.MaxFloat64 / 2
	case goal.Kind != join.Match:
		return -1
	}
	var known table.Columns
	pattern := make([]intern.Term, len(goal.Args))
	for column, slot := range goal.Args {
		if isKnown(slot) {
			known |= table.Column(column)
			pattern[column] = clause.Constants[slot]
		}
	}
	rows := 0.0
	for _, source := range goal.Sources {
		if isConcluded(e.dict, source) {
			rows += e.guess(asking{source.Relation, known})
		} else {
			rows += e.tables.Get(source.Relation).Fanout(known, pattern)
		}
	}
	return rows
}

// guess is the cost of one call on backward rules. It is at least that of a lookup, however few conclusions it has.
func (e *estimator) guess(a asking) float64 {
	if rows, known := e.guesses[a]; known {
		return rows
	}
	if e.guesses == nil {
		e.guesses = map[asking]float64{}
	}
	rules := e.rules(a.relation)
	e.guesses[a] = recursionFanout
	if a.known == 0 {
		e.guesses[a] = mostRows
	}
	total := 0.0
	for _, rule := range rules {
		_, matches := e.plan(rule.Clause, rule.Body.Goals, []*join.Goal{join.Matching(0, a.knownOf(rule.HeadArgs)...)})
		total += matches
	}
	e.guesses[a] = callCost * max(total, 1)
	return e.guesses[a]
}

// InOrder lists a sealed clause's goals as a person would try them: from first,
// if any, each test as soon as it can run, then the literal that is best known, and guards last.
func InOrder(clause *join.Clause, first *join.Goal) []*join.Goal {
	var order []*join.Goal
	if first != nil {
		order = append(order, first)
	}
	known := func(slot join.Slot) bool { return clause.Constants[slot] != 0 || boundIn(order, slot) }
	urgency := func(g *join.Goal) int {
		switch {
		case g.Kind == join.Match && slices.ContainsFunc(g.Args, known):
			return 3
		case g.Kind == join.Match:
			return 2
		case slices.ContainsFunc(g.Needs(), func(slot join.Slot) bool { return !known(slot) }):
			return 0
		case g.IsGuard():
			return 1
		}
		return 4
	}
	rest := slices.DeleteFunc(slices.Clone(clause.Body.Goals), func(g *join.Goal) bool { return g == first })
	for len(rest) > 0 {
		next := slices.MaxFunc(rest, func(a, b *join.Goal) int { return urgency(a) - urgency(b) })
		order, rest = append(order, next), slices.DeleteFunc(rest, func(g *join.Goal) bool { return g == next })
	}
	return order
}

func boundIn(goals []*join.Goal, slot join.Slot) bool {
	return slices.ContainsFunc(goals, func(g *join.Goal) bool { return slices.Contains(g.Binds(), slot) })
}
