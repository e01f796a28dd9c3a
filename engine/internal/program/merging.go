package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Merges reports whether a predicate's facts merge their two symbols.
func Merges(name string) bool { return vocab.Equalities.Has(name) }

// findMergeInputs looks for ways in which one merge could take away the support of
// another: a test that tells symbols apart, an except, or a derived preference. It returns what derived merges come from.
func (c *compiler) findMergeInputs() (sources []intern.Relation) {
	delicate := false
	for _, relation := range c.host.Builtins() {
		switch shape := c.Dict.Shape(relation); c.Dict.Text(shape.Predicate) {
		case vocab.SameAs, vocab.Equals, vocab.RewriteOf:
			if n := c.Node(relation); n != nil && len(n.Clauses) > 0 {
				sources = append(sources, relation)
				delicate = delicate || c.Dict.Text(shape.Predicate) == vocab.RewriteOf
			}
		case vocab.Functional, vocab.FunctionalInArg, vocab.AntiSymmetric:
			for mark := range c.shaping(relation).Prefixed() {
				if len(mark) == 0 {
					break
				}
				c.list(mark[0])
				sources = append(sources, relation, c.Dict.GenlPath)
				for _, below := range c.taxonomy.Below(mark[0]) {
					sources = append(sources, c.Dict.FactsOf(below)...)
				}
			}
		}
	}
	if len(sources) == 0 {
		return nil
	}
	inputs := ancestors(c.dependencies(), sources...)
	for relation := range inputs {
		delicate = delicate || c.Dict.Shape(relation).Kind == intern.Fact && c.Tables.Get(c.Dict.Twin(relation, intern.Hidden)) != nil
	}
	c.MergeInputs = inputs
	c.MergesInterfere = delicate || slices.ContainsFunc(c.Clauses, func(clause *Clause) bool { return inputs[clause.Head] && c.tellsSymbolsApart(clause) })
	return sources
}

func (c *compiler) tellsSymbolsApart(clause *Clause) bool {
	head := c.Dict.Shape(clause.Head)
	return slices.ContainsFunc(clause.Body.Goals, func(g *join.Goal) bool {
		if g.Kind != join.Different {
			return g.Kind == join.Compare || g.Formula.ReadsText() || g.IsGuard() && clause.Cap == 0
		}
		// Once these two are merged, nothing is lost by not saying so again.
		return head.Kind != intern.Fact || !Merges(c.Dict.Text(head.Predicate)) || len(g.Args) != 2 ||
			!slices.Contains(clause.HeadArgs, g.Args[0]) || !slices.Contains(clause.HeadArgs, g.Args[1])
	})
}
