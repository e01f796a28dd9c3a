package nogood

import (
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/intern"
)

var marks = []string{
	"disjoint", "covering", "separating", "partition", "disjoint_metatype", "sibling_disjoint",
	"siblingDisjointException", "orthogonal", "functional", "functionalInArg", "unique",
	"asymmetric", "anti_symmetric", "irreflexive", "anti_transitive",
	"arity", "arityMin", "variable_arity", "transitiveInArg", "transitiveInArgInverse",
}

// IsMark reports whether a predicate's facts can be the grounds of a nogood, as genl edges can.
func IsMark(name string) bool { return namedLengths[name] != 0 || slices.Contains(marks, name) }

// Separates reports whether a mark can hold two types apart.
func Separates(name string) bool {
	return slices.Contains([]string{"disjoint", "separating", "partition", "disjoint_metatype", "sibling_disjoint"}, name)
}

// JudgedByTaxonomy reports whether a mark's own facts can be members of a nogood that genl edges convict.
func JudgedByTaxonomy(name string) bool {
	return namedLengths[name] != 0 || name == "arity" || name == "disjoint" || name == "orthogonal"
}

// Count reads a term as a position or a length.
func Count(terms *intern.Terms, term intern.Term) (int, bool) {
	n, err := strconv.Atoi(terms.Text(term))
	return n, err == nil && n >= 0 && terms.Expr(term).String() == terms.Text(term) && !terms.IsSymbol(term)
}
