package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Carrier is one transitiveInArg or transitiveInArgInverse, at one length of its predicate.
type Carrier struct {
	Declaration form.Literal
	Shape       intern.Shape
	column      int
}

func (c *compiler) carriers() []Carrier {
	var found []Carrier
	for _, d := range append(c.declared(vocab.TransitiveInArg, 3), c.declared(vocab.TransitiveInArgInverse, 3)...) {
		position, ok := nogood.Count(c.Terms, c.Terms.Term(d.Args[1]))
		for _, width := range c.widths(d.Args[0]) {
			if ok && position >= 1 && position <= width {
				found = append(found, Carrier{d, intern.Shape{Predicate: c.Predicate(c.Terms.Term(d.Args[0])), Width: width}, position - 1})
			}
		}
	}
	return found
}

// prepareInheritance makes the tables of inherited readings, so that goals are routed to them.
func (c *compiler) prepareInheritance() {
	for _, k := range c.carriers() {
		c.Dict.Relation(k.Shape)
		c.ensure(k.Shape.As(intern.Inherited))
	}
}

// pairs is the relation of (origin, destination) with that many positions yet to be moved along.
func (c *compiler) pairs(shape intern.Shape, kind intern.Kind, unmoved int) intern.Relation {
	shape.Kind, shape.Width, shape.Extra = kind, 2*shape.Width, uint32(unmoved)
	return c.Dict.Relation(shape)
}

// inheritance moves each declared position in turn, by one link or none. Links are
// transitive already, and a reading is no claim, so nothing goes up and then down again.
func (c *compiler) inheritance() {
	carriers := c.carriers()
	c.Carriers = carriers
	var shapes []intern.Shape
	for _, k := range carriers {
		shapes = appendNew(shapes, k.Shape)
	}
	for _, shape := range shapes {
		own := slices.DeleteFunc(slices.Clone(carriers), func(k Carrier) bool { return k.Shape != shape })
		var columns []int
		for _, k := range own {
			columns = appendNew(columns, k.column)
		}
		slices.Sort(columns)
		for _, feed := range c.feeds(shape, intern.Fact) {
			c.startFrom(c.pairs(shape, intern.Carried, len(columns)), feed, shape.Width)
		}
		c.opposed(shape, c.pairs(shape, intern.Opposed, len(columns)))
		for _, kind := range [...]intern.Kind{intern.Carried, intern.Opposed} {
			for stage := range columns {
				c.copyRows(c.pairs(shape, kind, stage), Feed{Relation: c.pairs(shape, kind, stage+1)}, 2*shape.Width)
			}
			for _, k := range own {
				stage := len(columns) - 1 - slices.Index(columns, k.column)
				c.carry(k, c.pairs(shape, kind, stage+1), c.pairs(shape, kind, stage))
			}
		}
		c.undercut(own, columns)
	}
}

// startFrom concludes that each row of a feed is carried to itself.
func (c *compiler) startFrom(pairs intern.Relation, feed Feed, width int) {
	clause := &join.Clause{}
	x := fresh(clause, "x", width)
	clause.HeadArgs = slices.Concat(x, x)
	clause.Body.Goals = append([]*join.Goal{join.Matching(feed.Relation, x...)}, c.along(clause, feed.Route)...)
	c.add(clause, pairs, nil)
}

// opposed starts from the tuples that a denial, or a converse under asymmetric, opposes.
func (c *compiler) opposed(shape intern.Shape, opposed intern.Relation) {
	denied := shape
	denied.Denied = true
	for _, feed := range c.feeds(denied, intern.Fact) {
		c.startFrom(opposed, feed, shape.Width)
	}
	asymmetric := c.Dict.Relation(intern.Shape{Predicate: c.Dict.Symbol(vocab.Asymmetric), Width: 1})
	for mark := range c.shaping(asymmetric).Prefixed() {
		c.list(mark[0])
		if shape.Width != 2 || !c.taxonomy.Under(shape.Predicate, mark[0]) {
			continue
		}
		for _, feed := range c.feeds(intern.Shape{Predicate: mark[0], Width: 2}, intern.Fact) {
			clause := &join.Clause{}
			x := fresh(clause, "x", 2)
			clause.HeadArgs = []join.Slot{x[1], x[0], x[1], x[0]}
			clause.Body.Goals = append([]*join.Goal{
				join.Matching(feed.Relation, x...), join.Matching(asymmetric, clause.Constant(mark[0])), {Kind: join.Different, Args: x},
			}, c.along(clause, feed.Route, nogood.Route{Sub: shape.Predicate, Super: mark[0]})...)
			c.add(clause, opposed, nil)
		}
	}
}

