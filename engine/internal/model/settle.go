package model

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/doubt"
	"github.com/tenet-kb/tenet/engine/internal/fixpoint"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// maxPasses bounds how often declarations and merges may bring about more of themselves in one settle.
const maxPasses = 10_000

// settle makes one Model from another.
type settle struct {
	from  *Model
	next  Model // its Tables and Summary are in state until the end
	state fixpoint.State
	dict  *intern.Dictionary
	words program.Vocabulary

	outdated bool             // the program must be compiled again, whether or not the rules have changed
	settled  *program.Program // the one that the tables follow
	afresh   bool             // the result could depend on the model that it came from
	passes   int

	changes   fixpoint.Changes
	reconsult table.Draft // facts that may have joined or left a report
}

func newSettle(from *Model, seen []premise.Context, boundary []intern.Term, bound *meter.Meter) *settle {
	s := &settle{from: from, next: *from, state: from.state(bound), dict: from.Dict, settled: from.Program}
	s.next.Seen, s.next.Boundary, s.next.meter = seen, boundary, bound
	s.state.SharesLabels = boundary != nil
	s.outdated = !slices.Equal(boundary, from.Boundary)
	s.words = program.Vocabulary{Dict: from.Dict, Terms: &from.Dict.Terms, Tables: &s.state.Draft.Set}
	return s
}

func (s *settle) run() {
	s.restateChanges()
	if s.afresh {
		return
	}
	s.declarationsFirst()
	for reported := s.from; ; {
		s.pass()
		for s.outdated || len(s.changes.Suspects) > 0 {
			s.pass()
		}
		links := s.report(reported)
		if len(links) == 0 {
			return
		}
		reported = s.snapshot()
		s.addDerived(reported, links)
	}
}

// declarationsFirst settles changed declarations before the other premises, so that
// those meet the right program at once and nothing is derived only to be withdrawn.
func (s *settle) declarationsFirst() {
	rules := s.state.Draft.FreezeOne(s.dict.InForce)
	newRules := rules != s.from.Tables.Get(s.dict.InForce)
	var declarations table.Batches
	for relation, rows := range s.changes.Restated {
		if vocab.Declarations.Has(s.dict.Text(s.dict.Shape(relation).Predicate)) {
			declarations.Take(relation, rows)
		}
	}
	if len(declarations) > 0 && (len(declarations) < len(s.changes.Restated) || newRules) {
		others := s.changes.Restated
		maps.DeleteFunc(others, func(relation intern.Relation, _ *table.Rows) bool { return declarations[relation] != nil })
		// The pass must not find the other premises early, or a monotonic one could arrive among the defaults.
		later := map[intern.Relation]*table.Table{s.dict.InForce: rules}
		for relation := range others {
			if stated := s.dict.Twin(relation, intern.Stated); stated != 0 {
				later[stated] = s.state.Draft.FreezeOne(stated)
			}
		}
		for relation := range later {
			s.state.Draft.Restore(relation, s.from.Tables.Get(relation))
		}
		s.changes.Restated = declarations
		s.pass()
		for relation, rows := range later {
			s.state.Draft.Restore(relation, rows)
		}
		s.changes.Restated = others
	}
}

func (s *settle) pass() {
	s.passes++
	if s.passes > maxPasses {
		s.state.Meter.Refuse(0, "declarations, generators and merges still brought about more of themselves after %d rounds; look for one that feeds itself", maxPasses)
	}
	s.compile()
	old := s.state.Draft.Freeze()
	s.state.Advance(s.settled, s.next.Program, &s.changes)
	s.settled = s.next.Program
	now := s.state.Draft.Freeze()
	s.noteOutdated(old, now)
	s.followGrounds(old, now)
}

// compile brings the program up to date.
func (s *settle) compile() {
	old, rules := s.next.Program, s.state.Draft.FreezeOne(s.dict.InForce)
	if !s.outdated && old.Follows(rules) {
		return
	}
	if !s.outdated {
		// A head's first table can outdate the rest.
		if amended := old.Amend(s.words, s, rules); amended != nil && !s.outdated {
			added, removed := amended.Changes(old)
			s.adopt(amended, len(added)+len(removed))
			return
		}
	}
	compiled, err := program.Compile(s.words, s, old, rules, s.next.Boundary)
	if err != nil {
		s.state.Meter.Stop(err)
	}
	s.adopt(compiled, len(compiled.Clauses))
}

