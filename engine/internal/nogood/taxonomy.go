package nogood

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Taxonomy answers questions about the believed genl paths.
type Taxonomy struct {
	Paths *table.Table
}

// Route is the label at which sub is at or below super, or Absent.
func (t Taxonomy) Route(sub, super intern.Term) table.Label {
	if sub == super {
		return table.Monotonic
	}
	return t.Paths.Get([]intern.Term{sub, super})
}

// Under reports whether sub is at or below super.
func (t Taxonomy) Under(sub, super intern.Term) bool { return t.Route(sub, super) < table.Defeated }

// Related reports whether one is at or above the other.
func (t Taxonomy) Related(a, b intern.Term) bool { return t.Under(a, b) || t.Under(b, a) }

// Above lists p, then the predicates above it.
func (t Taxonomy) Above(p intern.Term) []intern.Term { return t.along(p, 0) }

// Below lists p, then the predicates below it.
func (t Taxonomy) Below(p intern.Term) []intern.Term { return t.along(p, 1) }

func (t Taxonomy) along(p intern.Term, column int) []intern.Term {
	found := []intern.Term{p}
	if t.Paths.Len() == 0 {
		return found
	}
	for path := range t.Paths.With(column, p) {
		if other := path[1-column]; other != p {
			found = append(found, other)
		}
	}
	return found
}

// Feeding lists the predicates whose facts make a literal of p hold: those
// below it, or for a denial those above. The first is p.
func (t Taxonomy) Feeding(p intern.Term, denied bool) []intern.Term {
	if denied {
		return t.Above(p)
	}
	return t.Below(p)
}
