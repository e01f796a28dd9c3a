package premise

import (
	"iter"

	"github.com/tenet-kb/tenet/engine/internal/intern"
)

// With yields the premises of the wanted relations that hold one of these terms in a column. A tuple is valid until the next.
func (s *Store) With(column int, terms []intern.Term, wanted func(intern.Relation) bool) iter.Seq[Premise] {
	return func(yield func(Premise) bool) {
		for context, tables := range s.contexts.All() {
			for relation, rows := range tables.All() {
				if !wanted(relation) {
					continue
				}
				for _, term := range terms {
					for row, label := range rows.With(column, term) {
						if !yield(premiseOf(context, relation, row, label)) {
							return
						}
					}
				}
			}
		}
	}
}
