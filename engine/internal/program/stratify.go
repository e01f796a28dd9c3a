package program

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// verdict stands in the dependency graph for every defeat: grounds lead to it, and it leads to what can lose.
const verdict intern.Relation = 0

type dependency struct {
	from, to intern.Relation
	negative bool
}

func (c *compiler) dependencies() []dependency {
	var all []dependency
	for _, clause := range c.Clauses {
		c.node(clause.Head)
		clause.Body.Walk(func(goal *join.Goal, guarded bool) {
			for _, source := range goal.Sources {
				c.node(source.Relation)
				all = append(all, dependency{source.Relation, clause.Head, guarded})
			}
		})
	}
	return all
}

func ancestors(all []dependency, of ...intern.Relation) map[intern.Relation]bool {
	sources := map[intern.Relation][]intern.Relation{}
	for _, d := range all {
		sources[d.to] = append(sources[d.to], d.from)
	}
	return graph.Reach(of, func(r intern.Relation) []intern.Relation { return sources[r] })
}

// grounds lists what a defeat can read beyond monotonic facts: declarations, and firm facts of any class.
func (c *compiler) grounds() (grounds []intern.Relation, metatypes bool) {
	if c.Tables.Get(c.Dict.Genl) != nil {
		grounds = append(grounds, c.Dict.GenlPath)
	}
	for _, relation := range c.host.Builtins() {
		shape := c.Dict.Shape(relation)
		name := c.Dict.Text(shape.Predicate)
		if shape.Denied || !vocab.Marks.Has(name) && !vocab.Roster.Has(name) {
			continue
		}
		grounds = append(grounds, relation)
		if slices.Contains(wholeKinds, name) {
			grounds = append(grounds, c.Dict.Relation(intern.Shape{Kind: intern.Part, Predicate: shape.Predicate, Width: shape.Width + 1}))
		}
		if shape.Width != 1 || name != vocab.DisjointMetatype && name != vocab.Forced {
			continue
		}
		metatypes = metatypes || name == vocab.DisjointMetatype
		for tuple := range c.shaping(relation).Prefixed() {
			c.list(tuple[0])
			for _, below := range c.taxonomy.Below(tuple[0]) {
				if name == vocab.Forced && below != tuple[0] {
					break
				}
				grounds = append(grounds, slices.DeleteFunc(slices.Clone(c.Dict.FactsOf(below)), func(r intern.Relation) bool {
					return c.Tables.Get(r) == nil || c.Dict.Shape(r).Denied
				})...)
			}
		}
	}
	return grounds, metatypes
}

// defeats adds the dependencies that run through the verdict. Only what grounds
// rest on is looked at closely, since only there can they close a cycle.
func (c *compiler) defeats(all []dependency) []dependency {
	grounds, metatypes := c.grounds()
	if len(grounds) == 0 {
		return all
	}
	c.node(verdict)
	for _, ground := range grounds {
		c.node(ground)
		all = append(all, dependency{from: ground, to: verdict})
	}
	upstream := ancestors(all, verdict)
	for _, relation := range c.relations()[1:] {
		shape := c.Dict.Shape(relation)
		if shape.Kind != intern.Fact || !shape.Denied && nogood.OnRoster(c.Dict, *c.Tables, shape.Predicate) {
			continue
		}
		if !upstream[relation] || c.exposed(shape.Predicate) || metatypes && shape.Width == 1 && !special(c.Dict.Text(shape.Predicate)) {
			all = append(all, dependency{verdict, relation, true})
		}
	}
	return all
}

func (c *compiler) relations() (ascending []intern.Relation) {
	for relation := range c.nodes.All() {
		ascending = append(ascending, relation)
	}
	return ascending
}

// stratify returns the dependencies that the strata follow.
func (c *compiler) stratify() []dependency {
	all := c.defeats(c.dependencies())
	if c.shadow(all) {
		all = c.defeats(c.dependencies())
	}
	c.Unsettled = !maps.Equal(c.shadowed, c.old.shadowed)

	relations := c.relations()
	number := func(r intern.Relation) int {
		i, _ := slices.BinarySearch(relations, r)
		return i
	}
	successors := make([][]int, len(relations))
	for _, d := range all {
		from := number(d.from)
		successors[from] = append(successors[from], number(d.to))
	}
	component, count := graph.Components(successors)
	c.Strata = count
	loops := map[int]bool{}
	for _, d := range all {
		if stratum := component[number(d.to)]; d.negative && component[number(d.from)] == stratum {
			loops[stratum] = true
		}
	}
	c.Loops = make(map[int][]intern.Relation, len(loops))
	for i, relation := range relations {
		c.node(relation).Stratum = component[i]
		if relation != verdict && loops[component[i]] {
			c.Loops[component[i]] = append(c.Loops[component[i]], relation)
		}
	}
	return all
}

// shadow gives a twin without guards or defeats to each relation that shapes the
// program and depends on one. Were the program made from believed rows, a clause
// could keep out the row that would bring in its rival, and order would matter.
func (c *compiler) shadow(all []dependency) bool {
	upstream := ancestors(slices.DeleteFunc(slices.Clone(all), func(d dependency) bool { return d.from == verdict }), sortedKeys(c.shapers)...)
	var starts []intern.Relation
	targets := map[intern.Relation][]intern.Relation{}
	for _, d := range all {
		if upstream[d.to] {
			targets[d.from] = append(targets[d.from], d.to)
			if d.negative && (d.from != verdict || c.exposed(c.Dict.Shape(d.to).Predicate)) {
				starts = append(starts, d.to)
			}
		}
	}
	if len(starts) == 0 {
		return false
	}
	downstream := func(r intern.Relation) []intern.Relation { return targets[r] }
	needed := sortedKeys(graph.Reach(starts, downstream))
	// Each of two shadows can be what shows the need for the other. So none goes while another comes, or they would take turns for ever.
	if slices.ContainsFunc(needed, func(r intern.Relation) bool { return c.old.shadowed[r] == 0 }) {
		kept := slices.DeleteFunc(sortedKeys(c.old.shadowed), func(r intern.Relation) bool { return !upstream[r] })
		needed = sortedKeys(graph.Reach(append(starts, kept...), downstream))
	}
	for _, relation := range needed {
		shape := c.Dict.Shape(relation)
		c.shadowed[relation] = c.Dict.Relation(intern.Shape{Kind: intern.Possible, Width: shape.Width, Extra: uint32(relation)})
		if shape.Kind == intern.Fact || shape.Kind == intern.Edge {
			c.mirror(c.Dict.Relation(shape.As(intern.Fact)), c.shadowed[relation])
		}
	}
	for _, clause := range slices.Clip(c.Clauses) {
		if head := c.shadowed[clause.Head]; head != 0 {
			c.add(c.unguarded(clause.Clause), head, nil)
		}
	}
	return true
}

func (c *compiler) unguarded(clause *join.Clause) *join.Clause {
	twin := clause.Copy()
	if !twin.Body.Has(join.Evaluate) { // there a guard may be what ends a recursion
		twin.Body.Goals = slices.DeleteFunc(twin.Body.Goals, func(g *join.Goal) bool { return g.Kind == join.Unknown })
	}
	for _, goal := range twin.Body.Goals {
		for i, source := range goal.Sources {
			if shadow := c.shadowed[source.Relation]; shadow != 0 {
				goal.Sources[i].Relation = shadow
			}
		}
	}
	return twin
}
