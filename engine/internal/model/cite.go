package model

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MergeGrounds lists, for each of some representatives, the facts that merge its class, in order.
//
// A derived link keeps the grounds that it was first found on, which depend on history. So those of
// these classes are undone on a fork, and all that brings them about again is cited. It is bound by m's meter.
func (m *Model) MergeGrounds(representatives []intern.Term) (map[intern.Term][]sentence.Expr, error) {
	grounds, words := map[intern.Term][]sentence.Expr{}, m.Vocabulary(&m.Dict.Terms)
	cite := func(l *link) {
		of := words.Representative(l.a)
		for _, ground := range l.grounds {
			grounds[of] = append(grounds[of], m.Dict.Sentence(ground.Relation, ground.Tuple))
		}
	}
	var derived []*link
	links := m.Tables.Get(m.Dict.Links)
	for _, representative := range representatives {
		for _, symbol := range program.Class(links, representative) {
			for row := range links.Prefixed(symbol) {
				if l, _ := m.links.Get(linkKey(row)); l.derived {
					derived = append(derived, l)
				} else {
					cite(l)
				}
			}
		}
	}
	var err error
	if bound := m.meterOrNone(); len(derived) > 0 {
		err = bound.Run(func() { newSettle(m, m.Seen, m.Boundary, bound).remerge(derived, cite) })
	}
	for of, cited := range grounds {
		slices.SortFunc(cited, sentence.Compare)
		grounds[of] = slices.CompactFunc(cited, sentence.Expr.Equal)
	}
	return grounds, err
}

// remerge drops some derived links, and visits each link that is then found.
func (s *settle) remerge(derived []*link, visit func(*link)) {
	var moved []intern.Term
	for _, l := range derived {
		s.setLink(l, false)
		moved = append(moved, l.a, l.b)
	}
	var dirty table.Batches
	s.regroup(moved, s.from, &dirty)
	s.restate(dirty)
	for reported := s.from; ; {
		for s.pass(); s.outdated || len(s.changes.Suspects) > 0; {
			s.pass()
		}
		links := s.report(reported)
		if len(links) == 0 {
			return
		}
		for _, l := range links {
			visit(l)
		}
		reported = s.snapshot()
		s.addDerived(reported, links)
	}
}
