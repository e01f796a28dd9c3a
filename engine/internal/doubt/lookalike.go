package doubt

import (
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A merge must not hide a slip. Once |1001| is read as amy, the number 1001 looks like amy.

func (b *Beliefs) merged() bool { return b.Tables.Get(b.Dict.Representatives).Len() > 0 }

// mergesLookalike reports whether a symbol that has a lookalike is read otherwise than it was.
func (b *Beliefs) mergesLookalike(was *Beliefs) (found bool) {
	table.Diff(was.Tables.Get(b.Dict.Representatives), b.Tables.Get(b.Dict.Representatives), func(symbol []intern.Term, _, _ table.Label) {
		found = found || len(b.Dict.Lookalikes(symbol[0])) > 0
	})
	return found
}

// resembling lists the terms, as they are read, that look like a term or like a symbol that is merged with it.
func (w *world) resembling(term intern.Term) []intern.Term {
	if w.tables.Get(w.dict.Representatives).Len() == 0 || !w.terms.Paired() {
		return w.terms.Lookalikes(term)
	}
	found, known := w.resemblances[term]
	if known {
		return found
	}
	words, class := program.Vocabulary{Dict: w.dict, Tables: &w.tables}, w.class(term)
	for _, member := range class {
		w.step()
		for _, other := range w.terms.Lookalikes(member) {
			found = append(found, words.Representative(other))
		}
	}
	slices.Sort(found)
	found = slices.Clip(slices.Compact(found))
	if len(class) > 1 { // it may be large
		if w.resemblances == nil {
			w.resemblances = map[intern.Term][]intern.Term{}
		}
		w.resemblances[term] = found
	}
	return found
}

func (w *world) class(term intern.Term) []intern.Term {
	return program.Class(w.tables.Get(w.dict.Links), term)
}

// eachSpelling visits a fact with the column -1, and then each that has lookalikes for some of its terms, with the first such column.
func (w *world) eachSpelling(f nogood.Fact, visit func(f nogood.Fact, column int)) {
	const variedFreely = 6 // each doubles the work, so a later one varies only towards some fact
	var respell func(f nogood.Fact, from, first, varied int)
	respell = func(f nogood.Fact, from, first, varied int) {
		visit(f, first)
		for column := from; column < len(f.Tuple) && w.terms.Paired(); column++ {
			if f.Tuple[column] == blank {
				continue
			}
			others := w.resembling(f.Tuple[column])
			varied += min(len(others), 1)
			for _, term := range others {
				other, since := f, first
				other.Tuple = slices.Replace(slices.Clone(f.Tuple), column, column+1, term)
				if first < 0 {
					since = column
				}
				if w.step(); first < 0 || varied <= variedFreely || w.begins(other.Tuple, column+1) {
					respell(other, column+1, since, varied)
				}
			}
		}
	}
	respell(f, 0, -1, 0)
}

// begins reports whether some row as long as a tuple agrees with it on the first columns.
func (w *world) begins(tuple []intern.Term, columns int) bool {
	for _, rows := range w.tables.All() {
		if rows.Width() == len(tuple) {
			for range rows.Prefixed(tuple[:columns]...) {
				return true
			}
		}
	}
	return false
}

var kindNames = map[sentence.Kind]string{sentence.KindNumber: "number", sentence.KindSymbol: "symbol", sentence.KindString: "string"}

func (w *world) wordLookalikes(x, y intern.Term) (cause, remedy string) {
	a, b := w.spellingLike(x, y), w.spellingLike(y, x)
	cause = fmt.Sprintf("%s is a %s and %s a %s, so they look alike and are not one term", a.Brief(), kindNames[a.Kind()], b.Brief(), kindNames[b.Kind()])
	for _, pair := range [][2]sentence.Expr{{a, w.terms.Expr(x)}, {b, w.terms.Expr(y)}} {
		if !pair[0].Equal(pair[1]) {
			cause += fmt.Sprintf(" (%s is merged with %s)", pair[0].Brief(), pair[1].Brief())
		}
	}
	return cause, fmt.Sprintf(
		"write %s as %s, or the other way round, in the fact, the rule or the query; for a loaded table, give both columns one type with set/table or --types",
		a.Brief(), b.Brief())
}

// spellingLike returns a term, or else the least of those merged with it, that looks like another.
func (w *world) spellingLike(term, other intern.Term) sentence.Expr {
	unlike := func(member intern.Term) bool {
		a, b := w.terms.Expr(member), w.terms.Expr(other)
		return !expr.Alike(a.Kind(), a.Text(), b.Kind(), b.Text())
	}
	if unlike(term) {
		if alike := slices.DeleteFunc(w.class(term), unlike); len(alike) > 0 {
			term = slices.MinFunc(alike, w.terms.Compare)
		}
	}
	return w.terms.Expr(term)
}
