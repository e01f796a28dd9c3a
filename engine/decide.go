package engine

import (
	"errors"

	"github.com/tenet-kb/tenet/engine/internal/form"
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