// carry moves the destination of a pair one link along the declared position.
func (c *compiler) carry(k Carrier, pairs, moved intern.Relation) {
	clause := &join.Clause{}
	from, next := fresh(clause, "x", 2*k.Shape.Width), clause.Variable("next")
	place := k.Shape.Width + k.column
	clause.HeadArgs = slices.Clone(from)
	clause.HeadArgs[place] = next
	clause.Body.Goals = append([]*join.Goal{join.Matching(pairs, from...)}, c.link(clause, k, from[place], next)...)
	c.add(clause, moved, nil)
}

// link returns the goals that hold when a declaration carries one term to another.
func (c *compiler) link(clause *join.Clause, k Carrier, from, to join.Slot) []*join.Goal {
	goal := func(l form.Literal, args ...join.Slot) *join.Goal {
		for _, arg := range l.Args[len(args):] {
			args = append(args, clause.Constant(c.Term(arg)))
		}
		return &join.Goal{Sources: c.route(c.Shape(&l), false), Args: args, Form: &form.Goal{Literal: l}}
	}
	if k.Declaration.Predicate.Text() == vocab.TransitiveInArgInverse {
		from, to = to, from
	}
	r := k.Declaration.Args[2]
	goals := []*join.Goal{goal(k.Declaration), goal(literal(r, varA, varB), from, to)}
	if r.Text() != vocab.Genl {
		goals = append(goals, goal(builtin(vocab.Transitive, r)))
	}
	return goals
}

// undercut concludes the readings: every monotonic one, and a default one unless an
// opposed tuple reaches the same place without being strictly more general than the claim.
func (c *compiler) undercut(carriers []Carrier, columns []int) {
	shape := carriers[0].Shape
	carried, opposed := c.pairs(shape, intern.Carried, 0), c.pairs(shape, intern.Opposed, 0)
	pair := func(pairs intern.Relation, from, to []join.Slot) *join.Goal {
		return join.Matching(pairs, slices.Concat(from, to)...)
	}
	for _, known := range [...]bool{true, false} {
		clause := &join.Clause{MonotonicOnly: known}
		claim, place, other := fresh(clause, "c", shape.Width), fresh(clause, "t", shape.Width), fresh(clause, "o", shape.Width)
		clause.HeadArgs, clause.Body.Goals = place, []*join.Goal{pair(carried, claim, place)}
		if !known {
			// Either the claim reaches the opposed tuple in every position, or in some position that tuple does not
			// reach the claim. Both are asked of the links alone, whether or not the claim and the opposer are decided.
			same := join.Unless()
			undercuts := join.Unless(pair(opposed, other, place), same)
			// An opposer of the claim itself counts only while the claim stands, so that why can tell undercut from withdrawn.
			undercuts.Within = append(undercuts.Within, &join.Body{Goals: []*join.Goal{pair(opposed, claim, place), pair(carried, claim, claim)}})
			for _, column := range columns {
				same.Within[0].Goals = append(same.Within[0].Goals, &join.Goal{Kind: join.Same, Args: []join.Slot{claim[column], other[column]}})
				general := undercuts.Within[0]
				general.Goals = append(general.Goals, join.Unless(c.unreached(clause, carriers, column, claim, other)...))
				undercuts.Within = append(undercuts.Within, &join.Body{
					Goals: append(c.unreached(clause, carriers, column, other, claim), pair(opposed, other, place)),
				})
			}
			clause.Cap, clause.Body.Goals = table.Default, append(clause.Body.Goals, undercuts)
		}
		c.add(clause, c.Dict.Relation(shape.As(intern.Inherited)), nil)
	}
}

// unreached returns the goals that hold when, in one position, nothing carries one tuple's term to the other's.
func (c *compiler) unreached(clause *join.Clause, carriers []Carrier, column int, from, to []join.Slot) []*join.Goal {
	unlinked := &join.Goal{Kind: join.Unknown}
	for _, k := range carriers {
		if k.column == column {
			unlinked.Within = append(unlinked.Within, &join.Body{Goals: c.link(clause, k, from[column], to[column])})
		}
	}
	return []*join.Goal{{Kind: join.Different, Args: []join.Slot{from[column], to[column]}}, unlinked}
}
