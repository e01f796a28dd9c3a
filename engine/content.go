package engine

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// sortByContent puts each term's rank in its place and sorts each batch, so that a
// term is spelled once however often it occurs. It returns the terms by rank; 0 keeps rank 0.
func sortByContent(terms *intern.Terms, batches ...*table.Rows) []intern.Term {
	ranks := newRanking(batches)
	byRank := []intern.Term{0}
	eachCell(batches, func(cell *intern.Term) {
		if *cell != 0 && ranks.get(*cell) == 0 {
			ranks.set(*cell, 1)
			byRank = append(byRank, *cell)
		}
	})
	sortTerms(terms, byRank[1:])
	for rank, term := range byRank {
		ranks.set(term, uint32(rank))
	}
	eachCell(batches, func(cell *intern.Term) { *cell = ranks.get(*cell) })
	var scratch table.Scratch
	for _, rows := range batches {
		rows.Distinct(&scratch)
	}
	return byRank
}

// sortingBytes is about the memory that sortByContent takes for a while, beside the batch itself.
func sortingBytes(terms *intern.Dictionary, rows *table.Rows) int64 {
	const perTerm = 32
	return 2*rows.Bytes() + perTerm*int64(min(rows.Words(), terms.Len()))
}

func eachCell(batches []*table.Rows, visit func(*intern.Term)) {
	for _, rows := range batches {
		for tuple := range rows.All() {
			for i := range tuple {
				visit(&tuple[i])
			}
		}
	}
}

// ranking maps terms to numbers: in a slice as far as the batches are dense in them, and in a map beyond.
type ranking struct {
	dense  []uint32
	sparse map[intern.Term]uint32
}

func newRanking(batches []*table.Rows) *ranking {
	words, highest := 0, intern.Term(0)
	for _, rows := range batches {
		words += rows.Words()
	}
	eachCell(batches, func(cell *intern.Term) {
		if int(*cell) < 8*words {
			highest = max(highest, *cell)
		}
	})
	return &ranking{dense: make([]uint32, highest+1), sparse: map[intern.Term]uint32{}}
}

func (r *ranking) get(term intern.Term) uint32 {
	if int(term) < len(r.dense) {
		return r.dense[term]
	}
	return r.sparse[term]
}

func (r *ranking) set(term intern.Term, rank uint32) {
	if int(term) < len(r.dense) {
		r.dense[term] = rank
	} else {
		r.sparse[term] = rank
	}
}

// keyedTerm is a term with eight bytes that order it, so that a sort need not follow pointers.
type keyedTerm struct {
	key  uint64
	term intern.Term
	kind uint8 // in content order
}

// sortTerms puts distinct terms in content order.
func sortTerms(terms *intern.Terms, list []intern.Term) {
	if len(list) < 2 {
		return
	}
	keyed := make([]keyedTerm, len(list))
	for i, term := range list {
		keyed[i].term = term
	}
	sortFrom(terms, keyed, 0)
	for i, k := range keyed {
		list[i] = k.term
	}
}

// sortFrom sorts terms whose texts agree before an offset.
func sortFrom(terms *intern.Terms, keyed []keyedTerm, offset int) {
	const worthKeys, deepest = 8, 256
	if len(keyed) < worthKeys || offset > deepest || offset > 0 && keyed[0].kind == 0 {
		slices.SortFunc(keyed, func(a, b keyedTerm) int { return terms.Compare(a.term, b.term) })
		return
	}
	for i := range keyed {
		keyed[i].kind, keyed[i].key = keyOf(terms.Expr(keyed[i].term), offset)
	}
	slices.SortFunc(keyed, func(a, b keyedTerm) int {
		if a.kind != b.kind {
			return cmp.Compare(a.kind, b.kind)
		}
		return cmp.Compare(a.key, b.key)
	})
	for len(keyed) > 0 {
		end := 1
		for end < len(keyed) && keyed[end].key == keyed[0].key && keyed[end].kind == keyed[0].kind {
			end++
		}
		sortFrom(terms, keyed[:end], offset+8)
		keyed = keyed[end:]
	}
}

func keyOf(term sentence.Expr, offset int) (kind uint8, key uint64) {
	text := term.Text()
	if term.Kind() == sentence.KindNumber {
		value, _ := strconv.ParseFloat(text, 64) // rounding keeps the order, and ties are compared exactly
		if value < 0 {
			return 0, ^math.Float64bits(value)
		}
		return 0, math.Float64bits(value) | 1<<63
	}
	var word [8]byte
	copy(word[:], text[min(offset, len(text)):])
	if term.Kind() == sentence.KindString {
		return 2, binary.BigEndian.Uint64(word[:])
	}
	return 1, binary.BigEndian.Uint64(word[:])
}
