package engine

import (
	"errors"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Decision is whether a sentence holds.
type Decision string

// The values of Decision.
const (
	Yes Decision = "yes"
	No  Decision = "no"
	// Contested holds, but not without the members of standing dilemmas and conflicts.
	Contested Decision = "contested"
	// Doubtful could go either way once a doubt is mended.
	Doubtful Decision = "doubtful"
)

// Decide says of each query whether it has an answer. Most ground literals cost one lookup.
func (r *Reader) Decide(queries ...sentence.Expr) ([]Decision, error) {
	return metered(r, func(r *Reader) ([]Decision, error) {
		decisions, plain := make([]Decision, len(queries)), map[literalShape]*table.Table{}
		for i, query := range queries {
			bound, err := Bind(query, r.options.Params)
			if err != nil {
				return nil, err
			}
			if decisions[i] = r.decideByLookup(bound, plain); decisions[i] != "" {
				continue
			}
			if decisions[i], err = r.With(QueryOptions{}).decideByQuery(bound); err != nil {
				return nil, err
			}
		}
		return decisions, nil
	})
}

func (r *Reader) decideByQuery(query sentence.Expr) (Decision, error) {
	r.model.Meter().Tick(64)
	_, answers, err := r.answer(query)
	if _, doubtful := errors.AsType[*DoubtError](err); doubtful {
		return Doubtful, nil
	}
	switch {
	case err != nil:
		return "", err
	case answers.Len() == 0:
		return No, nil
	case answers.AllContested():
		return Contested, nil
	}
	return Yes, nil
}

type literalShape struct {
	predicate string
	denied    bool
	width     int
}

// decideByLookup returns "" for a query that lookUp cannot answer. plain remembers the tables of plainTable.
func (r *Reader) decideByLookup(query sentence.Expr, plain map[literalShape]*table.Table) Decision {
	parsed, err := form.Ask(query)
	if err != nil || parsed.Body.Kind != form.Match || !query.IsGround() {
		return ""
	}
	literal := &parsed.Body.Literal
	shape := literalShape{literal.Predicate.Text(), literal.Denied, len(literal.Args)}
	rows, known := plain[shape]
	if !known {
		rows = r.plainTable(literal)
		plain[shape] = rows
	}
	switch label, sure := r.lookUp(literal, rows); {
	case !sure:
		return ""
	case label < table.Defeated:
		return Yes
	}
	return No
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
