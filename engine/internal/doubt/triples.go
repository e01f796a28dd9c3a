package doubt

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// The judge finds a tainted row's nogoods only where all their other members are there. In one of three members or more, a
// second may be tainted and absent too. So such a row threatens each that could stand beside it, whatever else is missing.

// seat is one member of a pattern.
type seat struct {
	nogood.Pattern
	at int
}

// findSeats lists, by relation, those of covers and of anti_transitive.
func (s *spread) findSeats() map[intern.Relation][]seat {
	seats := map[intern.Relation][]seat{}
	for relation := range s.tables.All() {
		if !s.beliefs.Marked || s.dict.Shape(relation).Kind != intern.Fact {
			continue
		}
		for _, p := range s.judge.Patterns(relation, nil) {
			if len(p.Members) < 3 || !slices.Contains([]string{vocab.AntiTransitive, vocab.Covering, vocab.Partition}, s.dict.Text(s.dict.Shape(p.Mark.Relation).Predicate)) {
				continue
			}
			for at, member := range p.Members {
				seats[member.Relation] = append(seats[member.Relation], seat{p, at})
			}
		}
	}
	return seats
}

func (s *spread) endangerFellows(own nogood.Fact, c cause) {
	if s.seats == nil {
		s.seats = s.findSeats()
	}
	for _, seat := range s.seats[own.Relation] {
		for at, member := range seat.Members {
			if at == seat.at {
				continue
			}
			pattern := make([]intern.Term, len(member.Variables))
			for i, variable := range member.Variables {
				if column := slices.Index(seat.Members[seat.at].Variables, variable); column >= 0 {
					pattern[i] = own.Tuple[column]
				}
			}
			covered(s.tables.Get(member.Relation), pattern, func(tuple []intern.Term, label table.Label) {
				if f := (nogood.Fact{Relation: member.Relation, Tuple: tuple, Label: label}); !f.Is(own) {
					s.step()
					s.endanger(f, c)
				}
			})
		}
	}
}
