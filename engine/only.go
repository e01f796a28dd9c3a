package engine

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/sentence"
)

type narrowing struct {
	variable string
	keep     func(sentence.Expr) bool
}

// Only returns the same reader, whose Query, Count and Decide see only the matches in which keep accepts the
// value of a variable, whether or not it is selected. A query that does not bind the variable is left as it is.
func (r *Reader) Only(variable string, keep func(term sentence.Expr) bool) *Reader {
	narrowed := *r
	narrowed.only = &narrowing{variableName(variable), keep}
	return &narrowed
}

// narrowed returns the entry that runs a clause, and the test of the match at hand if there is one.
func (q *question) narrowed(clause *join.Clause, run *join.Runner) (*join.Entry, func() bool) {
	if q.only == nil {
		return clause.Whole(), nil
	}
	slot := slices.Index(clause.Names, q.only.variable)
	if !slices.ContainsFunc(clause.Body.Goals, func(g *join.Goal) bool { return slices.Contains(g.Binds(), slot) }) {
		return clause.Whole(), nil
	}
	var last intern.Term
	kept := false
	return clause.Wanting(slot), func() bool {
		if term := run.Values[slot]; term != last {
			last, kept = term, q.only.keep(q.terms.Expr(term))
		}
		return kept
	}
}