func (s *settle) adopt(compiled *program.Program, clauses int) {
	s.next.Program, s.outdated = compiled, compiled.Unsettled
	s.state.Work.Steps += clauses
	s.state.Meter.Tick(compileSteps * clauses)
}

// compileSteps is about what compiling one clause costs.
const compileSteps = 64

func (s *settle) noteOutdated(old, now table.Set) {
	idmap.Diff(old, now, func(relation intern.Relation, _, _ *table.Table) {
		s.outdated = s.outdated || s.next.Program.Outdated(s.dict, relation, old, now)
	})
}

// needsFreshStart reports whether only a settle from nothing is sure to give the one right result.
func (s *settle) needsFreshStart() bool {
	if s.afresh {
		return true
	}
	links, was, now := s.dict.Links, s.from.Program, s.next.Program
	if len(s.from.Seen) == 0 || s.from.Tables.Get(links).Len()+s.state.Draft.Get(links).Len() == 0 {
		return false
	}
	interfere := was.MergesInterfere || now.MergesInterfere
	touched := interfere && now != was
	idmap.Diff(s.from.Tables, s.state.Draft.Set, func(relation intern.Relation, _, _ *table.Table) {
		facts := s.dict.Twin(relation, intern.Fact)
		// An except can take away a declaration, and with it the very clauses that made it an input.
		touched = touched || s.dict.Shape(relation).Kind == intern.Hidden && was.MergeInputs[facts] ||
			interfere && (relation == links || now.MergesInterfere && (now.MergeInputs[facts] || now.MergeInputs[relation]))
	})
	return touched
}

func (s *settle) snapshot() *Model {
	m := s.next
	m.Tables, m.Summary = s.state.Draft.Freeze(), s.state.Summary
	return &m
}

func (s *settle) finish() *Model {
	m := s.snapshot()
	m.meter = nil
	changed := make([]doubt.Change, 0, 8) // on the stack
	idmap.Diff(s.from.Tables, m.Tables, func(relation intern.Relation, was, now *table.Table) {
		changed = append(changed, doubt.Change{Relation: relation, Before: was, After: now})
		switch m.Dict.Shape(relation).Kind {
		case intern.Fact:
			m.Facts += now.Believed() - was.Believed()
		case intern.Contested:
			m.Members += now.Len() - was.Len()
			m.Conflicted += now.Count(table.Monotonic) - was.Count(table.Monotonic)
		default:
		}
	})
	m.qualify(s.from, s.state.Work, s.state.Meter, changed...)
	m.weigh(s.state.Work.Edits + s.state.Work.Derived + s.state.Work.Region)
	return m
}

// Ensure gives a relation a table, and reports whether it had none.
func (s *settle) Ensure(relation intern.Relation) bool {
	if s.state.Draft.Get(relation) != nil {
		return false
	}
	shape := s.dict.Shape(relation)
	s.state.Draft.Write(relation, shape.Width)
	name := s.dict.Text(shape.Predicate)
	s.outdated = s.outdated || shape.Kind != intern.Fact || vocab.Builtin(name) || s.next.Program.Awaits(s.state.Draft.Set, shape.Predicate)
	if shape.Kind != intern.Fact {
		return true
	}
	s.state.Summary.Denials = s.state.Summary.Denials || shape.Denied
	if vocab.Builtin(name) {
		s.next.builtins = append(slices.Clip(s.next.builtins), relation)
		s.state.Summary.Declared = true
		s.state.Summary.Marked = s.state.Summary.Marked || vocab.Marks.Has(name)
		if vocab.Separators.Has(name) && !s.state.Summary.Apart {
			s.state.IndexMembers()
		}
	}
	return true
}

// Builtins lists the fact relations of built-in predicates that have tables.
func (s *settle) Builtins() []intern.Relation { return s.next.builtins }

// HidesRules is Model.HidesRules, for the premises now seen.
func (s *settle) HidesRules() bool { return s.next.HidesRules() }

// HidesRule is Model.HidesRule, for the premises now seen.
func (s *settle) HidesRule(identity uint32) bool { return s.next.HidesRule(identity) }
