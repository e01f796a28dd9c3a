package form

import (
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// shortTerm is so few bytes that MaxTerms of them are far within the limit on size.
const shortTerm = 1 << 10

// BarePredicate returns a fact's predicate if the fact is written bare and is not built in, and otherwise "".
func BarePredicate(e sentence.Expr, st *Statement) string {
	if name := st.Fact.Predicate.Text(); st.Rule == nil && len(st.Fact.Args) > 0 && e.Head() == name && !vocab.Builtin(name) && !vocab.Reserved(name) && len(name) <= shortTerm {
		return name
	}
	return ""
}

// Like reports whether e surely passes the checks that a bare fact of that predicate and length did, as the next row of a table would.
func Like(e sentence.Expr, predicate string, length int) bool {
	items := e.Items()
	return len(items) == length+1 && e.Head() == predicate && LikeTerms(items) == len(items)
}

// LikeTerms counts the first terms that surely pass those checks.
func LikeTerms(terms []sentence.Expr) int {
	for i := range terms {
		term := &terms[i]
		if kind := term.Kind(); kind < sentence.KindSymbol || kind > sentence.KindNumber || term.IsBlank() || len(term.Text()) > shortTerm {
			return i
		}
	}
	return len(terms)
}
