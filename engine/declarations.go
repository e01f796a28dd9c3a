package engine

import (
	"time"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Table is what a set/table declares: the names and types of a predicate's columns, in every context.
type Table = form.Table

// Column names and types one position of a Table.
type Column = form.Column

// Table returns the declaration of a predicate, if it has one. Do not change its columns.
func (v *Value) Table(predicate string) (Table, bool) {
	if rule := tableOf(v.dict, v.store.Declared(), predicate); rule != nil {
		return *rule.Table, true
	}
	return Table{}, false
}

// Declaration returns the set/table of a predicate as it was stated, or the zero sentence.
func (v *Value) Declaration(predicate string) sentence.Expr {
	if rule := tableOf(v.dict, v.store.Declared(), predicate); rule != nil {
		return rule.Written
	}
	return sentence.Expr{}
}

// Tables lists the declared tables, by predicate.
func (v *Value) Tables() []Table {
	var tables []Table
	for _, rule := range v.store.Declared().Of() {
		tables = append(tables, *rule.Table)
	}
	return tables
}

// TableOf returns what s declares, if it is a valid set/table.
func TableOf(s sentence.Expr) (Table, bool) {
	s, _, _ = form.Until(s)
	if word := s.Head(); word == vocab.Table || word == vocab.Ist || word == vocab.Monotonic {
		if st, err := form.Sentence(s); err == nil && st.Rule != nil && st.Rule.Table != nil {
			return *st.Rule.Table, true
		}
	}
	return Table{}, false
}

// Until takes (set/until TIME S) off a sentence, and returns the time, which is zero if it has none.
//
// The engine reads no clock, so a Write refuses to state a set/until. State the rest
// if the time has not passed, and retract it when it does, as a shard would.
func Until(s sentence.Expr) (rest sentence.Expr, until time.Time, err error) { return form.Until(s) }

// CheckSentence makes the refusals of a write that read one sentence alone, which may have a set/until.
// It is not for a retraction: what an earlier release stored can be taken back, even if it could not be stated now.
func CheckSentence(s sentence.Expr) error {
	s, _, err := form.Until(s)
	if err == nil {
		_, err = form.Admit(s)
	}
	return err
}

// WithUntil is the inverse of Until.
func WithUntil(s sentence.Expr, until time.Time) sentence.Expr {
	if until.IsZero() {
		return s
	}
	return sentence.Literal(vocab.Until, sentence.Time(until), s)
}

// Order is a total order of terms: numbers by value, then ISO 8601 times as instants,
// then other text as lessThan orders strings. Ties go by bytes.
func Order(a, b sentence.Expr) int { return expr.KeyOf(a).Compare(expr.KeyOf(b)) }

// PredicatesOf lists the predicates that a query reads and that are not built in, each once.
func PredicatesOf(query sentence.Expr) []string { return form.Predicates(query) }
