package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Trigger is a join.Trigger in its place in one program.
type Trigger struct {
	*join.Trigger
	Clause *Clause
}

// Fanout holds the triggers on one relation. Those whose goal has a constant
// are filed under it, so that a row meets only the rules that it can match.
type Fanout struct {
	// Inner and Outer say that some trigger's clause may be in the relation's own stratum, or in a later one.
	Inner, Outer bool
	// Guarded says that some trigger's goal may be within a guard.
	Guarded bool

	general *list[Trigger]
	keyed   []keyedTriggers
}

type keyedTriggers struct {
	column int
	byTerm idmap.Map[intern.Term, list[Trigger]]
}

// Triggers yields them all.
func (f *Fanout) Triggers(yield func(Trigger) bool) {
	each := func(triggers *list[Trigger]) bool {
		return !slices.ContainsFunc(triggers.all(), func(t Trigger) bool { return !yield(t) })
	}
	if !each(f.general) {
		return
	}
	for _, keyed := range f.keyed {
		for _, triggers := range keyed.byTerm.All() {
			if !each(triggers) {
				return
			}
		}
	}
}

func (f *Fanout) add(t Trigger) {
	f.Guarded = f.Guarded || t.Scoped != nil
	f.change(t, func(triggers *list[Trigger]) *list[Trigger] { return triggers.with(t) })
}

func (f *Fanout) remove(t Trigger) {
	f.change(t, func(triggers *list[Trigger]) *list[Trigger] {
		return triggers.without(func(other Trigger) bool { return other == t })
	})
}

// change replaces the list that a trigger belongs in.
func (f *Fanout) change(t Trigger, changed func(*list[Trigger]) *list[Trigger]) {
	for column, slot := range slices.Backward(t.Goal.Args) {
		term := t.Clause.Constants[slot]
		if term == 0 {
			continue
		}
		f.keyed = slices.Clone(f.keyed)
		at := slices.IndexFunc(f.keyed, func(k keyedTriggers) bool { return k.column == column })
		if at < 0 {
			at, f.keyed = len(f.keyed), append(f.keyed, keyedTriggers{column: column})
		}
		keyed := &f.keyed[at]
		keyed.byTerm = keyed.byTerm.With(term, changed(keyed.byTerm.Get(term)))
		return
	}
	f.general = changed(f.general)
}

// Dispatch passes each trigger the rows that could match its goal, if there are any.
func (f *Fanout) Dispatch(rows *table.Rows, visit func(Trigger, *table.Rows)) {
	if rows.Words() == 0 {
		return
	}
	for _, t := range f.general.all() {
		visit(t, rows)
	}
	if f.keyed == nil {
		return
	}
	var reached []*list[Trigger]
	parts := map[*list[Trigger]]*table.Rows{}
	for tuple, label := range rows.All() {
		for _, keyed := range f.keyed {
			triggers := keyed.byTerm.Get(tuple[keyed.column])
			if triggers == nil {
				continue
			}
			if parts[triggers] == nil {
				reached, parts[triggers] = append(reached, triggers), &table.Rows{Width: rows.Width}
			}
			parts[triggers].Add(tuple, label)
		}
	}
	for _, triggers := range reached {
		for _, t := range triggers.items {
			visit(t, parts[triggers])
		}
	}
}
