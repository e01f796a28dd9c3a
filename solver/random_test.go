package solver_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// puzzle is a small knowledge base with the forms that only a solve reads kept apart, for brute force to read its own way.
type puzzle struct {
	plain       []string
	choices     []form // the marker is the choice
	constraints []form
}

type form struct {
	kind         string
	number       int // a priority or a bound
	body, marker string
}

func (f form) String() string {
	switch f.kind {
	case "asp/atMost", "asp/atLeast":
		return fmt.Sprintf("(%s %d ?x %s)", f.kind, f.number, f.body)
	case "set/softConstraint":
		return fmt.Sprintf("(%s %d (implies %s %s))", f.kind, f.number, f.body, f.marker)
	}
	return fmt.Sprintf("(%s (implies %s %s))", f.kind, f.body, f.marker)
}

func (p puzzle) sentences() []string {
	all := append([]string{}, p.plain...)
	for _, f := range append(p.choices[:len(p.choices):len(p.choices)], p.constraints...) {
		all = append(all, f.String())
	}
	return all
}

// The types are t0 to t5. A rule's guards read only types below its head, and its other goals none above it.
const types = 6

var things = []string{"A", "B"}

type dice struct{ *rand.Rand }

func (d dice) of(options ...string) string { return options[d.IntN(len(options))] }

func (d dice) literal(level int, term string) string {
	return fmt.Sprintf(d.of("(t%d %s)", "(t%d %s)", "(not (t%d %s))"), level, term)
}

// body binds ?x.
func (d dice) body(level int) string {
	goal := func() string { return d.literal(d.IntN(level+1), "?x") }
	lower := func(term string) string { return d.literal(d.IntN(level), term) }
	switch d.IntN(14) {
	case 0, 1:
		return fmt.Sprintf("(and %s %s)", goal(), goal())
	case 2:
		return fmt.Sprintf("(or %s %s)", goal(), goal())
	case 3, 4:
		return fmt.Sprintf("(and (link ?y ?x) %s)", d.literal(d.IntN(level+1), "?y"))
	case 5, 6, 7:
		return fmt.Sprintf("(and (thing ?x) (unknown %s))", lower("?x"))
	case 8:
		return fmt.Sprintf("(and %s (unknown (and (link ?x ?y) %s (unknown %s))))", goal(), lower("?y"), lower("?y"))
	case 9:
		return fmt.Sprintf("(and (thing ?x) (agg/count ?n ?y %s) (%s ?n 1))", lower("?y"), d.of("lessThan", "greaterThan", "lessThanOrEqualTo"))
	case 10:
		return fmt.Sprintf("(and (thing ?x) (agg/%s ?n ?v (size ?x ?v)) (greaterThan ?n 1))", d.of("sum", "min", "max", "avg"))
	}
	return goal()
}

func (d dice) rule(wrappers ...string) string {
	level := 1 + d.IntN(types-1)
	return fmt.Sprintf(d.of(wrappers...), fmt.Sprintf("(implies %s %s)", d.body(level), d.literal(level, "?x")))
}

func (d dice) fact() string {
	x, y, t := d.of(things...), d.of(things...), d.IntN(types-1)
	switch d.IntN(12) {
	case 0, 1, 2:
		return fmt.Sprintf("(t%d %s) (not (t%d %s))", t, x, t, x)
	case 3, 4:
		return fmt.Sprintf("(link %s %s)", x, y)
	case 5:
		return fmt.Sprintf("(size %s 1) (size %s %d)", x, x, 2+d.IntN(2))
	case 6:
		return fmt.Sprintf(d.of("(set/monotonic %s)", "(set/monotonic %s)", "(except %s)", "(except (except %s))"), d.literal(t, x))
	}
	return d.literal(t, x)
}

func (d dice) declaration() string {
	low := d.IntN(types - 2)
	high := low + 1 + d.IntN(types-1-low)
	return strings.NewReplacer("LOW", fmt.Sprint("t", low), "HIGH", fmt.Sprint("t", high)).Replace(d.of(
		"(disjoint LOW HIGH)", "(disjoint LOW HIGH)", "(genl LOW HIGH)", "(unique size 2)", "(unique size 2)", "(unique link 2)",
		"(asymmetric link)", "(transitive link)", "(symmetric link)", "(anti_transitive link)", "(unique HIGH 1)", "(arg link 1 HIGH)",
		"(covering t5 LOW t4)", "(transitive link) (transitiveInArg HIGH 1 link)", "(kind LOW) (implies (kind ?k) (implies (?k ?x) (t5 ?x)))",
		"(implies (and (t0 ?x) (thing ?y)) (link ?x ?y))", "(implies (and (thing ?x) (unknown (t0 ?x))) (size ?x 4))",
		"(implies (t0 ?x) (implies (t1 ?y) (link ?x ?y)))", "(sameAs B B2) (t0 B2)", "(implies (t0 A) (genl LOW HIGH))",
	))
}

func randomPuzzle(seed uint64) puzzle {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	p := puzzle{plain: []string{"(thing A)", "(thing B)"}}
	for range 2 + d.IntN(5) {
		p.plain = append(p.plain, d.fact())
	}
	for range d.IntN(3) {
		p.plain = append(p.plain, d.declaration())
	}
	for range 1 + d.IntN(6) {
		p.plain = append(p.plain, d.rule("%s", "%s", "%s", "(set/defaultRule %s)", "(set/backwardRule %s)"))
	}
	if seed%2 == 0 {
		return p
	}
	for range d.IntN(3) {
		level := 1 + d.IntN(types-1)
		choice := d.of(d.literal(level, "?x"), d.literal(level, "?x"), d.literal(level, "?x"), "(link ?x A)")
		p.choices = append(p.choices, form{kind: "set/assumptionRule", body: d.of("(thing ?x)", d.body(level)), marker: choice})
	}
	for i := range d.IntN(4) {
		f := form{number: d.IntN(3), body: d.body(types - 1), marker: fmt.Sprintf(d.of("(bad%d ?x)", "(bad%d)"), i)}
		if f.kind = d.of("set/softConstraint", "set/softConstraint", "set/hardConstraint", "asp/atMost", "asp/atLeast"); strings.HasPrefix(f.kind, "asp/") {
			f.body = d.of(d.literal(d.IntN(types), "?x"), "(link ?x ?y)", "(size ?y ?x)", "(and (thing ?x) (t1 ?y) (unknown (t0 ?x)))")
		}
		if !slices.ContainsFunc(p.constraints, func(other form) bool { return other.String() == f.String() }) {
			p.constraints = append(p.constraints, f)
		}
	}
	for i := 0; i < len(p.plain) && len(p.constraints) > 0; i++ { // a constraint may not read what a backward rule concludes
		p.plain[i] = strings.Replace(p.plain[i], "set/backwardRule", "set/forwardRule", 1)
	}
	return p
}
