package doubt

import (
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// seeds are the rows that the watched doubts bear on directly, each with its cause as label.
type seeds struct {
	// concluded are the heads of the matches, and rising those of the ones that would be monotonic.
	concluded, rising table.Batches
	// hidden are the facts that an except may be meant for, and members those of a nogood that could come about.
	hidden, members table.Batches
}

// seeds are found before anything is tainted. Their causes are added to w's, in content order.
func (s *Set) seeds(b *Beliefs, w *world) (found seeds) {
	all := s.side(b)
	for i := range all.watches {
		all.addAll(i)
	}
	plain, matchers := b.world(w.meter), map[*rule]*matcher{}
	for _, e := range w.firstEntries(all.entries, len(all.entries)) {
		watch := &s.watches[e.watch]
		c := w.taint.newCause(func() Doubt { return watch.spell(b.world(nil).matcher(watch.rules[0]), e.key) })
		for _, r := range watch.rules {
			if matchers[r] == nil {
				matchers[r] = plain.matcher(r)
			}
			m := matchers[r]
			m.keyed(e.key, func(suspicion) bool {
				found.add(m, c)
				return true
			})
		}
	}
	return found
}

func (s *seeds) add(m *matcher, c cause) {
	r, head := m.rule, m.tuple(m.rule.HeadArgs)
	if r.except != nil {
		s.hidden.Add(r.Head, head, c)
		return
	}
	s.concluded.Add(r.Head, head, c)
	monotonic := r.Cap < table.Default
	for _, goal := range r.literals {
		relation, tuple := goal.Sources[0].Relation, m.rows[r.goals[goal].rank]
		monotonic = monotonic && m.tables.Get(relation).Get(tuple) < table.Default
		if r.origin == nil { // Its body is a nogood.
			s.members.Add(relation, tuple, c)
		}
	}
	if monotonic {
		s.rising.Add(r.Head, head, c)
	}
}

func (s *seeds) sow(into *spread) {
	heads := s.concluded
	if into.isRising() {
		heads = s.rising
	}
	for relation, rows := range heads {
		into.wave.Take(relation, rows.Clone())
	}
	if into.isRising() {
		return
	}
	for relation, rows := range s.hidden {
		for tuple, c := range rows.All() {
			if believed(into.tables.Get(relation).Get(tuple)) { // and not the except's own spelling
				into.state(into.dict.Shape(relation), tuple, true, c)
			}
		}
	}
	for relation, rows := range s.members {
		for tuple, c := range rows.All() {
			into.endanger(nogood.Fact{Relation: relation, Tuple: tuple, Label: into.tables.Get(relation).Get(tuple)}, c)
		}
	}
}
