package model

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/doubt"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Beliefs is the model as package doubt reads it.
func (m *Model) Beliefs() *doubt.Beliefs { return new(m.beliefs()) }

func (m *Model) beliefs() doubt.Beliefs {
	return doubt.Beliefs{Dict: m.Dict, Tables: m.Tables, Program: m.Program, Marked: m.hasMark(), Tense: m.Tense, Leaf: m.Boundary != nil}
}

// hasMark is Marked, but only while a mark stands, so that what is doubtful does not depend on one that was retracted.
func (m *Model) hasMark() bool {
	return m.Marked && slices.ContainsFunc(m.builtins, func(relation intern.Relation) bool {
		return m.Tables.Get(relation).Len() > 0 && vocab.Marks.Has(m.Dict.Text(m.Dict.Shape(relation).Predicate))
	})
}

// CouldClash lists the relations whose rows could be members of a nogood. It passes over the tables that retractions have left behind.
func (m *Model) CouldClash() (relations []intern.Relation) {
	live, adds := m.Tables, func(c program.Conclusion) bool { return c.Mode == form.Forward || c.Mode == form.Assumption }
	for relation, rows := range m.Tables.All() {
		if rows.Len() == 0 && !slices.ContainsFunc(m.Program.Conclusions(relation), adds) {
			live = live.With(relation, nil)
		}
	}
	judge := nogood.NewJudge(m.Dict, m.Tables, &live, m.hasMark())
	for relation := range live.All() {
		if judge.Exposed(relation) {
			relations = append(relations, relation)
		}
	}
	return relations
}

// qualify ends the making of a model from another: it brings up what is doubtful and what is contested.
func (m *Model) qualify(from *Model, work Work, bound *meter.Meter, changed ...doubt.Change) {
	if m.withholds() { // only its answers are ever asked for
		m.Doubts, m.contest = nil, nil
		return
	}
	if from.withholds() {
		from = Empty(m.Dict, m.limit)
	}
	m.Doubts = doubt.Update(from.Doubts, from.beliefs(), m.beliefs(), changed, bound)
	if m.Members == 0 {
		m.contest = nil
		return
	}
	m.contest = &contest{}
	if from.contest == nil {
		return
	}
	if earlier := from.contest.latest.Load(); earlier != nil {
		m.contest.drift = effort(work)
		if earlier.of != from.Tables {
			m.contest.drift += from.contest.drift
		}
		if earlier.drift+m.contest.drift < earlier.worth {
			m.contest.latest.Store(earlier)
		}
	}
}

func (m *Model) withholds() bool { return len(m.Seen) > 0 && m.Seen[len(m.Seen)-1].Name == Withheld }

func effort(work Work) int { return work.Edits + work.Derived + work.Region }

// Withheld names the context that hides the members of reports. It sorts after every real one.
const Withheld intern.Term = math.MaxUint32

// contest keeps a model's twin without the members of its reports. Until that is asked for, it holds an earlier model's.
type contest struct {
	turn   meter.Turn
	latest atomic.Pointer[uncontested]
	drift  int // how much has changed since that earlier model
}

type uncontested struct {
	model  *Model
	of     table.Set // the tables of the model that it is the twin of
	seen   []premise.Context
	hiding table.Set
	// A line of twins shares less and less with the models that they follow. It ends once
	// the changes that it has followed, drift, come to a few times what a new one costs, worth.
	drift, worth int
}

// Uncontested returns the model in which the members of m's dilemmas and conflicts are hidden. It is bound by m's meter.
func (m *Model) Uncontested() (*Model, error) {
	if m.contest == nil {
		return m, nil
	}
	defer m.contest.turn.Take(m.meter)()
	earlier := m.contest.latest.Load()
	if earlier != nil && earlier.of == m.Tables && m.Follows(earlier.seen) {
		return earlier.model, nil
	}
	next, start := uncontested{}, m
	if earlier != nil && !m.cancelsExcepts(earlier.hiding) {
		next, start = *earlier, earlier.model.Metered(m.meter)
		next.drift += m.contest.drift
	}
	hiding := table.Draft{Set: next.hiding}
	idmap.Diff(next.of, m.Tables, func(relation intern.Relation, was, now *table.Table) {
		if shape := m.Dict.Shape(relation); shape.Kind == intern.Contested {
			table.Diff(was, now, func(tuple []intern.Term, _, label table.Label) {
				m.Withhold(&hiding, shape.As(intern.Fact), tuple, label != table.Absent)
			})
		}
	})
	next.of, next.seen, next.hiding = m.Tables, m.Seen, hiding.Freeze()
	twin, work, err := start.Settle(append(slices.Clip(m.Seen), premise.Context{Name: Withheld, Tables: new(next.hiding)}), m.Boundary)
	if err != nil {
		return nil, err
	}
	if start == m {
		next.worth = worthFollowing * (effort(work) + len(m.Program.Clauses))
	}
	next.model = twin
	m.contest.latest.Store(&next)
	return twin, nil
}

const worthFollowing = 4

// cancelsExcepts reports whether an except of one of these excepts may have come or gone.
func (m *Model) cancelsExcepts(hiding table.Set) bool {
	for relation := range hiding.All() {
		shape := m.Dict.Shape(relation)
		shape.Extra++
		if m.Dict.Lookup(shape) != 0 {
			return true
		}
	}
	return false
}

// Withhold adds to some premises the except that hides a fact, or takes it out. A stated except of that except takes one more.
func (m *Model) Withhold(hiding *table.Draft, shape intern.Shape, tuple []intern.Term, hidden bool) {
	label, row := table.Absent, append(slices.Clip(tuple), 0) // no source
	if hidden {
		label = table.Default
	}
	for cancelled := true; cancelled; {
		shape.Extra++
		hiding.Put(m.Dict.Relation(shape), row, label)
		shape.Extra++
		cancelled = false
		for range m.Premises(shape, tuple) {
			cancelled = true
		}
	}
}
