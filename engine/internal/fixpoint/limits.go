package fixpoint

import (
	"cmp"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Only recursion through evaluate can go on for ever. These limits catch it long before the size limit would.
const (
	MaxComputedDepth = 100_000
	MaxComputedFacts = 5_000_000
	// Each step keeps its own copy of the text, so one that grew a byte at a time to the limit of a term would take gigabytes.
	MaxGrownText, MaxAllGrownText = 8 << 10, 256 << 20
)

// task is a clause, as the meter sees it.
type task struct {
	clause *program.Clause
	dict   *intern.Dictionary
}

// Rule is the stated rule's identity. Clauses that the engine adds are told apart by their heads.
func (t task) Rule() uint32 {
	if origin := t.clause.Origin; origin != nil && origin.Identity != 0 {
		return origin.Identity
	}
	return ^uint32(t.clause.Head)
}

func (t task) Blame() meter.Blame { return meter.Blame{Subject: t.subject(), Slip: t.clause.Slip()} }

func (t task) subject() string {
	switch origin := t.clause.Origin; {
	case origin == nil:
		return "deriving " + nameOf(t.dict, t.dict.Shape(t.clause.Head))
	case origin.Spelling == 0:
		return "the declaration " + origin.Rule.Body.Goals[0].Written.String()
	default:
		return "the rule " + join.Abridge(t.dict.Spelled(origin.Spelling).Written.String())
	}
}

func nameOf(dict *intern.Dictionary, shape intern.Shape) string {
	if shape.Kind == intern.Generated || shape.Predicate == 0 {
		return "the matches of a rule"
	}
	return sentence.Symbol(dict.Text(shape.Predicate)).String()
}

// earn books rows that came or went as the fruit of the clauses that conclude them.
func (p *pass) earn(r *relation, rows int) {
	worth := meter.StepsPerResult
	if r.node.Inner {
		worth = meter.StepsPerRecursiveResult
	}
	p.meter.Earn(&r.account, rows*worth)
}

func (p *pass) refuseTooMany(r *relation) {
	const tooMany = "more than %d facts would follow, the last of them about %s"
	if r.concluder == nil {
		p.meter.Refuse(0, tooMany+"; state fewer, or raise the limit", p.maxRows, nameOf(p.dict, r.shape))
	}
	t := task{r.concluder, p.dict}
	blame := t.Blame()
	p.meter.Refuse(t.Rule(), tooMany+", by %s; %s", p.maxRows, nameOf(p.dict, r.shape), blame.Subject, cmp.Or(blame.Slip, "narrow it, or raise the limit"))
}

// checkEnding is for each firing of a clause that recurses through evaluate.
func (p *pass) checkEnding(r *runner, label table.Label) {
	t, grown := r.task, r.GrownText()
	r.grownText += grown
	if table.Depth(label) > firstDepth+MaxComputedDepth || p.draft.Get(r.head.id).Len() > MaxComputedFacts {
		p.meter.Refuse(t.Rule(), "%s recurses through evaluate past %d steps or %d facts, and seems not to end; bound it with a comparison such as (lessThan ?n 1000)",
			t.subject(), MaxComputedDepth, MaxComputedFacts)
	}
	if grown > MaxGrownText || r.grownText > MaxAllGrownText {
		p.meter.Refuse(t.Rule(), "%s recurses through evaluate to text of more than %d KiB, or %d MiB in all, and seems not to end; "+
			"bound it with a comparison such as (lessThan (length ?text) 1000)", t.subject(), MaxGrownText>>10, MaxAllGrownText>>20)
	}
}
