package fixpoint

import (
	"container/heap"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/tree"
)

// monotonicPhase stands for a stratum while the monotonic facts, which need none, are settled.
const monotonicPhase = -1

// pass brings the tables up to one program. Each phase first withdraws what has
// lost its support, finding dependents in the old tables, and then derives.
type pass struct {
	dict       *intern.Dictionary
	terms      *intern.Terms
	draft      *table.Draft
	summary    *Summary
	maxRows    int
	maxDoubted int
	meter      *meter.Meter
	work       *Work
	scratch    *table.Scratch

	program, settled *program.Program // the old tables follow settled
	old              table.Set
	fresh            map[*join.Clause]bool // clauses that the old tables do not follow
	late             table.Batches         // suspects whose stratum has been settled already

	*workspace
	waiting   minHeap[int] // the strata that have an agenda
	monotonic agenda
	stratum   int
	// supposing makes one stratum of all, in which nothing is defeated.
	supposing bool
	relabels  bool

	guards      *table.Set // what guards and defeats read: the draft, except within a loop
	nested      *table.Set // within a loop, what guards within guards read
	judge       *nogood.Judge
	tallying    *join.Tallying
	forced      table.Draft // within a loop, the defeats that were put in force
	directories tree.Directories
	laneRoom    [2]table.Rows // empty buffers, which the lanes of one clause after another use
	buffering   []*relation   // those with firings to flush
	saturating  bool
	backlogged  []*relation
	grown       []delta // what has yet to fire
}

// agenda is what one stratum, or the monotonic phase, has to look at.
type agenda struct {
	relations []*relation
	fresh     []*program.Clause
	inputs    []input
	doubts    map[doubtKey]*table.Rows
	doubted   minHeap[doubtKey]
	redo      bool
}

// input is rows that came to, or left, a relation settled earlier, for one trigger.
type input struct {
	program.Trigger
	rows   *table.Rows
	gained bool
}

// relation is a pass's working state for one relation.
type relation struct {
	id      intern.Relation
	shape   intern.Shape
	node    *program.Node
	stratum int

	stated, hidden *table.Table
	judged         intern.Relation // the fact relation whose defeats apply, if any
	inert          bool

	offers, retry, doubted     table.Rows
	buffer                     table.Sink
	listed, touched, buffering bool
	inRows, inStated           table.Finger
	backlog                    *table.Backlog
	hadBacklog                 bool
	thinRows, thinSince        int
	account                    meter.Account
	concluder                  *program.Clause // the last to conclude a row
}

func (s *State) newPass(from, to *program.Program) *pass {
	s.Meter.Watch(s.Terms)
	return &pass{
		dict: s.Dict, terms: s.Terms, draft: &s.Draft, summary: &s.Summary, meter: s.Meter, work: &s.Work, scratch: &s.Scratch,
		maxRows: s.MaxRows, maxDoubted: s.MaxDoubted,
		program: to, settled: from, old: s.Draft.Freeze(), workspace: workspaces.Get().(*workspace), stratum: monotonicPhase, guards: &s.Draft.Set,
	}
}

var noNode program.Node

func (p *pass) relation(id intern.Relation) *relation {
	if r := p.relations[id]; r != nil {
		return r
	}
	dict := p.dict
	r := take(&p.idleRelations)
	r.id, r.shape, r.node, r.stratum = id, dict.Shape(id), p.program.Node(id), p.program.Strata
	if r.node == nil {
		r.node = &noNode
	} else {
		r.stratum = r.node.Stratum
	}
	r.offers.Width, r.retry.Width, r.doubted.Width, r.buffer.Width = r.shape.Width, r.shape.Width, r.shape.Width, r.shape.Width
	r.buffer.Least = firstDepth
	switch {
	case r.shape.Kind == intern.Fact:
		r.judged, r.stated = id, p.old.Get(dict.Lookup(r.shape.As(intern.Stated)))
	case r.shape.Kind == intern.Concluded:
		r.judged = dict.Lookup(r.shape.As(intern.Fact))
	case r.node.Mirroring != 0:
		r.stated = p.old.Get(dict.Twin(r.node.Mirroring, intern.Stated))
	}
	if r.judged != 0 {
		r.hidden = p.old.Get(dict.Lookup(r.shape.As(intern.Hidden)))
		r.inert = r.shape.Denied && nogood.OnRoster(dict, p.old, r.shape.Predicate)
	}
	p.relations[id] = r
	return r
}

