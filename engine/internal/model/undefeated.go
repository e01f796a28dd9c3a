package model

import (
	"errors"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
)

// maxSuppositions bounds how often what is supposed may bring about more rules.
const maxSuppositions = 16

// Undefeated returns the model as it would be if the defeated facts that some relations could rest
// on were believed, and reports whether there are any. Guards still read what is believed. Those facts
// can be edges and declarations, so the relations are asked for again under each new taxonomy.
func (m *Model) Undefeated(relations func(nogood.Taxonomy) []intern.Relation) (supposed *Model, differs bool) {
	s := newSettle(m, m.Seen, m.Boundary, m.meterOrNone())
	s.next.actual = &m.Tables
	err := s.state.Meter.Run(func() {
		for range maxSuppositions {
			old, now := s.state.Draft.Freeze(), s.next.Program
			roots := slices.Concat(relations(s.words.Taxonomy()), s.next.builtins, slices.Collect(maps.Keys(now.Generations)))
			if !s.state.Revive(s.settled, now, now.Upstream(roots), &m.Tables) {
				return
			}
			differs, s.settled, s.outdated = true, now, false
			s.noteOutdated(old, s.state.Draft.Freeze())
			s.compile()
		}
	})
	if refusal, refused := errors.AsType[*meter.Refusal](err); refused && refusal.Cause == meter.TooMany {
		differs = true // past a count, what has been derived so far still stands
	} else if err != nil && m.meter.Running() {
		m.meter.Stop(err)
	}
	s.next.Program = s.settled
	return s.snapshot(), differs
}
