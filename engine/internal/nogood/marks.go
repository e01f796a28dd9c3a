package nogood

import (
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// IsMark is vocab.Marks.Has.
func IsMark(name string) bool { return vocab.Marks.Has(name) }

// Separates is vocab.Separators.Has.
func Separates(name string) bool { return vocab.Separators.Has(name) }

// JudgedByTaxonomy reports whether a mark's own facts can be members of a nogood that genl edges convict.
func JudgedByTaxonomy(name string) bool {
	return vocab.LengthOf(name) != 0 || name == vocab.Arity || name == vocab.Disjoint || name == vocab.Orthogonal
}

// Count reads a term as a position or a length.
func Count(terms *intern.Terms, term intern.Term) (int, bool) {
	n, err := strconv.Atoi(terms.Text(term))
	return n, err == nil && n >= 0 && terms.Expr(term).String() == terms.Text(term) && !terms.IsSymbol(term)
}
