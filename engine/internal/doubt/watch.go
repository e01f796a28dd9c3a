package doubt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// watch keeps the unsure matches of one body.
type watch struct {
	// name is the same in every model that has the body.
	name   string
	clause *join.Clause
	// rules has one for each head.
	rules   []*rule
	faulted bool
	// mark is the declaration whose nogoods the body finds, if it is of that kind.
	mark sentence.Expr
	// keys is nil until the body has been matched whole.
	keys  *table.Table
	width int
}

func compareWatches(a, b watch) int { return cmp.Compare(a.name, b.name) }

// bodies groups the clauses of authors' rules and declarations: each group is one alternative of a rule, under each of its heads.
func bodies(p *program.Program) [][]*program.Clause {
	var all [][]*program.Clause
	places := map[*program.Instance][]int{}
	for _, clause := range p.Clauses {
		if clause.Origin == nil {
			continue
		}
		own := places[clause.Origin]
		if i := slices.IndexFunc(own, func(i int) bool { return sameBody(all[i][0], clause) }); i >= 0 {
			all[own[i]] = append(all[own[i]], clause)
			continue
		}
		places[clause.Origin], all = append(own, len(all)), append(all, []*program.Clause{clause})
	}
	return all
}

func sameBody(a, b *program.Clause) bool {
	return slices.EqualFunc(a.Body.Goals, b.Body.Goals, func(x, y *join.Goal) bool { return x.Form == y.Form && slices.Equal(x.Sources, y.Sources) })
}

func newWatch(dict *intern.Dictionary, body []*program.Clause, faulted bool) watch {
	in := body[0].Origin
	w := watch{clause: body[0].Clause, faulted: faulted}
	for _, clause := range body {
		matched := clause.Clause
		if first, second, is := in.Legs(); is { // whether it runs as edge × closure depends on history, and its doubts must not
			matched = clause.Copy()
			matched.Body.Goals[first].Sources = matched.Body.Goals[second].Sources
			matched.Seal()
		}
		w.rules = append(w.rules, newRule(matched, in, true))
	}
	var name strings.Builder
	name.WriteString(in.Rule.Written.String())
	if in.Via != nil {
		name.WriteString(dict.Spelled(in.Spelling).Written.String())
	}
	for _, goal := range w.clause.Body.Goals {
		if goal.Form != nil {
			name.WriteString(form.Fill(goal.Form.Written, fixed(&dict.Terms, in)).String())
		}
		if goal.Kind == join.Match {
			w.width += len(goal.Args)
		}
	}
	for i := range in.Rule.Heads {
		name.WriteString(in.Rule.Heads[i].Predicate.Substitute(fixed(&dict.Terms, in)).String())
	}
	w.name = name.String()
	return w
}

// follow brings the keys from one world to the next.
func (w *watch) follow(before, after *world) {
	now := after.matcher(w.rules[0])
	found, shaken := table.Rows{Width: w.width}, table.Rows{Width: w.width}
	into := func(m *matcher, rows *table.Rows) then {
		return func(suspicion) bool {
			rows.Add(m.key(), 0)
			m.meter.Hold(table.Footprint(1, w.width))
			return true
		}
	}
	if w.keys == nil {
		w.keys = table.New(w.width)
		now.whole(into(now, &found))
	} else {
		was := before.matcher(w.rules[0])
		w.changes(was, now, into(was, &shaken), into(now, &found))
	}
	if found.Len()+shaken.Len() == 0 {
		return
	}
	var scratch table.Scratch
	w.keys = w.keys.Fork()
	shaken.Distinct(&scratch)
	for key := range shaken.All() {
		if now.keyed(key, func(suspicion) bool { return false }) {
			w.keys.Set(key, table.Absent)
		}
	}
	found.Distinct(&scratch)
	w.keys.Merge(&found, table.Offered)
}

// changes emits the unsure matches, as they were and as they are, that the rows which came or went bear on.
func (w *watch) changes(was, now *matcher, old, fresh then) {
	for _, u := range w.rules[0].uses {
		relation := u.goal.Sources[0].Relation
		before, after := was.tables.Get(relation), now.tables.Get(relation)
		if before == after {
			continue
		}
		came, went := table.Rows{Width: len(u.goal.Args)}, table.Rows{Width: len(u.goal.Args)}
		table.Diff(before, after, func(tuple []intern.Term, a, b table.Label) {
			if believed(b) && !believed(a) {
				came.Add(tuple, 0)
			} else if believed(a) && !believed(b) {
				went.Add(tuple, 0)
			}
		})
		// Each row would search the other parts again.
		const few = 16
		if w.rules[0].hasParts && came.Len()+went.Len() > few {
			if w.keys.Len() > 0 {
				was.whole(old)
			}
			now.whole(fresh)
			return
		}
		if u.guard == nil {
			if w.keys.Len() > 0 {
				was.from(u.goal, &went, old)
			}
			now.from(u.goal, &came, fresh)
			continue
		}
		scopes := table.Rows{Width: len(u.guard.Needs())}
		was.scopes(u, &went, &scopes)
		now.scopes(u, &came, &scopes)
		if w.keys.Len() > 0 {
			was.within(u.guard, &scopes, old)
		}
		now.within(u.guard, &scopes, fresh)
	}
}

// spell words the doubt that has a key.
func (w *watch) spell(m *matcher, key []intern.Term) Doubt {
	var first suspicion
	m.keyed(key, func(s suspicion) bool {
		first = m.first(first, s)
		return true
	})
	d := m.rule.spell(m.world, m.facts(m.rule.literals), first.sign)
	if !w.mark.IsZero() {
		d.Rule = w.mark
	}
	return d
}
