package join

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

// pouring is an Emit that the runner can do by itself, without a call for each row of a group.
type pouring struct {
	sink *table.Sink
	most int
	full func() bool
}

// Pour sets Emit to offer each firing's head to a sink. full must empty the sink, once that has a Load above most. It returns false to stop.
func (r *Runner) Pour(sink *table.Sink, most int, full func() bool) {
	r.pouring = pouring{sink, most, full}
	r.Emit = func(label table.Label) bool {
		r.Poured++
		sink.Offer(r.Values, r.clause.HeadArgs, label)
		return sink.Load() <= most || full()
	}
}

// pourGroup is that Emit for each row of the group.
func (r *Runner) pourGroup(joined table.Label) bool {
	g, sink, values, head := &r.group, r.pouring.sink, r.Values, r.clause.HeadArgs
	r.Steps, r.Poured = r.Steps+g.size-1, r.Poured+g.size
	if len(head) == 2 && len(g.carried) == 1 && head[0] != head[1] && g.worst < r.Bound { // as in a closure
		c := g.carried[0]
		if place := slices.Index(head, c.slot); place >= 0 && sink.OfferPairs(values[head[1-place]], place, &g.rows, c.column, joined) {
			return sink.Load() <= r.pouring.most || r.pouring.full()
		}
	}
	for tuple, label := range g.rows.All() {
		if !r.admits(label) {
			continue
		}
		for _, c := range g.carried {
			values[c.slot] = tuple[c.column]
		}
		sink.Offer(values, head, max(joined, label+1))
	}
	return sink.Load() <= r.pouring.most || r.pouring.full()
}
