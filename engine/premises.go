package engine

import (
	"iter"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Filter selects premises. An empty field selects all.
type Filter struct {
	Source, Context string
	// Predicate selects its facts, and the rules that read or conclude it.
	Predicate string
	// Kind is "fact", "rule" or "except".
	Kind string
}

// Premises yields what is stated, in an order that depends on how it arrived.
func (v *Value) Premises(filter Filter) iter.Seq[Premise] {
	filter.Context, filter.Predicate = sentence.Symbol(filter.Context).Text(), sentence.Symbol(filter.Predicate).Text()
	wanted := func(context intern.Term, relation intern.Relation) bool {
		shape := v.dict.Shape(relation)
		return (filter.Context == "" || filter.Context == v.dict.Text(context)) &&
			(filter.Kind == "" || filter.Kind == kindOf(shape)) &&
			(filter.Predicate == "" || shape.Kind == intern.Rule || filter.Predicate == v.dict.Text(shape.Predicate))
	}
	candidates := v.store.All(wanted)
	if filter.Source != "" {
		candidates = v.store.From(v.dict.FindSymbol(filter.Source))
	}
	return func(yield func(Premise) bool) {
		for p := range candidates {
			if filter.Source != "" && !wanted(p.Context, p.Relation) ||
				filter.Predicate != "" && v.dict.Shape(p.Relation).Kind == intern.Rule && !mentions(v.dict.Spelled(p.Tuple[1]), filter.Predicate) {
				continue
			}
			if !yield(spell(v.dict, p)) {
				return
			}
		}
	}
}

func kindOf(shape intern.Shape) string {
	switch {
	case shape.Extra > 0:
		return "except"
	case shape.Kind == intern.Rule:
		return "rule"
	}
	return "fact"
}

func mentions(rule *form.Rule, predicate string) bool {
	found := rule.Table != nil && rule.Table.Predicate == predicate
	eachLiteral(rule, func(l *form.Literal, _ bool) { found = found || l.Predicate.Text() == predicate })
	return found
}

// eachLiteral visits the goals and heads of a rule and of those inside it.
func eachLiteral(rule *form.Rule, visit func(l *form.Literal, head bool)) {
	for ; rule != nil; rule = rule.Inner {
		graph.Literals(&rule.Body, false, func(l *form.Literal, _ bool) { visit(l, false) })
		for i := range rule.Heads {
			visit(&rule.Heads[i], true)
		}
	}
}

func spell(dict *intern.Dictionary, p premise.Premise) Premise {
	return Premise{
		Sentence: premise.Sentence(dict, p.Relation, p.Tuple),
		Context:  dict.Text(p.Context), Strength: classOf(p.Label), Source: dict.Text(p.Source),
	}
}

func editOf(dict *intern.Dictionary, p premise.Premise) Edit {
	spelled := spell(dict, p)
	return Edit{Premise: spelled, Key: premise.Key(dict, p, spelled.Sentence), Removed: p.Label == table.Absent}
}

// Contexts lists, in order, those that hold a premise or that a genlCx names.
func (v *Value) Contexts() []string {
	names := map[string]bool{Universe: true}
	for context, tables := range v.store.Contexts() {
		for _, rows := range tables.All() {
			if rows.Len() > 0 {
				names[v.dict.Text(context)] = true
				break
			}
		}
	}
	for edge := range v.store.Edges().Prefixed() {
		names[v.dict.Text(edge[0])], names[v.dict.Text(edge[1])] = true, true
	}
	return slices.Sorted(maps.Keys(names))
}

// Edits yields the net changes to the premises from since, or from nothing if since is nil,
// at the cost of the difference. No premise has more than one.
func (v *Value) Edits(since *Value) iter.Seq[Edit] {
	if since != nil && since.family != v.family {
		return v.editsAcross(since)
	}
	before := &premise.Store{}
	if since != nil {
		before = since.store
	}
	return editsBetween(before, v.store)
}

func editsBetween(before, after *premise.Store) iter.Seq[Edit] {
	return func(yield func(Edit) bool) {
		more := true
		premise.Diff(before, after, func(p premise.Premise) {
			if more && (p.Label != table.Absent || !after.Respelled(p)) {
				more = yield(editOf(after.Dict, p))
			}
		})
	}
}

// editsAcross compares values that share no dictionary.
func (v *Value) editsAcross(since *Value) iter.Seq[Edit] {
	type identity struct{ context, source, key string }
	return func(yield func(Edit) bool) {
		was := map[identity]Edit{}
		for e := range since.Edits(nil) {
			was[identity{e.Context, e.Source, e.Key}] = e
		}
		for e := range v.Edits(nil) {
			id := identity{e.Context, e.Source, e.Key}
			old, had := was[id]
			delete(was, id)
			if (!had || old.Strength != e.Strength || !old.Sentence.Equal(e.Sentence)) && !yield(e) {
				return
			}
		}
		for _, e := range was {
			if e.Removed = true; !yield(e) {
				return
			}
		}
	}
}

// Replay sets and removes exactly these premises, whatever their Key. It neither
// settles nor looks for cycles through guards, so nothing once accepted is refused.
func (v *Value) Replay(edits iter.Seq[Edit]) (*Value, error) {
	r := recorder{dict: v.dict, draft: v.store.Edit()}
	var w Write
	for e := range edits {
		if !e.Removed && e.Context == w.Context && e.Strength == w.Strength && e.Source == w.Source && r.takeLike(e.Sentence) {
			continue
		}
		r.flushLike()
		st, err := form.Sentence(e.Sentence)
		if err != nil {
			return nil, err
		}
		w, r.like.predicate = Write{Context: e.Context, Strength: e.Strength, Source: e.Source}, ""
		if e.Removed || st.Rule != nil { // a rule may be there in another spelling
			if p := r.locate(w, &st, false); p.Source != 0 || e.Source == "" {
				r.draft.Retract(p, false)
			}
		}
		if !e.Removed {
			p := r.locate(w, &st, true)
			r.draft.Set(p)
			r.like = likeFacts{predicate: form.BarePredicate(e.Sentence, &st), statement: st, premise: p, terms: r.like.terms, exact: true}
		}
	}
	r.flushLike()
	return v.successor(r.draft.Store()), nil
}

// Asserted lists the premises that w.Assert states, whether or not they are new, as Edits would give them.
func (w Write) Asserted() ([]Edit, error) {
	edits := make([]Edit, len(w.Assert))
	for i, e := range w.Assert {
		st, err := form.Sentence(e)
		if err != nil {
			return nil, err
		}
		stated := st.Expr()
		edits[i] = Edit{
			Premise: Premise{Sentence: stated, Context: sentence.Symbol(w.contextOf(&st)).Text(), Strength: w.strengthOf(&st), Source: sentence.Symbol(w.Source).Text()},
			Key:     premise.KeyOf(st.Rule, st.Excepts, stated),
		}
	}
	return edits, nil
}
