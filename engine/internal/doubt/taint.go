package doubt

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// taint is what is neither believed nor not: all that a pattern covers, but for the believed rows that are sure.
type taint struct {
	patterns patterns
	// sure are believed rows that have a true support.
	sure table.Draft
	// vague literals could match anything, and no match of a refused clause is true.
	vague   map[*join.Goal]cause
	refused map[*join.Clause]cause
	// everything is set if not even the predicates that are tainted are known.
	everything cause
	causes     []func() Doubt
	// rising has the rows that are neither monotonic nor not.
	rising *taint
}

// above returns a taint that starts from t, for relations that t says nothing of.
func (t *taint) above() *taint {
	return &taint{patterns: maps.Clone(t.patterns), sure: table.Draft{Set: t.sure.Set}, everything: t.everything, causes: slices.Clip(t.causes), rising: t.rising}
}

func (t *taint) newCause(spell func() Doubt) cause {
	t.causes = append(t.causes, spell)
	return cause(len(t.causes)) //nolint:gosec // Memory ends long before 32 bits do.
}

// causeOf returns what taints a believed row, or 0.
func (t *taint) causeOf(relation intern.Relation, tuple []intern.Term) cause {
	c := t.patterns.covering(relation, tuple)
	if c != 0 && t.isSure(relation, tuple) {
		return 0
	}
	return c
}

func (t *taint) isSure(relation intern.Relation, tuple []intern.Term) bool {
	return t.sure.Get(relation).Get(tuple) != table.Absent
}

// patterns holds tuples with blanks, each with its cause as label.
type patterns map[intern.Relation][]patternTable

// patternTable holds those whose blanks are in the same columns, so that they can be looked up by the others.
type patternTable struct {
	blanks table.Columns
	rows   *table.Table
}

func blanksOf(tuple []intern.Term) (blanks table.Columns) {
	for i, term := range tuple {
		if term == blank {
			blanks |= table.Column(i)
		}
	}
	return blanks
}

func knownOf(pattern []intern.Term) table.Columns {
	return (table.Column(len(pattern)) - 1) &^ blanksOf(pattern)
}

// covering returns the first cause of the patterns that stand for all that tuple does, or 0.
func (p patterns) covering(relation intern.Relation, tuple []intern.Term) cause {
	var first suspicion
	for _, some := range p[relation] {
		var room [8]intern.Term
		key := append(room[:0], tuple...)
		for i := range key {
			if some.blanks.Has(i) || i >= table.MaxColumns {
				key[i] = blank
			}
		}
		if c := some.rows.Get(key); c != table.Absent {
			first = first.resting(c)
		}
	}
	return first.cause
}

// meeting returns the cause of a pattern that agrees with tuple in some columns, or 0.
func (p patterns) meeting(relation intern.Relation, columns table.Columns, tuple []intern.Term) cause {
	for _, some := range p[relation] {
		for _, c := range some.rows.Matching(columns&^some.blanks, tuple) {
			return c
		}
	}
	return 0
}

func (p *patterns) add(relation intern.Relation, tuple []intern.Term, c cause) {
	if *p == nil {
		*p = patterns{}
	}
	blanks := blanksOf(tuple)
	i := slices.IndexFunc((*p)[relation], func(some patternTable) bool { return some.blanks == blanks })
	if i < 0 {
		i = len((*p)[relation])
		(*p)[relation] = append((*p)[relation], patternTable{blanks, table.New(len(tuple))})
	}
	(*p)[relation][i].rows.Set(tuple, c)
}

func (p patterns) count(relation intern.Relation) (n int) {
	for _, some := range p[relation] {
		n += some.rows.Len()
	}
	return n
}

// each visits a relation's patterns.
func (p patterns) each(relation intern.Relation, visit func(tuple []intern.Term, c cause)) {
	for _, some := range p[relation] {
		for tuple, c := range some.rows.Prefixed() {
			visit(tuple, c)
		}
	}
}

// covered visits the rows that a pattern stands for.
func covered(rows *table.Table, pattern []intern.Term, visit func(tuple []intern.Term, label table.Label)) {
	for tuple, label := range rows.Matching(knownOf(pattern), pattern) {
		visit(tuple, label)
	}
}
