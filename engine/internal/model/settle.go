package model

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// maxPasses bounds how often declarations and merges may bring about more of themselves in one settle.
const maxPasses = 10_000

// settle makes one Model from another.
type settle struct {
	Model // the one being made; its Tables are set at the end
	program.Vocabulary
	from    *Model
	draft   table.Draft
	work    Work
	err     error
	scratch table.Scratch

	outdated bool             // the program must be compiled again
	settled  *program.Program // the one that the tables follow
	afresh   bool             // the result could depend on the model that it came from
	passes   int

	restated  table.Batches // facts whose premises changed
	unhidden  table.Batches
	suspects  table.Batches // facts that may have been defeated, or released
	reconsult table.Draft   // facts that may have joined or left a report
}

func newSettle(from *Model, seen []premise.Context, boundary []intern.Term) *settle {
	s := &settle{Model: *from, from: from, draft: table.Draft{Set: from.Tables}, settled: from.Program}
	s.Seen, s.Boundary = seen, boundary
	s.outdated = !slices.Equal(boundary, from.Boundary)
	s.Vocabulary = program.Vocabulary{Dict: from.Dict, Terms: &from.Dict.Terms, Tables: &s.draft.Set}
	return s
}

func (s *settle) dict() *intern.Dictionary { return s.Model.Dict }

func (s *settle) run() {
	s.restateChanges()
	if s.afresh {
		return
	}
	s.declarationsFirst()
	for reported := s.from; s.err == nil; {
		for s.pass(); s.err == nil && (s.outdated || len(s.suspects) > 0); {
			s.pass()
		}
		if s.err != nil {
			return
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
	rules := s.draft.FreezeOne(s.dict().InForce)
	newRules := rules != s.from.Tables.Get(s.dict().InForce)
	var declarations table.Batches
	for relation, rows := range s.restated {
		if form.Declaration(s.dict().Text(s.dict().Shape(relation).Predicate)) {
			declarations.Take(relation, rows)
		}
	}
	if len(declarations) > 0 && (len(declarations) < len(s.restated) || newRules) {
		others := s.restated
		maps.DeleteFunc(others, func(relation intern.Relation, _ *table.Rows) bool { return declarations[relation] != nil })
		// The pass must not find the other premises early, or a monotonic one could arrive among the defaults.
		later := map[intern.Relation]*table.Table{s.dict().InForce: rules}
		for relation := range others {
			if stated := s.dict().Twin(relation, intern.Stated); stated != 0 {
				later[stated] = s.draft.FreezeOne(stated)
			}
		}
		for relation := range later {
			s.draft.Restore(relation, s.from.Tables.Get(relation))
		}
		s.restated = declarations
		s.pass()
		for relation, rows := range later {
			s.draft.Restore(relation, rows)
		}
		s.restated = others
	}
	s.outdated = s.outdated || newRules
}

func (s *settle) pass() {
	if s.passes++; s.passes > maxPasses {
		s.refuse("declarations, generators and merges still brought about more of themselves after %d rounds; look for one that feeds itself", maxPasses)
	}
	if s.outdated && s.err == nil {
		s.Program, s.err = program.Compile(s.Vocabulary, s, s.Program, s.draft.Get(s.dict().InForce), s.Boundary)
		if s.err == nil {
			s.outdated = s.Program.Unsettled
			s.work.Steps += len(s.Program.Clauses)
		}
	}
	if s.err != nil {
		return
	}
	p := newPass(s)
	p.run()
	if s.settled = s.Program; s.err != nil {
		return
	}
	now := s.draft.Freeze()
	idmap.Diff(p.old, now, func(relation intern.Relation, _, _ *table.Table) {
		s.outdated = s.outdated || s.Program.Outdated(s.dict(), relation, p.old, now)
	})
	s.followGrounds(p.old, now)
}

func (s *settle) refuse(format string, args ...any) {
	if s.err == nil {
		s.err = sentence.Expr{}.Errorf(sentence.Limit, format, args...)
	}
}

// needsFreshStart reports whether only a settle from nothing is sure to give the one right result.
func (s *settle) needsFreshStart() bool {
	if s.afresh {
		return true
	}
	links := s.dict().Links
	if len(s.from.Seen) == 0 || s.from.Tables.Get(links).Len()+s.draft.Get(links).Len() == 0 ||
		s.Program.MergeInputs == nil && s.from.Program.MergeInputs == nil {
		return false
	}
	touched := s.Program != s.from.Program
	idmap.Diff(s.from.Tables, s.draft.Set, func(relation intern.Relation, _, _ *table.Table) {
		touched = touched || relation == links || s.Program.MergeInputs[s.dict().Twin(relation, intern.Fact)] || s.Program.MergeInputs[relation]
	})
	return touched
}

func (s *settle) snapshot() *Model {
	m := s.Model
	m.Tables = s.draft.Freeze()
	return &m
}

func (s *settle) finish() *Model {
	m := s.snapshot()
	idmap.Diff(s.from.Tables, m.Tables, func(relation intern.Relation, was, now *table.Table) {
		switch m.Dict.Shape(relation).Kind {
		case intern.Fact:
			m.Facts += now.Believed() - was.Believed()
		case intern.Contested:
			m.Conflicted += now.Count(table.Monotonic) - was.Count(table.Monotonic)
		default:
		}
	})
	return m
}

// Ensure gives a relation a table, and reports whether it had none.
func (s *settle) Ensure(relation intern.Relation) bool {
	if s.draft.Get(relation) != nil {
		return false
	}
	shape := s.dict().Shape(relation)
	s.draft.Write(relation, shape.Width)
	name := s.dict().Text(shape.Predicate)
	s.outdated = s.outdated || shape.Kind != intern.Fact || form.Builtin(name) || s.Program.Awaits(s.draft.Set, shape.Predicate)
	if shape.Kind != intern.Fact {
		return true
	}
	s.denials = s.denials || shape.Denied
	if form.Builtin(name) {
		s.builtins = append(slices.Clip(s.builtins), relation)
		s.marked = s.marked || nogood.IsMark(name)
		if nogood.Separates(name) && !s.apart {
			s.indexMembers()
		}
	}
	return true
}

// indexMembers begins the table in which a symbol's types can be looked up.
func (s *settle) indexMembers() {
	s.apart = true
	members := table.Rows{Width: 2}
	for relation, rows := range s.draft.All() {
		if shape := s.dict().Shape(relation); isType(shape) {
			for tuple := range rows.Prefixed() {
				members.Add([]intern.Term{tuple[0], shape.Predicate}, 0)
			}
		}
	}
	members.Distinct(&s.scratch)
	for row := range members.All() {
		s.draft.Put(s.dict().Members, row, 0)
	}
}

func isType(shape intern.Shape) bool {
	return shape.Kind == intern.Fact && !shape.Denied && shape.Width == 1
}

// Builtins lists the fact relations of built-in predicates that have tables.
func (s *settle) Builtins() []intern.Relation { return s.builtins }
