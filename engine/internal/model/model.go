// Package model keeps what one reader believes, and moves it from one set of premises to another.
//
// A settle first restates the changed premises under the reader's excepts and
// merges. Then it makes passes: the monotonic facts, then each stratum of
// defaults. A pass works with one program; if it changes a declaration, the
// program is compiled again and another pass follows. Last come the reports,
// which may find merges and so start it all again.
package model

import (
	"slices"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"github.com/tenet-kb/tenet/engine/internal/intern"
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
	// Undecided has, for each relation that the well-founded model leaves open, all that it could hold.
	Undecided table.Set
	// Facts counts believed facts, Rows the rows of every kind, and Conflicted the members of conflicts.
	Facts, Rows, Conflicted int

	limit    int
	builtins []intern.Relation // the fact relations of built-in predicates that have tables
	marked   bool              // some of them are marks
	apart    bool              // some of those hold types apart, so the Members table is kept
	denials  bool              // some denial has a table
	open     bool              // Undecided is not empty
	tense    bool              // a loop settled some of its own grounds
	links    *iradix.Tree[*link]
	actual   *table.Set // what is believed, if this model only supposes
}

// Imports names the context of a leaf's imported facts. No real context has that name.
const Imports intern.Term = 0

// Work counts what a settle did.
type Work struct {
	Edits, Region, Derived, Defeats, Rounds, Steps int
}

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
func (m *Model) Judge() *nogood.Judge { return nogood.NewJudge(m.Dict, m.Tables, &m.Tables, m.marked) }

// Table returns the table of another kind about a relation's tuples.
func (m *Model) Table(relation intern.Relation, kind intern.Kind) *table.Table {
	return m.Tables.Get(m.Dict.Twin(relation, kind))
}

// Settle returns the model of other premises, at the cost of the difference.
func (m *Model) Settle(seen []premise.Context, boundary []intern.Term) (*Model, Work, error) {
	if slices.Equal(seen, m.Seen) && slices.Equal(boundary, m.Boundary) {
		return m, Work{}, nil
	}
	s := newSettle(m, seen, boundary)
	if s.run(); s.err == nil && s.needsFreshStart() {
		spent := s.work.Steps
		s = newSettle(Empty(m.Dict, m.limit), seen, boundary)
		s.run()
		s.work.Steps += spent
	}
	if s.err != nil {
		return nil, s.work, s.err
	}
	return s.finish(), s.work, nil
}
