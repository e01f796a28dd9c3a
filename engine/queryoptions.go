package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// QueryOptions shape the answers of a query. Variables are named without their question mark.
type QueryOptions struct {
	// Params gives variables their values, which are terms and are never parsed. Such a variable is a column only if selected.
	Params map[string]sentence.Expr
	// Select keeps these variables and no other, and the distinct answers. Empty keeps all.
	Select []string
	// Order sorts by these variables, each descending if "-" is before it: numbers, then times, then other text.
	// Ties are left in content order.
	Order []string
}

// With returns the same reader, whose Query, Count and Solve follow options.
func (r *Reader) With(options QueryOptions) *Reader {
	shaped := *r
	shaped.options = options
	return &shaped
}

// Bind gives the variables of a query the values of params. It refuses a name that the query lacks, and a value that is no term.
func Bind(body sentence.Expr, params map[string]sentence.Expr) (sentence.Expr, error) {
	if len(params) == 0 {
		return body, nil
	}
	bindings := make(map[string]sentence.Expr, len(params))
	for _, given := range slices.Sorted(maps.Keys(params)) {
		name, value := variableName(given), params[given]
		if kind := value.Kind(); kind != sentence.KindSymbol && kind != sentence.KindString && kind != sentence.KindNumber {
			return body, body.Errorf(sentence.Malformed, "the value of the param %.64q is no term: give a symbol, a string or a number", name)
		}
		if name == "_" || form.Fill(body, map[string]sentence.Expr{name: value}).Equal(body) {
			return body, body.Errorf(sentence.Malformed, "the query has no variable ?%.64s for that param to fill: check its spelling", name)
		}
		if headsList(body, name) {
			return body, body.Errorf(sentence.Malformed, "the param %.64q stands for a predicate or a function, and can stand only for a term: write that name in the query", name)
		}
		bindings[name] = value
	}
	return form.Fill(body, bindings), nil
}

func variableName(given string) string { return strings.TrimPrefix(given, "?") }

func headsList(e sentence.Expr, variable string) bool {
	items := e.Items()
	return e.Kind() == sentence.KindList && len(items) > 0 && items[0].Equal(sentence.Var(variable)) ||
		slices.ContainsFunc(items, func(item sentence.Expr) bool { return headsList(item, variable) })
}

func (o QueryOptions) param(name string) (sentence.Expr, bool) {
	if value, given := o.Params[name]; given {
		return value, true
	}
	value, given := o.Params["?"+name]
	return value, given
}

// shape narrows the question's variables to those selected, and returns its answers with no rows.
func (q *question) shape() (Answers, error) {
	a := Answers{variables: q.Variables, columns: q.Variables, terms: q.terms}
	if len(q.options.Select) > 0 {
		a.variables, a.columns, a.given = nil, nil, map[string]sentence.Expr{}
	}
	for _, selected := range q.options.Select {
		name := variableName(selected)
		switch value, given := q.options.param(name); {
		case slices.Contains(a.columns, name):
			return a, q.body.Errorf(sentence.Malformed, "select names ?%.64s twice: name it once", name)
		case given:
			a.given[name] = value
		case slices.Contains(q.Variables, name):
			a.variables = append(a.variables, name)
		default:
			return a, q.noColumn("select", name, q.Variables)
		}
		a.columns = append(a.columns, name)
	}
	for _, by := range q.options.Order {
		name, descending := strings.CutPrefix(by, "-")
		column := sortColumn{variable: slices.Index(a.variables, variableName(name)), sign: 1}
		if descending {
			column.sign = -1
		}
		if _, given := q.options.param(variableName(name)); given {
			continue
		}
		if column.variable < 0 {
			return a, q.noColumn("order", variableName(name), a.variables)
		}
		if !slices.ContainsFunc(a.order, func(earlier sortColumn) bool { return earlier.variable == column.variable }) {
			a.order = append(a.order, column)
		}
	}
	q.Variables, a.rows.Width = a.variables, len(a.variables)
	return a, nil
}

func (q *question) noColumn(option, name string, columns []string) error {
	if len(columns) == 0 {
		return q.body.Errorf(sentence.Malformed, "%s names ?%.64s, and the answers have no columns: leave it out", option, name)
	}
	return q.body.Errorf(sentence.Malformed, "%s names ?%.64s, which is not a column of the answers: choose among ?%s", option, name, strings.Join(columns, ", ?"))
}
