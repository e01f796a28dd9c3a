package partition_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/placement"
)

// grammar makes up sentences over a few predicates and terms, so that they meet often.
type grammar struct {
	*rand.Rand
	keys placement.Keys
	// odd lets in lookalikes, and terms that are no numbers where one is compared.
	odd bool
	// merges lets in symbols that are never keys, and merges of those and of predicates.
	merges bool
	// wide lets in the rarer forms of the language.
	wide bool
}

var (
	lengths = map[string]int{"a": 2, "b": 2, "u": 1, "c": 2, "h": 1, "p": 2, "q": 1, "r": 2, "g": 1}
	stated  = []string{"a", "a", "a", "b", "b", "u", "u", "c", "h"}
	derived = []string{"p", "q", "r", "g"}
	all     = slices.Concat(stated, derived)
)

func newGrammar(seed uint64) grammar {
	g := grammar{Rand: rand.New(rand.NewPCG(seed, 20))}
	g.keys, g.odd = placement.Keys{"a": 1, "b": 1 + g.IntN(2), "u": 1}, g.IntN(3) == 0
	g.merges, g.wide = seed%3 == 2, seed%2 == 1
	return g
}

func pick[T any](g grammar, from ...T) T { return from[g.IntN(len(from))] }

func (g grammar) term() string {
	if g.odd && g.IntN(4) == 0 {
		return pick(g, "k", "|2|", `"k"`)
	}
	return fmt.Sprint(1 + g.IntN(5))
}

func (g grammar) literal(predicate string, term func(position int) string) string {
	terms := []string{predicate}
	for i := range lengths[predicate] {
		terms = append(terms, term(i+1))
	}
	return "(" + strings.Join(terms, " ") + ")"
}

func (g grammar) ground(predicate string) string {
	return g.literal(predicate, func(position int) string {
		if g.merges && position != g.keys[predicate] && g.IntN(2) == 0 {
			return g.alias()
		}
		return g.term()
	})
}

func (g grammar) alias() string { return pick(g, "i", "j", "l", "m") }

func (g grammar) merge() string {
	a, b := g.alias(), g.alias()
	switch g.IntN(6) {
	case 0:
		a, b = pick(g, "a", "b", "c", "p"), pick(g, "b", "c", "r")
	case 1:
		a, b = pick(g, "u", "h"), pick(g, "h", "q", "g")
	}
	s := "(" + pick(g, "sameAs", "equals", "rewriteOf") + " " + a + " " + b + ")"
	return pick(g, s, s, s, "(ist CxOther "+s+")")
}

func (g grammar) fact() string {
	s := g.ground(pick(g, stated...))
	if g.IntN(10) == 0 {
		s = g.ground(pick(g, derived...))
	}
	if g.IntN(12) == 0 {
		s = "(not " + s + ")"
	}
	if g.IntN(5) == 0 {
		s = "(set/monotonic " + s + ")"
	}
	if g.IntN(12) == 0 {
		s = "(ist CxOther " + s + ")"
	}
	return s
}

// goal most often has ?x for its key, so that many rules are local.
func (g grammar) goal(predicate string, variables ...string) string {
	return g.literal(predicate, func(position int) string {
		switch {
		case position == max(g.keys[predicate], 1) && g.IntN(6) > 0:
			return "?x"
		case g.IntN(6) == 0:
			return g.term()
		}
		return pick(g, variables...)
	})
}

// body returns the goals of a rule or a query, and the variables that they bind.
func (g grammar) body(from []string) (body string, bound []string) {
	goals := []string{g.goal(pick(g, from...), "?y")}
	if g.IntN(2) == 0 {
		goals = append(goals, g.goal(pick(g, from...), "?y", "?z", "?_"))
	}
	bound = slices.DeleteFunc([]string{"?x", "?y", "?z"}, func(v string) bool { return !strings.Contains(strings.Join(goals, ""), v) })
	if len(bound) == 0 {
		return goals[0], []string{g.term()}
	}
	switch kind := g.IntN(8); kind {
	case 4, 5, 6:
		if g.wide {
			goal, binds := g.rareGoal(from, bound)
			goals, bound = append(goals, goal), append(bound, binds...)
		}
	case 0, 1:
		goals = append(goals, "(unknown "+g.goal(pick(g, from...), append(bound, "?_")...)+")")
	case 2:
		goals = append(goals, fmt.Sprintf("(agg/count ?n ?w (%s %s))", pick(g, "a", "b", "p"), pick(g, "?x ?w", "?w ?x", "?w ?_", "?_ ?w")))
		bound = append(bound, "?n")
	case 3:
		goals = append(goals, fmt.Sprintf("(lessThan %s 4)", pick(g, bound...)))
	}
	return "(and " + strings.Join(goals, " ") + ")", bound
}

