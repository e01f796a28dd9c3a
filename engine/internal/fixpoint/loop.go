package fixpoint

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Derived edges and generators can close a cycle through a guard or a defeat.
// Such a stratum is not updated but evaluated again, by the alternating fixpoint:
// what is possible given what is certain, then what is certain given what is
// possible, until both rest. Where they differ, the later strata are evaluated so too.

// seedLoops marks the strata that must be evaluated again whatever else changed.
func (p *pass) seedLoops() {
	if p.summary.Open {
		p.redoFrom(0)
	}
	if p.summary.Tense || p.program != p.settled {
		for stratum := range p.program.Loops {
			p.agenda(stratum).redo = true
		}
	}
	if p.program != p.settled && len(p.settled.Loops) > 0 {
		unlooped := map[int]bool{}
		for _, stratum := range slices.Sorted(maps.Keys(p.settled.Loops)) {
			for _, id := range p.settled.Loops[stratum] {
				p.redo(p.relation(id))
				unlooped[p.relation(id).stratum] = true
			}
		}
		p.redoStrata(func(stratum int) bool { return unlooped[stratum] })
	}
	p.summary.Open, p.summary.Tense, p.summary.Undecided = false, false, table.Set{}
}

func (p *pass) redo(r *relation) {
	p.enlist(r)
	p.agendas[r.stratum].redo = true
}

func (p *pass) redoStrata(chosen func(stratum int) bool) {
	for id, node := range p.program.Relations() {
		if id != 0 && chosen(node.Stratum) {
			p.redo(p.relation(id))
		}
	}
}

func (p *pass) redoFrom(first int) {
	p.redoStrata(func(stratum int) bool { return stratum >= first })
	for id := range p.draft.All() {
		if p.program.Node(id) == nil && p.dict.Shape(id).Kind == intern.Fact {
			p.redo(p.relation(id))
		}
	}
}

// alternation is the evaluation of one such stratum.
type alternation struct {
	pass    *pass
	members []*relation
	// certain and possible hold the monotonic rows of the stratum, over the two bounds of the earlier ones.
	certain, possible table.Set
	rows              int
}

func (p *pass) alternate(a *agenda) {
	a.redo = true
	for _, id := range p.program.Loops[p.stratum] {
		p.enlist(p.relation(id))
	}
	x := alternation{pass: p, members: a.relations}
	x.clearDefaults()
	lower, upper := x.wellFounded()
	for forced := true; forced && p.loops(); {
		open := x.openDefeats(lower, upper)
		if len(open) == 0 {
			break
		}
		forced = x.forceOneDefeat(open)
		lower, upper = x.wellFounded()
	}
	p.retireRunners()
	p.setJudge(nil)
	p.guards, p.nested, p.forced = &p.draft.Set, nil, table.Draft{}
	x.conclude(lower, upper)
}

func (x *alternation) clearDefaults() {
	p := x.pass
	for _, r := range x.members {
		for tuple, label := range p.draft.FreezeOne(r.id).Prefixed() {
			if label >= table.Default {
				p.put(r, tuple, table.Absent)
			}
		}
		p.touch(r)
	}
	x.certain, x.rows = p.draft.Freeze(), p.summary.Rows
	x.possible = x.certain
	for id, rows := range p.summary.Undecided.All() {
		x.possible = x.possible.With(id, rows)
	}
}

// wellFounded returns what is certain and what is possible.
func (x *alternation) wellFounded() (lower, upper table.Set) {
	p := x.pass
	lower, above := x.certain, &x.possible
	if p.loops() {
		above = join.Everything
	}
	// An aggregate can keep the bounds from closing in, so the rounds are counted.
	for round, most := 0, 0; ; round++ {
		upper = x.evaluate(x.possible, lower, above)
		next := x.evaluate(x.certain, upper, new(lower))
		if round == 0 {
			p.summary.Tense = p.summary.Tense || p.loops() && x.differ(next, upper) > 0
			most = 16 + 2*x.differ(x.certain, upper)
		}
		rests := x.differ(next, upper) == 0 || round > 0 && x.differ(lower, next)+x.differ(*above, upper) == 0
		lower, above = next, new(upper)
		if rests || !p.loops() || round > most {
			break
		}
	}
	return lower, upper
}