// barred reports whether no support can make the tuple a fact.
func (r *relation) barred(tuple []intern.Term) bool {
	return r.inert || r.hidden != nil && r.hidden.Get(tuple) != table.Absent
}

// base is the label that premises give a tuple.
func (r *relation) base(tuple []intern.Term) table.Label {
	if r.barred(tuple) {
		return table.Absent
	}
	return r.inStated.Get(r.stated, tuple)
}

func (p *pass) agenda(stratum int) *agenda {
	a := p.agendas[stratum]
	if a == nil {
		a = take(&p.idleAgendas)
		p.agendas[stratum] = a
		heap.Push(&p.waiting, stratum)
	}
	return a
}

// enlist makes sure that both phases look at the relation.
func (p *pass) enlist(r *relation) {
	if r.listed {
		return
	}
	r.listed = true
	a := p.agenda(r.stratum)
	a.relations = append(a.relations, r)
	if p.stratum == monotonicPhase {
		p.monotonic.relations = append(p.monotonic.relations, r)
	}
}

func (p *pass) run() {
	p.settleAgenda(&p.monotonic)
	for _, r := range p.monotonic.relations {
		p.announceMonotonic(r)
	}
	for len(p.waiting) > 0 {
		p.stratum = heap.Pop(&p.waiting).(int)
		a := p.agendas[p.stratum]
		p.setJudge(nil)
		if a.redo || p.loops() {
			p.alternate(a)
		} else {
			p.settleAgenda(a)
		}
		for _, r := range a.relations {
			p.announceDefaults(r)
		}
	}
	p.setJudge(nil)
	p.retireRunners()
	p.release()
}

func (p *pass) loops() bool { return p.program.IsLoop(p.stratum) }

// seed fills the agendas from what changed since the last pass.
func (p *pass) seed(changes Changes) {
	added, removed := p.program.Changes(p.settled)
	if len(added) > 0 {
		p.fresh = make(map[*join.Clause]bool, len(added))
	}
	for _, clause := range added {
		p.fresh[clause.Clause] = true
		a := p.agenda(p.program.StratumOf(clause))
		a.fresh, p.monotonic.fresh = append(a.fresh, clause), append(p.monotonic.fresh, clause)
	}
	for _, clause := range removed {
		p.runEach(p.runner(clause, doubting), clause.Whole(), once, table.Monotonic)
		p.tallying.Drop(clause.Clause)
	}
	if p.program != p.settled {
		p.program.Mirrors(p.settled, func(mirror, of intern.Relation) {
			for tuple := range p.relation(of).stated.Prefixed() {
				p.rebase(p.relation(mirror), tuple)
			}
			// A mirror that is going hears of no retraction, and must not keep the row until it comes back.
			if rows := changes.Restated[of]; rows != nil {
				for tuple := range rows.All() {
					p.rebase(p.relation(mirror), tuple)
				}
			}
		})
	}
	for id, rows := range changes.Restated.InOrder() {
		r := p.relation(id)
		p.rebaseAll(r, rows)
		for _, mirror := range r.node.Mirrors {
			p.rebaseAll(p.relation(mirror), rows)
		}
	}
	for id, rows := range changes.Unhidden.InOrder() {
		for tuple := range rows.All() {
			p.retry(p.relation(id), tuple)
		}
	}
	for id, rows := range changes.Suspects.InOrder() {
		for tuple := range rows.All() {
			p.suspect(p.relation(id), tuple)
		}
	}
	p.seedLoops()
}

func (p *pass) rebaseAll(r *relation, rows *table.Rows) {
	// A first load offers all that is stated.
	if rows.Len() == r.stated.Len() && r.stated != nil && p.draft.Get(r.id).Len() == 0 && r.offers.Words() == 0 && r.hidden == nil && !r.inert {
		p.enlist(r)
		p.work.Steps += rows.Len()
		r.offers = *r.stated.AllRows()
		return
	}
	for tuple := range rows.All() {
		p.rebase(r, tuple)
	}
}

