package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Transitivity reports whether in is the rule of a transitive declaration, or the same rule written out.
func (in *Instance) Transitivity() bool {
	_, _, is := in.Legs()
	return is
}

// Legs gives the places, among the goals of a rule of transitivity, of the start of the path and of its rest.
func (in *Instance) Legs() (first, second int, is bool) {
	if in == nil || in.Spelling == 0 {
		return 1, 2, in.declares(vocab.Transitive)
	}
	rule, goals := in.Rule, in.Rule.Body.Goals
	if in.Mode != form.Forward || in.Via != nil || rule.Default || len(rule.Heads) != 1 || rule.Body.Kind != form.And || len(goals) != 2 || len(rule.Variables) != 3 {
		return 0, 0, false
	}
	head := &rule.Heads[0]
	isPath := func(l *form.Literal) bool { return l.Predicate.Equal(head.Predicate) && !l.Denied && len(l.Args) == 2 }
	if !isPath(head) || !isPath(&goals[0].Literal) || !isPath(&goals[1].Literal) || vocab.Builtin(head.Predicate.Text()) {
		return 0, 0, false
	}
	if !goals[0].Literal.Args[0].Equal(head.Args[0]) {
		first = 1
	}
	start, rest := goals[first].Literal.Args, goals[1-first].Literal.Args
	return first, 1 - first, start[0].Equal(head.Args[0]) && start[1].Equal(rest[0]) && rest[1].Equal(head.Args[1])
}

func (in *Instance) declares(word string) bool {
	return in != nil && in.Spelling == 0 && in.Rule.Body.Goals[0].Literal.Predicate.Text() == word
}

// edges makes the rule of a transitive predicate run as edge × closure. That
// finds the same facts only while none in the middle of a path can be missing,
// so a predicate whose facts could be defeated, hidden or chosen keeps closure × closure.
func (c *compiler) edges() {
	edgesOf := map[intern.Relation]intern.Relation{}
	for _, clause := range c.Clauses {
		if first, _, is := clause.Origin.Legs(); !is || clause.Body.Goals[first].Sources[0].Relation != clause.Head {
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
			first, _, _ := clause.Origin.Legs()
			linear := clause.Copy()
			linear.Body.Goals[first].Sources[0].Relation = edges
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
