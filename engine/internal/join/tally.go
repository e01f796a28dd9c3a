package join

import (
	"encoding/binary"
	"maps"
	"slices"

	iradix "github.com/hashicorp/go-immutable-radix/v2"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Tallies keeps the totals of each aggregate's large groups from one settle to the next. It is immutable.
// A tally names the tables that it is true of, and is brought to any others by their difference.
type Tallies map[*Goal]*tally

type tally struct {
	tables table.Set
	groups *iradix.Tree[total]
	rows   int // in all the groups, as they were first read
}

// worthTallying is the least size of a group that is kept.
const worthTallying = 48

// Tallying is Tallies in use by the runners of one pass, which read the old tables and the new by turns.
type Tallying struct {
	Latest Tallies
	// Draft holds the tables that are still being written.
	Draft *table.Draft

	earlier Tallies // not nil once Latest is its own
}

// Drop forgets the aggregates of a clause.
func (t *Tallying) Drop(clause *Clause) {
	clause.Body.Walk(func(goal *Goal, _ bool) {
		if t.Latest[goal] != nil {
			t.own()
			delete(t.Latest, goal)
		}
	})
}

func (t *Tallying) own() {
	if t.earlier == nil {
		own := Tallies{}
		maps.Copy(own, t.Latest)
		t.Latest, t.earlier = own, Tallies{}
	}
}

// set puts a tally in place of the one that follows the same tables or, failing that, makes it the latest.
func (t *Tallying) set(goal *Goal, next *tally) {
	t.own()
	switch latest := t.Latest[goal]; {
	case latest.follows(&next.tables):
	case t.earlier[goal].follows(&next.tables):
		t.earlier[goal] = next
		return
	default:
		t.earlier[goal] = latest
	}
	t.Latest[goal] = next
}

func (t *tally) follows(tables *table.Set) bool {
	if t == nil {
		return false
	}
	for relation, rows := range t.tables.All() {
		if now := tables.Get(relation); now != rows && (rows != noTable || now != nil) {
			return false
		}
	}
	return true
}

// noTable stands in a tally for a relation that has none.
var noTable = table.New(0)

// tallyPlan is the ways into an aggregate's body. A row is its needs, then its Args.
type tallyPlan struct {
	row []Slot
	// changes take a row of a literal, and find the rows that it bears on. members take a row, and match it.
	changes []tallyChange
	members []*Entry
}

type tallyChange struct {
	relation intern.Relation
	entry    *Entry
}

// planTally returns nil unless the groups of an aggregate can be found from the rows that its literals match.
func (c *Clause) planTally(goal *Goal) *tallyPlan {
	plan := &tallyPlan{row: slices.Concat(goal.needs, goal.Args)}
	for _, body := range goal.Within {
		literals := slices.DeleteFunc(slices.Clone(body.Goals), func(g *Goal) bool { return g.Kind != Match })
		if goal.Formula != nil || body.Has(Unknown, Aggregate) || len(boundBy(goal.needs, literals)) < len(goal.needs) {
			return nil
		}
		plan.members = append(plan.members, &Entry{clause: c, args: plan.row, goals: body.Goals, how: searching})
		for _, literal := range literals {
			others := slices.DeleteFunc(slices.Clone(body.Goals), func(g *Goal) bool { return g == literal })
			for _, source := range literal.Sources {
				plan.changes = append(plan.changes, tallyChange{source.Relation, &Entry{clause: c, args: literal.Args, goals: others, wanted: plan.row, how: dividing}})
			}
		}
	}
	return plan
}

// tallied returns the aggregate's tally for the tables that guards read, or nil.
func (r *Runner) tallied(goal *Goal) *tally {
	if r.Tallying == nil || r.Tallying.Latest[goal] == nil {
		return nil
	}
	latest := r.Tallying.Latest[goal]
	if latest.follows(r.Guards) {
		return latest
	}
	if earlier := r.Tallying.earlier[goal]; earlier.follows(r.Guards) {
		return earlier
	}
	next := r.advance(goal, latest)
	r.Tallying.set(goal, next)
	return next
}

func (r *Runner) newTally(goal *Goal) *tally {
	t := &tally{groups: iradix.New[total]()}
	for _, change := range goal.tally().changes {
		r.Tallying.Draft.FreezeOne(change.relation)
		rows := r.Guards.Get(change.relation)
		if rows == nil {
			rows = noTable
		}
		t.tables = t.tables.With(change.relation, rows)
	}
	return t
}

// keep adds a group that has just been read whole.
func (r *Runner) keep(goal *Goal, group []byte, rows *table.Rows) {
	if r.Tallying == nil || rows.Len() < worthTallying || goal.tally() == nil {
		return
	}
	sum, ok := totalOf(goal.Operator, r.Terms, rows)
	if !ok {
		return
	}
	t := r.tallied(goal)
	if t == nil {
		t = r.newTally(goal)
	}
	groups, _, _ := t.groups.Insert(group, sum)
	r.Tallying.set(goal, &tally{t.tables, groups, t.rows + rows.Len()})
}

// advance brings a tally to the tables that guards read. It drops the groups that are cheaper to read again.
func (r *Runner) advance(goal *Goal, from *tally) *tally {
	plan, next := goal.tally(), r.newTally(goal)
	was, now := r.beside(&from.tables), r.beside(&next.tables)
	defer func() { r.Steps += was.Steps + now.Steps; was.Forget(); now.Forget() }()
	touched := table.Rows{Width: len(plan.row)}
	for _, change := range plan.changes {
		if !was.touch(now, change, plan.row, &touched, from.rows/4) {
			return next
		}
	}
	touched.Distinct(&r.scratch)
	next.groups, next.rows = from.groups, from.rows
	var group []byte
	for row := range touched.All() {
		group = groupKey(group[:0], row[:len(goal.needs)])
		sum, kept := next.groups.Get(group)
		if !kept {
			continue
		}
		held, holds := was.member(plan, row), now.member(plan, row)
		if held == holds {
			continue
		}
		if sum, kept = sum.with(goal.Operator, r.Terms, row[len(goal.needs):], holds); kept {
			next.groups, _, _ = next.groups.Insert(slices.Clone(group), sum)
		} else {
			next.groups, _, _ = next.groups.Delete(group)
		}
	}
	return next
}

func groupKey(key []byte, terms []intern.Term) []byte {
	for _, term := range terms {
		key = binary.LittleEndian.AppendUint32(key, term)
	}
	return key
}

// beside returns a runner of the same clause over a tally's tables.
func (r *Runner) beside(tables *table.Set) *Runner {
	plain := *tables
	for relation, rows := range tables.All() {
		if rows == noTable {
			plain = plain.With(relation, nil)
		}
	}
	other := NewRunner(r.clause, &plain, r.Terms)
	other.Meter, other.Task, other.Account, other.Demand = r.Meter, r.Task, r.Account, everyRow
	return other
}

// touch adds the rows that one literal's changes bear on, between r's tables and now's. It gives up past most.
func (r *Runner) touch(now *Runner, change tallyChange, row []Slot, touched *table.Rows, most int) bool {
	for _, run := range [...]*Runner{r, now} {
		run.Emit = func(table.Label) bool {
			touched.Gather(run.Values, row, 0)
			return touched.Len() <= most
		}
	}
	within := true
	table.Diff(r.Facts.Get(change.relation), now.Facts.Get(change.relation), func(tuple []intern.Term, before, after table.Label) {
		r.Steps++
		switch {
		case !within || (before < table.Defeated) == (after < table.Defeated):
		case after < table.Defeated:
			within = now.Run(change.entry, tuple, table.Monotonic)
		default:
			within = r.Run(change.entry, tuple, table.Monotonic)
		}
	})
	return within
}

func (r *Runner) member(plan *tallyPlan, row []intern.Term) bool {
	r.Emit = func(table.Label) bool { return false }
	return slices.ContainsFunc(plan.members, func(entry *Entry) bool { return !r.Run(entry, row, table.Monotonic) })
}
