package form

import (
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// BarePredicate returns a fact's predicate if the fact is written bare and is not built in, and otherwise "".
func BarePredicate(e sentence.Expr, st *Statement) string {
	if name := st.Fact.Predicate.Text(); st.Rule == nil && len(st.Fact.Args) > 0 && e.Head() == name && !vocab.Builtin(name) && !vocab.Reserved(name) {
		return name
	}
	return ""
}

// Like reports whether e surely passes the checks that a bare fact of that predicate and length did, as the next row of a table would.
func Like(e sentence.Expr, predicate string, length int) bool {
	const short = 1 << 10 // MaxTerms of these are far within the limit on size
	items := e.Items()
	if len(items) != length+1 || e.Head() != predicate || len(predicate) > short {
		return false
	}
	for i := range items {
		item := &items[i]
		if kind := item.Kind(); kind < sentence.KindSymbol || kind > sentence.KindNumber || item.IsBlank() || len(item.Text()) > short {
			return false
		}
	}
	return true
}
