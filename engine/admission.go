package engine

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// admission makes the refusals that read more than one sentence. They judge the premises as a write leaves them, so
// its order does not matter. Each blames a sentence of that write, so that what is already stored blocks no other.
type admission struct {
	dict   *intern.Dictionary
	write  *Write
	before premise.Tables

	rules   []statedRule
	misfits []misfit
	// links are the sentences that could lie on a cycle.
	links []sentence.Expr
	// table is the declaration of the last fact's predicate, if it has one and no fact has misfit it yet.
	table     *form.Rule
	predicate string
}

type statedRule struct {
	*form.Rule
	context string
}

// misfit is a refusal that stands if its declaration outlasts the write.
type misfit struct {
	table *form.Rule
	err   error
}

// note takes each sentence that the write states.
func (a *admission) note(e sentence.Expr, st *form.Statement) {
	if st.Rule != nil || st.Fact.Predicate.Text() == vocab.Genl {
		a.links = append(a.links, e)
	}
	if st.Rule != nil {
		if st.Excepts == 0 {
			a.rules = append(a.rules, statedRule{st.Rule, a.write.contextOf(st)})
		}
		return
	}
	if !a.before.Any() {
		return
	}
	if name := st.Fact.Predicate.Text(); name != a.predicate {
		a.predicate, a.table = name, tableOf(a.dict, a.before, name)
		if slices.ContainsFunc(a.misfits, func(m misfit) bool { return m.table == a.table }) {
			a.table = nil
		}
	}
	if err := checkFit(a.table, &st.Fact, e); err != nil {
		a.misfits, a.table = append(a.misfits, misfit{a.table, err}), nil
	}
}

func (a *admission) check(draft *premise.Draft) error {
	for _, m := range a.misfits {
		if tableOf(a.dict, draft.Declared(), m.table.Table.Predicate) == m.table {
			return m.err
		}
	}
	if len(a.rules) == 0 && !draft.Linked {
		return nil
	}
	store := draft.Store()
	for _, rule := range a.rules {
		if err := cmp.Or(checkName(store, rule.Rule), a.checkTable(store, rule.Rule), checkLiterals(store, rule.Rule)); err != nil {
			return err
		}
	}
	if draft.Linked {
		draft.Linked = false
		if cycle := store.GuardCycle(a.onlyRules(), func(cycle []graph.Edge) bool { return !a.blame(cycle).IsZero() }); cycle != nil {
			return graph.NotStratified(cycle, a.blame(cycle))
		}
	}
	return a.checkBackward(store)
}

// onlyRules returns the write's rules, or nil if it has other links too.
func (a *admission) onlyRules() (rules []*form.Rule) {
	if len(a.links) > len(a.rules) {
		return nil
	}
	for _, rule := range a.rules {
		rules = append(rules, rule.Rule)
	}
	return rules
}

func checkName(store *premise.Store, rule *form.Rule) error {
	if rule.Name == "" {
		return nil
	}
	for p := range store.Named(rule.Name) {
		if store.Dict.Spelled(p.Tuple[0]).Key != rule.Key {
			return rule.Written.Errorf(sentence.Malformed,
				"another rule is named %s: choose another name, or retract that rule in the same write or before it, as tenet retract --named %[1]s does",
				sentence.Symbol(rule.Name))
		}
	}
	return nil
}

func tableOf(dict *intern.Dictionary, declared premise.Tables, predicate string) *form.Rule {
	if rules := declared.Of(dict.FindSymbol(predicate)); len(rules) > 0 {
		return rules[0]
	}
	return nil
}

func checkFit(declaration *form.Rule, l *form.Literal, at sentence.Expr) error {
	if declaration == nil {
		return nil
	}
	if why := declaration.Table.Misfit(l.Args); why != "" {
		return at.Errorf(sentence.Malformed, "%s does not fit the set/table of %s, since %s", l.Written().Brief(), l.Predicate.Brief(), why)
	}
	return nil
}

// checkLiterals holds a rule to the tables of the predicates that it names.
func checkLiterals(store *premise.Store, rule *form.Rule) (err error) {
	eachToFit(rule, func(l *form.Literal) {
		if err == nil && l.Predicate.Kind() == sentence.KindSymbol {
			err = checkFit(tableOf(store.Dict, store.Declared(), l.Predicate.Text()), l, l.Predicate)
		}
	})
	return err
}

func eachToFit(rule *form.Rule, visit func(*form.Literal)) {
	eachLiteral(rule, func(l *form.Literal, _ bool) { visit(l) })
	for _, l := range rule.Excluded() {
		visit(&l)
	}
}

