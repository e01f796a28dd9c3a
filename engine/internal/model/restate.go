package model

import (
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// restateChanges brings the Stated, Hidden and Rules tables up to the premises now seen.
func (s *settle) restateChanges() {
	changed := s.changedPremises()
	var dirty table.Batches
	s.relink(changed, &dirty)
	for relation, rows := range changed.InOrder() {
		s.state.Work.Edits += rows.Len()
		switch shape := s.dict.Shape(relation); {
		case shape.Kind == intern.Rule:
			s.restateRules(rows)
			s.outdated = s.outdated || shape.Extra > 0 // an except can name a rule that a generator makes
		case s.state.Draft.Get(s.dict.Representatives).Len() == 0:
			dirty.Take(s.dict.Relation(shape.As(intern.Fact)), rows)
		default:
			s.respell(relation, rows, &dirty, true)
		}
	}
	s.restate(dirty)
}

// changedPremises lists the tuples, as written, whose premises differ from those of the old model.
func (s *settle) changedPremises() table.Batches {
	const worthSizing = 1024 // rows
	var changed table.Batches
	var last intern.Relation
	var rows *table.Rows
	note := func(relation intern.Relation, row []intern.Term, _ table.Label) {
		if relation != last {
			last, rows = relation, changed.For(relation, len(row)-1)
		}
		if rows.Words() == worthSizing*len(row) {
			rows.Grow(max(s.next.written(relation).size()-s.from.written(relation).size(), 0))
		}
		rows.Add(row[:len(row)-1], 0)
	}
	for was, now := s.from.Seen, s.next.Seen; len(was)+len(now) > 0; {
		switch {
		case len(now) == 0 || len(was) > 0 && was[0].Name < now[0].Name:
			premise.DiffContext(was[0].Tables, nil, note)
			was = was[1:]
		case len(was) == 0 || now[0].Name < was[0].Name:
			premise.DiffContext(nil, now[0].Tables, note)
			now = now[1:]
		default:
			premise.DiffContext(was[0].Tables, now[0].Tables, note)
			was, now = was[1:], now[1:]
		}
	}
	for _, rows := range changed {
		rows.Distinct(&s.state.Scratch)
	}
	return changed
}

// written is the premises of one relation, in the contexts that have any.
type written []writtenIn

type writtenIn struct {
	rows   *table.Table
	finger table.Finger
}

func (m *Model) written(relation intern.Relation) written {
	var tables written
	for _, context := range m.Seen {
		if rows := context.Tables.Get(relation); rows.Len() > 0 {
			tables = append(tables, writtenIn{rows: rows})
		}
	}
	return tables
}

func (w written) size() (rows int) {
	for i := range w {
		rows += w[i].rows.Len()
	}
	return rows
}

// label is the best at which any source states a premise that begins with tuple.
func (w written) label(tuple ...intern.Term) table.Label {
	best := table.Absent
	for i := range w {
		best = min(best, w[i].finger.Best(w[i].rows, tuple))
	}
	return best
}

// inForce reports whether a premise is stated, as written, and not hidden by an except that is in force itself.
func (m *Model) inForce(shape intern.Shape, tuple ...intern.Term) bool {
	stated := m.written(m.Dict.Lookup(shape)).label(tuple...) != table.Absent
	shape.Extra++
	return stated && !m.inForce(shape, tuple...)
}

var rulePremises = intern.Shape{Kind: intern.Rule, Width: 2}

// HidesRule reports whether an except hides the rule with that identity.
func (m *Model) HidesRule(identity uint32) bool {
	excepts := rulePremises
	excepts.Extra = 1
	return m.inForce(excepts, identity)
}

// HidesRules reports whether an except names some rule.
func (m *Model) HidesRules() bool {
	excepts := rulePremises
	excepts.Extra = 1
	return len(m.written(m.Dict.Lookup(excepts))) > 0
}

func (s *settle) restateRules(changed *table.Rows) {
	stated := s.next.written(s.dict.Lookup(rulePremises))
	for rule := range changed.All() {
		// Of several spellings the least is used, so that proofs do not depend on arrival order.
		spelling := table.Absent
		for _, in := range stated {
			for row := range in.rows.Prefixed(rule[0]) {
				if spelling == table.Absent || sentence.Compare(s.dict.Spelled(row[1]).Written, s.dict.Spelled(spelling).Written) < 0 {
					spelling = row[1]
				}
			}
		}
		if s.HidesRule(rule[0]) {
			spelling = table.Absent
		}
		s.state.Draft.Put(s.dict.InForce, rule[:1], spelling)
	}
}

func respellings(shape intern.Shape) intern.Shape {
	shape.Kind, shape.Width = intern.Respelled, 2*shape.Width+1
	return shape
}

// represented returns a premise under its representatives, or false if that is how it is written.
func (s *settle) represented(shape intern.Shape, tuple []intern.Term) (intern.Shape, []intern.Term, bool) {
	predicate := s.words.Predicate(shape.Predicate)
	if predicate == shape.Predicate && !slices.ContainsFunc(tuple, func(t intern.Term) bool { return s.words.Representative(t) != t }) {
		return shape, tuple, false
	}
	read := make([]intern.Term, len(tuple))
	for i, term := range tuple {
		read[i] = s.words.Representative(term)
	}
	shape.Predicate = predicate
	return shape, read, true
}

// respell adds to dirty the facts that these premises are read as. It files those that a
// merge rewrites under what they are read as or, unless keep, takes them out from there.
func (s *settle) respell(relation intern.Relation, rows *table.Rows, dirty *table.Batches, keep bool) {
	shape := s.dict.Shape(relation)
	stated := s.next.written(relation)
	for tuple := range rows.All() {
		read, readTuple, rewritten := s.represented(shape, tuple)
		dirty.Add(s.dict.Relation(read.As(intern.Fact)), readTuple, 0)
		if !rewritten {
			continue
		}
		label := table.Absent
		if found := stated.label(tuple...); keep && found != table.Absent {
			label = found + 1 // an import must not hold up, at its own label, a twin that another leaf spells otherwise
		}
		s.state.Draft.Put(s.dict.Relation(respellings(read)), slices.Concat(readTuple, []intern.Term{uint32(relation)}, tuple), label)
	}
}

// spellings finds the premises, however they are written, of facts under some number of excepts.
type spellings struct {
	written written    // with the table of those that a merge rewrites
	excepts *spellings // those under one more, if there are any
}

func (s *settle) spellings(shape intern.Shape) *spellings {
	found := s.next.written(s.dict.Lookup(shape))
	if respelled := s.state.Draft.Get(s.dict.Lookup(respellings(shape))); respelled.Len() > 0 {
		found = append(found, writtenIn{rows: respelled})
	}
	if len(found) == 0 && shape.Extra > 0 {
		return nil
	}
	shape.Extra++
	return &spellings{found, s.spellings(shape)}
}

func (sp *spellings) inForce(tuple []intern.Term) bool {
	return sp != nil && sp.written.label(tuple...) != table.Absent && !sp.excepts.inForce(tuple)
}

// restate looks again at whether each of these facts is stated, and whether it is hidden.
func (s *settle) restate(dirty table.Batches) {
	merged := s.state.Draft.Get(s.dict.Representatives).Len() > 0
	for relation, rows := range dirty.InOrder() {
		shape := s.dict.Shape(relation)
		premises := s.spellings(shape)
		stated, hidden := s.dict.Relation(shape.As(intern.Stated)), s.dict.Lookup(shape.As(intern.Hidden))
		if premises.excepts != nil {
			hidden = s.dict.Relation(shape.As(intern.Hidden))
			s.Ensure(hidden)
		}
		s.Ensure(relation)
		rows.Distinct(&s.state.Scratch)
		s.state.Meter.Allow(rows.Len())
		relabel := func(tuple []intern.Term, _ table.Label) table.Label {
			s.state.Meter.Tick(1)
			label, hiding := premises.written.label(tuple...), table.Absent
			if premises.excepts.inForce(tuple) {
				hiding = 0
			}
			if merged {
				if _, _, retired := s.represented(shape, tuple); retired {
					label, hiding = table.Absent, table.Absent
				}
			}
			changed := label == table.Absent && s.state.Draft.Put(stated, tuple, label) != label
			if hidden != 0 && s.state.Draft.Put(hidden, tuple, hiding) != hiding {
				changed = true
				s.changes.Unhidden.Add(relation, tuple, 0)
			}
			if changed {
				s.changes.Restated.Add(relation, tuple, 0)
			}
			return label
		}
		// In a first load no row can go, so all that one table states can be read off in one sweep.
		if !merged && hidden == 0 && len(premises.written) == 1 && premises.written.size() == rows.Len() && s.state.Draft.Get(stated).Len() == 0 {
			s.state.Meter.Tick(rows.Len())
			premises.written[0].rows.BestOfPrefixes(rows)
		} else {
			rows.Relabel(relabel)
		}
		s.state.Meter.Hold(table.Footprint(rows.Len(), rows.Width))
		s.state.Draft.Merge(stated, rows, table.Offered)
		s.changes.Restated.Take(relation, rows)
		// The roster decides what is void, inert and firm, so a change to it can reach anything.
		if s.changes.Restated[relation] != nil && !shape.Denied && s.dict.Text(shape.Predicate) == vocab.Forced {
			s.afresh = s.afresh || len(s.from.Seen) > 0
			s.outdated = true
		}
	}
}

// Premises yields the premises, as written, that are read as one fact, or as an except of it.
func (m *Model) Premises(shape intern.Shape, tuple []intern.Term) iter.Seq[premise.Premise] {
	return func(yield func(premise.Premise) bool) {
		each := func(relation intern.Relation, prefix []intern.Term) bool {
			for _, context := range m.Seen {
				for row, label := range context.Tables.Get(relation).Prefixed(prefix...) {
					last := len(row) - 1
					if !yield(premise.Premise{Context: context.Name, Relation: relation, Tuple: row[:last], Source: row[last], Label: label}) {
						return false
					}
				}
			}
			return true
		}
		if !each(m.Dict.Lookup(shape), tuple) || shape.Kind == intern.Rule {
			return
		}
		for row := range m.Tables.Get(m.Dict.Lookup(respellings(shape))).Prefixed(tuple...) {
			if !each(intern.Relation(row[len(tuple)]), row[len(tuple)+1:]) {
				return
			}
		}
	}
}
