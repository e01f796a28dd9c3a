package sentence_test

import (
	"testing"

	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestAPointIsKeptOnlyWhereTextIsWanted(t *testing.T) {
	for written, printed := range map[string]string{
		"2.0":                                    "2",
		"(not (version app 2.0))":                "(not (version app 2))",
		"(test 2.0)":                             "(test 2)",
		"(lessThan (+ ?x 1.0) 2.0)":              "(lessThan (+ ?x 1) 2)",
		"(agg/count ?n ?x (contains ?x 2.0))":    "(agg/count ?n ?x (contains ?x 2))",
		"(evaluate ?r (substring 1.0 2.0))":      "(evaluate ?r (substring 1.0 2))",
		"(and (test (not (contains ?x 2.00))))":  "(and (test (not (contains ?x 2.0))))",
		"(agg/max ?m (version deb 2.0) (p 2.0))": "(agg/max ?m (version deb 2.0) (p 2))",
		"(lessThan (version deb ?v) 2.0)":        "(lessThan (version deb ?v) 2.0)",
	} {
		if e, err := sentence.Parse(written); err != nil || e.String() != printed {
			t.Errorf("%s prints as %s, want %s: %v", written, e, printed, err)
		}
	}
}
