package model

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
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
	if p.open {
		p.redoFrom(0)
	}
	if p.tense || p.Program != p.settled {
		for i, stratum := range p.Program.Strata {
			if stratum.Loop {
				p.agenda(i).redo = true
			}
		}
	}
	if p.Program != p.settled {
		for _, stratum := range p.settled.Strata {
			for _, id := range stratum.Relations {
				if stratum.Loop {
					p.redo(p.relation(id))
				}
			}
		}
	}
	p.open, p.tense, p.Undecided = false, false, table.Set{}
}

func (p *pass) redo(r *relation) {
	p.enlist(r)
	p.agendas[r.stratum].redo = true
}

func (p *pass) redoFrom(first int) {
	for i := first; i < len(p.Program.Strata); i++ {
		p.agenda(i).redo = true
	}
	for id := range p.draft.All() {
		if p.Program.Node(id) == nil && p.dict().Shape(id).Kind == intern.Fact {
			p.redo(p.relation(id))
		}
	}
}

// alternation is the evaluation of one such stratum.
type alternation struct {
	*pass
	members []*relation
	// certain and possible hold the monotonic rows of the stratum, over the two bounds of the earlier ones.
	certain, possible table.Set
	rows              int
}

func (p *pass) alternate(a *agenda) {
	a.redo = true
	if p.stratum < len(p.Program.Strata) {
		for _, id := range p.Program.Strata[p.stratum].Relations {
			p.enlist(p.relation(id))
		}
	}
	x := alternation{pass: p, members: a.relations}
	x.clearDefaults()
	lower, upper := x.wellFounded()
	for forced := true; forced && p.loops() && p.err == nil; {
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
	if p.err == nil {
		x.conclude(lower, upper)
	}
}

func (x *alternation) clearDefaults() {
	for _, r := range x.members {
		for tuple, label := range x.draft.FreezeOne(r.id).Prefixed() {
			if label >= table.Default {
				x.put(r, tuple, table.Absent)
			}
		}
		x.touch(r)
	}
	x.certain, x.rows = x.draft.Freeze(), x.Rows
	x.possible = x.certain
	for id, rows := range x.Undecided.All() {
		x.possible = x.possible.With(id, rows)
	}
}

// wellFounded returns what is certain and what is possible.
func (x *alternation) wellFounded() (lower, upper table.Set) {
	lower, above := x.certain, &x.possible
	if x.loops() {
		above = join.Everything
	}
	// An aggregate can keep the bounds from closing in, so the rounds are counted.
	for round, most := 0, 0; x.err == nil; round++ {
		upper = x.evaluate(x.possible, lower, above)
		next := x.evaluate(x.certain, upper, new(lower))
		if round == 0 {
			x.tense = x.tense || x.loops() && x.differ(next, upper) > 0
			most = 16 + 2*x.differ(x.certain, upper)
		}
		rests := x.differ(next, upper) == 0 || round > 0 && x.differ(lower, next)+x.differ(*above, upper) == 0
		if lower, above = next, new(upper); rests || !x.loops() || round > most {
			break
		}
	}
	return lower, upper
}

// evaluate returns the least model over start, with guards and defeats judged by what is assumed.
func (x *alternation) evaluate(start, assumed table.Set, nested *table.Set) table.Set {
	x.retireRunners()
	x.setJudge(nil)
	x.draft.Freeze()
	x.draft.Set, x.guards, x.nested, x.Rows = start, &assumed, nested, x.rows
	for _, r := range x.members {
		for tuple, label := range r.stated.Prefixed() {
			x.offer(r, tuple, label)
		}
	}
	for _, r := range x.members {
		x.fireWhole(r.node.Clauses)
	}
	x.saturate()
	return x.draft.Freeze()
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
	judge := nogood.NewJudge(x.dict(), upper, &upper, x.marked)
	losers := map[string]nogood.Fact{}
	x.eachDifference(lower, upper, func(r *relation, tuple []intern.Term, label table.Label) {
		f := nogood.Fact{Relation: r.id, Tuple: slices.Clone(tuple), Label: label}
		if r.judged != 0 && label < table.Defeated && !judge.Firm(f) && judge.Defeats(f) {
			losers[x.dict().Sentence(r.id, tuple).String()] = f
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
	var decidedByAll func(nogood.Fact) bool
	for i, loser := range open {
		inLoop := x.suppose(open[i : i+1])(loser)
		if !inLoop && len(open) > 1 {
			if decidedByAll == nil {
				decidedByAll = x.suppose(open)
			}
			inLoop = decidedByAll(loser) && !x.suppose(slices.Concat(open[:i], open[i+1:]))(loser)
		}
		if inLoop || x.err != nil {
			x.forced.Put(loser.Relation, loser.Tuple, 0)
			return true
		}
	}
	return false
}

// suppose evaluates with more defeats in force, and returns the test of whether a fact's conviction is then decided.
func (x *alternation) suppose(losers []nogood.Fact) func(nogood.Fact) bool {
	before := x.forced.Freeze()
	for _, f := range losers {
		x.forced.Put(f.Relation, f.Tuple, 0)
	}
	lower, upper := x.wellFounded()
	x.forced = table.Draft{Set: before}
	surely, possibly := nogood.NewJudge(x.dict(), lower, &lower, x.marked), nogood.NewJudge(x.dict(), upper, &upper, x.marked)
	return func(f nogood.Fact) bool { return surely.Defeats(f) == possibly.Defeats(f) }
}

// conclude keeps what is both certain and possible, and doubts what rested on the rows that went.
func (x *alternation) conclude(lower, upper table.Set) {
	x.draft.Set = lower
	possible := table.Draft{Set: upper}
	var open []*relation
	x.eachDifference(upper, lower, func(r *relation, tuple []intern.Term, label table.Label) {
		if label < table.Defeated {
			possible.Put(r.id, tuple, label)
			x.put(r, tuple, table.Absent)
		}
		open = append(open, r)
	})
	possible.Freeze()
	for _, r := range open {
		x.Undecided = x.Undecided.With(r.id, possible.Get(r.id))
	}
	if len(open) > 0 && !x.open {
		x.open = true
		x.redoFrom(x.stratum + 1)
	}
	for _, r := range x.members {
		gone := table.Rows{Width: r.shape.Width}
		table.Diff(x.old.Get(r.id), x.draft.Get(r.id), func(tuple []intern.Term, was, now table.Label) {
			if table.Standing(was) == table.Default && now > was {
				gone.Add(tuple, was)
			}
		})
		x.spread(r, &gone)
	}
}

// EachUndecided visits the facts that the well-founded model leaves open.
func (m *Model) EachUndecided(visit func(relation intern.Relation, tuple []intern.Term)) {
	idmap.Diff(table.Set{}, m.Undecided, func(relation intern.Relation, _, possible *table.Table) {
		if m.Dict.Shape(relation).Kind != intern.Fact {
			return
		}
		table.Diff(m.Tables.Get(relation), possible, func(tuple []intern.Term, certain, label table.Label) {
			if certain >= table.Defeated && label < table.Defeated {
				visit(relation, tuple)
			}
		})
	})
}
