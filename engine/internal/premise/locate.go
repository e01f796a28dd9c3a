package premise

import (
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
)

// Locator numbers statements in one dictionary. It remembers the last relation, since a table's facts all have the same.
type Locator struct {
	predicate string
	shape     intern.Shape
	relation  intern.Relation
}

// Locate returns the relation and tuple of a statement, appending the tuple to room.
// Unless it may add to the dictionary, the relation is 0 where nothing like it was ever stated.
func (l *Locator) Locate(dict *intern.Dictionary, st *form.Statement, room []intern.Term, add bool) (intern.Relation, []intern.Term) {
	term, relation := dict.Find, dict.Lookup
	if add {
		term, relation = dict.Term, dict.Relation
	}
	excepts := uint32(st.Excepts)
	if st.Rule != nil {
		shape := intern.Shape{Kind: intern.Rule, Width: 2, Extra: excepts}
		if !add {
			return relation(shape), append(room, dict.FindRule(st.Rule.Key))
		}
		identity, spelling := dict.Rule(st.Rule)
		return relation(shape), append(room, identity, spelling)
	}
	for _, arg := range st.Fact.Args {
		room = append(room, term(arg))
	}
	shape := intern.Shape{Predicate: l.shape.Predicate, Denied: st.Fact.Denied, Width: len(st.Fact.Args), Extra: excepts}
	if name := st.Fact.Predicate.Text(); l.relation == 0 || name != l.predicate || shape != l.shape {
		shape.Predicate = term(st.Fact.Predicate)
		l.predicate, l.shape, l.relation = name, shape, relation(shape)
	}
	return l.relation, room
}
