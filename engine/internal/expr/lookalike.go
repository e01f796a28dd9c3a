package expr

import (
	"golang.org/x/text/unicode/norm"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Alike reports whether two terms are of different kinds and a person would read them as one: 1001 and |1001|, 3.1 and |3.10|, db1 and "db1".
func Alike(aKind sentence.Kind, a string, bKind sentence.Kind, b string) bool {
	switch {
	case aKind == bKind:
		return false
	case a == b:
		return true
	case aKind == sentence.KindNumber || bKind == sentence.KindNumber:
		x, xIsNumber := sentence.Number(a)
		y, yIsNumber := sentence.Number(b)
		return xIsNumber && yIsNumber && x.Equal(y)
	}
	return norm.NFC.String(a) == norm.NFC.String(b) // |3.10| and "3.1" are two versions
}

func lookalikes(a, b Value) *Fault {
	if !Alike(a.term.Kind(), a.text(), b.term.Kind(), b.text()) {
		return nil
	}
	return fault(Lookalike, "%s and %s look alike and are not one term", "spell them alike, or compare (string ?x) on each side", a, b)
}
