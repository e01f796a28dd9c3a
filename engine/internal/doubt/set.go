package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Set is the doubts of one model. It is immutable, and a nil Set has none.
type Set struct {
	count    int
	standing []*standing
	watches  []watch

	// fallible lists, by a relation that they read, the clauses that could have a bad operand and are not watched yet.
	fallible fallibles
	// surveyed says that the program has a guard or a backward rule, so that facts could give it a standing doubt.
	surveyed bool
	// classes are kept once the dictionary has a pair of lookalikes, as classified says.
	classes    idmap.Map[intern.Relation, []classes]
	classified bool
	// mixed says that the facts of some length hold kinds of term that could look alike, so that a mark or an edge could call for a watch.
	mixed bool
	// tables are the declared ones, by predicate.
	tables map[string]*form.Table

	// These come from outside a leaf, for reads alone. missing are the literals of its forward rules that miss the unseen.
	imported, unseen []Pattern
	missing          []*standing
	cache            *cache // nil if nothing is tainted
}

type fallibles = idmap.Map[intern.Relation, fallibleClause]

// Len counts the doubts.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return s.count
}

// Change is a table that differs between two models.
type Change struct {
	Relation      intern.Relation
	Before, After *table.Table
}

// Update returns the doubts of now, given those of was, at the cost of the difference between them.
// It needs the changed tables only if the two have one program.
func Update(old *Set, was, now Beliefs, changed []Change, bound *meter.Meter) *Set {
	if old == nil {
		old = &Set{}
	}
	if was.Program == now.Program && !now.Dict.Paired() && !old.surveyed && old.fallible == (fallibles{}) && len(old.watches)+old.count == 0 {
		return old
	}
	return update(old, was, now, changed, bound)
}

// update stands apart so that a model with nothing to look for allocates nothing.
func update(old *Set, was, now Beliefs, changed []Change, bound *meter.Meter) *Set {
	next, recompiled, paired := *old, was.Program != now.Program, now.Dict.Paired()
	if recompiled && next.amend(&was, &now) {
		recompiled, old = false, new(next)
	}
	resurvey, rewatch, reclassified := recompiled, recompiled, paired && (next.classify(&was, &now) || was.merged() != now.merged())
	for _, change := range changed {
		resurvey = resurvey || old.surveyed && now.bearsOnStanding(change.Relation, change.Before, change.After)
		rewatch = rewatch || old.fallible.Get(change.Relation).anyFaulted() || old.mixed && now.bearsOnNogoods(change.Relation)
	}
	if !resurvey && !rewatch && !reclassified && len(old.watches)+old.count == 0 {
		return old
	}
	return next.follow(was, now, resurvey, rewatch || reclassified, bound)
}

// amend takes in a few clauses that came or went, and reports whether that is all that the new program calls for.
func (s *Set) amend(was, now *Beliefs) bool {
	if !now.Program.Amends(was.Program) {
		return false
	}
	added, removed := now.Program.Changes(was.Program)
	if len(removed) > 0 && len(s.standing)+len(s.watches) > 0 {
		return false
	}
	found := now.survey(&now.Dict.Terms)
	for _, clause := range added {
		if clause.Origin == nil {
			continue
		}
		found.clause(clause.Clause, clause.Origin)
		clause.Body.Walk(func(goal *join.Goal, _ bool) { found.backwardHeads(clause, goal) })
		if len(found.found) > 0 || clause.Body.Fallible() && faulty(clause.Clause) || s.classified && confusable(clause.Clause, &now.Dict.Terms, now.merged(), s.columnsOf) {
			return false
		}
	}
	for _, clause := range added {
		s.surveyed = s.surveyed || clause.Body.Has(join.Unknown, join.Aggregate)
		s.noteFallible(clause.Clause)
	}
	return true
}

// fallibleClause is one of a list that several sets share.
type fallibleClause struct {
	*join.Clause
	next *fallibleClause
}

func (s *Set) noteFallible(clause *join.Clause) {
	if !clause.Body.Fallible() {
		return
	}
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		for _, source := range goal.Sources {
			s.fallible = s.fallible.With(source.Relation, &fallibleClause{clause, s.fallible.Get(source.Relation)})
		}
	})
}

