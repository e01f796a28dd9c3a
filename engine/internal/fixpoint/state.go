// Package fixpoint derives and withdraws over labelled tables, until they follow one program.
//
// It knows nothing of premises as written, of merges or of reports. It is told which
// stated rows changed, and keeps the invariant of table.Label: every believed row
// has a support made of rows with better labels.
package fixpoint

import (
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// State is tables on their way to a fixpoint. Its methods must be called within Meter.Run,
// and if they are stopped it is fit only to be dropped.
type State struct {
	Dict *intern.Dictionary
	// Terms is the dictionary's own, or a scratch layer over them.
	Terms   *intern.Terms
	Draft   table.Draft
	Summary Summary
	MaxRows int
	// MaxDoubted, unless it is 0, is how many rows may be doubted before the work stops with ErrLandslide.
	MaxDoubted int
	// SharesLabels says that others go by the labels, as in a composition. Then a fact keeps its own while it stands.
	SharesLabels bool
	Meter        *meter.Meter
	Work         Work
	Scratch      table.Scratch
}

// Summary is what is kept beside the tables from one settle to the next.
type Summary struct {
	// Undecided has, for each relation that the well-founded model leaves open, all that it could hold.
	Undecided table.Set
	// Rows counts the rows that passes keep, of every kind.
	Rows int
	// Tallies only save work, so they need not be kept.
	Tallies join.Tallies

	Declared bool // some built-in predicate has a table
	Marked   bool // one of them is a mark
	Apart    bool // one of those holds types apart, so the Members table is kept
	Denials  bool // some denial has a table
	Open     bool // Undecided is not empty
	Tense    bool // a loop settled some of its own grounds
}

// Contestable reports whether any fact could be a member of a nogood.
func (s *Summary) Contestable() bool { return s.Marked || s.Denials }

// Work counts what a settle did.
type Work struct {
	Edits, Doubted, Region, Derived, Defeats, Rounds, Steps int
}

// Changes are the facts that a pass must look at, by fact relation.
type Changes struct {
	Restated table.Batches // their premises changed
	Unhidden table.Batches // an except of them came or went
	Suspects table.Batches // they may have been defeated, or released
}

// Advance makes one pass: it brings tables that follow the program from up to the program to, and
// up to the changes. It leaves in changes the suspects that it met too late, for another pass.
func (s *State) Advance(from, to *program.Program, changes *Changes) {
	p := s.newPass(from, to)
	p.relabels = !s.SharesLabels
	p.tallying = &join.Tallying{Latest: s.Summary.Tallies, Draft: &s.Draft}
	p.seed(*changes)
	*changes = Changes{}
	p.run()
	changes.Suspects, s.Summary.Tallies = p.late, p.tallying.Latest
}

// IndexMembers begins the table in which a symbol's types can be looked up.
func (s *State) IndexMembers() {
	s.Summary.Apart = true
	members := table.Rows{Width: 2}
	for relation, rows := range s.Draft.All() {
		if shape := s.Dict.Shape(relation); IsType(shape) {
			for tuple := range rows.Prefixed() {
				members.Add([]intern.Term{tuple[0], shape.Predicate}, 0)
			}
		}
	}
	members.Distinct(&s.Scratch)
	s.Draft.Merge(s.Dict.Members, &members, table.Offered)
}

// IsType reports whether a relation holds unary facts.
func IsType(shape intern.Shape) bool {
	return shape.Kind == intern.Fact && !shape.Denied && shape.Width == 1
}
