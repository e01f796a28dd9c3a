// Package doubt finds the signs that a rule does not mean what its author thinks, and the reads that could rest on them.
//
// A match of a rule's body is true, false or unsure. It is unsure if no goal is false, and one has a bad
// operand or holds only by taking two lookalikes as one. Each such match of a forward rule is a doubt. A Set
// keeps them up from the difference between two models, and looks at a rule only once a run of it has met a bad
// operand, or its columns hold terms of kinds that could look alike. So a correct program pays next to nothing.
//
// What those matches would conclude is tainted: neither believed nor not. A read carries that through the rules, with a
// blank for each unknown term, and is doubtful if it has an unsure match for an answer that has no true one.
package doubt

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The kinds of doubt.
const (
	Comparison   = "comparison"
	Operand      = "operand"
	VersionOrder = "version-order"
	Lookalike    = "lookalike"
	Length       = "length"
	Misfit       = "misfit"
	Backward     = "backward"
	Refused      = "refused"
)

// Doubt is one doubt, spelled.
type Doubt struct {
	Kind string
	// Rule is zero for a doubt in a query itself.
	Rule     sentence.Expr
	RuleName string
	// Goal is where the doubt arises, filled in.
	Goal          sentence.Expr
	Facts         []sentence.Expr
	Cause, Remedy string
	// Shard is where it arose, if that is another leaf.
	Shard string
}

// Compare orders doubts by content.
func (d Doubt) Compare(other Doubt) int {
	return cmp.Or(sentence.Compare(d.Rule, other.Rule), slices.CompareFunc(d.Facts, other.Facts, sentence.Compare),
		cmp.Compare(d.Kind, other.Kind), sentence.Compare(d.Goal, other.Goal), cmp.Compare(d.Shard, other.Shard))
}

// Beliefs are what this package reads of a model.
type Beliefs struct {
	Dict    *intern.Dictionary
	Tables  table.Set
	Program *program.Program
	// Marked says that some declaration could convict a fact.
	Marked bool
	// Tense says that some loop through a defeat or a guard has settled its own grounds.
	Tense bool
	// Leaf says that some premises are imports, which could rest on the leaf's own conclusions.
	Leaf bool
}

func (b *Beliefs) vocabulary(terms *intern.Terms) program.Vocabulary {
	return program.Vocabulary{Dict: b.Dict, Terms: terms, Tables: &b.Tables}
}

// blank stands in a tuple, or a slot, for a term that is not known.
const blank intern.Term = 0

func believed(label table.Label) bool { return label < table.Defeated }
