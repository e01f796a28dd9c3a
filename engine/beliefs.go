package engine

import (
	"slices"
	"sort"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Beliefs is a list of facts in content order, held at a few bytes each and spelled on demand.
type Beliefs struct {
	dict   *intern.Dictionary
	groups []*beliefGroup
	terms  []intern.Term // by rank
	length int
}

// beliefGroup holds one predicate at one polarity. A tuple that is shorter than
// the longest is padded with 0, which ranks before every term.
type beliefGroup struct {
	predicate intern.Term
	denied    bool
	rows      table.Rows
	end       int // in the whole list
}

// newBeliefs takes the batches over.
func newBeliefs(dict *intern.Dictionary, batches table.Batches) *Beliefs {
	b := &Beliefs{dict: dict}
	groups := map[intern.Shape]*beliefGroup{}
	for relation, rows := range batches {
		shape := dict.Shape(relation)
		shape.Width = 0
		if g := groups[shape]; g != nil {
			g.rows = padded(max(g.rows.Width, rows.Width), &g.rows, rows)
			continue
		}
		groups[shape] = &beliefGroup{predicate: shape.Predicate, denied: shape.Denied, rows: *rows}
		b.groups = append(b.groups, groups[shape])
	}
	slices.SortFunc(b.groups, func(x, y *beliefGroup) int {
		return sentence.Compare(dict.Literal(x.predicate, x.denied, nil), dict.Literal(y.predicate, y.denied, nil))
	})
	all := make([]*table.Rows, len(b.groups))
	for i, g := range b.groups {
		b.length += g.rows.Len()
		g.end, all[i] = b.length, &g.rows
	}
	b.terms = sortByContent(&dict.Terms, all...)
	return b
}

func padded(width int, batches ...*table.Rows) table.Rows {
	rows, room := table.Rows{Width: width}, make([]intern.Term, width)
	for _, batch := range batches {
		for tuple, label := range batch.All() {
			clear(room[copy(room, tuple):])
			rows.Add(room, label)
		}
	}
	return rows
}

// Len counts the facts. A nil list has none.
func (b *Beliefs) Len() int {
	if b == nil {
		return 0
	}
	return b.length
}

// Slice spells the facts from start up to end. It never returns nil.
func (b *Beliefs) Slice(start, end int) []Belief {
	beliefs := make([]Belief, 0, end-start)
	var tuple []intern.Term
	for i := start; i < end; i++ {
		g := b.groups[sort.Search(len(b.groups), func(n int) bool { return b.groups[n].end > i })]
		ranks, label := g.rows.At(i - (g.end - g.rows.Len()))
		tuple = tuple[:0]
		for _, rank := range ranks {
			if rank != 0 {
				tuple = append(tuple, b.terms[rank])
			}
		}
		beliefs = append(beliefs, Belief{b.dict.Literal(g.predicate, g.denied, tuple), classOf(label)})
	}
	return beliefs
}
