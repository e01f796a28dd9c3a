package host

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
)

// A stated merge is common, so every shard makes it alike. That is exact while no keyed fact has a merged symbol for its key.
// A merge that a mark brings about is one shard's alone, and never is.

// equated remembers which symbols the stated merges name, and that a member has no such key.
type equated struct {
	mu     sync.Mutex
	digest string
	names  map[string]bool
	// The member had no such key from a revision of its own, under one common revision. Its guard keeps it so.
	clearUnder string
	clearFrom  uint64
}

// in returns them for a member's value. The map must not be changed.
func (e *equated) in(r *role, value *engine.Value) map[string]bool {
	if r.shape.Equated == "" {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.digest != r.shape.Equated {
		e.names = map[string]bool{}
		for _, predicate := range placement.Equalities() {
			for p := range value.Premises(engine.Filter{Kind: "fact", Predicate: predicate}) {
				for _, name := range placement.Equates(p.Sentence) {
					e.names[name] = true
				}
			}
		}
		// A trial can come before the member has the writes that precede it, and then they are not the shape's.
		e.digest = partition.Digest(slices.Sorted(maps.Keys(e.names)))
	}
	return e.names
}

// key finds a fact of the member's whose key is named by a stated merge, or looks like one that is. Supposed says that the state is not committed.
func (e *equated) key(s state, supposed bool) (fact sentence.Expr) {
	r := s.role
	if !r.isMember() || r.shape == nil || r.shape.Equated == "" {
		return fact
	}
	e.mu.Lock()
	under := fmt.Sprint(r.shape.Digest, r.Revision)
	known := e.clearUnder == under && e.clearFrom <= s.revision
	e.mu.Unlock()
	if known && !supposed {
		return fact
	}
	var terms []sentence.Expr
	for _, name := range slices.Sorted(maps.Keys(e.in(r, s.value))) {
		terms = append(terms, sentence.Symbol(name), sentence.String(name))
		if number, ok := sentence.Number(name); ok && number.Text() == name {
			terms = append(terms, number)
		}
	}
	owned := r.owned()
	for _, predicate := range slices.Sorted(maps.Keys(r.shape.Keys)) {
		p, found := s.value.StatedWith(predicate, r.shape.Keys[predicate], terms, func(p engine.Premise) bool {
			slot, keyed := r.keyed(p)
			return keyed && owned.Has(slot)
		})
		if found {
			return p.Sentence
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !supposed && s.revision >= e.clearFrom {
		e.clearUnder, e.clearFrom = under, s.revision
	}
	return fact
}

// inexact describes a merge that the view cannot keep exact, or is empty.
func (e *equated) inexact(s state, reader *engine.Reader, supposed bool) string {
	if reader.MergedByMarks() {
		return mergedByMark(reader)
	}
	if fact := e.key(s, supposed); !fact.IsZero() {
		return mergedKey(fact)
	}
	return ""
}

func mergedKey(fact sentence.Expr) string { return "the key of " + fact.Brief() + " with another term" }

func mergedByMark(reader *engine.Reader) string {
	for _, m := range reader.Clashes().Merges {
		if slices.ContainsFunc(m.Grounds, func(ground sentence.Expr) bool { return placement.Equates(ground) == nil }) {
			return sentence.List(m.Symbols...).Brief() + " by " + sentence.List(m.Grounds...).Brief()
		}
	}
	return "two terms"
}

const insteadOfMerging = "use one spelling for a key, and in place of a mark that merges declare unique, which reports a clash"

func merging(merge string) error {
	return malformed("the write would merge %s, which a partitioned view cannot keep exact: %s", merge, insteadOfMerging)
}

func unmergeable(view, merge string) error {
	return conflict("view %s cannot answer exactly until what merges them is retracted, since %s: %s", view, merge, insteadOfMerging)
}
