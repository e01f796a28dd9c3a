package engine

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// PremisePage is some of the premises that a Filter selects.
type PremisePage struct {
	Premises []Premise
	// Total counts all that the filter selects. More says that some come after these.
	Total int
	More  bool
}

// ComparePremises is the order of a listing: by context, then by sentence in content order, then by source.
func ComparePremises(a, b Premise) int {
	return cmp.Or(cmp.Compare(a.Context, b.Context), sentence.Compare(a.Sentence, b.Sentence), cmp.Compare(a.Source, b.Source))
}

// PremisesAfter returns the next limit premises after one, or the first if after is nil. A first page scans only the
// predicates that it reaches, and keeps nothing. Later pages sort each large one once, at a few bytes a premise.
func (v *Value) PremisesAfter(filter Filter, after *Premise, limit int) (PremisePage, error) {
	l := listing{value: v, filter: filter, after: after, wanted: max(limit, 0) + 1, meter: meter.New(v.binding.context(), v.binding.meterLimits())}
	if err := l.meter.Run(l.list); err != nil {
		return PremisePage{}, err
	}
	return PremisePage{Premises: l.least[:min(len(l.least), l.wanted-1)], Total: l.total, More: len(l.least) == l.wanted}, nil
}

type listing struct {
	value  *Value
	filter Filter
	after  *Premise
	wanted int
	meter  *meter.Meter

	source intern.Term // the filter's, or 0 for all
	least  []Premise
	total  int
}

// shelf is the facts of one relation in one context. All lie from low up to high.
type shelf struct {
	context   intern.Term
	relation  intern.Relation
	rows      *table.Table
	low, high Premise
}

func (l *listing) list() {
	l.source = l.value.dict.FindSymbol(l.filter.Source)
	if l.filter.Source == "" {
		l.source = 0
	} else if l.source == 0 {
		return
	}
	if l.filter.Kind != "fact" {
		l.offerRules()
	}
	l.trim()
	for _, s := range l.shelves() {
		if len(l.least) == l.wanted && ComparePremises(l.least[l.wanted-1], s.low) < 0 {
			break
		}
		const worthScanning = 1024
		if started := l.after != nil && ComparePremises(*l.after, s.low) >= 0; !started && s.rows.Len() > max(worthScanning, 8*l.wanted) {
			l.scan(s)
		} else {
			l.seek(s)
		}
		l.trim()
	}
}

func (l *listing) trim() {
	slices.SortFunc(l.least, ComparePremises)
	l.least = l.least[:min(len(l.least), l.wanted)]
}

func (l *listing) selects(context intern.Term, shape intern.Shape) bool {
	dict, f := l.value.dict, l.filter
	return (f.Context == "" || f.Context == dict.Text(context)) && (f.Kind == "" || f.Kind == kindOf(shape)) &&
		(f.Predicate == "" || shape.Kind == intern.Rule || f.Predicate == dict.Text(shape.Predicate))
}

func (l *listing) offerRules() {
	dict := l.value.dict
	for p := range l.value.store.All(func(context intern.Term, relation intern.Relation) bool {
		shape := dict.Shape(relation)
		return shape.Kind == intern.Rule && l.selects(context, shape)
	}) {
		if l.source != 0 && p.Source != l.source || l.filter.Predicate != "" && !mentions(dict.Spelled(p.Tuple[1]), l.filter.Predicate) {
			continue
		}
		l.total++
		if spelled := spell(dict, p); l.after == nil || ComparePremises(spelled, *l.after) > 0 {
			l.least = append(l.least, spelled)
		}
	}
}

// shelves counts the facts that the filter selects, and lists in order the shelves that could hold the page.
func (l *listing) shelves() []shelf {
	dict := l.value.dict
	var shelves []shelf
	for context, tables := range l.value.store.Contexts() {
		for relation, rows := range tables.All() {
			shape := dict.Shape(relation)
			if shape.Kind == intern.Rule || !l.selects(context, shape) {
				continue
			}
			count := rows.Len()
			if l.source != 0 {
				count = l.value.store.CountFrom(l.source, context, relation)
			}
			l.total += count
			s := shelf{context, relation, rows, l.bound(context, shape), l.bound(context, shape, sentence.Vector())}
			if count > 0 && (l.after == nil || ComparePremises(*l.after, s.high) < 0) {
				shelves = append(shelves, s)
			}
		}
	}
	slices.SortFunc(shelves, func(a, b shelf) int { return ComparePremises(a.low, b.low) })
	return shelves
}

