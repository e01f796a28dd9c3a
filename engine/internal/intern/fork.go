package intern

import (
	"maps"
	"slices"
)

// Fork returns a dictionary that numbers all that d does now alike. Neither sees what the other adds later.
// It costs the relations and rules, and not the terms.
func (d *Dictionary) Fork() *Dictionary {
	fork := &Dictionary{Common: d.Common}
	// Shapes name rules and terms, so they are taken first.
	d.Relations.mu.RLock()
	fork.Relations.numbers, fork.shapes, fork.facts = maps.Clone(d.Relations.numbers), slices.Clip(d.shapes), make(map[Term][]Relation, len(d.facts))
	for predicate, relations := range d.facts {
		fork.facts[predicate] = slices.Clip(relations)
	}
	d.Relations.mu.RUnlock()
	d.mu.RLock()
	fork.spellings, fork.byKey, fork.byText = slices.Clip(d.spellings), maps.Clone(d.byKey), maps.Clone(d.byText)
	d.mu.RUnlock()
	fork.parent, fork.first = &d.Terms, Term(d.Len())
	fork.bytes.Store(d.Bytes())
	return fork
}
