package program

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxClauses bounds a program, which generators and declarations can make far longer than its rules.
const MaxClauses = 500_000

// Host is the model that a program is compiled for.
type Host interface {
	// Ensure gives a relation a table, and reports whether it had none.
	Ensure(relation intern.Relation) bool
	// Builtins lists the fact relations of built-in predicates that have tables.
	Builtins() []intern.Relation
	// HidesRules reports whether an except names some rule, and HidesRule whether one hides the rule with that identity.
	HidesRules() bool
	HidesRule(identity uint32) bool
}

type compiler struct {
	Vocabulary
	*Program
	host     Host
	old      *Program
	taxonomy nogood.Taxonomy
	grew     bool
	routes   map[intern.Shape]intern.Relation
	key      []byte
	keys     map[string]bool
	twins    map[string]*join.Clause // the old program's clauses
}

// Compile returns the program of the rules in force and of the declarations that the tables hold.
func Compile(v Vocabulary, host Host, old *Program, rules *table.Table, boundary []intern.Term) (*Program, error) {
	c := &compiler{Vocabulary: v, host: host, old: old, routes: map[intern.Shape]intern.Relation{}, keys: map[string]bool{}}
	c.twins = make(map[string]*join.Clause, len(old.Clauses))
	for _, clause := range old.Clauses {
		c.twins[clause.key] = clause.Clause
	}
	// A head gives its relation a table, and so can give a goal or a declaration more to read.
	for c.grew = true; c.grew && (c.Program == nil || len(c.Instances) <= MaxClauses); {
		c.grew = false
		c.Program = newProgram()
		c.taxonomy = nogood.Taxonomy{Paths: c.shaping(v.Dict.GenlPath)}
		for rule, spelling := range rules.Prefixed() {
			c.instantiate(stated(v.Dict, rule[0], spelling), 0)
		}
		c.declarations()
		c.prepareInheritance()
	}
	c.paths()
	c.parts()
	c.inheritance()
	c.offers(boundary)
	for _, in := range c.Instances {
		if len(c.Clauses) > MaxClauses {
			return nil, sentence.Expr{}.Errorf(sentence.Limit,
				"the rules, with those that generators and declarations give, come to more than %d; use fewer predicates and more facts", MaxClauses)
		}
		c.compile(in)
	}
	c.edges()
	all := c.stratify()
	c.wire()
	c.rules = rules
	c.findDelicate(all, c.findMergeInputs())
	return c.Program, nil
}

func newProgram() *Program {
	return &Program{
		Generations: map[intern.Relation]*Generation{}, shadowed: map[intern.Relation]intern.Relation{}, lineage: lineage{serial: serials.Add(1)},
		inputs: inputs{
			watched: map[intern.Relation]bool{}, shapers: map[intern.Relation]bool{}, listed: map[intern.Term]bool{}, exposure: map[intern.Term]bool{},
		},
	}
}

func stated(dict *intern.Dictionary, identity, spelling uint32) *Instance {
	rule := dict.Spelled(spelling)
	return &Instance{Rule: rule, Mode: rule.Mode, Identity: identity, Spelling: spelling}
}

func (c *compiler) ensure(shape intern.Shape) intern.Relation {
	relation := c.Dict.Relation(shape)
	c.grew = c.host.Ensure(relation) || c.grew
	return relation
}

// instantiate files a rule, and the rules that it generates.
func (c *compiler) instantiate(in *Instance, depth uint32) {
	if in.Rule.Inner != nil {
		if in.Mode <= form.Backward {
			c.generate(in, depth)
		}
		return
	}
	for i := range in.Rule.Heads {
		shape := in.Shape(c.Vocabulary, &in.Rule.Heads[i])
		relation := c.Dict.Relation(shape)
		c.conclusions = c.conclusions.With(relation, c.conclusions.Get(relation).with(Conclusion{in, &in.Rule.Heads[i]}))
		switch in.Mode {
		case form.Forward, form.Assumption: // a solve needs goals routed to what it may choose
			c.ensure(shape)
		case form.Backward:
			c.ensure(shape.As(intern.Concluded))
		}
	}
	if in.Mode == form.Forward {
		c.Instances = extend(c.Instances, &c.usedInstances, in)
	}
}

func (c *compiler) compile(in *Instance) {
	alternatives := Alternatives(&in.Rule.Body)
	if g := in.Generates; g != nil {
		for _, goals := range alternatives {
			c.add(in.Clause(c.Vocabulary, c.route, goals, variables(g.Variables)), g.Relation, in)
		}
	}
	for i := range in.Rule.Heads {
		head := Conclusion{in, &in.Rule.Heads[i]}
		shape := in.Shape(c.Vocabulary, head.Head)
		for _, goals := range alternatives {
			route := c.route
			if restricted, void := head.OnRoster(c.Vocabulary, goals); void {
				continue
			} else if restricted {
				route = c.Direct
			}
			c.add(in.Clause(c.Vocabulary, route, goals, head.Head.Args), c.Dict.Relation(shape), in)
		}
	}
}

// OnRoster says whether the head is on the roster, so that goals may match no
// reading, and whether every firing of this alternative is void.
func (h Conclusion) OnRoster(v Vocabulary, goals []*form.Goal) (restricted, void bool) {
	if h.Spelling == 0 || !h.onRoster(v, h.Head) {
		return false, false
	}
	return true, !h.firm(v, goals) || vocab.PremisesOnly.Has(v.Dict.Text(h.Shape(v, h.Head).Predicate))
}

