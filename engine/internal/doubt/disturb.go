package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// disturb follows a tainted row to the clauses that it would bring about.
func (s *spread) disturb(relation intern.Relation, shape intern.Shape, tuple []intern.Term, c cause) {
	if shape.Kind == intern.Generated {
		s.generate(s.beliefs.Program.Generations[relation], tuple, c)
	}
	if shape.Kind != intern.Fact {
		return
	}
	for _, d := range s.beliefs.uncompiled(s.judge, relation) {
		s.disturb(d.Relation, s.dict.Shape(d.Relation), d.Tuple, c)
	}
	switch name := s.dict.Text(shape.Predicate); {
	case shape.Denied:
	// These make merges, edges, or types that are apart, of terms that they do not name.
	case vocab.Equalities.Has(name), name == vocab.GenlArg, name == vocab.DisjointMetatype, s.judge.IsMetatype(shape):
		s.taint.everything = c
	case vocab.Declarations.Has(name):
		s.redeclare(name, tuple, c)
	}
}

// uncompiled lists the declarations that would derive from a relation's rows, and may have no clause for it since it can have none.
func (b *Beliefs) uncompiled(judge *nogood.Judge, relation intern.Relation) []nogood.Fact {
	if b.Tables.Get(relation).Len() > 0 || len(b.Program.Conclusions(relation)) > 0 {
		return nil
	}
	return judge.Deriving(b.Dict.Shape(relation))
}

// threaten taints the rows that a tainted one could defeat, or release.
func (s *spread) threaten(relation intern.Relation, shape intern.Shape, tuple []intern.Term, c cause) {
	if s.isRising() {
		s.noteMerged(relation, shape, tuple, c)
		return
	}
	if s.beliefs.Tense && shape.Kind == intern.Fact { // the grounds on which it could defeat may be among what has fallen
		s.taint.everything = c
	}
	if isReading(shape) {
		s.threatenOpposers(shape.Predicate, tuple[len(tuple)/2:], c)
	}
	if shape.Kind != intern.Fact || !s.judge.Exposed(relation) || s.answered.covering(relation, tuple) != 0 {
		return
	}
	if s.threats.covering(relation, tuple) != 0 {
		s.answered.add(relation, tuple, c)
	}
	s.eachSpelling(nogood.Fact{Relation: relation, Tuple: tuple, Label: table.Default}, func(f nogood.Fact, _ int) { s.endangerRivals(f, c) })
}

func (s *spread) endangerRivals(own nogood.Fact, c cause) {
	s.endangerFellows(own, c)
	if blanksOf(own.Tuple) == 0 {
		s.judge.Rivals(own, func(f nogood.Fact) {
			if !f.Is(own) {
				s.endanger(f, c)
			}
		})
		return
	}
	// Nothing matches a blank, but the judge tells where it looked.
	among := func(other intern.Relation, pattern []intern.Term) { s.endangerAll(other, pattern, c) }
	s.rivalPatterns(own, among)
	for _, other := range s.apartFrom(own.Relation) {
		among(other, own.Tuple)
	}
}

// apartFrom lists the types that are held apart from one. The judge finds them by way of a term, and so does not tell where it looks.
func (s *spread) apartFrom(relation intern.Relation) (others []intern.Relation) {
	if shape := s.dict.Shape(relation); isType(shape) && s.beliefs.Marked {
		for other := range s.tables.All() {
			if kind := s.dict.Shape(other); other != relation && isType(kind) && s.judge.Apart(shape.Predicate, kind.Predicate) {
				others = append(others, other)
			}
		}
	}
	return others
}

func isType(shape intern.Shape) bool {
	return shape.Kind == intern.Fact && shape.Width == 1 && !shape.Denied
}

// isReading reports whether a relation pairs claims with the places that they are carried to.
func isReading(shape intern.Shape) bool { return shape.Kind == intern.Carried && shape.Extra == 0 }

// threatenOpposers taints the facts that a reading would defeat, were it monotonic.
func (s *spread) threatenOpposers(predicate intern.Term, place []intern.Term, c cause) {
	for _, opposer := range s.judge.Opposers(predicate, len(place)) {
		if pattern, opposes := opposer.Turn(place); opposes {
			s.endangerAll(opposer.Relation, pattern, c)
		}
	}
}

// endangerAll endangers the rows that a pattern stands for.
func (s *spread) endangerAll(relation intern.Relation, pattern []intern.Term, c cause) {
	covered(s.tables.Get(relation), pattern, func(tuple []intern.Term, label table.Label) {
		s.step()
		s.endanger(nogood.Fact{Relation: relation, Tuple: tuple, Label: label}, c)
	})
}

