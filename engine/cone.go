package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// maxConeDeclarations is how many a cone is worth tracing through.
const maxConeDeclarations = 10_000

// farReaching are the built-in predicates that can change what any other means: by a merge, by what a context sees,
// or by making declarations out of plain facts.
var farReaching = []string{
	vocab.SameAs, vocab.Equals, vocab.RewriteOf, vocab.Functional, vocab.FunctionalInArg, vocab.AntiSymmetric,
	vocab.Injection, vocab.Surjection, vocab.Bijection, vocab.GenlCx, vocab.GenlArg, vocab.DisjointMetatype,
}

// Cone tells the premises that could bear on a query from those that cannot. Changing only
// premises that it does not bear leaves the query's answers, its doubts and the cone as they were.
type Cone struct {
	// predicates is nil if every premise could bear on the query.
	predicates map[string]bool

	// These are what it was traced from.
	program  *program.Program
	builtins map[intern.Relation]*table.Table
}

// Cone traces what a query could rest on. It takes every premise where merges, generators, or rules about
// built-in predicates make that hard to tell. If last, a cone of the same query, still holds, it is returned.
func (r *Reader) Cone(query sentence.Expr, last *Cone) (*Cone, error) {
	c := &Cone{program: r.model.Program, builtins: map[intern.Relation]*table.Table{}}
	dict := r.model.Dict
	for _, name := range builtinNames {
		for _, relation := range dict.FactsOf(dict.FindSymbol(name)) {
			if rows := r.model.Tables.Get(relation); rows.Len() > 0 {
				c.builtins[relation] = rows
			}
		}
	}
	asked, err := form.Ask(query)
	switch {
	case err != nil:
		return nil, err
	case r.Merged() || NeedsSolver(query):
		return &Cone{}, nil
	case last != nil && last.program == c.program && maps.Equal(last.builtins, c.builtins):
		return last, nil
	}
	t := tracing{Vocabulary: r.model.Vocabulary(dict.Scratch()), restsOn: map[string][]string{}}
	graph.Literals(&asked.Body, false, func(l *form.Literal, _ bool) { t.roots = append(t.roots, l.Predicate.Text()) })
	if !t.followRules(c.program) || !t.followDeclarations(c.builtins) {
		return c, nil
	}
	reached := graph.Reach(t.roots, func(name string) []string { return t.restsOn[name] })
	if !slices.ContainsFunc(builtinNames, func(name string) bool { return reached[name] }) {
		c.predicates = reached
	}
	return c, nil
}

var builtinNames = (^vocab.Family(0)).Names()

type tracing struct {
	program.Vocabulary
	roots   []string
	restsOn map[string][]string
}

// followRules reports whether the rules can be followed.
func (t *tracing) followRules(p *program.Program) bool {
	if len(p.Generations) > 0 {
		return false
	}
	for relation, conclusions := range p.AllConclusions() {
		head := t.Dict.Text(t.Dict.Shape(relation).Predicate)
		for _, c := range conclusions {
			if c.Identity == 0 { // It is a declaration's.
				continue
			}
			if vocab.Builtin(head) {
				return false
			}
			graph.Literals(&c.Rule.Body, false, func(l *form.Literal, _ bool) { t.restsOn[head] = append(t.restsOn[head], l.Predicate.Text()) })
		}
	}
	return true
}

// followDeclarations ties together the predicates that one names, since each can derive or defeat the others' facts.
func (t *tracing) followDeclarations(builtins map[intern.Relation]*table.Table) bool {
	room := maxConeDeclarations
	for relation, rows := range builtins {
		name := t.Dict.Text(t.Dict.Shape(relation).Predicate)
		room -= rows.Len()
		if room < 0 || name == vocab.DisjointMetatype {
			return false
		}
		for tuple := range rows.Prefixed() {
			first := t.Dict.Text(tuple[0])
			for _, term := range tuple {
				other := t.Dict.Text(term)
				if vocab.Builtin(other) {
					return false
				}
				if t.Dict.IsSymbol(term) {
					t.restsOn[first], t.restsOn[other] = append(t.restsOn[first], other), append(t.restsOn[other], first)
				}
			}
			if slices.Contains(farReaching, name) {
				t.roots = append(t.roots, first)
			}
		}
	}
	return true
}

// Whole reports whether the cone bears every premise.
func (c *Cone) Whole() bool { return c.predicates == nil }

// Predicates lists those whose facts a cone that is not Whole might bear. It might bear any rule or except too.
func (c *Cone) Predicates() []string {
	return slices.AppendSeq(slices.Clone(builtinNames), maps.Keys(c.predicates))
}

// Covers reports whether c bears all that other does.
func (c *Cone) Covers(other *Cone) bool {
	if c == other || c.Whole() || other.Whole() {
		return c == other || c.Whole()
	}
	for name := range other.predicates {
		if !c.predicates[name] {
			return false
		}
	}
	return true
}

// Bears reports whether stating or retracting a sentence could matter.
func (c *Cone) Bears(s sentence.Expr) bool {
	head := s.Head()
	switch {
	case c.Whole():
		return true
	case head == vocab.Not || head == vocab.Except:
		return c.Bears(s.Items()[1])
	case vocab.Builtin(head):
		return slices.Contains(farReaching, head) || slices.ContainsFunc(s.Items()[1:], c.mentions)
	case vocab.Reserved(head) || strings.HasPrefix(head, "set/"):
		return c.mentions(s)
	}
	return c.predicates[head]
}

// mentions looks for a predicate of the cone, a built-in one, or a variable that stands for a predicate.
func (c *Cone) mentions(s sentence.Expr) bool {
	items := s.Items()
	if len(items) == 0 {
		return c.predicates[s.Text()] || vocab.Builtin(s.Text())
	}
	return s.Kind() == sentence.KindList && items[0].Kind() == sentence.KindVariable || slices.ContainsFunc(items, c.mentions)
}
