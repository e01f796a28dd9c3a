package ground

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// relation is what a solve knows of one relation before it looks at any row.
type relation struct {
	id      intern.Relation
	shape   intern.Shape
	index   int
	clauses []*clause
	readers []reader
	stratum *stratum
	// varies says that a decision could change its rows, and grows that the model may lack some of those.
	varies, grows bool
	// matters says that its rows could bear on a nogood or a constraint.
	matters    bool
	constraint *constraint
}

// stratum is a set of relations that depend on each other, with the work in hand on them.
type stratum struct {
	recursive, guarded bool
	patterns           []row
	grew               bool
	pending            []*atom
}

type clause struct {
	*join.Clause
	head   *relation
	choice bool
	runner *join.Runner
	tests  map[*join.Goal]*join.Entry
	guards map[*join.Goal]map[string][]outcome // only for guards that read what varies
}

// reader is a goal that reads a relation: with the guard of the clause's body that it lies in, if any, and the literals beside it.
type reader struct {
	*clause
	goal, guard *join.Goal
	beside      []*join.Goal
}

func (g *Grounder) relation(id intern.Relation) *relation {
	r := g.relations[id]
	if r == nil {
		r = &relation{id: id, index: len(g.ordered), stratum: &stratum{}}
		if id != 0 {
			r.shape = g.Dict.Shape(id)
		}
		r.varies = r.shape.Kind == intern.Fact && id != 0 && g.model.Table(id, intern.Contested).Count(table.Default) > 0
		g.relations[id], g.ordered = r, append(g.ordered, r)
	}
	return r
}

// newRelation makes one that no model holds.
func (g *Grounder) newRelation(width int) *relation {
	const own = 1 << 30 // above the demands of backward rules
	g.made++
	r := g.relation(g.Dict.Relation(intern.Shape{Kind: intern.Demanded, Width: width, Extra: own + uint32(g.made)})) //nolint:gosec // one for each rule
	r.grows = true
	return r
}

func (g *Grounder) addClause(head *relation, sealed *join.Clause) *clause {
	c := &clause{Clause: sealed, head: head}
	head.clauses = append(head.clauses, c)
	g.addReaders(c, &sealed.Body, nil, nil)
	return c
}

func (g *Grounder) addReaders(c *clause, body *join.Body, guard *join.Goal, around []*join.Goal) {
	if guard != nil {
		around = slices.Concat(around, slices.DeleteFunc(slices.Clone(body.Goals), func(goal *join.Goal) bool { return goal.Kind != join.Match }))
	}
	for _, goal := range body.Goals {
		for _, source := range goal.Sources {
			read := g.relation(source.Relation)
			read.readers = append(read.readers, reader{c, goal, guard, around})
		}
		for _, alternative := range goal.Within {
			if guard == nil {
				g.addReaders(c, alternative, goal, nil)
			} else {
				g.addReaders(c, alternative, guard, around)
			}
		}
	}
}

// forward is the Router of the forms that only a solve reads: as in a guard, no backward rule feeds them.
func (g *Grounder) forward(shape intern.Shape, _ bool) []join.Source { return g.Sources(shape, true) }

// addRule concludes head from each alternative of a body.
func (g *Grounder) addRule(head *relation, body *form.Goal, args []sentence.Expr, route program.Router) (added []*clause) {
	in := program.Instance{Rule: &form.Rule{}}
	for _, goals := range program.Alternatives(body) {
		added = append(added, g.addClause(head, in.Clause(g.Vocabulary, route, goals, args).Seal()))
	}
	return added
}

// addBackward adds the backward rules that some relation known so far could call on.
func (g *Grounder) addBackward() {
	for i := 0; i < len(g.ordered); i++ { //nolint:intrange // the list grows
		head := g.ordered[i]
		if head.shape.Kind != intern.Concluded {
			continue
		}
		head.grows = true
		for _, rule := range g.model.Program.Conclusions(g.Dict.Twin(head.id, intern.Fact)) {
			for _, goals := range program.Alternatives(&rule.Rule.Body) {
				route := g.Sources
				if restricted, void := rule.OnRoster(g.Vocabulary, goals); void || rule.Mode != form.Backward {
					continue
				} else if restricted {
					route = g.Direct
				}
				g.addClause(head, rule.Clause(g.Vocabulary, route, goals, rule.Head.Args).Seal())
			}
		}
	}
}

// prepare adds the model's rules to those of the question, and works out what could vary.
func (g *Grounder) prepare() {
	g.addBackward()
	for _, c := range g.model.Program.Clauses {
		// Monotonic rows are sure, and the other two kinds only shape the program.
		if head := g.relation(c.Head); !c.MonotonicOnly && head.shape.Kind != intern.Possible && head.shape.Kind != intern.Part {
			g.addClause(head, c.Clause)
		}
	}
	for _, spelling := range g.model.Tables.Get(g.Dict.InForce).Prefixed() {
		g.addForm(g.Dict.Spelled(spelling))
	}
	g.stratify()
	g.spread()
	g.checkGrounds()
}

