package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

const (
	// MostNamed bounds the doubts that one read names.
	MostNamed = 10
	// mostUnsure is how many unsure answers a read looks at, to choose those from.
	mostUnsure = 1 << 12
)

// Read is a query that has been run.
type Read struct {
	Terms *intern.Terms
	// Tables hold what Backward concluded for it, too.
	Tables   table.Set
	Backward []*program.Clause
	Clauses  []*join.Clause
}

// reading is the check of one Read.
type reading struct {
	Read
	set     *Set
	beliefs *Beliefs
	survey  survey
	// suspect are the clauses that could have a doubt of their own.
	suspect map[*join.Clause]bool
	// reached says that one reads a relation which could be tainted.
	reached bool
}

// Touching lists the first of the doubts that the answers to a read could rest on.
func (s *Set) Touching(b *Beliefs, read Read, bound *meter.Meter) []Doubt {
	r := reading{Read: read, set: s, beliefs: b, survey: b.survey(read.Terms)}
	if s != nil {
		r.survey.tables, r.survey.unseen = s.tables, s.unseen
	}
	s.reaches(b, 0) // numbers the relations that only imports taint, before any is looked up
	for _, clause := range read.Backward {
		r.inspect(clause.Clause, clause.Origin, clause.Origin != nil)
	}
	for _, clause := range read.Clauses {
		r.inspect(clause, nil, true)
	}
	if !r.reached && len(r.suspect)+len(r.survey.found) == 0 && !r.mayMissRivals() {
		return nil
	}
	return r.check(bound)
}

func (r *reading) inspect(clause *join.Clause, in *program.Instance, authored bool) {
	if authored {
		r.survey.clause(clause, in)
	}
	if faulty(clause) || r.Terms.Paired() && confusable(clause, r.Terms, r.beliefs.merged(), r.columnsOf) {
		if r.suspect == nil {
			r.suspect = map[*join.Clause]bool{}
		}
		r.suspect[clause] = true
	}
	if r.set.Clear() {
		return
	}
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		r.reached = r.reached || goal.Kind == join.Match && r.set.reaches(r.beliefs, r.own(in, goal))
		for _, source := range goal.Sources {
			r.reached = r.reached || r.set.reaches(r.beliefs, source.Relation) ||
				source.Relation != 0 && r.set.reaches(r.beliefs, r.beliefs.Dict.Twin(source.Relation, intern.Fact))
		}
	})
}

// own is the fact relation of a literal. It can be tainted though it has no table, and so is not among the literal's sources.
func (r *reading) own(in *program.Instance, goal *join.Goal) intern.Relation {
	if shape, written := r.survey.shapeOf(in, goal, true); written {
		return r.beliefs.Dict.Lookup(shape)
	}
	return 0
}

func (r *reading) columnsOf(relation intern.Relation) []classes {
	rows := r.Tables.Get(relation)
	switch {
	case rows.Len() == 0:
		return nil
	case rows != r.beliefs.Tables.Get(relation):
		columns, _ := classify(r.Terms, nil, nil, rows)
		return columns
	case r.set != nil && r.set.classified:
		return r.set.columnsOf(relation)
	}
	return slices.Repeat([]classes{anyClass}, rows.Width())
}

func (r *reading) rule(clause *join.Clause, in *program.Instance) *rule {
	made := newRule(clause, in, true)
	for _, u := range made.uses {
		if own := r.own(in, u.goal); own != 0 && r.Tables.Get(own) == nil {
			made.goals[u.goal].relations = append(made.goals[u.goal].relations, own)
		}
	}
	return made
}

func (r *reading) check(bound *meter.Meter) []Doubt {
	w := r.beliefs.world(bound)
	w.terms, w.tables = r.Terms, r.Tables
	if r.reached {
		w.taint = r.set.tainted(r.beliefs, bound).above()
	}
	for clause := range w.taint.stand(r.beliefs, r.survey.sorted()) {
		if r.suspect == nil {
			r.suspect = map[*join.Clause]bool{}
		}
		r.suspect[clause] = true
	}
	if len(r.Backward) > 0 && w.taint.everything == 0 {
		r.spreadBackward(w)
	}
	if c := w.taint.everything; c != 0 {
		return []Doubt{w.taint.causes[c-1]()}
	}
	causes := r.unsureAnswers(w)
	slices.Sort(causes)
	var doubts []Doubt
	for _, c := range slices.Compact(causes) {
		d := w.taint.causes[c-1]()
		if !slices.ContainsFunc(doubts, func(other Doubt) bool { return other.Compare(d) == 0 }) {
			doubts = append(doubts, d)
		}
		if len(doubts) == MostNamed {
			break
		}
	}
	slices.SortFunc(doubts, Doubt.Compare)
	return doubts
}

// unsure emits the unsure matches of a rule: all of them if it is suspect, and else those that are tainted already.
func (r *reading) unsure(m *matcher, emit then) bool {
	if r.suspect[m.rule.Clause] {
		return m.whole(emit)
	}
	for _, u := range m.rule.uses {
		rows := table.Rows{Width: len(u.goal.Args)}
		for _, relation := range m.rule.goals[u.goal].relations {
			m.tainted(u.goal, relation, func(tuple []intern.Term, c cause) bool {
				if !m.taint.isSure(relation, tuple) {
					rows.Add(tuple, c)
				}
				return true
			})
		}
		if rows.Len() > 0 && !m.bearing(u, &rows, emit) {
			return false
		}
	}
	return true
}

func (r *reading) spreadBackward(w *world) {
	rules := make([]*rule, len(r.Backward))
	for i, clause := range r.Backward {
		rules[i] = r.rule(clause.Clause, clause.Origin)
	}
	w.carry(r.beliefs, rules, false, func(carry *spread) {
		for _, rule := range carry.rules {
			if m := carry.matcherOf(rule); w.taint.refused[rule.Clause] != 0 {
				carry.seedWhole(rule)
			} else {
				r.unsure(m, carry.conclude(m))
			}
		}
		if !carry.isRising() {
			carry.threatenConcluded(r.reached)
		}
	})
}

// unsureAnswers lists the causes of the answers that have an unsure match and no true one.
func (r *reading) unsureAnswers(w *world) (causes []cause) {
	var finders, checkers []*matcher
	for _, clause := range r.Clauses {
		rule := r.rule(clause, nil)
		finders, checkers = append(finders, w.matcher(rule)), append(checkers, w.matcher(rule))
	}
	for _, m := range finders {
		r.unsure(m, func(why suspicion) bool {
			answer := m.tuple(m.rule.HeadArgs)
			if !slices.Contains(answer, blank) && slices.ContainsFunc(checkers, func(c *matcher) bool { return c.holds(answer, table.Defeated) }) {
				return true
			}
			if why.cause == 0 {
				why.cause = m.ownCause(why.sign)
			}
			causes = append(causes, why.cause)
			return len(causes) < mostUnsure
		})
	}
	return causes
}
