package program

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Vocabulary says how one reader reads terms and predicates.
type Vocabulary struct {
	Dict *intern.Dictionary
	// Terms is the dictionary's own, or a scratch layer over them.
	Terms  *intern.Terms
	Tables *table.Set
}

// Representative is the symbol that term is read as.
func (v Vocabulary) Representative(term intern.Term) intern.Term {
	if representative := v.Tables.Get(v.Dict.Representatives).Get([]intern.Term{term}); representative != table.Absent {
		return representative
	}
	return term
}

// Class lists the symbols that some links join to one.
func Class(links *table.Table, term intern.Term) []intern.Term {
	return slices.Sorted(maps.Keys(graph.Reach([]intern.Term{term}, func(t intern.Term) (linked []intern.Term) {
		for row := range links.Prefixed(t) {
			linked = append(linked, row[1])
		}
		return linked
	})))
}

// Predicate is Representative for a predicate. No merge renames a built-in one, or makes one.
func (v Vocabulary) Predicate(term intern.Term) intern.Term {
	representative := v.Representative(term)
	if representative != term && (special(v.Terms.Text(term)) || special(v.Terms.Text(representative))) {
		return term
	}
	return representative
}

func special(name string) bool { return vocab.Builtin(name) || vocab.Reserved(name) }

// Term numbers a term under its representative.
func (v Vocabulary) Term(e sentence.Expr) intern.Term { return v.Representative(v.Terms.Term(e)) }

// Shape is the fact relation of a ground literal.
func (v Vocabulary) Shape(l *form.Literal) intern.Shape {
	return intern.Shape{Predicate: v.Predicate(v.Terms.Term(l.Predicate)), Denied: l.Denied, Width: len(l.Args)}
}

// Feed is a table whose rows make a literal hold: by themselves, or along a genl route.
type Feed struct {
	Relation intern.Relation
	// Route is the zero Route for a table of the literal's own predicate.
	Route nogood.Route
}

// Feeds lists the tables whose rows make a literal of that shape hold.
func (v Vocabulary) Feeds(taxonomy nogood.Taxonomy, shape intern.Shape, kinds ...intern.Kind) []Feed {
	var feeds []Feed
	for i, predicate := range taxonomy.Feeding(shape.Predicate, shape.Denied) {
		var route nogood.Route
		if i > 0 && shape.Denied {
			route = nogood.Route{Sub: shape.Predicate, Super: predicate}
		} else if i > 0 {
			route = nogood.Route{Sub: predicate, Super: shape.Predicate}
		}
		if len(v.Dict.FactsOf(predicate)) == 0 {
			continue
		}
		for _, kind := range kinds {
			source := intern.Shape{Kind: kind, Predicate: predicate, Denied: shape.Denied, Width: shape.Width}
			relation := v.Dict.Lookup(source)
			if v.Tables.Get(relation) == nil {
				continue
			}
			if relation == v.Dict.Genl || relation == v.Dict.GenlCx {
				relation = v.Dict.Relation(source.As(intern.Path))
			}
			feeds = append(feeds, Feed{relation, route})
		}
	}
	return feeds
}

// Taxonomy is the believed one.
func (v Vocabulary) Taxonomy() nogood.Taxonomy {
	return nogood.Taxonomy{Paths: v.Tables.Get(v.Dict.GenlPath)}
}

// Sources are the Feeds of the believed taxonomy, for a goal that reads them directly.
// Conclusions of backward rules are among them unless the goal is within a guard.
func (v Vocabulary) Sources(shape intern.Shape, guarded bool) []join.Source {
	kinds := []intern.Kind{intern.Fact, intern.Inherited, intern.Concluded}
	if guarded {
		kinds = kinds[:2]
	}
	taxonomy := v.Taxonomy()
	var sources []join.Source
	for _, feed := range v.Feeds(taxonomy, shape, kinds...) {
		class := table.Standing(taxonomy.Route(feed.Route.Sub, feed.Route.Super))
		sources = append(sources, join.Source{Relation: feed.Relation, Cap: class})
	}
	if sources == nil {
		return []join.Source{{}}
	}
	return sources
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
