package form

import (
	"cmp"
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// variableSet has one bit for each variable of a rule.
type variableSet uint64

type binder struct {
	renamer
	bits map[string]variableSet
}

// bind renames r's local variables apart and checks that its goals bind the
// rest, in some order. It returns the variables that every match of the body binds.
func bind(r *Rule) ([]string, error) {
	shared := r.Body.shared()
	b := binder{renamer{taken: nameSet{}.with(shared).with(r.concluded()), written: map[string]string{}}, map[string]variableSet{}}
	b.rule(r, nil)
	r.Slip = cmp.Or(r.Slip, b.slip)
	if len(b.taken) > MaxVariables {
		return nil, r.Written.Errorf(sentence.Limit, "there are %d variables here and the limit is %d: conclude a predicate from some of the goals in a rule of its own", len(b.taken), MaxVariables)
	}
	for name := range b.taken {
		b.bits[name] = 1 << len(b.bits)
	}
	bound, err := b.checkRule(r, 0)
	var names []string
	for _, v := range r.Body.variables() {
		if bit := b.bits[v.Text()]; bound&bit != 0 && slices.ContainsFunc(shared, v.Equal) && !Anonymous(v.Text()) {
			names, bound = append(names, v.Text()), bound&^bit
		}
	}
	return names, err
}

func (b *binder) set(variables []sentence.Expr) variableSet {
	var s variableSet
	for _, v := range variables {
		s |= b.bits[v.Text()]
	}
	return s
}

// checkRule takes the variables that the generators round r fill in.
func (b *binder) checkRule(r *Rule, filled variableSet) (variableSet, error) {
	for _, l := range append(r.Body.literals(), r.Heads...) {
		if isVariable(l.Predicate) && filled&b.bits[l.Predicate.Text()] == 0 {
			return 0, malformed(l.Predicate, "the predicate of %s is a variable: name a predicate, or bind it in the body of a generator, as in (implies (role ?p) (implies (?p ?x) …))", l.Expr().Brief())
		}
	}
	bound, err := b.checkBody(&r.Body, filled, filled|b.set(r.concluded()))
	if err != nil {
		return 0, err
	}
	if r.Inner == nil {
		return bound, b.require(r.concluded(), bound, &r.Body, "the conclusion")
	}
	passed, shared := r.Inner.concluded(), b.set(r.Body.shared())
	for inner := r.Inner; inner != nil; inner = inner.Inner {
		passed = append(passed, inner.Body.variables()...)
	}
	if err = b.require(passed, bound|^shared, &r.Body, "the generated rule"); err == nil {
		_, err = b.checkRule(r.Inner, bound)
	}
	return bound, err
}

func (g *Goal) literals() []Literal {
	if !g.Literal.Predicate.IsZero() {
		return []Literal{g.Literal}
	}
	var all []Literal
	for i := range g.Goals {
		all = append(all, g.Goals[i].literals()...)
	}
	return all
}

// step is a goal that can run once its inputs are bound.
type step struct {
	goal         *Goal
	inputs       []sentence.Expr
	needs, binds variableSet
}

// checkBody returns what every alternative of body binds. Scope holds the variables of the enclosing bodies and heads.
func (b *binder) checkBody(body *Goal, given, scope variableSet) (variableSet, error) {
	if alternatives(body) > MaxAlternatives {
		return 0, body.Written.Errorf(sentence.Limit, "the ors here multiply out to more than %d alternatives: conclude a predicate from one of them in a rule of its own", MaxAlternatives)
	}
	all, err := b.distribute(body, scope|b.set(body.shared()))
	if err != nil {
		return 0, err
	}
	always := variableSet(math.MaxUint64)
	for _, waiting := range all {
		bound := given
		for before := -1; len(waiting) != before; {
			before = len(waiting)
			waiting = slices.DeleteFunc(waiting, func(s *step) bool {
				if s.needs&^bound != 0 {
					return false
				}
				bound |= s.binds
				return true
			})
		}
		if len(waiting) > 0 {
			return 0, b.require(waiting[0].inputs, bound, body, waiting[0].goal.Written.Brief())
		}
		always &= bound
	}
	return always, nil
}

// alternatives counts no further than just past the limit.
func alternatives(g *Goal) int {
	if g.Kind != And && g.Kind != Or && g.Kind != Exists {
		return 1
	}
	sum, product := 0, 1
	for i := range g.Goals {
		n := alternatives(&g.Goals[i])
		sum, product = sum+n, min(product*n, MaxAlternatives+1)
	}
	if g.Kind == Or {
		return sum
	}
	return product
}

func (b *binder) distribute(g *Goal, scope variableSet) ([][]*step, error) {
	switch g.Kind {
	case Exists:
		return b.distribute(&g.Goals[0], scope|b.set(g.Terms))
	case And, Or:
	default:
		s, err := b.step(g, scope)
		return [][]*step{{s}}, err
	}
	var all [][]*step
	for i := range g.Goals {
		next, err := b.distribute(&g.Goals[i], scope)
		if err != nil {
			return nil, err
		}
		if g.Kind == Or || i == 0 {
			all = append(all, next...)
			continue
		}
		var product [][]*step
		for _, left := range all {
			for _, right := range next {
				product = append(product, slices.Concat(left, right))
			}
		}
		all = product
	}
	return all, nil
}

func (b *binder) step(g *Goal, scope variableSet) (*step, error) {
	s := &step{goal: g, inputs: appendVariables(nil, g.Terms...), binds: b.set(appendVariables(g.Literal.variables(), g.Result))}
	s.needs = b.set(s.inputs)
	if len(g.Goals) == 0 {
		return s, nil
	}
	inner, values := &g.Goals[0], s.needs
	s.inputs = slices.DeleteFunc(append(s.inputs, inner.variables()...), func(v sentence.Expr) bool { return b.bits[v.Text()]&scope == 0 })
	s.needs = b.set(s.inputs)
	bound, err := b.checkBody(inner, s.needs, scope|values)
	if err != nil {
		return nil, err
	}
	return s, b.require(appendVariables(nil, g.Terms...), bound, inner, g.Written.Brief())
}

// require refuses the first of variables that is not bound.
func (b *binder) require(variables []sentence.Expr, bound variableSet, body *Goal, user string) error {
	i := slices.IndexFunc(variables, func(v sentence.Expr) bool { return b.bits[v.Text()]&bound == 0 })
	if i < 0 {
		return nil
	}
	v, at := variables[i], variables[i]
	remedy := "add a literal goal that binds it, or check its spelling"
	switch {
	case Anonymous(v.Text()):
		return at.Errorf(sentence.UnboundVariable, "?_ is a new variable at each place, so nothing binds it before %s needs it: give it a name", user)
	case alternatives(body) > 1 && slices.ContainsFunc(body.shared(), v.Equal):
		remedy = "bind it with a literal goal in every branch of the or"
	case slices.ContainsFunc(body.variables(), v.Equal):
		remedy = bindingAdvice(body, v, variables)
	}
	if name, renamed := b.written[v.Text()]; renamed {
		v, at = sentence.Var(name), body.Written
	}
	return at.Errorf(sentence.UnboundVariable, "nothing binds %s before %s needs it: %s", v.Brief(), user, remedy)
}
