package fixpoint

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// A doubted fact may have a sound support whose labels are merely worse than its own. Removing it would take down all
// that rests on it, only to derive that again. So the support's own proof is given better labels instead, which
// can never harm another fact. Derived facts begin at firstDepth to leave room for that.

const (
	firstDepth = 1 << 14
	// A rescue tries this many supports of the doubted fact, and this many of each fact under them.
	rescueSupports, proofSupports = 32, 4
	// Failed rescues may take rescueSteps, and one step for every rescueShare of the withdrawal's others.
	rescueSteps, rescueShare = 30_000, 8
)

// derived is the label for the conclusion of a firing.
func derived(firing table.Label) table.Label { return max(firing, table.Standing(firing)+firstDepth) }

// rescuer is the rescues of one withdrawal.
type rescuer struct {
	pass *pass
	// shaky are the facts that are being proved, or could not be.
	shaky  map[string]bool
	credit int
	spent  int // by the rescue at hand
	key    []byte
}

// support is the rows that one firing matched: each a relation, then its tuple.
type support struct {
	label table.Label
	rows  []uint32
}

// rescue tries to give a fact a support of better labels than its own. All facts with such labels must be final.
func (x *rescuer) rescue(r *relation, tuple []intern.Term, label table.Label) bool {
	if x.credit <= 0 || table.Depth(label) < 2 {
		return false
	}
	if x.shaky == nil {
		x.shaky = map[string]bool{}
	}
	x.spent = 0
	if x.prove(r, tuple, label, table.Standing(label)+table.Default, rescueSupports) {
		return true
	}
	x.credit -= x.spent
	return false
}

// prove looks among a fact's firings under bound for one whose rows can all be given labels better than label.
func (x *rescuer) prove(r *relation, tuple []intern.Term, label, bound table.Label, tries int) bool {
	key := string(x.keyOf(r, tuple))
	x.shaky[key] = true
	proved := slices.ContainsFunc(x.supports(r, tuple, bound, tries), func(s support) bool {
		for rows := s.rows; len(rows) > 0; {
			below := x.pass.relation(intern.Relation(rows[0]))
			if !x.lower(below, rows[1:][:below.shape.Width], label-1) {
				return false
			}
			rows = rows[1+below.shape.Width:]
		}
		return true
	})
	if proved {
		delete(x.shaky, key)
	}
	return proved
}

// lower gives a believed fact that label or a better one, along a proof that passes through nothing shaky.
func (x *rescuer) lower(r *relation, tuple []intern.Term, label table.Label) bool {
	p := x.pass
	was := p.label(r, tuple)
	if was <= label {
		return true
	}
	if table.Depth(label) == 0 || x.spent > x.credit || x.shaky[string(x.keyOf(r, tuple))] || r.barred(tuple) ||
		was >= table.Default && r.stratum == p.stratum && p.defeatable(r) && p.defeated(r, tuple, was) {
		return false
	}
	if r.base(tuple) > label && !x.prove(r, tuple, label, was, proofSupports) {
		return false
	}
	p.draft.Put(r.id, tuple, label)
	return true
}

func (x *rescuer) keyOf(r *relation, tuple []intern.Term) []byte {
	x.key = binary.LittleEndian.AppendUint32(x.key[:0], uint32(r.id))
	for _, term := range tuple {
		x.key = binary.LittleEndian.AppendUint32(x.key, term)
	}
	return x.key
}

// supports lists some firings whose rows have labels better than bound, best first.
func (x *rescuer) supports(r *relation, tuple []intern.Term, bound table.Label, most int) []support {
	const stepsPerRow = 8
	var found []support
	for _, clause := range r.node.Clauses {
		if clause.Cap >= bound || len(found) == most {
			continue
		}
		run := x.pass.runner(clause, listing)
		before := run.Steps
		run.Bound = min(bound, boundOf(clause))
		run.Emit = func(label table.Label) bool {
			s := support{label: label}
			for _, goal := range clause.Body.Goals {
				if goal.Kind == join.Match {
					s.rows = append(append(s.rows, uint32(run.Matched(goal).Relation)), run.Tuple(goal.Args)...)
				}
			}
			found = append(found, s)
			return len(found) < most
		}
		run.Run(clause.Backward(), tuple, table.Monotonic)
		x.spent += run.Steps - before
	}
	x.spent += stepsPerRow * (1 + len(found))
	slices.SortStableFunc(found, func(a, b support) int { return cmp.Compare(a.label, b.label) })
	return found
}