func (g *Grounder) stratify() {
	successors := make([][]int, len(g.ordered))
	for i, r := range g.ordered {
		for _, read := range r.readers {
			successors[i] = append(successors[i], read.head.index)
		}
	}
	component, count := graph.Components(successors)
	strata := make([]stratum, count)
	for i, r := range g.ordered {
		r.stratum = &strata[component[i]]
		for _, read := range r.readers {
			if component[read.head.index] == component[i] {
				r.stratum.recursive, r.stratum.guarded = true, r.stratum.guarded || read.guard != nil
			}
		}
	}
}

func (g *Grounder) spread() {
	open := slices.DeleteFunc(slices.Clone(g.ordered), func(r *relation) bool { return !r.varies && !r.grows })
	for ; len(open) > 0; open = open[1:] {
		r := open[0]
		r.varies = true
		for _, read := range r.readers {
			grows := r.grows || read.guard != nil
			if !read.head.varies || grows && !read.head.grows {
				read.head.varies, read.head.grows, open = true, read.head.grows || grows, append(open, read.head)
			}
			if read.guard != nil {
				read.openGuards()
			}
		}
	}
	ends := slices.DeleteFunc(slices.Clone(g.ordered), func(r *relation) bool {
		return r.constraint == nil && (!r.varies || len(r.clauses) == 0 || !g.rivals.Exposed(r.id))
	})
	for r := range graph.Reach(ends, g.inputs) {
		r.matters = true
	}
}

// openGuards has the clause's guards worked out row by row, where the model could otherwise answer them.
func (c *clause) openGuards() {
	if c.guards == nil {
		c.guards = map[*join.Goal]map[string][]outcome{}
	}
}

func (g *Grounder) inputs(r *relation) (read []*relation) {
	for _, c := range r.clauses {
		c.Body.Walk(func(goal *join.Goal, _ bool) {
			for _, source := range goal.Sources {
				read = append(read, g.relation(source.Relation))
			}
		})
	}
	return read
}

// checkGrounds refuses a solve in which a decision could change what is defeated, or which rules there are.
func (g *Grounder) checkGrounds() {
	metatypes := map[intern.Term]bool{}
	for mark := range g.model.Tables.Get(g.Dict.Named(vocab.DisjointMetatype, 1)).Prefixed() {
		for _, below := range g.defeats.Below(mark[0]) {
			metatypes[below] = true
			g.relation(g.Dict.Lookup(intern.Shape{Predicate: below, Width: 1}))
		}
	}
	for _, id := range g.model.BuiltinRelations() {
		g.relation(id)
	}
	declares := func(t intern.Term) bool { return vocab.Declarations.Has(g.Dict.Text(t)) }
	for _, r := range slices.Clip(g.ordered) {
		if !r.varies || r.shape.Denied || r.shape.Kind != intern.Fact && r.shape.Kind != intern.Generated {
			continue
		}
		fact, predicate := r.shape.Kind == intern.Fact, r.shape.Predicate
		convicts := fact && (r.id == g.Dict.Genl || vocab.Marks.Has(g.Dict.Text(predicate)) || g.defeats.OnRoster(r.id) || metatypes[predicate])
		if convicts || r.grows && (!fact || slices.ContainsFunc(g.defeats.Above(predicate), declares)) {
			g.checkSteady(r, convicts)
		}
	}
}

// checkSteady refuses a relation that could gain a row or, if it convicts, lose one.
func (g *Grounder) checkSteady(r *relation, convicts bool) {
	var shaky []sentence.Expr
	for _, found := range g.all(r) {
		if g.atom(found).state != open || !convicts && g.model.Tables.Get(r.id).Get(found.tuple) != table.Absent {
			continue
		}
		if r.shape.Kind == intern.Generated {
			shaky = append(shaky, g.model.Program.Generations[r.id].Inner.Written)
		} else {
			shaky = append(shaky, g.spell(found))
		}
	}
	if len(shaky) > 0 {
		g.refuse("%s would hold in some resolutions and not in others, and other facts are judged by it; "+
			"settle it first, by stating what it rests on as monotonic or retracting that", slices.MinFunc(shaky, sentence.Compare))
	}
}

// checkDecided refuses a relation whose rows rest on a cycle through a guard or a defeat.
func (g *Grounder) checkDecided(r *relation) bool {
	node := g.model.Program.Node(r.id)
	if r.stratum.guarded || !g.model.Decided() || node != nil && g.model.Program.IsLoop(node.Stratum) {
		g.refuse("the rules close a cycle through a guard or a defeat; break it, or put an assumption rule's guard in a hard constraint")
	}
	return g.err == nil
}
