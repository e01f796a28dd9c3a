package doubt

import (
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Pattern is some tainted literals of one relation, as they cross a boundary.
type Pattern struct {
	Shape intern.Shape
	// Tuple has 0 for a blank.
	Tuple []intern.Term
	// Held says that they are in doubt even where they are believed.
	Held bool
	// UnseenBy, if set, says that they are not tainted themselves. Those goals are, which could have matched them.
	UnseenBy Readers
	Doubt    Doubt
}

// cache keeps what all the reads of one model share. A read that is stopped leaves nothing in it.
type cache struct {
	once sync.Once
	// reached are the relations that could be tainted, unless all could.
	reached map[intern.Relation]bool
	all     bool

	turn  meter.Turn
	taint *taint
}

// Under returns the same doubts, with taint from outside in place of any that they had.
func (s *Set) Under(b *Beliefs, outside []Pattern) *Set {
	next := *s.side(nil).Set
	next.imported, next.unseen, next.missing, next.cache = nil, nil, nil, nil
	for _, p := range outside {
		if p.UnseenBy == "" {
			next.imported = append(next.imported, p)
		} else {
			next.unseen = append(next.unseen, p)
		}
	}
	if next.unseen != nil {
		next.missing = b.surveyUnseen(next.unseen)
	}
	if next.count+len(outside) > 0 {
		next.cache = &cache{}
	}
	return &next
}

// Clear reports whether nothing is tainted.
func (s *Set) Clear() bool { return s == nil || s.cache == nil }

// reaches reports whether a relation could be tainted. It looks at rules, and at no row.
func (s *Set) reaches(b *Beliefs, relation intern.Relation) bool {
	if s.Clear() {
		return false
	}
	s.cache.once.Do(func() { s.cache.reached, s.cache.all = s.reach(b) })
	return s.cache.all || s.cache.reached[relation]
}

func (s *Set) reach(b *Beliefs) (reached map[intern.Relation]bool, all bool) {
	var starts, exposed []intern.Relation
	for _, d := range slices.Concat(s.standing, s.missing) {
		for _, at := range d.places {
			starts = append(starts, at.clause.Head)
		}
	}
	for _, w := range s.watches {
		for i := 0; i < len(w.rules) && w.keys.Len() > 0; i++ {
			starts = append(starts, w.rules[i].Head)
		}
	}
	judge := nogood.NewJudge(b.Dict, b.Tables, &b.Tables, b.Marked)
	for _, p := range s.imported {
		shape := p.Shape
		for _, shape.Predicate = range judge.Feeding(shape.Predicate, !shape.Denied) {
			starts = append(starts, b.Dict.Relation(shape), b.Dict.Relation(shape.As(intern.Reading)), b.Dict.Relation(shape.As(intern.Edge)))
		}
	}
	heads := map[intern.Relation][]intern.Relation{}
	for _, clause := range b.Program.Clauses {
		clause.Body.Walk(func(goal *join.Goal, _ bool) {
			for _, source := range goal.Sources {
				heads[source.Relation] = append(heads[source.Relation], clause.Head)
			}
		})
	}
	for relation := range b.Tables.All() {
		if b.Marked && judge.Exposed(relation) {
			exposed = append(exposed, relation)
		}
	}
	reached = graph.Reach(starts, func(relation intern.Relation) []intern.Relation {
		next, shape := heads[relation], b.Dict.Shape(relation)
		switch {
		case shape.Kind == intern.Generated:
			all = all || variesInPredicates(b.Program.Generations[relation].Inner)
		case isReading(shape):
			next, exposed = append(slices.Clip(next), exposed...), nil
		case shape.Kind == intern.Fact && !shape.Denied && vocab.Builtin(b.Dict.Text(shape.Predicate)):
			all = true
		case shape.Kind == intern.Fact:
			all = all || b.Tense || judge.IsMetatype(shape) || len(b.uncompiled(judge, relation)) > 0 || len(judge.Mergings(shape, make([]intern.Term, shape.Width))) > 0
			shape.Denied = !shape.Denied
			for _, shape.Predicate = range judge.Feeding(shape.Predicate, shape.Denied) {
				if opposite := b.Dict.Lookup(shape); opposite != 0 {
					next = append(slices.Clip(next), opposite)
				}
			}
			if judge.Exposed(relation) {
				next, exposed = append(slices.Clip(next), exposed...), nil
			}
		}
		return next
	})
	return reached, all
}

// tainted carries the doubts through the forward rules, once for all the reads of a model.
func (s *Set) tainted(b *Beliefs, bound *meter.Meter) *taint {
	defer s.cache.turn.Take(bound)()
	if s.cache.taint == nil {
		s.cache.taint = s.spreadForward(b, bound)
	}
	return s.cache.taint
}

func (s *Set) spreadForward(b *Beliefs, bound *meter.Meter) *taint {
	w, own := b.world(bound), *b
	var rules []*rule
	for _, clause := range b.Program.Clauses {
		if s.reaches(b, clause.Head) && b.Dict.Shape(clause.Head).Kind != intern.Possible {
			kind := b.Dict.Shape(clause.Head).Kind
			rules = append(rules, newRule(clause.Clause, clause.Origin, clause.Origin != nil || kind == intern.Carried || kind == intern.Opposed || kind == intern.Inherited))
		}
	}
	standing := w.taint.stand(&own, slices.Concat(s.standing, s.missing))
	seeds := s.seeds(&own, w)
	firstImport := cause(len(w.taint.causes)) + 1 //nolint:gosec // As newCause.
	for _, p := range s.imported {
		w.taint.newCause(func() Doubt { return p.Doubt })
	}
	w.carry(b, rules, true, func(carry *spread) {
		seeds.sow(carry)
		for i, p := range s.imported {
			carry.state(p.Shape, p.Tuple, p.Held, firstImport+cause(i)) //nolint:gosec // As newCause.
		}
		for _, r := range carry.rules {
			if standing[r.Clause] {
				carry.seedWhole(r)
			}
		}
	})
	return w.taint
}

// stand makes causes of some standing doubts, and returns the clauses that they lie in.
func (t *taint) stand(b *Beliefs, doubts []*standing) map[*join.Clause]bool {
	clauses := map[*join.Clause]bool{}
	t.vague, t.refused = map[*join.Goal]cause{}, map[*join.Clause]cause{}
	for _, d := range doubts {
		c := t.newCause(sync.OnceValue(func() Doubt { return d.spell(b) }))
		for _, at := range d.places {
			clauses[at.clause] = true
			if at.goal == nil {
				t.refused[at.clause] = c
			} else {
				t.vague[at.goal] = c
			}
		}
	}
	return clauses
}

// seedWhole taints what any unsure match of a rule concludes. A refused rule could have been meant to conclude anything.
func (s *spread) seedWhole(r *rule) {
	m := s.matcherOf(r)
	if c := s.taint.refused[r.Clause]; c != 0 {
		s.offer(r.Head, m.tuple(r.HeadArgs), c)
		return
	}
	m.whole(s.conclude(m))
}

// Tainted lists what is tainted of the relations that wanted accepts: first patterns, then the believed rows under them.
func (s *Set) Tainted(b *Beliefs, wanted func(intern.Shape) bool, bound *meter.Meter) []Pattern {
	if s.Clear() {
		return nil
	}
	t := s.tainted(b, bound)
	var all []Pattern
	spelled := map[cause]Doubt{}
	add := func(shape intern.Shape, tuple []intern.Term, held bool, c cause) {
		bound.Tick(1)
		if _, known := spelled[c]; !known {
			spelled[c] = t.causes[c-1]()
		}
		all = append(all, Pattern{Shape: shape.As(intern.Fact), Tuple: slices.Clone(tuple), Held: held, Doubt: spelled[c]})
	}
	if t.everything != 0 {
		for relation := range b.Tables.All() {
			if shape := b.Dict.Shape(relation); wanted(shape) {
				add(shape, make([]intern.Term, shape.Width), true, t.everything)
			}
		}
		return all
	}
	for relation := range t.rising.patterns { // They hold here, and could defeat more elsewhere.
		t.rising.patterns.each(relation, func(tuple []intern.Term, c cause) {
			if shape := b.Dict.Shape(relation); wanted(shape) && t.isSure(relation, tuple) {
				add(shape, tuple, false, c)
			}
		})
	}
	for relation := range t.patterns {
		shape, rows := b.Dict.Shape(relation), b.Tables.Get(relation)
		if !wanted(shape) {
			continue
		}
		t.patterns.each(relation, func(pattern []intern.Term, c cause) {
			if !believed(rows.Get(pattern)) {
				add(shape, pattern, false, c)
			}
			covered(rows, pattern, func(tuple []intern.Term, label table.Label) {
				if believed(label) && !t.isSure(relation, tuple) {
					add(shape, tuple, true, c)
				}
			})
		})
	}
	return all
}