// rebase follows a change in a tuple's premises.
func (p *pass) rebase(r *relation, tuple []intern.Term) {
	p.step()
	base, label := r.base(tuple), p.label(r, tuple)
	if base > label {
		p.doubt(r, tuple, table.Monotonic)
	} else if table.Standing(base) < table.Standing(label) {
		p.enlist(r)
		r.offers.Add(tuple, base)
	}
}

// settleAgenda withdraws, then derives, within the phase's bound.
func (p *pass) settleAgenda(a *agenda) {
	scopes := make([]*table.Rows, len(a.inputs))
	for i, in := range a.inputs {
		if in.Scoped != nil {
			scopes[i] = p.scope(in)
			if in.gained || !in.Blocks {
				p.runEach(p.runner(in.Clause, doubting), in.Scoped, scopes[i], table.Monotonic)
			}
		}
	}
	p.withdraw(a)
	for _, r := range a.relations {
		p.rederive(r)
	}
	p.flush()
	// Fresh clauses run whole, so what has been derived so far need not trigger them.
	p.fireDeltas(true)
	var overgrown overgrowth
	for _, in := range a.inputs {
		if in.Scoped == nil {
			overgrown.add(in.Clause, p.share(in.Relation, in.rows))
		}
	}
	p.fireOvergrown(&overgrown)
	for i, in := range a.inputs {
		switch {
		case overgrown.has(in.Clause):
		case in.Scoped == nil:
			p.fire(in.Trigger, in.rows)
		case !in.gained || !in.Blocks:
			p.runEach(p.runner(in.Clause, deriving), in.Scoped, scopes[i], table.Monotonic)
		}
	}
	p.fireWhole(a.fresh)
	p.saturate()
}

// scope finds the bindings for which changed rows could flip a guard.
func (p *pass) scope(in input) *table.Rows {
	tables := &p.old
	if in.gained {
		tables = &p.draft.Set
	}
	scopes := &table.Rows{Width: len(in.Scope)}
	r := join.NewRunner(in.Clause.Clause, tables, p.terms)
	r.Meter, r.Task, r.Account = p.meter, task{in.Clause, p.dict}, &p.relation(in.Clause.Head).account
	var compactor table.Compactor
	r.Emit = func(table.Label) bool {
		scopes.Gather(r.Values, in.Scope, table.Monotonic)
		compactor.Keep(scopes, p.scratch, p.meter)
		return true
	}
	for tuple := range in.rows.All() {
		r.Run(in.Entry, tuple, table.Monotonic)
	}
	p.work.Steps += r.Steps
	compactor.Finish(scopes, p.scratch, p.meter)
	return scopes
}

func (p *pass) setJudge(judge *nogood.Judge) {
	if p.judge != nil {
		p.work.Steps += p.judge.Steps
	}
	p.judge = judge
}

// defeatable reports whether a default row of the relation could lose.
func (p *pass) defeatable(r *relation) bool {
	if r.judged == 0 || !p.summary.Contestable() || p.supposing {
		return false
	}
	if p.judge == nil {
		p.judge = nogood.NewJudge(p.dict, *p.guards, p.guards, p.summary.Marked)
	}
	return p.judge.Exposed(r.judged) && !p.judge.OnRoster(r.judged) || p.forced.Get(r.id) != nil
}

// defeated takes a default row of a defeatable relation.
func (p *pass) defeated(r *relation, tuple []intern.Term, label table.Label) bool {
	before := p.judge.Steps
	loses := p.judge.Defeats(nogood.Fact{Relation: r.judged, Tuple: tuple, Label: label})
	p.meter.Tick(p.judge.Steps - before)
	return loses || p.forced.Set != (table.Set{}) && p.forced.Get(r.id).Get(tuple) != table.Absent
}

// step counts work that is done once for a row.
func (p *pass) step() {
	p.work.Steps++
	if p.work.Steps%256 == 0 {
		p.meter.Tick(256)
	}
}

type minHeap[T ~int | ~uint64] []T

func (h minHeap[T]) Len() int           { return len(h) }
func (h minHeap[T]) Less(i, j int) bool { return h[i] < h[j] }
func (h minHeap[T]) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *minHeap[T]) Push(item any)     { *h = append(*h, item.(T)) }
func (h *minHeap[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
