package nogood

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Pattern is some nogoods, written as the body of a rule that would find their members.
type Pattern struct {
	// Mark convicts them. It is zero for a negation.
	Mark    Fact
	Members []Literal
	// Differ are two variables that must differ, if there are such. Their mirror image is a Pattern too.
	Differ []int
}

// Literal has a variable, by number, in each column.
type Literal struct {
	Relation  intern.Relation
	Variables []int
}

// Columns are the Variables of a literal that has a new one in each.
func Columns(width int) []int {
	variables := make([]int, width)
	for i := range variables {
		variables[i] = i
	}
	return variables
}

// Patterns lists those that begin with a relation, of the families whose members must share a term.
// It looks for disjoint types among these unary relations alone.
func (j *Judge) Patterns(relation intern.Relation, types []intern.Relation) (all []Pattern) {
	shape := j.dict.Shape(relation)
	if shape.Denied {
		return nil
	}
	same := Columns(shape.Width)
	own := Literal{relation, same}
	for _, denials := range j.opposites(shape) {
		all = append(all, Pattern{Members: []Literal{own, {denials, same}}})
	}
	if !j.marked {
		return all
	}
	if len(types) > 0 && j.disjoint(shape) != nil {
		for _, other := range types {
			if theirs := j.dict.Shape(other).Predicate; j.dict.Compare(shape.Predicate, theirs) < 0 {
				if grounds := j.heldApart(shape.Predicate, theirs); grounds != nil {
					all = append(all, Pattern{Mark: grounds.Declarations[0], Members: []Literal{own, {other, same}}})
				}
			}
		}
	}
	for _, mark := range j.covers(shape) {
		some := []Pattern{{Mark: mark, Members: []Literal{own}}}
		for _, part := range mark.Tuple[1:] {
			some = extended(some, j.relations(j.byName(j.Above(part)), shape.Width, true), same...)
		}
		all = append(all, some...)
	}
	for mark, column := range j.functionalMarks(shape) {
		rival := slices.Clone(same)
		rival[column] = shape.Width
		some := []Pattern{{Mark: mark, Members: []Literal{own}, Differ: []int{column, shape.Width}}}
		all = append(all, extended(some, j.covered(mark, shape.Width), rival...)...)
	}
	if shape.Width == 2 {
		all = append(all, j.orderPatterns(shape.Predicate, own)...)
	}
	for _, p := range j.byName(j.Above(shape.Predicate)) {
		all = append(all, j.carryingPatterns(p, own)...)
	}
	return all
}

func (j *Judge) orderPatterns(predicate intern.Term, own Literal) (all []Pattern) {
	const a, b, c = 0, 1, 2
	for _, mark := range slices.Concat(j.marks(vocab.Asymmetric, 1, predicate), j.marks(vocab.AntiSymmetric, 1, predicate)) {
		all = append(all, extended([]Pattern{{Mark: mark, Members: []Literal{own}, Differ: []int{a, b}}}, j.covered(mark, 2), b, a)...)
	}
	for _, mark := range j.marks(vocab.Irreflexive, 1, predicate) {
		all = append(all, Pattern{Mark: mark, Members: []Literal{{own.Relation, []int{a, a}}}})
	}
	for _, mark := range j.marks(vocab.AntiTransitive, 1, predicate) {
		sides := j.covered(mark, 2)
		all = append(all, extended(extended([]Pattern{{Mark: mark, Members: []Literal{own}}}, sides, b, c), sides, a, c)...)
	}
	return all
}

// covered lists the relations at or below the predicate that a mark names.
func (j *Judge) covered(mark Fact, width int) []intern.Relation {
	return j.relations(j.byName(j.Below(mark.Tuple[0])), width, false)
}

// extended gives each pattern one more member, in each of some relations.
func extended(patterns []Pattern, relations []intern.Relation, variables ...int) (longer []Pattern) {
	for _, p := range patterns {
		members := slices.Clip(p.Members)
		for _, relation := range relations[:min(len(relations), MaxCombinations-len(longer))] {
			p.Members = append(members, Literal{relation, variables}) //nolint:gocritic // Each is a copy.
			longer = append(longer, p)
		}
	}
	return longer
}
