package engine

import (
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// An answer is contested if it would not hold without the members of standing dilemmas and conflicts.
// So while there are any, a question is asked again of a second model, in which they are hidden.

// HasReports reports whether any dilemma or conflict stands.
func (r *Reader) HasReports() bool { return r.model.Members > 0 }

// Members lists, in order, the facts that are members of one.
func (r *Reader) Members() []sentence.Expr {
	var members []sentence.Expr
	for relation, rows := range r.model.Tables.All() {
		if r.model.Dict.Shape(relation).Kind == intern.Contested {
			for tuple := range rows.Prefixed() {
				members = append(members, r.model.Dict.Sentence(relation, tuple))
			}
		}
	}
	return distinct(members)
}

// Beside returns the same reader, for which an answer is contested if sure does not give it.
// A composition needs this, since no one leaf knows what its imports rest on.
func (r *Reader) Beside(sure *Reader) *Reader {
	beside := *r
	beside.stance.beside = sure.model.Metered(nil)
	return &beside
}

// Withholding returns the leaf with these ground literals hidden, in place of any that were, through all its later steps.
// A composition in which each leaf withholds its own Members is the one to read Beside. It keeps no doubts.
func (l *Leaf) Withholding(facts []sentence.Expr) (*Leaf, error) {
	next := *l
	next.withheld = withheld{}
	for _, fact := range facts {
		st, err := form.Sentence(fact)
		if err != nil {
			return nil, err
		}
		next.withheld.facts = append(next.withheld.facts, st.Fact)
	}
	return l.settle(next)
}

// withheld is the facts that a leaf hides, and the excepts that hide them under one value.
type withheld struct {
	facts  []form.Literal
	under  *state
	hiding *table.Set
}

// context returns the one that hides them from a model that sees it last.
func (w *withheld) context(v *Value, m *model.Model) premise.Context {
	if w.under != v.state {
		var hiding table.Draft
		q := question{Reader: &Reader{model: m}, terms: &m.Dict.Terms}
		for i := range w.facts {
			shape, tuple := q.literal(&w.facts[i])
			m.Withhold(&hiding, shape, tuple, true)
		}
		w.under, w.hiding = v.state, new(hiding.Freeze())
	}
	return premise.Context{Name: model.Withheld, Tables: w.hiding}
}

// again returns the same question for another model.
func (q *question) again(m *model.Model) *question {
	terms := q.terms
	if m.Dict != q.model.Dict {
		terms = m.Dict.Scratch()
	}
	return &question{Reader: &Reader{model: m.Metered(q.model.Meter()), only: q.only}, Query: q.Query, body: q.body, terms: terms, blank: q.blank}
}

// run prepares a question and matches it.
func (q *question) run(solved []solvedGoal) (*Answers, error) {
	if err := q.prepare(solved); err != nil {
		return nil, err
	}
	return q.match()
}

// markContested marks in a the answers of held that the question would not have without the members of reports.
func (q *question) markContested(a, held *Answers, solved ...solvedGoal) error {
	sure := q.stance.beside
	if held.Len() == 0 || sure == nil && !q.HasReports() {
		return nil
	}
	var err error
	if sure == nil {
		if sure, err = q.model.Uncontested(); err != nil {
			return err
		}
	}
	other := q.again(sure)
	kept, err := other.run(solved)
	if err != nil {
		return err
	}
	remaining := table.New(kept.rows.Width)
	remaining.Merge(&kept.rows, table.Offered)
	lost, there := table.Rows{Width: held.rows.Width}, make([]intern.Term, held.rows.Width)
	for tuple := range held.rows.All() {
		copy(there, tuple)
		for i := 0; i < len(there) && other.terms != q.terms; i++ {
			there[i] = other.terms.Find(q.terms.Expr(tuple[i]))
		}
		if remaining.Get(there) == table.Absent {
			lost.Add(tuple, 0)
		}
	}
	if lost.Len() > 0 {
		a.contested = table.New(lost.Width)
		a.contested.Merge(&lost, table.Offered)
	}
	for tuple := range a.rows.All() {
		if a.contested.Get(tuple) != table.Absent {
			a.disputed++
		}
	}
	return nil
}

// AllContested reports whether there are answers, and every one is contested.
func (a *Answers) AllContested() bool { return a.Len() > 0 && a.disputed == a.Len() }
