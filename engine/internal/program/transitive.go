package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Transitivity reports whether in is the rule of a transitive declaration.
func (in *Instance) Transitivity() bool { return in.declares(vocab.Transitive) }

func (in *Instance) declares(word string) bool {
	return in != nil && in.Spelling == 0 && in.Rule.Body.Goals[0].Literal.Predicate.Text() == word
}

// edges makes the rule of a transitive predicate run as edge × closure. That
// finds the same facts only while none in the middle of a path can be missing,
// so a predicate whose facts could be defeated, hidden or chosen keeps closure × closure.
func (c *compiler) edges() {
	edgesOf := map[intern.Relation]intern.Relation{}
	for _, clause := range c.Clauses {
		if !clause.Origin.Transitivity() || clause.Body.Goals[1].Sources[0].Relation != clause.Head {
			continue
		}
		shape := c.Dict.Shape(clause.Head)
		c.list(shape.Predicate)
		denied := shape
		denied.Denied = true
		if c.Tables.Get(c.Dict.Lookup(denied)) == nil && c.Tables.Get(c.Dict.Twin(clause.Head, intern.Hidden)) == nil &&
			!c.exposed(shape.Predicate) && !slices.ContainsFunc(c.Conclusions(clause.Head), Conclusion.isChoice) {
			edgesOf[clause.Head] = c.Dict.Relation(shape.As(intern.Edge))
		}
	}
	if len(edgesOf) == 0 {
		return
	}
	clauses := c.Clauses
	c.Clauses = nil
	for _, clause := range clauses {
		edges := edgesOf[clause.Head]
		switch {
		case edges == 0:
			c.Clauses = extend(c.Clauses, &c.usedClauses, clause)
		case clause.Origin.Transitivity():
			linear := clause.Copy()
			linear.Body.Goals[1].Sources[0].Relation = edges
			c.add(linear, clause.Head, clause.Origin)
			c.mirror(clause.Head, edges)
		default:
			c.Clauses = extend(c.Clauses, &c.usedClauses, clause)
			edge := clause.Copy()
			if clause.Origin.declares(vocab.Symmetric) && edge.Body.Goals[1].Sources[0].Relation == clause.Head {
				edge.Body.Goals[1].Sources[0].Relation = edges // or the whole closure, turned round, would come back as edges
			}
			c.add(edge, edges, clause.Origin)
		}
	}
}

func (h Conclusion) isChoice() bool { return h.Mode == form.Assumption }

// mirror makes the premises of a fact relation support another relation too.
func (c *compiler) mirror(of, mirror intern.Relation) {
	c.node(of).Mirrors = appendNew(c.node(of).Mirrors, mirror)
	c.node(mirror).Mirroring = of
}
