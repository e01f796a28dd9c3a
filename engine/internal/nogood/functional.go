package nogood

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// functional finds two tuples that differ only in a marked position.
func (j *Judge) functional(shape intern.Shape) []finder {
	if shape.Denied {
		return nil
	}
	var finders []finder
	for mark, column := range j.functionalMarks(shape) {
		finders = append(finders, j.functionalIn(mark, shape.Width, column, j.dict.Text(j.predicate(mark)) != vocab.Unique))
	}
	return finders
}

// functionalMarks yields those that cover a relation, each with its column.
func (j *Judge) functionalMarks(shape intern.Shape) iter.Seq2[Fact, int] {
	return func(yield func(Fact, int) bool) {
		for _, mark := range j.marks(vocab.Functional, 1, shape.Predicate) {
			if shape.Width == 2 && !yield(mark, 1) {
				return
			}
		}
		for _, name := range [...]string{vocab.FunctionalInArg, vocab.Unique} {
			for _, mark := range j.marks(name, 2, shape.Predicate) {
				if position, ok := Count(&j.dict.Terms, mark.Tuple[1]); ok && position >= 1 && position <= shape.Width && !yield(mark, position-1) {
					return
				}
			}
		}
	}
}

// crowded is how many rows that differ only in a marked position make a crowd.
const crowded = 32

// crowd remembers such a group. Any two of its n rows are a nogood, so without that a load of them would cost n squared.
type crowd struct {
	firm     []Fact
	gathered []intern.Term // the values for which Rivals has gone through it
}

type functionalFinder struct {
	*Judge
	mark      Fact
	relations []intern.Relation
	column    int
	others    table.Columns
	merges    bool
	crowds    map[string]*crowd
}

func (j *Judge) functionalIn(mark Fact, width, column int, merges bool) finder {
	return (&functionalFinder{
		Judge: j, mark: mark, relations: j.relations(j.Below(mark.Tuple[0]), width, false),
		column: column, others: (table.Column(width) - 1) &^ table.Column(column), merges: merges,
	}).find
}

func (x *functionalFinder) find(f Fact) bool {
	value, rivals := f.Tuple[x.column], x.members(f, x.relations, x.others, f.Tuple)
	switch c := x.crowdOf(f); {
	case c == nil:
	case x.firmOnly:
		rivals = slices.Values(c.firm)
	case x.gathering && (len(c.gathered) == 2 || slices.Contains(c.gathered, value)): // every row differs from one of two values
		return x.report("functional", Grounds{}, f)
	case x.gathering:
		c.gathered = append(c.gathered, value)
	}
	for other := range rivals {
		if other.Tuple[x.column] == value {
			continue
		}
		if x.merges {
			x.found.Differ = [2]intern.Term{value, other.Tuple[x.column]}
		}
		if !x.report("functional", x.under(x.mark, f, other), f, other) {
			return false
		}
		if x.found.Enough {
			break
		}
	}
	return true
}

// crowdOf returns nil for a small group.
func (x *functionalFinder) crowdOf(f Fact) *crowd {
	var key []byte
	for i, term := range f.Tuple {
		if i != x.column {
			key = binary.LittleEndian.AppendUint32(key, term)
		}
	}
	if c := x.crowds[string(key)]; c != nil {
		return c
	}
	c, size := &crowd{}, 0
	for _, relation := range x.relations {
		for tuple, label := range x.facts.Get(relation).Matching(x.others, f.Tuple) {
			if size++; x.Firm(Fact{Relation: relation, Label: label}) {
				c.firm = append(c.firm, Fact{Relation: relation, Tuple: slices.Clone(tuple), Label: label})
			}
		}
	}
	if x.Steps += size; size < crowded {
		return nil
	}
	if x.crowds == nil {
		x.crowds = map[string]*crowd{}
	}
	x.crowds[string(key)] = c
	return c
}
