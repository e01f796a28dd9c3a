package engine

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// LookUp gives the answer, if there is one, that Query would give to a ground literal. It never waits or settles.
// It is sure only where the context is settled, one table holds the whole truth, and Warnings would have nothing to say.
func (v *Value) LookUp(context string, query sentence.Expr) (answers []Answer, sure bool) {
	if !query.IsGround() || !v.knowsContext(context) {
		return nil, false
	}
	parsed, err := form.Ask(query)
	m := v.readyModel(v.context(context))
	if err != nil || parsed.Body.Kind != form.Match || m == nil {
		return nil, false
	}
	r, literal := Reader{model: m}, &parsed.Body.Literal
	label, sure := r.lookUp(literal, r.plainTable(literal))
	if !sure {
		return nil, false
	}
	w := v.warner(context)
	if w.check(literal, true); len(w.warnings) > 0 {
		return nil, false
	}
	if label >= table.Defeated {
		return nil, true
	}
	return []Answer{{Sentence: query, Strength: classOf(label), Bindings: map[string]sentence.Expr{}}}, true
}

// answerByLookup returns nil for a query that lookUp cannot answer.
func (r *Reader) answerByLookup(query sentence.Expr) *Answers {
	if r.only != nil || !query.IsGround() && len(r.options.Params) == 0 {
		return nil
	}
	q, err := r.compile(query)
	if err != nil || q.Body.Kind != form.Match || !q.body.IsGround() {
		return nil
	}
	label, sure := q.lookUp(&q.Body.Literal, q.plainTable(&q.Body.Literal))
	if !sure {
		return nil
	}
	a := new(q.blank)
	if a.query, a.steps = q.body, 1; label < table.Defeated {
		a.rows.Add(nil, label)
	}
	return a
}

// lookUp finds a ground literal in its plainTable. It is not sure if there is none, or if a lookalike might have matched.
func (r *Reader) lookUp(literal *form.Literal, rows *table.Table) (label table.Label, sure bool) {
	if rows == nil {
		return table.Absent, false
	}
	var room [8]intern.Term
	tuple := room[:0]
	for _, arg := range literal.Args {
		tuple = append(tuple, r.model.Dict.Find(arg))
	}
	label = rows.Get(tuple)
	return label, label < table.Defeated || !slices.ContainsFunc(literal.Args, r.model.Dict.HasLookalike)
}

// plainTable returns the table that is the whole truth about a literal, and nil if readings, backward rules, merges, reports or doubts could bear on it.
func (r *Reader) plainTable(literal *form.Literal) *table.Table {
	m := r.model
	if r.Merged() || r.HasReports() || r.stance.beside != nil || len(r.stance.around.Pervasive) > 0 || !m.Doubts.Clear() {
		return nil
	}
	words := m.Vocabulary(m.Dict.Scratch())
	shape := words.Shape(literal)
	if sources := words.Asking(shape, false); len(sources) != 1 || sources[0].Relation != m.Dict.Lookup(shape) {
		return nil
	}
	return m.Tables.Get(m.Dict.Lookup(shape))
}
