package expr

import (
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestTheReaderKnowsWhichOperandsAreText(t *testing.T) {
	decimal, _ := sentence.Number("1.5")
	for name, f := range functions {
		for i, o := range f.operands {
			fault := o.check(Of(decimal))
			if text := fault != nil && strings.Contains(fault.Cause, "decimal number"); text != vocab.WantsText(name, i+1) {
				t.Errorf("operand %d of %s: its check and WantsText disagree", i+1, name)
			}
		}
	}
}
