package engine

import (
	"context"
	"iter"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Differences is Difference in pieces of at most that many facts, in the memory of one piece. All the removals
// come before any addition, and the last piece has the reports. Only the facts within a piece are in content order.
func (r *Reader) Differences(since *Reader, piece int) iter.Seq2[Difference, error] {
	return func(yield func(Difference, error) bool) {
		ctx, going := r.binding.context(), true
		c := r.compare(since)
		for _, s := range [...]*side{&c.was, &c.now} {
			held := 0
			send := func() {
				if ctx.Err() != nil {
					yield(Difference{}, context.Cause(ctx))
					going = false
					return
				}
				going = yield(c.takeFacts(), nil)
				held = 0
			}
			c.eachOnlyIn(s, func(relation intern.Relation, tuple []intern.Term, label table.Label) {
				if !going {
					return
				}
				s.add(relation, tuple, label)
				held++
				if held >= piece {
					send()
				}
			})
			if going && held > 0 && s == &c.was {
				send()
			}
			if !going {
				return
			}
		}
		yield(c.finish(), nil)
	}
}
