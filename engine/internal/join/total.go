package join

import (
	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// total is one group of an aggregate, in a form that can take one row more or less. Its
// values are all numbers or all times, since only those are reduced without doubt in any order.
type total struct {
	count int
	// value is the sum, or the extreme.
	value sentence.Expr
}

func totalOf(operator string, terms *intern.Terms, rows *table.Rows) (t total, ok bool) {
	t.count = rows.Len()
	if operator == vocab.Count {
		return t, true
	}
	values := make([]expr.Value, 0, rows.Len())
	for tuple := range rows.All() {
		term := terms.Expr(tuple[0])
		if len(values) == 0 {
			t.value = term
		}
		if !t.takes(operator, term) {
			return t, false
		}
		values = append(values, expr.Of(term))
	}
	if operator == vocab.Avg {
		operator = vocab.Sum
	}
	t.value, ok = expr.Reduce(operator, values).Term()
	return t, ok
}

func (t total) takes(operator string, term sentence.Expr) bool {
	if term.Kind() != t.value.Kind() {
		return false
	}
	if term.Kind() == sentence.KindSymbol && (operator == vocab.Min || operator == vocab.Max) {
		_, isTime := sentence.ParseTime(term.Text())
		return isTime
	}
	return term.Kind() == sentence.KindNumber
}

// with returns the total once a row has come or gone, or false if the group must be read again.
func (t total) with(operator string, terms *intern.Terms, row []intern.Term, came bool) (next total, ok bool) {
	next, sign := total{t.count - 1, t.value}, "-"
	if came {
		next.count, sign = t.count+1, "+"
	}
	if operator == vocab.Count {
		return next, next.count > 0
	}
	switch term := terms.Expr(row[0]); {
	case next.count == 0 || !t.takes(operator, term):
	case operator == vocab.Sum || operator == vocab.Avg:
		next.value, ok = expr.Apply(sign, expr.Of(t.value), expr.Of(term)).Term()
	case came:
		next.value, ok = expr.Reduce(operator, []expr.Value{expr.Of(t.value), expr.Of(term)}).Term()
	default:
		ok = !term.Equal(t.value)
	}
	return next, ok
}

func (t total) result(operator string) expr.Value {
	count := expr.Of(sentence.Int(int64(t.count)))
	switch operator {
	case vocab.Count:
		return count
	case vocab.Avg:
		return expr.Apply("/", expr.Of(t.value), count)
	}
	return expr.Of(t.value)
}
