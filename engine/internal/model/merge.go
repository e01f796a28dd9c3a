package model

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// link is one reason why two symbols are merged.
type link struct {
	a, b intern.Term
	// relation holds the fact that says so; it is 0 where a nogood does.
	relation intern.Relation
	derived  bool
	// grounds are that fact, or the nogood's members and grounds.
	grounds   []nogood.Fact
	witnesses []uint32
}

// rows are the link's two in the Links table. The last word tells links, and their two ends, apart.
func (l *link) rows() (forth, back []intern.Term) {
	cause := uint32(l.relation) << 2
	if l.derived {
		cause |= 2
	}
	return []intern.Term{l.a, l.b, cause}, []intern.Term{l.b, l.a, cause | 1}
}

func linkKey(row []intern.Term) []byte {
	if row[2]&1 != 0 {
		row = []intern.Term{row[1], row[0], row[2] &^ 1}
	}
	var key []byte
	for _, word := range row {
		key = binary.BigEndian.AppendUint32(key, word)
	}
	return key
}

// setLink adds or removes a link, and reports whether that changed anything.
func (s *settle) setLink(l *link, present bool) bool {
	forth, back := l.rows()
	label := table.Absent
	if present {
		label = 0
	}
	if s.state.Draft.Put(s.dict.Links, forth, label) == label {
		return false
	}
	s.state.Draft.Put(s.dict.Links, back, label)
	for _, witness := range l.witnesses {
		s.state.Draft.Put(s.dict.Witnesses, append([]uint32{witness}, forth...), label)
	}
	if present {
		s.next.links, _, _ = s.next.links.Insert(linkKey(forth), l)
	} else {
		s.next.links, _, _ = s.next.links.Delete(linkKey(forth))
	}
	return true
}

func (s *settle) mergeable(a, b intern.Term) bool {
	return a != b && s.dict.IsSymbol(a) && s.dict.IsSymbol(b)
}

func (s *settle) merges(shape intern.Shape) bool {
	return shape.Kind == intern.Fact && !shape.Denied && shape.Width == 2 && program.Merges(s.dict.Text(shape.Predicate))
}

// relink follows the changed premises into the stated links, and drops the derived links that rested on them.
func (s *settle) relink(changed table.Batches, dirty *table.Batches) {
	var moved, parted []intern.Term
	for relation, rows := range changed.InOrder() {
		shape := s.dict.Shape(relation)
		if !s.merges(shape) {
			continue
		}
		shape.Extra = 0
		for pair := range rows.All() {
			l := &link{a: pair[0], b: pair[1], relation: s.dict.Relation(shape)}
			l.grounds = []nogood.Fact{{Relation: l.relation, Tuple: slices.Clone(pair)}}
			if present := s.next.inForce(shape, pair...); s.mergeable(l.a, l.b) && s.setLink(l, present) {
				if moved = append(moved, l.a, l.b); !present {
					parted = append(parted, l.a)
				}
			}
		}
	}
	moved = append(moved, s.dissolve(changed, parted)...)
	s.regroup(moved, s.from, dirty)
}

// addDerived merges by links that were found in a model, which is the settle's own as it stands.
func (s *settle) addDerived(found *Model, links []*link) {
	var moved []intern.Term
	for _, l := range links {
		if forth, _ := l.rows(); s.state.Draft.Get(s.dict.Links).Get(forth) == table.Absent {
			l.witnesses = found.witnesses(l.grounds)
			s.setLink(l, true)
			moved = append(moved, l.a, l.b)
		}
	}
	var dirty table.Batches
	s.regroup(moved, found, &dirty)
	s.restate(dirty)
}

// regroup chooses again the representatives of the classes of these symbols, and
// respells those premises of a model that mention a symbol whose representative changed.
func (s *settle) regroup(moved []intern.Term, premises *Model, dirty *table.Batches) {
	if len(moved) == 0 {
		return
	}
	chosen := map[intern.Term]intern.Term{}
	for _, term := range moved {
		if chosen[term] == 0 {
			members := program.Class(s.state.Draft.Get(s.dict.Links), term)
			representative := s.choose(members)
			for _, member := range members {
				chosen[member] = representative
			}
		}
	}
	maps.DeleteFunc(chosen, func(term, representative intern.Term) bool { return s.words.Representative(term) == representative })
	mentions := s.mentions(premises, chosen)
	for relation, rows := range mentions.InOrder() {
		rows.Distinct(&s.state.Scratch)
		s.state.Work.Steps += rows.Len()
		s.respell(relation, rows, dirty, false)
	}
	for term, representative := range chosen {
		s.outdated = s.outdated || s.next.Program.Mentions(term) || s.next.Program.Mentions(s.words.Representative(term)) || len(s.dict.FactsOf(term)) > 0
		if representative == term {
			representative = table.Absent
		}
		s.state.Draft.Put(s.dict.Representatives, []intern.Term{term}, representative)
	}
	for relation, rows := range mentions.InOrder() {
		s.respell(relation, rows, dirty, true)
	}
}

// choose returns the least preferred symbol that is not also retired, or else the least of all.
func (s *settle) choose(members []intern.Term) intern.Term {
	rewriteOf := uint32(s.dict.Named(vocab.RewriteOf, 2))
	candidates := slices.DeleteFunc(slices.Clone(members), func(term intern.Term) bool {
		preferred := false
		for row := range s.state.Draft.Get(s.dict.Links).Prefixed(term) {
			if rewriteOf != 0 && row[2]>>2 == rewriteOf {
				if row[2]&1 != 0 {
					return true
				}
				preferred = true
			}
		}
		return !preferred
	})
	if len(candidates) == 0 {
		candidates = members
	}
	return slices.MinFunc(candidates, s.dict.Compare)
}

// mentions lists the facts among a model's premises, as written, that hold one of these symbols.
func (s *settle) mentions(m *Model, terms map[intern.Term]intern.Term) table.Batches {
	var found table.Batches
	for _, context := range m.Seen {
		for relation, rows := range context.Tables.All() {
			shape := m.Dict.Shape(relation)
			if shape.Kind != intern.Fact {
				continue
			}
			s.state.Work.Steps += min(rows.Len(), len(terms)*shape.Width)
			if renamed := terms[shape.Predicate] != 0; renamed || rows.Len() < 8*len(terms) {
				for row := range rows.Prefixed() {
					if tuple := row[:shape.Width]; renamed || slices.ContainsFunc(tuple, func(t intern.Term) bool { return terms[t] != 0 }) {
						found.Add(relation, tuple, 0)
					}
				}
				continue
			}
			for term := range terms {
				for column := range shape.Width {
					for row := range rows.With(column, term) {
						found.Add(relation, row[:shape.Width], 0)
					}
				}
			}
		}
	}
	return found
}

// Class lists, in order, the symbols that are read as one with term.
func (m *Model) Class(term intern.Term) []intern.Term {
	symbols := program.Class(m.Tables.Get(m.Dict.Links), term)
	slices.SortFunc(symbols, m.Dict.Compare)
	return symbols
}
