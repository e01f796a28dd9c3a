// Package lint finds slips in rules that the engine accepts: a variable used once, and a rule that can never fire.
package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The kinds of finding.
const (
	SingleVariable = "single-variable"
	NeverFires     = "never-fires"
)

// Finding is a likely slip in one of the sentences that were checked.
type Finding struct {
	// Sentence is its place among them, and At the part of it that is suspect.
	Sentence int
	At       sentence.Expr
	Kind     string
	Message  string
}

// rule is the outermost implies of a sentence.
type rule struct {
	place      int
	body, head sentence.Expr
	// goals must all hold: those of the body's conjunction, and each exceptWhen as an unknown.
	goals []sentence.Expr
}

// Check reads sentences that the engine has accepted. Of plain facts, one for each predicate is enough.
func Check(sentences []sentence.Expr) []Finding {
	var findings []Finding
	var rules []rule
	// A predicate that is stated, or that a declaration or a generator might name, may have facts.
	seeded := map[string]bool{}
	for place, s := range sentences {
		r, ok := unwrap(s)
		if !ok {
			if !contains(s, "implies") {
				walk(s, func(e sentence.Expr) { seeded[e.Text()] = true })
			}
			continue
		}
		r.place = place
		rules = append(rules, r)
		walk(r.head, func(e sentence.Expr) {
			for i, term := range e.Items() {
				seeded[term.Text()] = seeded[term.Text()] || i > 0
			}
		})
		findings = append(findings, singleVariables(place, s)...)
		if at, why := r.impossible(); why != "" {
			findings = append(findings, Finding{place, at, NeverFires, "this rule can never fire: " + why})
		}
	}
	return append(findings, baseless(rules, seeded)...)
}

func unwrap(s sentence.Expr) (rule, bool) {
	var guards []sentence.Expr
	for {
		items := s.Items()
		switch head := s.Head(); {
		case head == "implies" && len(items) == 3:
			return rule{body: items[1], head: items[2], goals: append(conjuncts(items[1]), guards...)}, true
		case head == "exceptWhen" && len(items) == 3:
			guards = append(guards, sentence.Literal("unknown", items[1]))
		case head != "ist" && !strings.HasPrefix(head, "set/"), head == "set/inertRule":
			return rule{}, false
		}
		s = items[len(items)-1]
	}
}

func conjuncts(goal sentence.Expr) []sentence.Expr {
	parts := goal.Items()
	switch {
	case goal.Head() == "and":
		parts = parts[1:]
	case goal.Kind() != sentence.KindVector:
		return []sentence.Expr{goal}
	}
	var all []sentence.Expr
	for _, part := range parts {
		all = append(all, conjuncts(part)...)
	}
	return all
}

func walk(e sentence.Expr, visit func(sentence.Expr)) {
	visit(e)
	for _, item := range e.Items() {
		walk(item, visit)
	}
}

func contains(e sentence.Expr, head string) (found bool) {
	walk(e, func(part sentence.Expr) { found = found || part.Head() == head })
	return found
}

func singleVariables(place int, s sentence.Expr) []Finding {
	uses := map[string]int{}
	walk(s, func(e sentence.Expr) {
		if e.Kind() == sentence.KindVariable {
			uses[e.Text()]++
		}
	})
	var findings []Finding
	walk(s, func(e sentence.Expr) {
		if e.Kind() == sentence.KindVariable && uses[e.Text()] == 1 && !strings.HasPrefix(e.Text(), "_") {
			message := fmt.Sprintf("%s is used only once, so it matches anything: check its spelling, or write ?_ if that is meant", e)
			findings = append(findings, Finding{place, e, SingleVariable, message})
		}
	})
	return findings
}

// impossible finds a goal that cannot hold beside the others, whatever the facts.
func (r rule) impossible() (at sentence.Expr, why string) {
	for _, goal := range r.goals {
		if len(goal.Items()) < 2 {
			continue
		}
		terms := goal.Items()[1:]
		switch goal.Head() {
		case "unknown":
			absent := func(part sentence.Expr) bool { return !slices.ContainsFunc(r.goals, part.Equal) }
			if !slices.ContainsFunc(conjuncts(terms[0]), absent) {
				return terms[0], fmt.Sprintf("it needs %s both to hold and to be unknown", terms[0])
			}
		case "different", "lessThan", "greaterThan":
			for i, term := range terms {
				if slices.ContainsFunc(terms[:i], term.Equal) {
					return goal, fmt.Sprintf("%s compares %s with itself", goal, term)
				}
			}
		}
		if outOfOrder(goal) {
			return goal, fmt.Sprintf("%s is false", goal)
		}
	}
	return sentence.Expr{}, ""
}

// outOfOrder reports whether a comparison has two neighbouring numbers that break it.
func outOfOrder(goal sentence.Expr) bool {
	wrong := map[string]int{"lessThan": 1, "lessThanOrEqualTo": 1, "greaterThan": -1, "greaterThanOrEqualTo": -1}[goal.Head()]
	terms := goal.Items()[1:]
	for i := 1; wrong != 0 && i < len(terms); i++ {
		a, b := terms[i-1], terms[i]
		if a.Kind() == sentence.KindNumber && b.Kind() == sentence.KindNumber && sentence.Compare(a, b)*wrong > 0 {
			return true
		}
	}
	return false
}

// baseless finds rules that wait on predicates which only such rules conclude: a recursion with no base.
func baseless(rules []rule, seeded map[string]bool) []Finding {
	concluded := map[string]bool{}
	open := false // a generator takes a predicate from the facts, and so may conclude any
	for _, r := range rules {
		walk(r.head, func(e sentence.Expr) {
			concluded[e.Head()] = true
			open = open || e.Kind() == sentence.KindList && len(e.Items()) > 0 && e.Items()[0].Kind() == sentence.KindVariable
		})
	}
	if open {
		return nil
	}
	// A predicate that nothing concludes has its own warning, or is built in.
	lacks := func(goal sentence.Expr) bool {
		name := goal.Head()
		return name != "" && concluded[name] && !seeded[name] && engine.Plain(sentence.Literal(name))
	}
	waiting := map[string][]rule{}
	for queue := slices.Clone(rules); len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		if i := slices.IndexFunc(r.goals, lacks); i >= 0 {
			waiting[r.goals[i].Head()] = append(waiting[r.goals[i].Head()], r)
			continue
		}
		walk(r.head, func(e sentence.Expr) {
			seeded[e.Head()] = true
			queue = append(queue, waiting[e.Head()]...)
			delete(waiting, e.Head())
		})
	}
	var findings []Finding
	for _, r := range rules {
		if i := slices.IndexFunc(r.goals, lacks); i >= 0 {
			findings = append(findings, Finding{r.place, r.goals[i], NeverFires, fmt.Sprintf(
				"this rule can never fire: no fact states %s, and no rule that concludes it can start: add a base case", r.goals[i].Items()[0])})
		}
	}
	return findings
}
