package nogood

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// carrier is a transitiveInArg, or its inverse. It carries a column from the term at one end of a link.
type carrier struct {
	mark        Fact
	column, end int
}

func (j *Judge) carriers(p intern.Term, width int) (all []carrier) {
	for end, name := range [...]string{vocab.TransitiveInArg, vocab.TransitiveInArgInverse} {
		for _, mark := range j.byContent(j.declared(name, 3, p)) {
			if position, ok := Count(&j.dict.Terms, mark.Tuple[1]); ok && position >= 1 && position <= width {
				all = append(all, carrier{mark, position - 1, end})
			}
		}
	}
	return all
}

// carryingPatterns are no nogoods. They are the joins by which a claim of p is carried, and its readings are opposed.
func (j *Judge) carryingPatterns(p intern.Term, claim Literal) (all []Pattern) {
	width := len(claim.Variables)
	carriers := j.carriers(p, width)
	if len(carriers) == 0 {
		return nil
	}
	// An opposer agrees with the claim wherever neither can move, and may do so where they can.
	moved := slices.Clone(claim.Variables)
	for _, k := range carriers {
		moved[k.column] = width + 1 + k.column
	}
	opposers := j.Opposers(p, width)
	for _, opposer := range opposers {
		all = append(all, Pattern{Mark: carriers[0].mark, Members: []Literal{claim, opposer.literal(moved)}})
	}
	for _, k := range carriers {
		linked := func(l Literal, end int) []Pattern {
			link := []int{width, width}
			link[end] = k.column
			return extended([]Pattern{{Mark: k.mark, Members: []Literal{l}}}, j.relations(j.byName(j.Below(k.mark.Tuple[2])), 2, false), link...)
		}
		all = append(all, linked(claim, k.end)...)
		unmoved := slices.Replace(slices.Clone(moved), k.column, k.column+1, k.column)
		for _, opposer := range opposers {
			own := opposer.literal(claim.Variables)
			all = slices.Concat(all, linked(own, 0), linked(own, 1), []Pattern{{Mark: k.mark, Members: []Literal{claim, opposer.literal(unmoved)}}})
		}
	}
	return all
}

// literal stands for the rows that oppose a tuple of these variables.
func (o Opposer) literal(variables []int) Literal {
	if o.Mark.Relation != 0 {
		variables = []int{variables[1], variables[0]}
	}
	return Literal{o.Relation, variables}
}
