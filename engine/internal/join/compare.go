package join

import (
	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
)

// ranks keeps those of recent terms, since a join compares the same ones many times.
type ranks struct {
	recent []rankedTerm
	misses int
}

type rankedTerm struct {
	place float64
	term  intern.Term
	scale expr.Scale
}

// rank is that of a formula's value.
func (r *Runner) rank(f *Formula) expr.Rank {
	const leastKept, mostKept = 1 << 6, 1 << 15
	switch f.Operator {
	case "":
	case firstAddress:
		first, _ := r.value(f.Operands[0]).AddressRanks()
		return first
	case lastAddress:
		_, last := r.value(f.Operands[0]).AddressRanks()
		return last
	default:
		return r.value(f).Rank()
	}
	term, kept := r.Values[f.Slot], &r.ranks
	if n := len(kept.recent); n > 0 {
		if at := &kept.recent[int(term)&(n-1)]; at.term == term {
			return expr.Rank{Place: at.place, Scale: at.scale}
		}
	}
	rank := expr.Of(r.Terms.Expr(term)).Rank()
	if kept.misses++; kept.misses > max(leastKept, 2*len(kept.recent)) && len(kept.recent) < mostKept {
		kept.recent = make([]rankedTerm, max(leastKept, 8*len(kept.recent)))
	}
	if n := len(kept.recent); n > 0 {
		kept.recent[int(term)&(n-1)] = rankedTerm{rank.Place, term, rank.Scale}
	}
	return rank
}

// compare runs a test. One of terms alone that lie on one scale needs no more than their ranks.
func (r *Runner) compare(goal *Goal) bool {
	if operands := goal.Formula.Operands; goal.ofTerms != (expr.Direction{}) {
		last, holds := r.rank(operands[0]), true
		for i := 1; i < len(operands) && last.Scale != expr.NoScale; i++ {
			next := r.rank(operands[i])
			if holds = holds && goal.ofTerms.Holds(last.Place, next.Place); next.Scale != last.Scale {
				next.Scale = expr.NoScale
			}
			last = next
		}
		if last.Scale != expr.NoScale {
			return holds
		}
	}
	return r.noted(r.value(goal.Formula)).Lenient().True()
}
