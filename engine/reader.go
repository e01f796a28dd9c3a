package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Reader is what one context believes. It is immutable and safe for concurrent use.
type Reader struct {
	model   *model.Model
	binding binding
	options QueryOptions
	stance  stance
	only    *narrowing
}

// Size counts the believed facts.
func (r *Reader) Size() int { return r.model.Facts }

// Satisfiable reports whether the reader holds no conflict.
func (r *Reader) Satisfiable() bool { return r.model.Conflicted == 0 }

// Merged reports whether the reader reads some symbols as one.
func (r *Reader) Merged() bool { return r.model.Tables.Get(r.model.Dict.Representatives).Len() > 0 }

// Profile names the top rules by work done, and the top predicates by memory.
func (r *Reader) Profile(top int) Profile {
	rules := r.ruleCosts(r.model.Program)
	predicates := map[string]PredicateCost{}
	for relation, rows := range r.model.Tables.All() {
		shape := r.model.Dict.Shape(relation)
		if shape.Predicate == 0 || shape.Kind == intern.Generated || rows.Len() == 0 {
			continue
		}
		name := r.model.Dict.Text(shape.Predicate)
		cost := predicates[name]
		cost.Name, cost.Bytes = name, cost.Bytes+rows.Bytes()
		if shape.Kind == intern.Fact {
			cost.Facts += rows.Believed()
		}
		predicates[name] = cost
	}
	profile := Profile{
		Rules: slices.SortedFunc(maps.Values(rules), dearestFirst),
		Predicates: slices.SortedFunc(maps.Values(predicates), func(a, b PredicateCost) int {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name))
		}),
	}
	top = max(top, 0)
	profile.Rules, profile.Predicates = orEmpty(profile.Rules[:min(top, len(rules))]), orEmpty(profile.Predicates[:min(top, len(predicates))])
	return profile
}

func (r *Reader) ruleCosts(p *program.Program) map[string]RuleCost {
	rules := map[string]RuleCost{}
	for _, clause := range p.Clauses {
		if clause.Origin == nil {
			continue
		}
		written := r.authored(clause.Origin)
		cost := rules[written.String()]
		rules[written.String()] = RuleCost{written, clause.Origin.Rule.Name, cost.Steps + clause.Steps.Load(), cost.Firings + clause.Firings.Load()}
	}
	return rules
}

func dearestFirst(a, b RuleCost) int {
	return cmp.Or(cmp.Compare(b.Steps, a.Steps), sentence.Compare(a.Rule, b.Rule))
}

// authored is the sentence behind an instance: the stated rule, or the declaration.
func (r *Reader) authored(in *program.Instance) sentence.Expr {
	if in.Spelling == 0 {
		return in.Rule.Body.Goals[0].Written
	}
	return r.model.Dict.Spelled(in.Spelling).Written
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
