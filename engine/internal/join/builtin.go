package join

import (
	"encoding/binary"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/arith"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// check runs a goal that reads no table of its own, then the rest of the plan.
func (r *Runner) check(c *choice, label table.Label) bool {
	goal, holds := c.goal, false
	if r.Steps++; goal.IsGuard() && r.Guards == Everything {
		return true
	}
	switch goal.Kind {
	case Unknown:
		holds = r.unknown(goal)
	case Aggregate:
		holds = r.result(c, r.aggregate(goal))
	case Different:
		holds = r.distinct(goal.Args)
	case Same:
		holds = !r.distinct(goal.Args)
	case Symbol:
		holds = r.Terms.IsSymbol(r.Values[goal.Args[0]])
	case Evaluate:
		holds = r.result(c, r.evaluate(c))
	case Compare:
		return r.compare(c, label)
	case Match:
	}
	return r.Steps <= r.Budget && (!holds || r.run(c.then(), label))
}

func (r *Runner) unknown(guard *Goal) bool {
	literal := guard.lone
	if literal == nil {
		return r.Within(guard, func(table.Label) bool { return false })
	}
	f := &r.frames[literal.frame]
	f.key = r.gather(f.key[:0], literal.Args)
	label, found := f.cursor.Find(r.Guards.Get(literal.Sources[0].Relation).Index(0), f.key)
	return !found || label >= table.Defeated
}

// Within emits the matches inside a guard whose needs are bound. It returns false if it was stopped.
func (r *Runner) Within(guard *Goal, emit func(table.Label) bool) bool {
	facts, bound, outer, lenient := r.Facts, r.Bound, r.Emit, r.Lenient
	r.Facts, r.Bound, r.Emit, r.Lenient = r.Guards, table.Defeated, emit, false
	if r.Nested != nil {
		r.Guards, r.Nested = r.Nested, r.Guards
		defer func() { r.Guards, r.Nested = r.Nested, r.Guards }()
	}
	finished := true
	for _, alternative := range guard.Within {
		if finished = r.run(alternative.entry.planned().first, table.Monotonic); !finished {
			break
		}
	}
	r.Facts, r.Bound, r.Emit, r.Lenient = facts, bound, outer, lenient
	return finished
}

func (r *Runner) result(c *choice, value intern.Term) bool {
	return value != 0 && unify(r.Values, c.rest, []uint32{value})
}

func (r *Runner) distinct(slots []Slot) bool {
	for i, a := range slots {
		for _, b := range slots[:i] {
			if r.Values[a] == r.Values[b] {
				return false
			}
		}
	}
	return true
}

func (r *Runner) compare(c *choice, label table.Label) bool {
	ordered, incomparable := true, false
	args := c.goal.Args
	for i := 1; i < len(args); i++ {
		order, ok := arith.Order(r.Terms.Expr(r.Values[args[i-1]]), r.Terms.Expr(r.Values[args[i]]))
		incomparable = incomparable || !ok
		ordered = ordered && ok && inOrder(c.goal.Operator, order)
	}
	if incomparable && r.Lenient {
		outer := r.Incomparable
		r.Incomparable = c.goal
		defer func() { r.Incomparable = outer }()
		ordered = true
	}
	return !ordered || r.run(c.then(), label)
}

func inOrder(operator string, order int) bool {
	switch operator {
	case vocab.LessThan:
		return order < 0
	case vocab.LessThanOrEqualTo:
		return order <= 0
	case vocab.GreaterThan:
		return order > 0
	default:
		return order >= 0
	}
}

// evaluate returns 0 for an undefined value.
func (r *Runner) evaluate(c *choice) intern.Term {
	formula := c.goal.Formula
	if c.solve != nil {
		formula = c.solve
	}
	if value, ok := r.value(formula); ok {
		return r.Terms.Term(value)
	}
	return 0
}

func (r *Runner) value(f *Formula) (sentence.Expr, bool) {
	if f.Operator == "" {
		value := r.Terms.Expr(r.Values[f.Slot])
		return value, value.Kind() == sentence.KindNumber
	}
	operands := make([]sentence.Expr, len(f.Operands))
	for i, operand := range f.Operands {
		var ok bool
		if operands[i], ok = r.value(operand); !ok {
			return sentence.Expr{}, false
		}
	}
	return arith.Apply(f.Operator, operands)
}

// aggregate returns 0 where there is no value. It reduces each group once.
func (r *Runner) aggregate(goal *Goal) intern.Term {
	f := &r.frames[goal.frame]
	var group []byte
	for _, slot := range goal.needs {
		group = binary.LittleEndian.AppendUint32(group, r.Values[slot])
	}
	if value, known := f.reduced[string(group)]; known {
		return value
	}
	rows := table.Rows{Width: len(goal.Args)}
	var scratch table.Scratch
	limit := compactAt
	r.Within(goal, func(table.Label) bool {
		if rows.Gather(r.Values, goal.Args, 0); rows.Words() > limit {
			rows.Distinct(&scratch)
			limit = max(limit, 2*rows.Words())
		}
		return true
	})
	rows.Distinct(&scratch)
	var value intern.Term
	if reduced, ok := r.reduce(goal.Operator, &rows); ok {
		value = r.Terms.Term(reduced)
	}
	if f.reduced == nil {
		f.reduced = map[string]intern.Term{}
	}
	f.reduced[string(group)] = value
	return value
}

// compactAt is how many words of matches an aggregate holds before it drops repeats.
const compactAt = 1 << 20

func (r *Runner) reduce(operator string, rows *table.Rows) (sentence.Expr, bool) {
	count := sentence.Int(int64(rows.Len()))
	if operator == vocab.Count || operator == vocab.Sum && rows.Len() == 0 {
		return count, true
	}
	if rows.Len() == 0 {
		return sentence.Expr{}, false
	}
	values := make([]sentence.Expr, 0, rows.Len())
	for tuple := range rows.All() {
		values = append(values, r.Terms.Expr(tuple[0]))
	}
	switch operator {
	case vocab.Min:
		return extreme(values, -1)
	case vocab.Max:
		return extreme(values, 1)
	}
	if slices.ContainsFunc(values, func(e sentence.Expr) bool { return e.Kind() != sentence.KindNumber }) {
		return sentence.Expr{}, false
	}
	sum, ok := arith.Apply("+", append(values, sentence.Int(0)))
	if ok && operator == vocab.Avg {
		return arith.Apply("/", []sentence.Expr{sum, count})
	}
	return sum, ok
}

// extreme orders as the comparisons do, so that it finds the latest date or version too.
func extreme(values []sentence.Expr, sign int) (sentence.Expr, bool) {
	best := values[0]
	for _, value := range values[1:] {
		order, ok := arith.Order(value, best)
		if !ok {
			return sentence.Expr{}, false
		}
		if order == 0 {
			order = sentence.Compare(value, best)
		}
		if order*sign > 0 {
			best = value
		}
	}
	return best, true
}