func (in *Instance) onRoster(v Vocabulary, l *form.Literal) bool {
	return !l.Denied && nogood.OnRoster(v.Dict, *v.Tables, in.Shape(v, l).Predicate)
}

// firm reports whether the rule is strict, and neither this alternative nor a generator round it reads beyond the roster.
func (in *Instance) firm(v Vocabulary, goals []*form.Goal) bool {
	return !in.defeasible && !in.Rule.Default && !hasGuard(goals) &&
		!slices.ContainsFunc(goals, func(g *form.Goal) bool { return g.Kind == form.Match && !in.onRoster(v, &g.Literal) })
}

// Direct is the Router that matches facts and no reading.
func (v Vocabulary) Direct(shape intern.Shape, _ bool) []join.Source {
	return []join.Source{{Relation: v.Dict.Relation(shape)}}
}

// add puts a clause in the program, unless it is there already. It keeps the old program's twin, if there is one.
func (c *compiler) add(clause *join.Clause, head intern.Relation, origin *Instance) {
	clause.Head = head
	c.key = clause.AppendKey(c.key[:0])
	if origin != nil {
		c.key = append(c.key, byte(origin.Spelling), byte(origin.Spelling>>8), byte(origin.Spelling>>16), byte(origin.Spelling>>24))
	}
	key := string(c.key)
	if n := c.Node(head); c.keys[key] || origin == nil && n != nil && slices.ContainsFunc(n.Clauses, func(filed *Clause) bool { return filed.key == key }) {
		return
	}
	if twin := c.twins[key]; twin != nil {
		clause = twin
	} else {
		clause.Seal()
	}
	c.keys[key] = true
	c.Clauses = extend(c.Clauses, &c.usedClauses, &Clause{Clause: clause, Origin: origin, key: key})
	for _, term := range clause.Constants {
		c.terms.add(term)
	}
	clause.Body.Walk(func(goal *join.Goal, _ bool) { c.anyTerm = c.anyTerm || goal.MakesSymbols() })
}

// feeds is Feeds, noting that the program depends on them.
func (c *compiler) feeds(shape intern.Shape, kinds ...intern.Kind) []Feed {
	c.list(shape.Predicate)
	return c.Feeds(c.taxonomy, shape, kinds...)
}

// route sends a goal to its predicate's own table or, if others feed it, to a table of readings.
func (c *compiler) route(shape intern.Shape, _ bool) []join.Source {
	relation, known := c.routes[shape]
	if known {
		return []join.Source{{Relation: relation}}
	}
	c.read.add(shape.Predicate)
	switch feeds := c.Feeds(c.taxonomy, shape, intern.Fact, intern.Inherited); {
	case len(feeds) == 0:
		relation = c.Dict.Relation(shape)
	case len(feeds) == 1 && feeds[0].Route == nogood.Route{}:
		relation = feeds[0].Relation
	default:
		relation = c.Dict.Relation(shape.As(intern.Reading))
		for _, feed := range feeds {
			c.copyRows(relation, feed, shape.Width)
		}
	}
	c.routes[shape] = relation
	return []join.Source{{Relation: relation}}
}

// copyRows adds the clause that concludes, in head, each row of a feed.
func (c *compiler) copyRows(head intern.Relation, feed Feed, width int) {
	clause := &join.Clause{}
	clause.HeadArgs = fresh(clause, "x", width)
	clause.Body.Goals = append(c.along(clause, feed.Route), join.Matching(feed.Relation, clause.HeadArgs...))
	c.add(clause, head, nil)
}

// along returns the goals that hold while these routes do.
func (c *compiler) along(clause *join.Clause, routes ...nogood.Route) []*join.Goal {
	var goals []*join.Goal
	for _, route := range routes {
		if route.Sub != route.Super {
			goals = append(goals, join.Matching(c.Dict.GenlPath, clause.Constant(route.Sub), clause.Constant(route.Super)))
		}
	}
	return goals
}

// fresh makes n variables.
func fresh(clause *join.Clause, prefix string, n int) []join.Slot {
	slots := make([]join.Slot, n)
	for i := range slots {
		slots[i] = clause.Variable(prefix + string(rune('0'+i)))
	}
	return slots
}

// paths closes genl and genlCx as edge × closure, which fires far less often than closure × closure.
func (c *compiler) paths() {
	for _, edges := range [...]intern.Relation{c.Dict.Genl, c.Dict.GenlCx} {
		if c.Tables.Get(edges) == nil {
			continue
		}
		paths := c.Dict.Relation(c.Dict.Shape(edges).As(intern.Path))
		c.copyRows(paths, Feed{Relation: edges}, 2)
		clause := &join.Clause{}
		x := fresh(clause, "x", 3)
		clause.HeadArgs = []join.Slot{x[0], x[2]}
		clause.Body.Goals = []*join.Goal{join.Matching(edges, x[0], x[1]), join.Matching(paths, x[1], x[2])}
		c.add(clause, paths, nil)
	}
}

func sortedKeys[V any](m map[intern.Relation]V) []intern.Relation { return slices.Sorted(maps.Keys(m)) }
