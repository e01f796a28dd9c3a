package program

import (
	"maps"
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

// Turned gives the literal that the rule of a symmetric or an inverse declaration turns round, or nil for any other rule.
func (in *Instance) Turned() *form.Literal {
	if !in.declares(vocab.Symmetric) && !in.declares(vocab.Inverse) {
		return nil
	}
	return &in.Rule.Body.Goals[1].Literal
}

// turned gives the facts that a clause turns round, or 0 if it does not, or reads more than facts.
func (c *compiler) turned(clause *Clause) intern.Relation {
	if clause.Origin.Turned() == nil || c.Dict.Shape(clause.Body.Goals[1].Sources[0].Relation).Kind != intern.Fact {
		return 0
	}
	return clause.Body.Goals[1].Sources[0].Relation
}

// findEdges gives a table of edges to each transitive relation whose paths can have no gap, and to the inverses of those.
func (c *compiler) findEdges() map[intern.Relation]intern.Relation {
	edgesOf := map[intern.Relation]intern.Relation{}
	consider := func(relation intern.Relation) {
		shape := c.Dict.Shape(relation)
		c.list(shape.Predicate)
		denied := shape
		denied.Denied = true
		if c.Tables.Get(c.Dict.Lookup(denied)) == nil && c.Tables.Get(c.Dict.Twin(relation, intern.Hidden)) == nil &&
			!c.exposed(shape.Predicate) && !slices.ContainsFunc(c.Conclusions(relation), Conclusion.isChoice) {
			edgesOf[relation] = c.Dict.Relation(shape.As(intern.Edge))
		}
	}
	for _, clause := range c.Clauses {
		if first, _, is := clause.Origin.Legs(); is && clause.Body.Goals[first].Sources[0].Relation == clause.Head {
			consider(clause.Head)
		}
	}
	transitive := maps.Clone(edgesOf)
	for _, clause := range c.Clauses {
		if turned := c.turned(clause); turned != 0 && transitive[clause.Head] != 0 && !vocab.Builtin(c.Dict.Text(c.Dict.Shape(turned).Predicate)) {
			consider(turned)
		}
	}
	return edgesOf
}

// edges makes the rule of a transitive predicate run as edge × closure. That
// finds the same facts only while none in the middle of a path can be missing,
// so a predicate whose facts could be defeated, hidden or chosen keeps closure × closure.
func (c *compiler) edges() {
	edgesOf := c.findEdges()
	if len(edgesOf) == 0 {
		return
	}
	for _, relation := range sortedKeys(edgesOf) {
		c.mirror(relation, edgesOf[relation])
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
		default:
			c.Clauses = extend(c.Clauses, &c.usedClauses, clause)
			edge := clause.Copy()
			if turned := edgesOf[c.turned(clause)]; turned != 0 {
				edge.Body.Goals[1].Sources[0].Relation = turned // or the whole closure, turned round, would come back as edges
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
