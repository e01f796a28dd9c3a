package form

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Variables lists those in exprs, once for each place.
func Variables(exprs ...sentence.Expr) []sentence.Expr { return appendVariables(nil, exprs...) }

func appendVariables(to []sentence.Expr, exprs ...sentence.Expr) []sentence.Expr {
	for _, e := range exprs {
		if isVariable(e) {
			to = append(to, e)
		}
		to = appendVariables(to, e.Items()...)
	}
	return to
}

func (l Literal) variables() []sentence.Expr {
	return appendVariables(appendVariables(nil, l.Predicate), l.Args...)
}

// variables are all that occur in g, at any depth.
func (g *Goal) variables() []sentence.Expr {
	all := appendVariables(appendVariables(g.Literal.variables(), g.Result), g.Terms...)
	for i := range g.Goals {
		all = append(all, g.Goals[i].variables()...)
	}
	return all
}

// shared are the variables that g shows to the goals beside it: those outside
// its guards that no thereExists makes local.
func (g *Goal) shared() []sentence.Expr {
	switch g.Kind {
	case Unknown, Aggregate:
		return appendVariables(nil, g.Result)
	case Exists:
		return slices.DeleteFunc(g.Goals[0].shared(), func(v sentence.Expr) bool { return slices.ContainsFunc(g.Terms, v.Equal) })
	case And, Or:
		var all []sentence.Expr
		for i := range g.Goals {
			all = append(all, g.Goals[i].shared()...)
		}
		return all
	default:
		return g.variables()
	}
}

// concluded are the variables that r shows to its body.
func (r *Rule) concluded() []sentence.Expr {
	all := appendVariables(nil, r.Counted)
	for _, head := range r.Heads {
		all = append(all, head.variables()...)
	}
	if r.Inner != nil {
		all = slices.Concat(all, r.Inner.Body.shared(), r.Inner.concluded())
	}
	return all
}

type nameSet map[string]bool

func (s nameSet) with(variables []sentence.Expr) nameSet {
	more := make(nameSet, len(s))
	maps.Copy(more, s)
	for _, v := range variables {
		more[v.Text()] = true
	}
	return more
}

// renamer gives each local variable a name of its own: the author's, where that is free.
type renamer struct {
	taken   nameSet
	written map[string]string // the author's name for each renamed variable
	slip    *sentence.Error   // in the first aggregate that has one
}

func (n *renamer) rule(r *Rule, outside nameSet) {
	n.goal(&r.Body, outside.with(r.concluded()), nil)
	if r.Inner != nil {
		n.rule(r.Inner, outside.with(r.Body.shared()))
	}
}

// goal renames inside g. Outside holds the names that occur beside or above g,
// which leaves out the other branches of an or.
func (n *renamer) goal(g *Goal, outside nameSet, names map[string]sentence.Expr) {
	g.Result = g.Result.Substitute(names)
	switch g.Kind {
	case And:
		shared := make([][]sentence.Expr, len(g.Goals))
		for i := range g.Goals {
			shared[i] = g.Goals[i].shared()
		}
		for i := range g.Goals {
			beside := outside
			if len(g.Goals[i].Goals) > 0 {
				beside = outside.with(slices.Concat(slices.Concat(shared[:i]...), slices.Concat(shared[i+1:]...)))
			}
			n.goal(&g.Goals[i], beside, names)
		}
		return
	case Exists:
		names = n.declare(names, g.Terms, nil)
		outside = outside.with(g.Terms)
	case Unknown:
		names = n.declare(names, g.Goals[0].shared(), outside)
	case Aggregate:
		outside = outside.with(appendVariables(nil, g.Written.Items()[1]))
		values := appendVariables(nil, g.Terms...)
		n.slip = cmp.Or(n.slip, aggregateSlip(g, outside))
		names = n.declare(names, slices.Concat(values, g.Goals[0].shared()), outside)
		outside = outside.with(values)
	default:
	}
	if len(names) > 0 {
		g.Terms = sentence.List(g.Terms...).Substitute(names).Items()
		g.Literal.Predicate = g.Literal.Predicate.Substitute(names)
		g.Literal.Args = sentence.List(g.Literal.Args...).Substitute(names).Items()
	}
	for i := range g.Goals {
		n.goal(&g.Goals[i], outside, names)
	}
}

// declare returns names with a fresh variable for each of these that is not outside.
func (n *renamer) declare(names map[string]sentence.Expr, variables []sentence.Expr, outside nameSet) map[string]sentence.Expr {
	more, done := map[string]sentence.Expr{}, outside.with(nil)
	maps.Copy(more, names)
	for _, v := range variables {
		name := v.Text()
		if done[name] {
			continue
		}
		done[name] = true
		for i := 2; n.taken[name]; i++ {
			name = v.Text() + "~" + strconv.Itoa(i)
		}
		n.taken[name] = true
		if name != v.Text() {
			more[v.Text()], n.written[name] = sentence.Var(name), v.Text()
		}
	}
	return more
}
