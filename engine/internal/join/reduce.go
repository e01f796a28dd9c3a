package join

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Reduce returns an aggregate's value over these distinct rows, or 0 where it has none.
func (r *Runner) Reduce(aggregate *Goal, rows *table.Rows) intern.Term {
	if value, ok := r.reduce(aggregate.Operator, rows); ok {
		return r.Terms.Term(value)
	}
	return 0
}
