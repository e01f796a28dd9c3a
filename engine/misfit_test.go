package engine_test

import (
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestAConstantInADifferentMustFitItsVariablesColumn(t *testing.T) {
	const table = "(set/table staff [id symbol] [status (oneOf active suspended)])"
	const rule = "(implies (and (staff ?u ?s) (different ?s suspnded)) (allowed ?u))"
	for stated, written := range map[string]string{table: rule, rule: table} {
		_, _, err := knowing(t, stated).Apply(engine.Write{Assert: []sentence.Expr{mustParse(written)}})
		if codeOf(err) != sentence.Malformed || !strings.Contains(err.Error(), "not suspnded") {
			t.Errorf("%s after %s gives %v", written, stated, err)
		}
	}
	mended := knowing(t, table+"(staff amy suspended) (staff bob active)"+strings.ReplaceAll(rule, "suspnded", "suspended"))
	if _, rows := rowsOf(t, readerIn(t, mended, ""), "(allowed ?u)"); len(rows) != 1 || rows[0][0].Text() != "bob" {
		t.Errorf("the mended rule allows %v", rows)
	}
}
