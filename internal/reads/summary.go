package reads

import (
	"maps"
	"slices"
	"sort"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// MaxSummarized is how many predicates a summary lists.
	MaxSummarized = 1000
	summarySample = 5
)

// Summary counts changes by predicate.
type Summary map[string]*transport.PredicateChanges

// Summarize counts the beliefs of a difference, at the cost of its predicates.
func Summarize(delta engine.Difference) []transport.PredicateChanges {
	s := Summary{}
	s.addAll(delta.Added, false)
	s.addAll(delta.Removed, true)
	return s.List()
}

// addAll relies on content order, in which the facts of one predicate are together.
func (s Summary) addAll(beliefs *engine.Beliefs, removed bool) {
	nameAt := func(i int) string { return PredicateOf(beliefs.Slice(i, i+1)[0].Sentence) }
	var end int
	for start := 0; start < beliefs.Len(); start = end {
		name := nameAt(start)
		end = start + sort.Search(beliefs.Len()-start, func(i int) bool { return nameAt(start+i) != name })
		sample := beliefs.Slice(start, min(end, start+summarySample))
		for _, b := range sample {
			s.Add(name, b, removed)
		}
		if rest := end - start - len(sample); removed {
			s[name].RemovedCount += rest
		} else {
			s[name].AddedCount += rest
		}
	}
}

// PredicateOf names the row of a summary that a fact or a denial belongs to.
func PredicateOf(fact sentence.Expr) string {
	if items := fact.Items(); fact.Head() == "not" && len(items) == 2 {
		return "not " + items[1].Head()
	}
	return fact.Head()
}

// Add counts one change.
func (s Summary) Add(predicate string, b engine.Belief, removed bool) {
	row := s[predicate]
	if row == nil {
		row = &transport.PredicateChanges{Predicate: predicate, Added: []engine.Belief{}, Removed: []engine.Belief{}}
		s[predicate] = row
	}
	sample, count := &row.Added, &row.AddedCount
	if removed {
		sample, count = &row.Removed, &row.RemovedCount
	}
	*count++
	place, _ := slices.BinarySearchFunc(*sample, b, func(x, y engine.Belief) int { return sentence.Compare(x.Sentence, y.Sentence) })
	if place < summarySample {
		*sample = first(slices.Insert(*sample, place, b), summarySample)
	}
}

// List gives the first predicates, in order.
func (s Summary) List() []transport.PredicateChanges {
	rows := []transport.PredicateChanges{}
	for _, name := range first(slices.Sorted(maps.Keys(s)), MaxSummarized) {
		rows = append(rows, *s[name])
	}
	return rows
}