// rareGoal returns one that reads some of the bound variables, and those that it binds.
func (g grammar) rareGoal(from, bound []string) (goal string, binds []string) {
	v, pair := pick(g, bound...), pick(g, "a", "b", "c")
	other := func() string { return g.goal(pick(g, from...), append(bound, "?_")...) }
	switch g.IntN(7) {
	case 0:
		return fmt.Sprintf("(agg/%s ?n ?w (%s %s))", pick(g, "min", "max"), pair, pick(g, v+" ?w", "?w "+v, "?_ ?w")), []string{"?n"}
	case 1:
		return fmt.Sprintf("(agg/sum ?n [?w] (%s %s))", pair, pick(g, v+" ?w", "?w "+v)), []string{"?n"}
	case 2:
		return "(evaluate ?n (+ " + v + " 1))", nil
	case 3:
		return "(different " + v + " " + pick(g, append(bound, g.term())...) + ")", nil
	case 4:
		return "(or " + other() + " " + other() + ")", nil
	case 5:
		return "(not " + other() + ")", nil
	}
	return "(unknown (and " + other() + " " + other() + "))", nil
}

func (g grammar) rareDeclaration(one, two func() string) string {
	return pick(g,
		"(covering "+one()+" "+one()+" "+one()+")", "(partition "+one()+" "+one()+" "+one()+")", "(separating "+one()+" "+one()+" "+one()+")",
		"(sibling_disjoint w) (genl "+one()+" w) (genl "+one()+" w)", "(orthogonal "+one()+" "+one()+")", "(anti_transitive "+two()+")",
		fmt.Sprintf("(interArg %s 1 %s 2 %s)", two(), one(), one()), fmt.Sprintf("(transitive c) (transitiveInArgInverse %s %d c)", two(), 1+g.IntN(2)),
		"(unary "+two()+")", "(arityMin "+one()+" 2)", "(genlCx CxOther CxThird) (ist CxThird "+g.ground(pick(g, stated...))+")",
		"(ist CxOther (except "+g.ground(pick(g, stated...))+"))", "(not (genl "+one()+" "+one()+"))",
		"(set/table "+pick(g, "a", "b", "c")+" [left number] [right (oneOf 1 2 3 4 "+pick(g, "5", "6")+")])",
		"(set/hardConstraint (implies "+g.goal(two(), "?y")+" (breach)))", "(set/assumptionRule (implies (u ?x) (g ?x)))",
	)
}

func (g grammar) rule() string {
	at := g.IntN(len(derived))
	body, bound := g.body(slices.Concat(stated, derived[:at+g.IntN(2)], derived[:at]))
	head := g.literal(derived[at], func(position int) string {
		if position == 1 && g.IntN(5) > 0 {
			return bound[0]
		}
		return pick(g, bound...)
	})
	if g.IntN(8) == 0 {
		head = "(not " + head + ")"
	}
	rule := "(implies " + body + " " + head + ")"
	switch kind := g.IntN(12); kind {
	case 5, 6:
		if g.wide {
			return pick(g, "(exceptWhen "+g.goal(pick(g, stated...), append(bound, "?_")...)+" "+rule+")", "(except "+rule+")", "(set/inertRule "+rule+")",
				fmt.Sprintf("(set/named r%d %s)", g.IntN(3), rule), "(implies "+body+" (and "+head+" "+g.literal("g", func(int) string { return pick(g, bound...) })+"))")
		}
	case 0, 1:
		return "(set/defaultRule " + rule + ")"
	case 2:
		return "(set/backwardRule " + rule + ")"
	case 3:
		return "(ist CxOther " + rule + ")"
	case 4:
		return "(implies (h ?v) (implies (a ?x ?v) (q ?x)))"
	}
	return rule
}

func (g grammar) declaration() string {
	if g.merges && g.IntN(4) > 0 {
		return g.merge()
	}
	two := func() string { return pick(g, "a", "b", "c", "p", "r") }
	one := func() string { return pick(g, "u", "h", "q", "g") }
	if g.wide && g.IntN(2) == 0 {
		return g.rareDeclaration(one, two)
	}
	return pick(g,
		"(genl "+one()+" "+one()+")", "(genl "+two()+" "+two()+")", "(disjoint "+one()+" "+one()+")",
		fmt.Sprintf("(unique %s %d)", two(), 1+g.IntN(2)), fmt.Sprintf("(unique %s %d)", two(), 1+g.IntN(2)),
		"(transitive "+two()+")", "(symmetric "+two()+")", "(asymmetric "+two()+")", "(irreflexive "+two()+")", "(inverse "+two()+" "+two()+")",
		fmt.Sprintf("(arg %s %d %s)", two(), 1+g.IntN(2), one()), fmt.Sprintf("(transitive c) (transitiveInArg %s %d c)", two(), 1+g.IntN(2)),
		"(except "+g.ground(pick(g, all...))+")", "(forced_monotonic_predicate "+pick(g, all...)+")",
	)
}

func (g grammar) query() string {
	if g.IntN(3) == 0 {
		body, _ := g.body(all)
		return body
	}
	predicate := pick(g, slices.Concat(all, derived, derived)...)
	query := g.literal(predicate, func(position int) string {
		if g.merges && g.IntN(5) == 0 {
			return g.alias()
		}
		return pick(g, g.term(), fmt.Sprint("?v", position), fmt.Sprint("?v", position))
	})
	if g.IntN(10) == 0 {
		return "(not " + query + ")"
	}
	if g.wide && g.IntN(20) == 0 {
		return "(" + pick(g, "cautiously", "bravely") + " " + query + ")"
	}
	return query
}
