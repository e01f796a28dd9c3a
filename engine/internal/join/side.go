package join

import (
	"bytes"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// A table's own indexes find rows by their terms. A goal may be joined by something else: a value that is computed from
// its row, or a range of one. Or its rows may lie in the tables of many subtypes. Once such a goal has been read many times
// over, the runner sorts its rows for itself. That only passes over rows which a later goal would reject, and those goals still run.

// side says what a choice's rows could be sorted by, after its key.
type side struct {
	memo int
	// computed is an Evaluate of the row whose result is known.
	computed *Goal
	// ranked are values of the row that the limits bound. The first gives the order, and a second may be the other end of an interval.
	ranked []*Formula
	limits []limit
	// chained says that one comparison has both, so that either could make it bad.
	chained bool
}

// limit is a known operand of a comparison. Either it or the ranked value comes first, and they must lie in that direction.
type limit struct {
	operand   *Formula
	direction expr.Direction
	first     bool
	of        int // which ranked value
}

// manySources is the number from which one search is worth a copy of all their rows.
const manySources = 16

// planSide takes what was bound before the choice.
func (p *planner) planSide(c *choice, bound []bool) {
	s := &side{}
	if i := slices.IndexFunc(c.remaining, func(g *Goal) bool { return g.Kind == Evaluate && bound[g.Result] && c.computes(g.Formula, bound) }); i >= 0 {
		s.computed = c.remaining[i]
	}
	for _, joins := range [...]bool{true, false} { // a limit that varies narrows more than a constant
		for _, goal := range c.remaining {
			if goal.Kind == Compare && s.computed == nil && joins == slices.ContainsFunc(goal.needs, func(slot Slot) bool { return bound[slot] }) {
				s.narrow(c, asRange(goal.Formula), bound)
			}
		}
	}
	if s.computed != nil || s.ranked != nil || len(c.goal.Sources) >= manySources {
		c.side, s.memo = s, p.clause.newMemo()
	}
}

// computes reports whether a formula is of the choice's row alone, and needs some of it that is not known.
func (c *choice) computes(f *Formula, bound []bool) bool {
	own, open := true, false
	f.reads(func(slot Slot) {
		own = own && (!c.planner.clause.isVariable(slot) || slices.Contains(c.goal.Args, slot))
		open = open || !bound[slot]
	})
	return own && open
}

// These two operators give only ranks, and are in no clause.
const firstAddress, lastAddress = "first address", "last address"

// asRange gives, for a test of a network, a comparison that holds wherever it does. Any other test is its own.
func asRange(test *Formula) *Formula {
	if test.Operator != expr.InNetwork {
		return test
	}
	inner, outer := test.Operands[:1], test.Operands[1:]
	return &Formula{Operator: vocab.LessThanOrEqualTo, Operands: []*Formula{
		{Operator: firstAddress, Operands: outer}, {Operator: firstAddress, Operands: inner}, {Operator: lastAddress, Operands: outer},
	}}
}

// narrow takes in a test, if it compares values of the row with what is known.
func (s *side) narrow(c *choice, test *Formula, bound []bool) {
	var own, known []int
	for i, operand := range test.Operands {
		isKnown := true
		operand.reads(func(slot Slot) { isKnown = isKnown && bound[slot] })
		if isKnown {
			known = append(known, i)
		} else if c.computes(operand, bound) {
			own = append(own, i)
		}
	}
	direction := expr.DirectionOf(test.Operator)
	if direction == (expr.Direction{}) || len(known) == 0 || len(own)+len(known) < len(test.Operands) {
		return
	}
	ranked, limits := slices.Clip(s.ranked), slices.Clip(s.limits)
	for _, at := range own {
		of := slices.IndexFunc(ranked, func(f *Formula) bool { return bytes.Equal(f.appendKey(nil), test.Operands[at].appendKey(nil)) })
		if of < 0 {
			of, ranked = len(ranked), append(ranked, test.Operands[at])
		}
		for _, i := range known {
			limits = append(limits, limit{test.Operands[i], direction, i < at, of})
		}
	}
	if len(ranked) <= 2 {
		s.ranked, s.limits, s.chained = ranked, limits, s.chained || len(own) > 1
	}
}

// isFloor reports whether a limit wants its value to be large.
func (l limit) isFloor() bool { return l.first == l.direction.Less }

func (l limit) holds(own, operand float64) bool {
	return l.first && l.direction.Holds(operand, own) || !l.first && l.direction.Holds(own, operand)
}