// evaluate returns the least model over start, with guards and defeats judged by what is assumed.
func (x *alternation) evaluate(start, assumed table.Set, nested *table.Set) table.Set {
	p := x.pass
	p.retireRunners()
	p.setJudge(nil)
	p.draft.Freeze()
	p.draft.Set, p.guards, p.nested, p.summary.Rows = start, &assumed, nested, x.rows
	for _, r := range x.members {
		for tuple, label := range r.stated.Prefixed() {
			p.offer(r, tuple, label)
		}
	}
	for _, r := range x.members {
		p.fireWhole(r.node.Clauses)
	}
	p.saturate()
	return p.draft.Freeze()
}

// differ counts the stratum's rows that one set believes and the other does not.
func (x *alternation) differ(a, b table.Set) (count int) {
	x.eachDifference(a, b, func(*relation, []intern.Term, table.Label) { count++ })
	return count
}

// eachDifference visits those rows, with their labels in b.
func (x *alternation) eachDifference(a, b table.Set, visit func(*relation, []intern.Term, table.Label)) {
	for _, r := range x.members {
		table.Diff(a.Get(r.id), b.Get(r.id), func(tuple []intern.Term, inA, inB table.Label) {
			if (inA < table.Defeated) != (inB < table.Defeated) {
				visit(r, tuple, inB)
			}
		})
	}
}

// openDefeats lists the losers of the undecided defeats, in the order in which they print.
func (x *alternation) openDefeats(lower, upper table.Set) []nogood.Fact {
	p := x.pass
	judge := nogood.NewJudge(p.dict, upper, &upper, p.summary.Marked)
	losers := map[string]nogood.Fact{}
	x.eachDifference(lower, upper, func(r *relation, tuple []intern.Term, label table.Label) {
		f := nogood.Fact{Relation: r.id, Tuple: slices.Clone(tuple), Label: label}
		if r.judged != 0 && label < table.Defeated && !judge.Firm(f) && judge.Defeats(f) {
			losers[p.dict.Sentence(r.id, tuple).String()] = f
		}
	})
	var open []nogood.Fact
	for _, text := range slices.Sorted(maps.Keys(losers)) {
		open = append(open, losers[text])
	}
	return open
}

// forceOneDefeat puts in force the first defeat that bears on its own grounds: one that decides
// them, alone or as the last of the open defeats. Any other only waits on a loop, and is not its to break.
func (x *alternation) forceOneDefeat(open []nogood.Fact) bool {
	p := x.pass
	var decidedByAll func(nogood.Fact) bool
	for i, loser := range open {
		inLoop := x.suppose(open[i : i+1])(loser)
		if !inLoop && len(open) > 1 {
			if decidedByAll == nil {
				decidedByAll = x.suppose(open)
			}
			inLoop = decidedByAll(loser) && !x.suppose(slices.Concat(open[:i], open[i+1:]))(loser)
		}
		if inLoop {
			p.forced.Put(loser.Relation, loser.Tuple, 0)
			return true
		}
	}
	return false
}

// suppose evaluates with more defeats in force, and returns the test of whether a fact's conviction is then decided.
func (x *alternation) suppose(losers []nogood.Fact) func(nogood.Fact) bool {
	p := x.pass
	before := p.forced.Freeze()
	for _, f := range losers {
		p.forced.Put(f.Relation, f.Tuple, 0)
	}
	lower, upper := x.wellFounded()
	p.forced = table.Draft{Set: before}
	surely, possibly := nogood.NewJudge(p.dict, lower, &lower, p.summary.Marked), nogood.NewJudge(p.dict, upper, &upper, p.summary.Marked)
	return func(f nogood.Fact) bool { return surely.Defeats(f) == possibly.Defeats(f) }
}

// conclude keeps what is both certain and possible, and doubts what rested on the rows that went.
func (x *alternation) conclude(lower, upper table.Set) {
	p := x.pass
	p.draft.Set = lower
	possible := table.Draft{Set: upper}
	var open []*relation
	x.eachDifference(upper, lower, func(r *relation, tuple []intern.Term, label table.Label) {
		if label < table.Defeated {
			possible.Put(r.id, tuple, label)
			p.put(r, tuple, table.Absent)
		}
		open = append(open, r)
	})
	possible.Freeze()
	for _, r := range open {
		p.summary.Undecided = p.summary.Undecided.With(r.id, possible.Get(r.id))
	}
	if len(open) > 0 && !p.summary.Open {
		p.summary.Open = true
		p.redoFrom(p.stratum + 1)
	}
	for _, r := range x.members {
		gone := table.Rows{Width: r.shape.Width}
		table.Diff(p.old.Get(r.id), p.draft.Get(r.id), func(tuple []intern.Term, was, now table.Label) {
			if table.Standing(was) == table.Default && now > was {
				gone.Add(tuple, was)
			}
		})
		p.spread(r, &gone)
	}
}