// bound spells a premise of that shape with these arguments. None come before all tuples, and a vector after them.
func (l *listing) bound(context intern.Term, shape intern.Shape, args ...sentence.Expr) Premise {
	e := sentence.Literal(l.value.dict.Text(shape.Predicate), args...)
	if shape.Denied {
		e = sentence.Not(e)
	}
	for range shape.Extra {
		e = sentence.Literal(vocab.Except, e)
	}
	return Premise{Context: l.value.dict.Text(context), Sentence: e}
}

func (l *listing) spell(s shelf, row []intern.Term, label table.Label) Premise {
	last := len(row) - 1
	return spell(l.value.dict, premise.Premise{Context: s.context, Relation: s.relation, Tuple: row[:last], Source: row[last], Label: label})
}

// scan takes a shelf's first premises in one pass, holding a few pages at most.
func (l *listing) scan(s shelf) {
	terms, width := &l.value.dict.Terms, s.rows.Width()
	kept := table.Rows{Width: width}
	var cutoff []intern.Term
	keepLeast := func() {
		sorted := sortedShelf{rows: kept}
		sorted.terms = sortByContent(terms, &sorted.rows)
		kept = table.Rows{Width: width}
		for i := range min(sorted.rows.Len(), l.wanted) {
			row, label := sorted.at(i)
			kept.Add(row, label)
			cutoff = row
		}
	}
	for row, label := range s.rows.Prefixed() {
		l.meter.Tick(1)
		if l.source != 0 && row[width-1] != l.source || cutoff != nil && compareRows(terms, row, cutoff) > 0 {
			continue
		}
		kept.Add(row, label)
		if kept.Words() > 4*l.wanted*(width+1) {
			keepLeast()
		}
	}
	keepLeast()
	for row, label := range kept.All() {
		l.least = append(l.least, l.spell(s, row, label))
	}
}

// compareRows is the order of sortByContent, in which 0 comes first.
func compareRows(terms *intern.Terms, a, b []intern.Term) int {
	for i, term := range a {
		switch {
		case term == b[i]:
		case term == 0 || b[i] == 0:
			return cmp.Compare(term, b[i])
		default:
			return terms.Compare(term, b[i])
		}
	}
	return 0
}

// sortedShelf is a shelf's rows in content order, as ranks in terms.
type sortedShelf struct {
	rows  table.Rows
	terms []intern.Term
}

// shelfKey names the rows of one version of a table that come from one source, or from any if that is 0.
type shelfKey struct {
	rows   *table.Table
	source intern.Term
}

// keptShelves bounds the large shelves that are kept sorted for listings in progress.
const keptShelves = 4

func (s *sortedShelf) at(i int) ([]intern.Term, table.Label) {
	ranks, label := s.rows.At(i)
	row := make([]intern.Term, len(ranks))
	for j, rank := range ranks {
		row[j] = s.terms[rank]
	}
	return row, label
}

// seek takes a shelf's next premises from its sorted rows, which it keeps if later pages will want them.
func (l *listing) seek(s shelf) {
	key := shelfKey{s.rows, l.source}
	sorted, kept := l.value.shelves.Get(key)
	if !kept {
		sorted = l.sort(s)
	}
	spellAt := func(i int) Premise {
		row, label := sorted.at(i)
		return l.spell(s, row, label)
	}
	next := sort.Search(sorted.rows.Len(), func(i int) bool { return l.after == nil || ComparePremises(spellAt(i), *l.after) > 0 })
	end := min(next+l.wanted, sorted.rows.Len())
	for i := next; i < end; i++ {
		l.least = append(l.least, spellAt(i))
	}
	if end < sorted.rows.Len() {
		l.value.shelves.Add(key, sorted)
	} else if kept && end-next < l.wanted {
		l.value.shelves.Remove(key)
	}
}

func (l *listing) sort(s shelf) *sortedShelf {
	sorted := &sortedShelf{rows: table.Rows{Width: s.rows.Width()}}
	l.meter.Tick(s.rows.Len())
	l.meter.Need(table.Footprint(s.rows.Len(), s.rows.Width()))
	if l.source == 0 {
		sorted.rows.Grow(s.rows.Len())
	}
	for row, label := range s.rows.Prefixed() {
		if l.source == 0 || row[len(row)-1] == l.source {
			sorted.rows.Add(row, label)
		}
	}
	l.meter.Need(sortingBytes(l.value.dict, &sorted.rows))
	sorted.terms = sortByContent(&l.value.dict.Terms, &sorted.rows)
	return sorted
}
