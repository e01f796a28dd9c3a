package program

import (
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

var (
	varA, varB, varC = sentence.Var("a"), sentence.Var("b"), sentence.Var("c")
	wholeKinds       = vocab.Wholes.Names()
)

func literal(predicate sentence.Expr, args ...sentence.Expr) form.Literal {
	return form.Literal{Predicate: predicate, Args: args}
}

func builtin(name string, args ...sentence.Expr) form.Literal {
	return literal(sentence.Symbol(name), args...)
}

func denial(l form.Literal) form.Literal {
	l.Denied = true
	return l
}

func positions(n int) []sentence.Expr {
	args := make([]sentence.Expr, n)
	for i := range args {
		args[i] = sentence.Var("x" + strconv.Itoa(i+1))
	}
	return args
}

// derive files the strict rule of a declaration, which is its first goal.
func (c *compiler) derive(head form.Literal, goals ...form.Literal) *Instance {
	body := form.Goal{Kind: form.And}
	var written []sentence.Expr
	for _, goal := range goals {
		written = append(written, goal.Expr())
		body.Goals = append(body.Goals, form.Goal{Literal: goal, Written: goal.Expr()})
	}
	body.Written = sentence.Literal(vocab.And, written...)
	in := &Instance{Rule: &form.Rule{Body: body, Heads: []form.Literal{head}, Written: sentence.Literal(vocab.Implies, body.Written, head.Expr())}}
	c.instantiate(in, 0)
	return in
}

// declarations files the rules of those that derive.
func (c *compiler) declarations() {
	for _, d := range c.declared(vocab.Transitive, 1) {
		p := d.Args[0]
		c.derive(literal(p, varA, varC), d, literal(p, varA, varB), literal(p, varB, varC))
	}
	for _, d := range c.declared(vocab.Symmetric, 1) {
		c.turn(d, d.Args[0], d.Args[0])
	}
	for _, d := range c.declared(vocab.Inverse, 2) {
		c.turn(d, d.Args[0], d.Args[1])
		c.turn(d, d.Args[1], d.Args[0])
	}
	for _, name := range wholeKinds {
		for _, width := range c.widths(sentence.Symbol(name)) {
			args := positions(width)
			for _, part := range args[min(1, width):] {
				c.derive(builtin(vocab.Genl, part, args[0]), builtin(name, args...))
			}
		}
	}
	c.argumentTypes()
	for _, name := range [...]string{vocab.Injection, vocab.Surjection, vocab.Bijection} {
		if !c.inUse(builtin(name, varA)) {
			continue
		}
		c.derive(builtin(vocab.Functional, varA), builtin(name, varA))
		if name != vocab.Surjection {
			c.derive(builtin(vocab.FunctionalInArg, varA, sentence.Int(1)), builtin(name, varA))
		}
	}
	if exception := builtin(vocab.SiblingDisjointException, varA, varB); c.inUse(exception) {
		c.derive(builtin(vocab.Orthogonal, varA, varB), exception)
	}
}

func (c *compiler) turn(d form.Literal, from, to sentence.Expr) {
	goal, head := literal(from, varA, varB), literal(to, varB, varA)
	c.derive(head, d, goal)
	if c.inUse(denial(goal)) {
		c.derive(denial(head), d, denial(goal))
	}
}

func (c *compiler) argumentTypes() {
	// at visits the argument variables of each length of the predicate that has all these positions.
	at := func(d form.Literal, visit func(args, picked []sentence.Expr), places ...int) {
		for _, width := range c.widths(d.Args[0]) {
			args := positions(width)
			var picked []sentence.Expr
			for _, place := range places {
				if n, ok := nogood.Count(c.Terms, c.Terms.Term(d.Args[place])); ok && n >= 1 && n <= width {
					picked = append(picked, args[n-1])
				}
			}
			if len(picked) == len(places) {
				visit(args, picked)
			}
		}
	}
	for _, d := range c.declared(vocab.Arg, 3) {
		at(d, func(args, x []sentence.Expr) {
			c.derive(literal(d.Args[2], x[0]), d, literal(d.Args[0], args...)).symbols = x
		}, 1)
	}
	for _, d := range c.declared(vocab.GenlArg, 3) {
		at(d, func(args, x []sentence.Expr) {
			c.derive(builtin(vocab.Genl, x[0], d.Args[2]), d, literal(d.Args[0], args...)).symbols = x
		}, 1)
	}
	for _, d := range c.declared(vocab.InterArg, 5) {
		at(d, func(args, x []sentence.Expr) {
			c.derive(literal(d.Args[4], x[1]), d, literal(d.Args[0], args...), literal(d.Args[2], x[0])).symbols = x
		}, 1, 3)
	}
}

// inUse reports whether any table could make the literal hold. A backward rule's counts, so that there is a clause to doubt.
func (c *compiler) inUse(l form.Literal) bool {
	return c.Dict.Find(l.Predicate) != 0 && len(c.feeds(c.Shape(&l), intern.Fact, intern.Inherited, intern.Concluded)) > 0
}

// widths lists the lengths at which a predicate, or one below it, has a table, of facts or of backward conclusions.
func (c *compiler) widths(predicate sentence.Expr) []int {
	p := c.Predicate(c.Dict.Term(predicate))
	c.list(p)
	var widths []int
	for _, below := range c.taxonomy.Below(p) {
		for _, relation := range c.Dict.FactsOf(below) {
			shape := c.Dict.Shape(relation)
			if !shape.Denied && (c.Tables.Get(relation) != nil || c.Tables.Get(c.Dict.Twin(relation, intern.Concluded)) != nil) {
				widths = appendNew(widths, shape.Width)
			}
		}
	}
	slices.Sort(widths)
	return widths
}

// declared lists the well-shaped declarations of one name that could be believed.
func (c *compiler) declared(name string, width int) []form.Literal {
	var found []form.Literal
	for _, feed := range c.feeds(intern.Shape{Predicate: c.Dict.Symbol(name), Width: width}, intern.Fact) {
		for tuple, label := range c.shaping(feed.Relation).Prefixed() {
			d := builtin(name, c.Dict.Literal(0, false, tuple).Items()[1:]...)
			if label < table.Defeated && form.WellShaped(name, d.Args) {
				found = append(found, d)
			}
		}
	}
	return found
}

// parts indexes each covering, separating and partition by its parts.
func (c *compiler) parts() {
	for _, relation := range c.host.Builtins() {
		shape := c.Dict.Shape(relation)
		if shape.Denied || !slices.Contains(wholeKinds, c.Dict.Text(shape.Predicate)) {
			continue
		}
		indexed := shape.As(intern.Part)
		indexed.Width++
		for part := 1; part < shape.Width; part++ {
			clause := &join.Clause{}
			args := fresh(clause, "x", shape.Width)
			clause.HeadArgs, clause.Body.Goals = append([]join.Slot{args[part]}, args...), []*join.Goal{join.Matching(relation, args...)}
			c.add(clause, c.Dict.Relation(indexed), nil)
		}
	}
}
