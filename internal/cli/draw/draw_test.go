package draw

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func fact(name string) sentence.Expr { return sentence.Literal("p", sentence.Symbol(name)) }

func TestTreeSpellsASharedStepOnce(t *testing.T) {
	got := Tree([]*Node{Proof([]engine.Step{
		{Sentence: fact("top"), By: engine.ByRule, Rule: fact("rule"), From: []int{1, 1}},
		{Sentence: fact("middle"), By: engine.ByReading, From: []int{2}, Shard: "north"},
		{Sentence: fact("base"), By: engine.ByPremise, Strength: engine.Monotonic, Stated: []engine.StatedPremise{{Premise: engine.Premise{Context: "CxLab", Source: "scan"}}}},
	})})
	want := `(p top)  [default, derived]
│  by (p rule)
├─ (p middle)  [default, read along genl on north]
│  └─ (p base)  [monotonic, stated in CxLab from "scan"]
└─ (p middle)  [proved elsewhere in this tree]
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestALongProofPrintsWholeInLinearSpace(t *testing.T) {
	const length = 20_000
	steps := make([]engine.Step, length)
	for i := range steps[:length-1] {
		steps[i] = engine.Step{Sentence: fact("link"), By: engine.ByRule, From: []int{i + 1}}
	}
	steps[length-1] = engine.Step{Sentence: fact("base"), By: engine.ByPremise}
	for name, format := range map[string]func([]*Node) string{"tree": Tree, "graphviz": Graphviz, "mermaid": Mermaid} {
		if got := format([]*Node{Proof(steps)}); len(got) > 200*length || !strings.Contains(got, "(p base)") {
			t.Errorf("%s: %d bytes for %d steps, or the last step is missing", name, len(got), length)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	nodes := []*Node{{Title: "\"]; <b>\\N&lt;\x1b[2J\n`x`"}}
	for _, c := range []struct{ got, want string }{
		{Tree(nodes), "\"]; <b>\\N&lt;\\x1b[2J\\n`x`\n"},
		{Graphviz(nodes), `n0 [label="\"]; <b>\\N&amp;lt;\\x1b[2J\\n` + "`x`\"];\n"},
		{Mermaid(nodes), `n0["#34;#93;#59; #60;b#62;#92;N#38;lt#59;#92;x1b#91;2J#92;n#96;x#96;"]` + "\n"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("got %q, want it to hold %q", c.got, c.want)
		}
	}
}