// endanger taints a member of a nogood that could come about, if it could lose.
func (s *spread) endanger(f nogood.Fact, c cause) {
	if f.Label != table.Absent && !s.judge.Firm(f) {
		s.queue(&s.threatening, f.Relation, f.Tuple, c)
	}
}

// rivalPatterns visits the patterns of the rows that would be in a nogood with f.
func (s *spread) rivalPatterns(f nogood.Fact, visit func(relation intern.Relation, pattern []intern.Term)) {
	s.judge.Looked = func(relation intern.Relation, columns table.Columns, looked []intern.Term) {
		if relation == 0 {
			return
		}
		pattern := make([]intern.Term, s.dict.Shape(relation).Width)
		for i := range pattern {
			if columns.Has(i) {
				pattern[i] = looked[i]
			}
		}
		visit(relation, pattern)
	}
	s.judge.Standing(f, func(*nogood.Nogood) bool { return true })
	s.judge.Looked = nil
}

// redeclare taints all that is said with the predicates that a tainted declaration names, and those related to them.
func (s *spread) redeclare(name string, tuple []intern.Term, c cause) {
	if slices.Contains(tuple, blank) {
		s.taint.everything = c
		return
	}
	var predicates []intern.Term
	var widths []int
	for _, term := range tuple {
		if s.dict.IsSymbol(term) && !vocab.Builtin(s.dict.Text(term)) {
			predicates = slices.Concat(predicates, s.judge.Above(term), s.judge.Below(term))
		}
	}
	for _, predicate := range predicates {
		for _, relation := range s.dict.FactsOf(predicate) {
			widths = append(widths, s.dict.Shape(relation).Width)
		}
	}
	widths = append(widths, 1) // arg and its kin conclude types
	slices.Sort(widths)
	for _, width := range slices.Compact(widths) {
		if s.redeclaredMerge(name, predicates, width) {
			s.taint.everything = c
		}
		for _, predicate := range predicates {
			for _, denied := range [...]bool{false, true} {
				s.state(intern.Shape{Predicate: predicate, Denied: denied, Width: width}, make([]intern.Term, width), true, c)
			}
		}
	}
}

// generate taints what a tainted match of a generator would conclude, where its rule may not have been compiled.
func (s *spread) generate(g *program.Generation, match []intern.Term, c cause) {
	if !variesInPredicates(g.Inner) {
		return
	}
	if g.Inner.Inner != nil {
		s.taint.everything = c
		return
	}
	vocabulary := s.beliefs.vocabulary(&s.dict.Terms)
	term := func(e sentence.Expr) intern.Term {
		if e.Kind() != sentence.KindVariable {
			return vocabulary.Term(e)
		}
		if i := slices.Index(g.Variables, e.Text()); i >= 0 {
			return match[i]
		}
		return blank
	}
	for _, head := range g.Inner.Heads {
		if term(head.Predicate) == blank {
			s.taint.everything = c
			return
		}
		pattern := make([]intern.Term, len(head.Args))
		for i, arg := range head.Args {
			pattern[i] = term(arg)
		}
		s.state(intern.Shape{Predicate: term(head.Predicate), Denied: head.Denied, Width: len(pattern)}, pattern, false, c)
	}
}

func variesInPredicates(rule *form.Rule) bool {
	varies := false
	note := func(l *form.Literal, _ bool) { varies = varies || l.Predicate.Kind() == sentence.KindVariable }
	for ; rule != nil; rule = rule.Inner {
		graph.Literals(&rule.Body, false, note)
		for i := range rule.Heads {
			note(&rule.Heads[i], false)
		}
	}
	return varies
}

// state taints a literal that no clause concludes. It may have no table, and so no clause that reads it as another predicate's.
func (s *spread) state(shape intern.Shape, pattern []intern.Term, held bool, c cause) {
	own := s.dict.Relation(shape)
	if held {
		s.held.add(own, pattern, c)
	}
	if node := s.beliefs.Program.Node(own); node != nil {
		for _, mirror := range node.Mirrors {
			if held {
				s.held.add(mirror, pattern, c)
			}
			s.offer(mirror, pattern, c)
		}
	}
	for _, shape.Predicate = range s.judge.Feeding(shape.Predicate, !shape.Denied) {
		s.offer(s.dict.Relation(shape), pattern, c)
		if reading := s.dict.Lookup(shape.As(intern.Reading)); reading != 0 {
			s.offer(reading, pattern, c)
		}
		if s.tables.Get(own) != nil {
			return
		}
	}
}
