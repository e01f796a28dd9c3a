package join

import (
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// aggregate returns 0 where there is no value. It reduces each group once.
func (r *Runner) aggregate(goal *Goal) intern.Term {
	f := &r.frames[goal.frame]
	r.key = r.gather(r.key[:0], goal.needs)
	group := groupKey(nil, r.key)
	if value, known := f.reduced[string(group)]; known {
		return value
	}
	budget := r.Budget
	r.Budget = math.MaxInt // The value is kept, so it must be that of the whole group.
	value := r.reduceGroup(goal, group)
	r.Budget = budget
	if f.reduced == nil {
		f.reduced = map[string]intern.Term{}
	}
	f.reduced[string(group)] = value
	return value
}

func (r *Runner) reduceGroup(goal *Goal, group []byte) intern.Term {
	if t := r.tallied(goal); t != nil {
		if sum, kept := t.groups.Get(group); kept {
			return r.number(goal, r.noted(sum.result(goal.Operator)))
		}
	}
	rows := table.Rows{Width: len(goal.Args)}
	var scratch table.Scratch
	var compactor table.Compactor
	r.within(goal, everyRow, func(table.Label) bool {
		rows.Gather(r.Values, goal.Args, 0)
		compactor.Keep(&rows, &scratch, r.Meter)
		return true
	})
	compactor.Finish(&rows, &scratch, r.Meter)
	r.keep(goal, group, &rows)
	return r.Reduce(goal, &rows)
}

// Reduce returns an aggregate's value over these distinct rows, or 0 where it has none.
func (r *Runner) Reduce(aggregate *Goal, rows *table.Rows) intern.Term {
	return r.number(aggregate, r.noted(aggregate.Reduced(r.Terms, r.Values, rows)))
}

// Reduced is an aggregate's value over distinct rows of its Args. Values are the clause's slots, for its constants.
func (g *Goal) Reduced(terms *intern.Terms, values []intern.Term, rows *table.Rows) expr.Value {
	if g.Operator == vocab.Count {
		return expr.Of(sentence.Int(int64(rows.Len())))
	}
	all := make([]expr.Value, 0, rows.Len())
	var room evaluation
	if g.Formula != nil {
		values = slices.Clone(values)
	}
	for tuple := range rows.All() {
		if g.Formula == nil {
			all = append(all, expr.Of(terms.Expr(tuple[0])))
			continue
		}
		for i, slot := range g.Args {
			values[slot] = tuple[i]
		}
		all = append(all, room.value(g.Formula, terms, values))
	}
	return expr.Reduce(g.Operator, all)
}
