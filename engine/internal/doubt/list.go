package doubt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// entry is a doubt of a watch, not yet spelled.
type entry struct {
	watch int
	key   []intern.Term
}

// side is some of the doubts of one model.
type side struct {
	*Set
	beliefs  *Beliefs
	standing []*standing
	entries  []entry
}

func (s *Set) side(b *Beliefs) *side {
	if s == nil {
		s = &Set{}
	}
	return &side{Set: s, beliefs: b, standing: s.standing}
}

func (s *side) addAll(watch int) {
	for key := range s.watches[watch].keys.Prefixed() {
		s.entries = append(s.entries, entry{watch, key})
	}
}

// List spells the first doubts, in an order that depends on their content alone.
func (s *Set) List(b *Beliefs, most int) []Doubt {
	all := s.side(b)
	for i := range all.watches {
		all.addAll(i)
	}
	return all.spell(most)
}

// Changes lists the first of the doubts that only now has, and of those that only was has.
func Changes(before *Set, was *Beliefs, after *Set, now *Beliefs, most int) (opened, closed []Doubt) {
	if before.Len()+after.Len() == 0 {
		return nil, nil
	}
	old, fresh := before.side(was), after.side(now)
	shared := map[int]bool{}
	for i, w := range fresh.watches {
		j, known := slices.BinarySearchFunc(old.watches, w, compareWatches)
		if !known || was.Dict != now.Dict || shared[j] {
			fresh.addAll(i)
			continue
		}
		shared[j] = true
		table.Diff(old.watches[j].keys, w.keys, func(key []intern.Term, _, label table.Label) {
			if label == table.Absent {
				old.entries = append(old.entries, entry{j, slices.Clone(key)})
			} else {
				fresh.entries = append(fresh.entries, entry{i, slices.Clone(key)})
			}
		})
	}
	for j := range old.watches {
		if !shared[j] {
			old.addAll(j)
		}
	}
	old.standing, fresh.standing = apart(old.standing, fresh.standing, (*standing).identity, (*standing).identity)
	if was.Dict != now.Dict {
		old.entries, fresh.entries = apart(old.entries, fresh.entries, old.identity, fresh.identity)
	}
	return fresh.spell(most), old.spell(most)
}

// apart drops from each list what the other has too.
func apart[T any](a, b []T, inA, inB func(T) string) (onlyA, onlyB []T) {
	without := func(list []T, identity func(T) string, others []T, theirs func(T) string) []T {
		known := make(map[string]bool, len(others))
		for _, other := range others {
			known[theirs(other)] = true
		}
		return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return known[identity(item)] })
	}
	return without(a, inA, b, inB), without(b, inB, a, inA)
}

func (s *side) identity(e entry) string {
	var text strings.Builder
	text.WriteString(s.watches[e.watch].name)
	for _, term := range e.key {
		text.WriteString(" " + s.beliefs.Dict.Expr(term).String())
	}
	return text.String()
}

func (s *side) spell(most int) []Doubt {
	var doubts []Doubt
	for _, d := range s.standing[:min(most, len(s.standing))] {
		doubts = append(doubts, d.spell(s.beliefs))
	}
	w := s.beliefs.world(nil)
	var m *matcher
	for _, e := range w.firstEntries(s.entries, most-len(doubts)) {
		watch := &s.watches[e.watch]
		if m == nil || m.rule != watch.rules[0] {
			m = w.matcher(watch.rules[0])
		}
		doubts = append(doubts, watch.spell(m, e.key))
	}
	return doubts
}

// firstEntries sorts no more than it must, since a bad column can have a million doubts of which ten are wanted.
func (w *world) firstEntries(entries []entry, most int) []entry {
	compare := func(a, b entry) int {
		w.step()
		return cmp.Or(cmp.Compare(a.watch, b.watch), w.compareTerms(a.key, b.key))
	}
	if most <= 0 {
		return nil
	}
	first := entries[:min(most, len(entries)):min(most, len(entries))]
	rest := entries[len(first):]
	slices.SortFunc(first, compare)
	for _, e := range rest {
		if compare(e, first[most-1]) >= 0 {
			continue
		}
		first = append(first, e)
		if len(first) == 2*most {
			slices.SortFunc(first, compare)
			first = first[:most]
		}
	}
	slices.SortFunc(first, compare)
	return first[:min(most, len(first))]
}
