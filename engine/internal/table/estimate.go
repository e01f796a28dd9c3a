package table

import (
	"math"
	"slices"
)

// Fanout guesses how many rows a lookup of some columns finds. pattern has the terms of those that are constants, and 0 for the others.
func (t *Table) Fanout(columns Columns, pattern []uint32) float64 {
	if t.Len() == 0 || columns == 0 {
		return float64(t.Len())
	}
	key := make([]uint32, columns.Len())
	for i, column := range columns.Order(t.Width())[:len(key)] {
		key[i] = pattern[column]
	}
	const worthGuessing = 1 << 16
	rows := t.Built(columns, AllSlices)
	switch {
	case len(key) == t.Width():
		return 0.5
	case !slices.Contains(key, 0):
		return float64(t.Index(columns).Estimate(key))
	case rows == nil && t.Len() > worthGuessing: // an index that the plan might not use would be kept up for ever
		return math.Pow(float64(t.Len()), 1-float64(len(key))/float64(t.Width()))
	case rows == nil:
		rows = t.Index(columns)
	}
	// A row is sampled in proportion to its posting, so the harmonic mean is that of a posting.
	const samples = 16
	sum := 0.0
	for i := range samples {
		sum += 1 / float64(max(rows.Estimate(rows.Sample((float64(i) + 0.5) / samples)[:len(key)]), 1))
	}
	return samples / sum
}

// Variety guesses how many different terms a column holds, from how often two samples agree. The table must not be empty.
func (t *Table) Variety(column int) int {
	const samples = 256
	seen, agreeing := make(map[uint32]int, samples), 0
	for i := range samples {
		term := t.rows.Sample((float64(i) + 0.5) / samples)[column]
		agreeing += seen[term]
		seen[term]++
	}
	if agreeing == 0 {
		return t.Len()
	}
	return min(max(samples*samples/2/agreeing, len(seen)), t.Len())
}
