package expr_test

import (
	"testing"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestRanksOrderAsTheComparisonsDo(t *testing.T) {
	terms, err := sentence.ParseAll(`0 -1 -0.5 0.1 0.10000000000001 0.1000000000000000001 999999999999999 9007199254740992 9007199254740993
		|1| |01| |1.0| |1.2| |1.10| 1.2.0 1.2.0.0 1.2.0.0.0 1.8190.0 1.8191.0 1.8192.0 1..2 |1.| 1.2-rc1 v1.2 "1.2" 2Gi n/a || |20260301|
		2026-03-01 2026-03-01T00:00:00Z 2026-03-01T02:00+02:00 2026-03-01T00:00:00.000001Z 2026-03-01T00:00:00.000000001Z 9999-12-31 2026-03`)
	if err != nil {
		t.Fatal(err)
	}
	scales := map[expr.Scale]bool{}
	for _, a := range terms {
		for _, b := range terms {
			x, y := expr.Of(a).Rank(), expr.Of(b).Rank()
			if x.Scale == expr.NoScale || x.Scale != y.Scale {
				continue
			}
			scales[x.Scale] = true
			for _, name := range []string{vocab.LessThan, vocab.LessThanOrEqualTo, vocab.GreaterThan, vocab.GreaterThanOrEqualTo} {
				if v := expr.Apply(name, expr.Of(a), expr.Of(b)); v.Fault() != nil || v.True() != expr.DirectionOf(name).Holds(x.Place, y.Place) {
					t.Errorf("(%s %s %s) is %t, with the fault %v, and their ranks are %v and %v", name, a, b, v.True(), v.Fault(), x, y)
				}
			}
		}
	}
	if len(scales) != 3 {
		t.Errorf("the terms lie on the scales %v", scales)
	}
}
