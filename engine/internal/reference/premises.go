package reference

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Universe is the context that every other one sees.
const Universe = "CxUniverse"

// Premises are what is stated. The zero value is empty, and no method changes its receiver.
type Premises struct{ stated map[slot]form.Statement }

type slot struct {
	context, source, identity string
	excepts                   int
}

func identity(s form.Statement) string {
	if s.Rule != nil {
		return s.Rule.Key
	}
	return s.Fact.Expr().String()
}

func isFact(s form.Statement, predicate string) bool {
	return s.Rule == nil && s.Excepts == 0 && nodeOf(s.Fact) == node{predicate: predicate}
}

func place(e sentence.Expr, context, source string) (slot, form.Statement, error) {
	s, err := form.Sentence(e)
	switch {
	case isFact(s, "genlCx"):
		s.Context = Universe
	case s.Context == "":
		s.Context = context
	}
	return slot{s.Context, source, identity(s), s.Excepts}, s, err
}

// Assert states e. It does not check stratification.
func (p Premises) Assert(e sentence.Expr, context, source string) (Premises, error) {
	at, s, err := place(e, context, source)
	if err != nil {
		return p, err
	}
	s.Monotonic = s.Monotonic || p.stated[at].Monotonic
	next := map[slot]form.Statement{}
	maps.Copy(next, p.stated)
	next[at] = s
	return Premises{next}, nil
}

// Retract takes e from source or, if that is empty, from every source.
func (p Premises) Retract(e sentence.Expr, context, source string) (Premises, error) {
	gone, _, err := place(e, context, source)
	if err != nil {
		return p, err
	}
	return p.without(func(at slot) bool {
		if source == "" {
			at.source = ""
		}
		return at == gone
	}), nil
}

// Clear retracts all that source states.
func (p Premises) Clear(source string) Premises {
	return p.without(func(at slot) bool { return at.source == source })
}

func (p Premises) without(drop func(slot) bool) Premises {
	next := maps.Clone(p.stated)
	maps.DeleteFunc(next, func(at slot, _ form.Statement) bool { return drop(at) })
	return Premises{next}
}

// Stated is one premise of one source.
type Stated struct {
	form.Statement
	Source string
}

// All lists the premises, in no order.
func (p Premises) All() []Stated {
	all := make([]Stated, 0, len(p.stated))
	for at, s := range p.stated {
		all = append(all, Stated{s, at.source})
	}
	return all
}

// Sees lists the contexts whose premises context reads.
func (p Premises) Sees(context string) []string {
	edges := map[string][]string{context: {context, Universe}}
	for _, s := range p.stated {
		if isFact(s, "genlCx") {
			from := s.Fact.Args[0].Text()
			edges[from] = append(edges[from], s.Fact.Args[1].Text())
		}
	}
	return reach(edges, context)
}

func (p Premises) seenFrom(context string) []form.Statement {
	contexts := p.Sees(context)
	return slices.DeleteFunc(slices.Collect(maps.Values(p.stated)), func(s form.Statement) bool { return !slices.Contains(contexts, s.Context) })
}

// Stratified reports whether the stated forward and backward rules and genl edges close no cycle through a guard.
func (p Premises) Stratified() bool {
	var rules []*form.Rule
	above := map[string][]string{}
	for _, s := range p.stated {
		if isFact(s, "genl") {
			sub := s.Fact.Args[0].Text()
			above[sub] = append(above[sub], s.Fact.Args[1].Text())
		}
		if s.Rule != nil && s.Excepts == 0 && s.Rule.Mode <= form.Backward {
			rules = append(rules, s.Rule)
		}
	}
	return stratified(rules, above)
}

func stratified(rules []*form.Rule, above map[string][]string) bool {
	edges := map[node][]node{}
	var guarded [][2]node
	var walk func(g form.Goal, head node, inGuard bool)
	walk = func(g form.Goal, head node, inGuard bool) {
		if from := nodeOf(g.Literal); g.Kind == form.Match {
			edges[from] = append(edges[from], head)
			if inGuard {
				guarded = append(guarded, [2]node{from, head})
			}
		}
		for _, inner := range g.Goals {
			walk(inner, head, inGuard || isGuard(g))
		}
	}
	for sub, supers := range above {
		for _, super := range supers {
			edges[node{sub, false}] = append(edges[node{sub, false}], node{super, false})
			edges[node{super, true}] = append(edges[node{super, true}], node{sub, true})
		}
	}
	for _, rule := range rules {
		for _, head := range rule.Heads {
			walk(rule.Body, nodeOf(head), false)
		}
	}
	return !slices.ContainsFunc(guarded, func(e [2]node) bool { return slices.Contains(reach(edges, e[1]), e[0]) })
}
