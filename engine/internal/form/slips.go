package form

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A slip is a way of writing a rule that nearly always means something other than its author thinks.
// Writes and queries refuse one. Stores may hold one, so reading a rule only notes it.

var (
	anonymous  = sentence.Var("_")
	underscore = sentence.Symbol("_")
)

// anonymousPrefix starts the name that each ?_ is given. An author would need bars to write it.
const anonymousPrefix = "_ "

// Anonymous reports whether a variable of a checked rule or query was written ?_.
func Anonymous(name string) bool { return strings.HasPrefix(name, anonymousPrefix) }

// nameAnonymous makes each ?_ in the goals a variable of its own. What was written stays as it is.
func nameAnonymous(r *Rule) error {
	var n anonymizer
	for ; r != nil; r = r.Inner {
		n.goal(&r.Body)
		if concluded := r.concluded(); r.Inner == nil && slices.ContainsFunc(concluded, anonymous.Equal) {
			return concluded[slices.IndexFunc(concluded, anonymous.Equal)].Errorf(sentence.UnboundVariable,
				"?_ is a new variable at each place, so nothing binds it in the conclusion: give it a name, there and in the goal that it comes from")
		}
	}
	return nil
}

type anonymizer struct{ named int }

func (n *anonymizer) goal(g *Goal) {
	g.Literal.Args, g.Terms, g.Result = n.all(g.Literal.Args), n.all(g.Terms), n.one(g.Result)
	for i := range g.Goals {
		n.goal(&g.Goals[i])
	}
}

func (n *anonymizer) all(terms []sentence.Expr) []sentence.Expr {
	if !slices.ContainsFunc(Variables(terms...), anonymous.Equal) {
		return terms
	}
	named := make([]sentence.Expr, len(terms))
	for i, term := range terms {
		named[i] = n.one(term)
	}
	return named
}

func (n *anonymizer) one(e sentence.Expr) sentence.Expr {
	if e.Equal(anonymous) {
		n.named++
		return sentence.Var(anonymousPrefix + strconv.Itoa(n.named)).At(e)
	}
	if e.Kind() == sentence.KindList {
		return sentence.List(n.all(e.Items())...)
	}
	return e
}

// misspelling finds a term that does not mean what it seems to.
func misspelling(e sentence.Expr) *sentence.Error {
	if e.IsBlank() {
		return e.Errorf(sentence.Malformed, "a bare _ is a symbol, and matches only itself: write ?_ for any term, or |_| for the symbol")
	}
	if e.HasPoint() {
		return e.Errorf(sentence.Malformed, "%s is the number %s, and text is wanted here: put it between bars, as in |%[1]s|", e.Brief(), e.Text())
	}
	for _, item := range e.Items() {
		if slip := misspelling(item); slip != nil {
			return slip
		}
	}
	return nil
}

// barred is a literal with |_| for each bare _.
func barred(e sentence.Expr) sentence.Expr {
	if e.IsBlank() {
		return underscore.At(e)
	}
	if e.Kind() != sentence.KindList {
		return e
	}
	items := slices.Clone(e.Items())
	for i := range items {
		items[i] = barred(items[i])
	}
	return sentence.List(items...).At(e)
}

// aggregateSlip takes the names that occur outside the aggregate.
func aggregateSlip(g *Goal, outside nameSet) *sentence.Error {
	values := Variables(g.Terms...)
	if !slices.ContainsFunc(values, func(v sentence.Expr) bool { return !outside[v.Text()] }) {
		return g.Written.Errorf(sentence.Malformed,
			"%s is bound outside %s, which so has one value at most to reduce: give it another name inside the aggregate, or write ?_ for it outside",
			values[0].Brief(), g.Written.Brief())
	}
	if g.Operator != vocab.Sum && g.Operator != vocab.Avg || g.Written.Items()[2].Kind() == sentence.KindVector {
		return nil
	}
	keys, first, shared := slices.Clone(values), "", g.Goals[0].shared()
	for _, v := range g.Goals[0].matched() {
		switch {
		case outside[v.Text()] || slices.ContainsFunc(keys, v.Equal):
			continue
		case Anonymous(v.Text()):
			v, first = sentence.Var("key"+strconv.Itoa(len(keys))), "give each ?_ a name and "
		case !slices.ContainsFunc(shared, v.Equal):
			first = "take out the thereExists and "
		}
		keys = append(keys, v)
	}
	if len(keys) == 1 {
		return nil
	}
	return g.Written.Errorf(sentence.Malformed,
		"%s would take equal values of %s only once: to take one for each match, %swrite %s in its place; for distinct values, write %s",
		g.Written.Brief(), values[0].Brief(), first, sentence.Vector(keys...), sentence.Vector(values...))
}

// matched are the variables that tell g's matches apart: those of its literals outside guards.
func (g *Goal) matched() []sentence.Expr {
	if g.Kind == Unknown || g.Kind == Aggregate {
		return nil
	}
	all := g.Literal.variables()
	for i := range g.Goals {
		all = append(all, g.Goals[i].matched()...)
	}
	return all
}

// bindingAdvice is for a variable that occurs in the body, but only where nothing binds it. It is one of those wanted.
func bindingAdvice(body *Goal, v sentence.Expr, wanted []sentence.Expr) string {
	aggregate := body.aggregateWith(v)
	if aggregate == nil {
		return "guards and tests do not bind, so add a literal goal outside them that does"
	}
	if slices.ContainsFunc(Variables(aggregate.Terms[0]), v.Equal) {
		return "an aggregate gives only its result, so use that, or bind a variable of another name with a literal goal outside it"
	}
	advice := "an aggregate does not choose its own groups, so add a goal outside it that lists them"
	for _, l := range aggregate.literals() {
		if !slices.ContainsFunc(l.Args, v.Equal) {
			continue
		}
		// The aggregate's own variables must stay out of that goal, or each group would have one member.
		l.Args = slices.Clone(l.Args)
		for i, arg := range l.Args {
			if isVariable(arg) && !arg.Equal(v) && (Anonymous(arg.Text()) || !slices.ContainsFunc(wanted, arg.Equal)) {
				l.Args[i] = anonymous
			}
		}
		return advice + ", such as " + l.Expr().String()
	}
	return advice
}

func (g *Goal) aggregateWith(v sentence.Expr) *Goal {
	if g.Kind == Aggregate && slices.ContainsFunc(g.variables(), v.Equal) {
		return g
	}
	for i := range g.Goals {
		if found := g.Goals[i].aggregateWith(v); found != nil {
			return found
		}
	}
	return nil
}

// Written is Expr with ?_ where the author wrote it.
func (l Literal) Written() sentence.Expr {
	l.Args = slices.Clone(l.Args)
	for i, arg := range l.Args {
		if isVariable(arg) && Anonymous(arg.Text()) {
			l.Args[i] = anonymous
		}
	}
	return l.Expr()
}
