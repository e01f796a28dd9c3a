package model

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/fixpoint"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// regrounding finds the facts whose nogoods a change of grounds could have opened or closed.
type regrounding struct {
	settle   *settle
	dict     *intern.Dictionary
	marked   bool
	was, now table.Set
	// judges look at the facts as they are now, on the old grounds and on the new.
	judges [2]*nogood.Judge
	// Facts at or below the types in below, and denials at or above those in above, are affected.
	below, above map[intern.Term]bool
}

// followGrounds leaves, for the next pass and for the reports, the members of such nogoods.
func (s *settle) followGrounds(was, now table.Set) {
	if !s.state.Summary.Contestable() {
		return
	}
	g := regrounding{settle: s, dict: s.dict, marked: s.state.Summary.Marked, was: was, now: now}
	g.judges = [2]*nogood.Judge{nogood.NewJudge(s.dict, was, &g.now, s.state.Summary.Marked), nogood.NewJudge(s.dict, now, &g.now, s.state.Summary.Marked)}
	idmap.Diff(was, now, g.noteChanges)
	if g.below != nil {
		g.scanAffected()
	}
	s.state.Work.Steps += g.judges[0].Steps + g.judges[1].Steps
}

func (g *regrounding) noteChanges(relation intern.Relation, was, now *table.Table) {
	shape := g.dict.Shape(relation)
	var changed func(row []intern.Term)
	switch {
	case relation == g.dict.GenlPath:
		changed = func(row []intern.Term) { g.affect(row[0], row[1]) }
	case shape.Kind == intern.Carried && shape.Extra == 0:
		changed = g.followReading(shape)
	case shape.Kind == intern.Fact && !shape.Denied && g.marked && (vocab.Marks.Has(g.dict.Text(shape.Predicate)) || g.ofMetatype(shape)):
		changed = func(row []intern.Term) {
			for _, term := range row {
				g.affect(term, term)
			}
		}
	default:
		return
	}
	table.Diff(was, now, func(row []intern.Term, before, after table.Label) {
		if min(table.Standing(before), table.Defeated) != min(table.Standing(after), table.Defeated) {
			changed(row)
		}
	})
}

func (g *regrounding) affect(below, above intern.Term) {
	if g.below == nil {
		g.below, g.above = map[intern.Term]bool{}, map[intern.Term]bool{}
	}
	g.below[below], g.above[above] = true, true
}

// ofMetatype reports whether the relation's rows make types members of a disjoint metatype.
func (g *regrounding) ofMetatype(shape intern.Shape) bool {
	marks := g.dict.Named(vocab.DisjointMetatype, 1)
	for i, tables := range [...]table.Set{g.was, g.now} {
		for mark := range tables.Get(marks).Prefixed() {
			if fixpoint.IsType(shape) && g.judges[i].Under(shape.Predicate, mark[0]) {
				return true
			}
		}
	}
	return false
}

// followReading returns what to do when a claim is carried somewhere at another class than before.
func (g *regrounding) followReading(pairs intern.Shape) func(row []intern.Term) {
	width, judge := pairs.Width/2, g.judges[1]
	opposers := append(g.judges[0].Opposers(pairs.Predicate, width), judge.Opposers(pairs.Predicate, width)...)
	if len(opposers) == 0 {
		return func([]intern.Term) {}
	}
	claimants := append(g.judges[0].Below(pairs.Predicate), judge.Below(pairs.Predicate)...)
	return func(row []intern.Term) {
		for _, opposer := range opposers {
			tuple, _ := opposer.Turn(row[width:])
			if g.now.Get(opposer.Relation).Get(tuple) == table.Absent && g.was.Get(opposer.Relation).Get(tuple) == table.Absent {
				continue
			}
			g.lookAgain(nogood.Fact{Relation: opposer.Relation, Tuple: tuple, Label: table.Default})
			for _, claimant := range claimants {
				if claims := g.dict.Lookup(intern.Shape{Predicate: claimant, Width: width}); claims != 0 {
					g.lookAgain(nogood.Fact{Relation: claims, Tuple: row[:width]})
				}
			}
		}
	}
}

func (g *regrounding) scanAffected() {
	judge := g.judges[1]
	below, above := map[intern.Term]bool{}, map[intern.Term]bool{}
	for open := slices.Collect(maps.Keys(g.below)); len(open) > 0; open = open[1:] {
		if below[open[0]] {
			continue
		}
		for _, t := range judge.Below(open[0]) {
			below[t] = true
			if members := (intern.Shape{Predicate: t, Width: 1}); g.marked && g.ofMetatype(members) {
				for member := range g.now.Get(g.dict.Lookup(members)).Prefixed() {
					open = append(open, member[0])
				}
			}
		}
	}
	for t := range g.above {
		if !above[t] && g.settle.state.Summary.Denials {
			for _, super := range judge.Above(t) {
				above[super] = true
			}
		}
	}
	g.settle.state.Work.Steps += len(below) + len(above)
	for denied, predicates := range map[bool]map[intern.Term]bool{false: below, true: above} {
		for t := range predicates {
			for _, relation := range g.dict.FactsOf(t) {
				if g.dict.Shape(relation).Denied == denied {
					g.scan(relation, nil)
				}
			}
		}
	}
	for _, relation := range g.settle.next.builtins {
		if nogood.JudgedByTaxonomy(g.dict.Text(g.dict.Shape(relation).Predicate)) {
			g.scan(relation, below)
		}
	}
}

// scan looks again at the nogoods of a relation's rows: all, or those that mention one of some predicates.
func (g *regrounding) scan(relation intern.Relation, mentioning map[intern.Term]bool) {
	rows := g.now.Get(relation)
	if rows.Len() == 0 || rows.Count(table.Defeated) == 0 && !g.judges[0].Exposed(relation) && !g.judges[1].Exposed(relation) {
		return
	}
	for tuple, label := range rows.Prefixed() {
		if mentioning != nil && !slices.ContainsFunc(tuple, func(t intern.Term) bool { return mentioning[t] }) {
			continue
		}
		g.settle.state.Meter.Tick(judgeSteps)
		f := nogood.Fact{Relation: relation, Tuple: tuple, Label: label}
		if label == table.Defeated {
			g.lookAgain(f)
		}
		for _, judge := range g.judges {
			judge.Rivals(f, g.lookAgain)
		}
	}
}

func (g *regrounding) lookAgain(f nogood.Fact) {
	g.settle.reconsult.Put(f.Relation, f.Tuple, 0)
	if f.Label >= table.Default {
		g.settle.changes.Suspects.Add(f.Relation, f.Tuple, 0)
	}
}

// SameGrounds reports whether two models of one dictionary surely convict the same facts alike.
func (m *Model) SameGrounds(other *Model) bool {
	same, metatypes := true, m.Tables.Get(m.Dict.Named(vocab.DisjointMetatype, 1)).Len() > 0
	idmap.Diff(other.Tables, m.Tables, func(relation intern.Relation, _, _ *table.Table) {
		shape := m.Dict.Shape(relation)
		if shape.Kind != intern.Fact {
			same = same && relation != m.Dict.GenlPath && shape.Kind != intern.Carried
			return
		}
		name := m.Dict.Text(shape.Predicate)
		same = same && !vocab.Marks.Has(name) && name != vocab.Forced && (!metatypes || !fixpoint.IsType(shape))
	})
	return same
}
