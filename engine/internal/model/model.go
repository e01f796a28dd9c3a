// Package model keeps what one reader believes, and moves it from one set of premises to another.
//
// A settle first restates the changed premises under the reader's excepts and
// merges. Then it has package fixpoint make passes.
// A pass works with one program; if it changes a declaration, the
// program is compiled again and another pass follows. Last come the reports,
// which may find merges and so start it all again.
package model

import (
	"errors"
	"slices"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"github.com/tenet-kb/tenet/engine/internal/doubt"
	"github.com/tenet-kb/tenet/engine/internal/fixpoint"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Model is immutable.
type Model struct {
	Dict    *intern.Dictionary
	Tables  table.Set
	Program *program.Program
	// Seen are the premises that it follows from. A leaf's imports are the context named Imports.
	Seen []premise.Context
	// Boundary lists the predicates that a leaf offers.
	Boundary []intern.Term
	// Facts counts believed facts, Members those in a dilemma or a conflict, and Conflicted those in a conflict.
	Facts, Members, Conflicted int
	Doubts                     *doubt.Set
	fixpoint.Summary

	limit    int
	builtins []intern.Relation // the fact relations of built-in predicates that have tables
	links    *iradix.Tree[*link]
	actual   *table.Set   // what is believed, if this model only supposes
	meter    *meter.Meter // only in a copy that serves one call
	weight   weight
	contest  *contest
}

// Imports names the context of a leaf's imported facts. No real context has that name.
const Imports intern.Term = 0

// Work counts what a settle did.
type Work = fixpoint.Work

// Empty returns the model of no premises, which may grow to limit rows.
func Empty(dict *intern.Dictionary, limit int) *Model {
	return &Model{Dict: dict, Program: &program.Program{}, limit: limit, links: iradix.New[*link]()}
}

// Limit is the most rows that the model, or the answer to a query, may hold.
func (m *Model) Limit() int { return m.limit }

// Vocabulary reads terms as this model does. terms is the dictionary's own, or a scratch layer.
func (m *Model) Vocabulary(terms *intern.Terms) program.Vocabulary {
	return program.Vocabulary{Dict: m.Dict, Terms: terms, Tables: &m.Tables}
}

// Judge returns a new finder of the model's nogoods.
func (m *Model) Judge() *nogood.Judge { return nogood.NewJudge(m.Dict, m.Tables, &m.Tables, m.Marked) }

// Table returns the table of another kind about a relation's tuples.
func (m *Model) Table(relation intern.Relation, kind intern.Kind) *table.Table {
	return m.Tables.Get(m.Dict.Twin(relation, kind))
}

// Settle returns the model of other premises, at the cost of the difference. It is bound by m's meter, and the result by none.
func (m *Model) Settle(seen []premise.Context, boundary []intern.Term) (*Model, Work, error) {
	if m.Follows(seen) && slices.Equal(boundary, m.Boundary) {
		return m.Metered(nil), Work{}, nil
	}
	bound := m.meterOrNone()
	bound.Base(m.Bytes())
	var next *Model
	var work Work
	try := func(from *Model, maxDoubted int) error {
		s := newSettle(from, seen, boundary, bound)
		s.state.MaxDoubted, s.state.Work.Steps = maxDoubted, work.Steps
		defer func() { work = s.state.Work }()
		return bound.Try(func() {
			bound.Allow(m.Rows)
			s.run()
			if s.needsFreshStart() {
				spent := s.state.Work.Steps
				s = newSettle(Empty(m.Dict, m.limit), seen, boundary, bound)
				s.state.Work.Steps = spent
				s.run()
			}
			next = s.finish()
		})
	}
	// Where much is going, deriving what is left is quicker than checking each fact, and needs no queue of them.
	// But it shares no page with m, so there may be room only for the checks.
	err := try(m, max(leastLandslide, m.Rows/landslideShare))
	landslide := errors.Is(err, fixpoint.ErrLandslide)
	if landslide || work.Doubted >= fixpoint.WeighEvery && meter.LackedMemory(err) {
		err = try(Empty(m.Dict, m.limit), 0)
	}
	if _, refused := errors.AsType[*meter.Refusal](err); landslide && refused {
		err = try(m, 0)
	}
	return next, work, err
}

// A landslide doubts one row in landslideShare of a model, and at least leastLandslide.
const (
	landslideShare = 8
	leastLandslide = 1 << 20
)

// Follows reports whether these are the very premises that the model was settled on.
func (m *Model) Follows(seen []premise.Context) bool { return slices.Equal(seen, m.Seen) }

func (m *Model) state(bound *meter.Meter) fixpoint.State {
	return fixpoint.State{
		Dict: m.Dict, Terms: &m.Dict.Terms, Draft: table.Draft{Set: m.Tables}, Summary: m.Summary, MaxRows: m.limit, Meter: bound,
	}
}