func (c *fallibleClause) anyFaulted() bool {
	for ; c != nil; c = c.next {
		if c.Faulted.Load() {
			return true
		}
	}
	return false
}

func (s Set) follow(was, now Beliefs, resurvey, rewatch bool, bound *meter.Meter) *Set {
	if resurvey {
		found := now.survey(&now.Dict.Terms)
		found.forward()
		s.standing, s.tables = found.sorted(), found.tables
	}
	if rewatch {
		s.watches = s.rewatch(&was, &now)
	} else {
		s.watches = slices.Clone(s.watches)
	}
	s.count, s.cache = len(s.standing), nil
	before, after := was.world(bound), now.world(bound)
	afresh := len(s.watches) > 0 && now.mergesLookalike(&was)
	for i := range s.watches {
		if afresh {
			s.watches[i].keys = nil
		}
		s.watches[i].follow(before, after)
		s.count += s.watches[i].keys.Len()
	}
	if s.count > 0 {
		s.cache = &cache{}
	}
	return &s
}

// bearsOnStanding reports whether a change to a table could open or close a standing doubt.
func (b *Beliefs) bearsOnStanding(relation intern.Relation, before, after *table.Table) bool {
	if relation == b.Dict.GenlPath {
		return true
	}
	if (before.Believed() == 0) == (after.Believed() == 0) && after.Width() != 1 {
		return false
	}
	shape := b.Dict.Shape(relation)
	if shape.Kind != intern.Fact {
		return false
	}
	if (before.Believed() == 0) == (after.Believed() == 0) {
		return b.Dict.Text(shape.Predicate) == vocab.VariableArity
	}
	return len(b.Dict.FactsOf(shape.Predicate)) > 1 || b.Tables.Get(b.Dict.GenlPath).Len() > 0 || b.Dict.Text(shape.Predicate) == vocab.VariableArity
}

// classify reports whether any column holds a new class.
func (s *Set) classify(was, now *Beliefs) (grew bool) {
	since := was.Tables
	if !s.classified {
		since, s.classified, grew = table.Set{}, true, true
	}
	idmap.Diff(since, now.Tables, func(relation intern.Relation, before, after *table.Table) {
		switch now.Dict.Shape(relation).Kind {
		case intern.Fact, intern.Reading, intern.Path, intern.Edge, intern.Inherited, intern.Generated, intern.Hidden:
			if columns, more := classify(&now.Dict.Terms, s.columnsOf(relation), before, after); more {
				s.classes, grew = s.classes.With(relation, &columns), true
			}
		default:
		}
	})
	return grew
}

func (s *Set) columnsOf(relation intern.Relation) []classes {
	if columns := s.classes.Get(relation); columns != nil {
		return *columns
	}
	return nil
}

// rewatch chooses the bodies that could have a doubt.
func (s *Set) rewatch(was, now *Beliefs) []watch {
	s.fallible, s.surveyed = fallibles{}, false
	for _, conclusions := range now.Program.AllConclusions() {
		s.surveyed = s.surveyed || slices.ContainsFunc(conclusions, isBackward)
	}
	var watches []watch
	for _, body := range bodies(now.Program) {
		first := body[0]
		s.surveyed = s.surveyed || first.Body.Has(join.Unknown, join.Aggregate)
		canFail := first.Body.Fallible()
		faulted := canFail && slices.ContainsFunc(body, func(c *program.Clause) bool { return faulty(c.Clause) })
		if canFail && !faulted {
			for _, clause := range body {
				s.noteFallible(clause.Clause)
			}
		}
		if !faulted && (!s.classified || !confusable(first.Clause, &now.Dict.Terms, now.merged(), s.columnsOf)) {
			continue
		}
		w := newWatch(now.Dict, body, faulted)
		if i, known := slices.BinarySearchFunc(s.watches, w, compareWatches); known && s.watches[i].clause == w.clause && s.watches[i].faulted == faulted {
			w.keys = s.watches[i].keys
		} else if !known && !faulted && was.Program == now.Program { // the kinds of its columns have kept it clear until now
			w.keys = table.New(w.width)
		}
		watches = append(watches, w)
	}
	watches = s.opposites(now, watches)
	slices.SortFunc(watches, compareWatches)
	return watches
}
