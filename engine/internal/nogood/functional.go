package nogood

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// functional finds two tuples that differ only in a marked position.
func (j *Judge) functional(shape intern.Shape) []finder {
	if shape.Denied {
		return nil
	}
	var finders []finder
	if shape.Width == 2 {
		for _, mark := range j.marks("functional", 1, shape.Predicate) {
			finders = append(finders, j.functionalIn(mark, shape.Width, 1, true))
		}
	}
	for _, name := range [...]string{"functionalInArg", "unique"} {
		for _, mark := range j.marks(name, 2, shape.Predicate) {
			if position, ok := Count(&j.dict.Terms, mark.Tuple[1]); ok && position >= 1 && position <= shape.Width {
				finders = append(finders, j.functionalIn(mark, shape.Width, position-1, name != "unique"))
			}
		}
	}
	return finders
}

func (j *Judge) functionalIn(mark Fact, width, column int, merges bool) finder {
	relations := j.relations(j.Below(mark.Tuple[0]), width, false)
	others := (table.Column(width) - 1) &^ table.Column(column)
	return func(f Fact) bool {
		for other := range j.members(f, relations, others, f.Tuple) {
			if other.Tuple[column] == f.Tuple[column] {
				continue
			}
			if merges {
				j.found.Differ = [2]intern.Term{f.Tuple[column], other.Tuple[column]}
			}
			if !j.report("functional", j.under(mark, f, other), f, other) {
				return false
			}
		}
		return true
	}
}