// checkTable holds what is stated to a new declaration.
func (a *admission) checkTable(store *premise.Store, rule *form.Rule) error {
	if rule.Table == nil {
		return nil
	}
	predicate := a.dict.FindSymbol(rule.Table.Predicate)
	for _, other := range store.Declared().Of(predicate) {
		if other.Key != rule.Key {
			return rule.Written.Errorf(sentence.Malformed, "%s is already declared otherwise: retract %s in the same write or before it",
				sentence.Symbol(rule.Table.Predicate), other.Written)
		}
	}
	if was := tableOf(a.dict, a.before, rule.Table.Predicate); was != nil && was.Key == rule.Key {
		return nil
	}
	// The first in content order is named, so that every replica would name the same.
	var first sentence.Expr
	var why string
	consider := func(args []sentence.Expr, stated func() sentence.Expr) {
		if misfit := rule.Table.Misfit(args); misfit != "" && (why == "" || sentence.Compare(stated(), first) < 0) {
			first, why = stated(), misfit
		}
	}
	var args []sentence.Expr
	for p := range store.All(func(_ intern.Term, relation intern.Relation) bool {
		return a.dict.Shape(relation).Predicate == predicate
	}) {
		args = args[:0]
		for _, term := range p.Tuple {
			args = append(args, a.dict.Expr(term))
		}
		consider(args, func() sentence.Expr { return premise.Sentence(a.dict, p.Relation, p.Tuple) })
	}
	for _, stated := range store.Rules() {
		eachToFit(stated, func(l *form.Literal) {
			if l.Predicate.Equal(sentence.Symbol(rule.Table.Predicate)) {
				consider(l.Args, func() sentence.Expr { return stated.Written })
			}
		})
	}
	if why == "" {
		return nil
	}
	for e := range a.write.sentences {
		if first.Equal(e) {
			return e.Errorf(sentence.Malformed, "%s does not fit the set/table of %s, since %s", first.Brief(), sentence.Symbol(rule.Table.Predicate), why)
		}
	}
	return rule.Written.Errorf(sentence.Malformed, "%s is stated, so retract it first: it does not fit this table, since %s", first.Brief(), why)
}

// blame returns the last sentence of the write that lies on a cycle.
func (a *admission) blame(cycle []graph.Edge) sentence.Expr {
	for _, e := range slices.Backward(a.links) {
		st, _ := form.Sentence(e)
		var edges []graph.Edge
		if st.Rule != nil {
			edges = premise.RuleEdges(st.Rule)
		} else if st.Fact.Predicate.Text() == vocab.Genl {
			sub, super := st.Fact.Args[0].Text(), st.Fact.Args[1].Text()
			edges = []graph.Edge{
				{From: graph.Node{Predicate: sub}, To: graph.Node{Predicate: super}},
				{From: graph.Node{Predicate: super, Denied: true}, To: graph.Node{Predicate: sub, Denied: true}},
			}
		}
		if slices.ContainsFunc(edges, func(edge graph.Edge) bool { return slices.Contains(cycle, edge) }) {
			return e
		}
	}
	return sentence.Expr{}
}

// checkBackward refuses a rule that would read the conclusions of a backward rule, which it never sees.
// Only rules that meet in the context of one of them are refused. Any other way to meet is a doubt.
func (a *admission) checkBackward(store *premise.Store) error {
	if !store.HasBackward() {
		return nil
	}
	type use struct {
		predicate string
		length    int
		denied    bool
		backward  bool // concluded by a backward rule, or else read by a rule that is not one
	}
	uses := func(rule *form.Rule, visit func(use)) {
		note := func(l *form.Literal, _ bool) {
			visit(use{l.Predicate.Text(), len(l.Args), l.Denied, rule.Mode == form.Backward})
		}
		switch rule.Mode {
		case form.Inert:
		case form.Backward:
			for i := range rule.Heads {
				note(&rule.Heads[i], false)
			}
		default:
			graph.Literals(&rule.Body, false, note)
		}
	}
	users := map[use][]statedRule{}
	usersOf := func(wanted use) []statedRule {
		found, known := users[wanted]
		if known {
			return found
		}
		role := premise.Read
		if wanted.backward {
			role = premise.Concluded
		}
		for context, rule := range store.RulesWith(wanted.predicate, role) {
			uses(rule, func(u use) {
				if u == wanted {
					found = append(found, statedRule{rule, a.dict.Text(context)})
				}
			})
		}
		slices.SortFunc(found, func(a, b statedRule) int { return sentence.Compare(a.Written, b.Written) })
		users[wanted] = found
		return found
	}
	var err error
	for _, rule := range slices.Backward(a.rules) {
		uses(rule.Rule, func(u use) {
			u.backward = !u.backward
			for _, other := range usersOf(u) {
				own, its := a.dict.FindSymbol(rule.context), a.dict.FindSymbol(other.context)
				if err == nil && (store.Sees(own)[its] || store.Sees(its)[own]) {
					err = readsBackward(rule.Rule, other.Rule, u.predicate)
				}
			}
		})
	}
	return err
}

func readsBackward(stated, other *form.Rule, predicate string) error {
	reader, backward := stated, other
	if stated.Mode == form.Backward {
		reader, backward = other, stated
	}
	remedy := "take the set/backwardRule off the one, or put it round the other too"
	if reader.Mode != form.Forward || reader.Inner != nil {
		remedy = "take the set/backwardRule off"
	}
	return stated.Written.Errorf(sentence.Malformed, "%s is concluded by %s only when a query asks, so %s would never see it: %s",
		sentence.Symbol(predicate), backward.Written.Brief(), reader.Written.Brief(), remedy)
}
