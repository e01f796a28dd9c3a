package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
)

// offers concludes the boundary literals that hold only through something
// private. Other leaves cannot read them for themselves, so they cross as facts.
func (c *compiler) offers(boundary []intern.Term) {
	public := make(map[intern.Term]bool, len(boundary))
	for _, p := range boundary {
		public[p] = true
		c.list(p)
	}
	for _, p := range boundary {
		for _, denied := range [...]bool{false, true} {
			for _, shape := range c.shapesFeeding(p, denied) {
				for _, feed := range c.feeds(shape, intern.Fact, intern.Inherited) {
					if from := c.Dict.Shape(feed.Relation); !public[from.Predicate] || from.Kind == intern.Inherited && !c.inheritsInPublic(from, public) {
						c.copyRows(c.Dict.Relation(shape.As(intern.Offered)), feed, shape.Width)
					}
				}
			}
		}
		c.offerRoutes(p, slices.DeleteFunc(c.taxonomy.Above(p), func(q intern.Term) bool { return !public[q] }))
	}
}

func (c *compiler) shapesFeeding(p intern.Term, denied bool) []intern.Shape {
	var shapes []intern.Shape
	for _, q := range c.taxonomy.Feeding(p, denied) {
		for _, relation := range c.Dict.FactsOf(q) {
			if shape := c.Dict.Shape(relation); shape.Denied == denied {
				shapes = appendNew(shapes, intern.Shape{Predicate: p, Denied: denied, Width: shape.Width})
			}
		}
	}
	return shapes
}

// inheritsInPublic reports whether every link that carries a predicate's claims is on the boundary.
func (c *compiler) inheritsInPublic(shape intern.Shape, public map[intern.Term]bool) bool {
	return !slices.ContainsFunc(c.carriers(), func(k Carrier) bool {
		return k.Shape.Predicate == shape.Predicate && !public[c.Terms.Term(k.Declaration.Args[2])]
	})
}

// offerRoutes offers (genl p q) where the route leaves the boundary. above is p, then the boundary predicates above it.
func (c *compiler) offerRoutes(p intern.Term, above []intern.Term) {
	for _, q := range above[1:] {
		clause := &join.Clause{}
		via := clause.Variable("via")
		clause.HeadArgs = []join.Slot{clause.Constant(p), clause.Constant(q)}
		clause.Body.Goals = []*join.Goal{
			join.Matching(c.Dict.Genl, clause.HeadArgs[0], via), join.Matching(c.Dict.GenlPath, via, clause.HeadArgs[1]),
		}
		for _, public := range above {
			clause.Body.Goals = append(clause.Body.Goals, &join.Goal{Kind: join.Different, Args: []join.Slot{via, clause.Constant(public)}})
		}
		c.add(clause, c.Dict.Relation(c.Dict.Shape(c.Dict.Genl).As(intern.Offered)), nil)
	}
}
