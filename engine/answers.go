package engine

import (
	"maps"
	"slices"
	"sort"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Answers are the distinct matches of a query, in content order unless QueryOptions ask for another.
// They are held compactly and spelled on demand, so keep them to serve a long answer in pages.
type Answers struct {
	query     sentence.Expr
	variables []string
	// given are the params that were selected, and columns their names among the variables.
	given   map[string]sentence.Expr
	columns []string
	order   []sortColumn
	terms   *intern.Terms
	// Once sorted, a row has a key for each column of order, then the rank of each
	// variable's value in sorted, which lists the values in content order.
	rows      table.Rows
	sorted    []intern.Term
	contested *table.Table
	disputed  int // of the rows, those that are contested
	doubts    []Violation
	steps     int
}

// Len counts the answers.
func (a *Answers) Len() int { return a.rows.Len() }

// Variables names those that every answer binds: as selected, or else in order of first appearance.
func (a *Answers) Variables() []string { return slices.Clone(a.columns) }

// Work is what finding the answers did.
func (a *Answers) Work() Work { return Work{Steps: a.steps} }

// Bytes is about the memory that the answers hold.
func (a *Answers) Bytes() int64 {
	return 4*int64(a.rows.Room()+len(a.sorted)) + a.terms.Bytes() + a.contested.Footprint()
}

// At returns answer i.
func (a *Answers) At(i int) Answer {
	row, label := a.rows.At(i)
	ranks := row[len(a.order):]
	tuple, bindings := make([]intern.Term, len(ranks)), make(map[string]sentence.Expr, len(a.columns))
	for j, rank := range ranks {
		tuple[j] = a.sorted[rank]
		bindings[a.variables[j]] = a.terms.Expr(tuple[j])
	}
	maps.Copy(bindings, a.given)
	return Answer{
		Sentence: form.Fill(a.query, bindings), Strength: classOf(label),
		Bindings: bindings, Contested: a.contested.Get(tuple) != table.Absent,
	}
}

// Sentence returns the sentence of answer i.
func (a *Answers) Sentence(i int) sentence.Expr { return a.At(i).Sentence }

// Compare gives the order of two answers, each as its values in the order of Variables. They need not be among these.
func (a *Answers) Compare(x, y []sentence.Expr) int {
	for _, by := range a.order {
		i := slices.Index(a.columns, a.variables[by.variable])
		if i >= min(len(x), len(y)) {
			break
		}
		if order := expr.KeyOf(x[i]).Compare(expr.KeyOf(y[i])); order != 0 {
			return by.sign * order
		}
	}
	return slices.CompareFunc(x, y, sentence.Compare)
}

// After returns the index of the first answer that comes after the one with these values, in the order of Variables.
func (a *Answers) After(values []sentence.Expr) int {
	own := make([]sentence.Expr, len(a.columns))
	return sort.Search(a.Len(), func(i int) bool {
		bindings := a.At(i).Bindings
		for j, name := range a.columns {
			own[j] = bindings[name]
		}
		return a.Compare(own, values) > 0
	})
}

// sortColumn is one variable of an order. Its sign is -1 for descending.
type sortColumn struct{ variable, sign int }

func (a *Answers) sort(dict *intern.Dictionary, bound *meter.Meter) {
	bound.Tick(a.Len())
	bound.Need(sortingBytes(dict, &a.rows) * int64(1+len(a.order)))
	a.sorted = sortByContent(a.terms, &a.rows)
	if len(a.order) == 0 {
		return
	}
	places := a.places()
	keyed := table.Rows{Width: len(a.order) + a.rows.Width}
	var row []uint32
	for ranks, label := range a.rows.All() {
		row = row[:0]
		for _, by := range a.order {
			place := places[ranks[by.variable]]
			if by.sign < 0 {
				place = uint32(len(places)) - place
			}
			row = append(row, place)
		}
		row = append(row, ranks...)
		keyed.Add(row, label)
	}
	bound.Tick(a.Len())
	keyed.Distinct(new(table.Scratch))
	a.rows = keyed
}

// places has, by rank, where each value of an ordered column comes in the order that comparisons use.
func (a *Answers) places() []uint32 {
	type value struct {
		key  expr.SortKey
		rank uint32
	}
	var values []value
	places := make([]uint32, len(a.sorted))
	for ranks := range a.rows.All() {
		for _, by := range a.order {
			if rank := ranks[by.variable]; places[rank] == 0 {
				places[rank] = 1
				values = append(values, value{expr.KeyOf(a.terms.Expr(a.sorted[rank])), rank})
			}
		}
	}
	slices.SortFunc(values, func(x, y value) int { return x.key.Compare(y.key) })
	for place, v := range values {
		places[v.rank] = uint32(place)
	}
	return places
}
