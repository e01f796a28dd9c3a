package doubt

import (
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// spell words the doubt of a match that has a sign. facts are those of the body's own literals.
func (r *rule) spell(w *world, facts []fact, s *sign) Doubt {
	d, terms := about(r.origin), w.terms
	for _, f := range slices.Concat(facts, s.facts) {
		if spelled := r.literal(terms, f); !slices.ContainsFunc(d.Facts, spelled.Equal) {
			d.Facts = append(d.Facts, spelled)
		}
	}
	switch {
	case s.goal.Form == nil: // the lookalike came from a generator's match, or with the question
		d.Goal = terms.Expr(s.pair[0])
	case s.goal.Kind == join.Match:
		d.Goal = r.literal(terms, fact{s.goal, s.terms})
	default:
		bindings := fixed(terms, r.origin)
		for i, slot := range s.goal.Needs() {
			bindings[r.Names[slot]] = terms.Expr(s.terms[i])
		}
		d.Goal = form.Fill(s.goal.Form.Written, bindings)
	}
	if s.fault == nil {
		d.Kind = Lookalike
		d.Cause, d.Remedy = w.wordLookalikes(s.pair[0], s.pair[1])
		return d
	}
	d.Kind, d.Cause, d.Remedy = Operand, s.fault.Cause, r.remedy(terms, s)
	switch {
	case s.fault.Kind == expr.VersionOrder:
		d.Kind = VersionOrder
	case s.fault.Kind == expr.Lookalike:
		d.Kind = Lookalike
	case s.goal.Form.Kind == form.Compare:
		d.Kind = Comparison
	}
	return d
}

// remedy puts a fault's remedy, which speaks of ?x, ?v and EXPR, in the rule's own words.
func (r *rule) remedy(terms *intern.Terms, s *sign) string {
	values, remedy := slices.Clone(r.Constants), s.fault.Remedy
	for i, slot := range s.goal.Needs() {
		values[slot] = s.terms[i]
	}
	var culprits []join.Slot
	if s.goal.Kind == join.Aggregate {
		culprits, remedy = s.goal.Args[:1], remedy+", within the aggregate"
		if s.goal.Operator == vocab.Sum || s.goal.Operator == vocab.Avg { // they reduce no expression
			remedy = strings.Replace(remedy, "with (number ?x)", "with the goal (evaluate ?number (number ?x)), and reduce ?number", 1)
		}
	}
	for _, operand := range slices.Backward(s.fault.Operands) {
		for _, slot := range s.goal.Needs() {
			if terms.Expr(values[slot]).Equal(operand) {
				culprits = append(slices.Clip(culprits), slot)
			}
		}
	}
	if len(culprits) > 0 {
		name := sentence.Var(r.Names[culprits[0]]).String()
		remedy = strings.NewReplacer(" ?x)", " "+name+")", " ?v)", " "+name+")").Replace(remedy)
	}
	if f := s.goal.Formula; f != nil {
		for s.goal.Kind != join.Aggregate {
			i := slices.IndexFunc(f.Operands, func(operand *join.Formula) bool { return operand.Value(terms, values).Fault() != nil })
			if i < 0 {
				break
			}
			f = f.Operands[i]
		}
		remedy = strings.Replace(remedy, "EXPR)), where EXPR is this expression", r.written(terms, f).String()+"))", 1)
	}
	return remedy
}

func (r *rule) written(terms *intern.Terms, f *join.Formula) sentence.Expr {
	switch {
	case f.Operator == "" && r.Constants[f.Slot] != 0:
		return terms.Expr(r.Constants[f.Slot])
	case f.Operator == "":
		return sentence.Var(r.Names[f.Slot])
	}
	operands := make([]sentence.Expr, len(f.Operands))
	for i, operand := range f.Operands {
		operands[i] = r.written(terms, operand)
	}
	return sentence.Literal(f.Operator, operands...)
}

// about begins a doubt of a rule, or of the declaration that it stands for.
func about(in *program.Instance) Doubt {
	switch {
	case in == nil:
		return Doubt{}
	case in.Spelling == 0:
		return Doubt{Rule: in.Rule.Body.Goals[0].Written}
	}
	return Doubt{Rule: in.Rule.Written, RuleName: in.Rule.Name}
}

func fixed(terms *intern.Terms, in *program.Instance) map[string]sentence.Expr {
	bindings := map[string]sentence.Expr{}
	if in != nil {
		for name, term := range in.Fixed {
			bindings[name] = terms.Expr(term)
		}
	}
	return bindings
}

func (r *rule) literal(terms *intern.Terms, f fact) sentence.Expr {
	l := f.goal.Form.Literal
	l.Predicate, l.Args = l.Predicate.Substitute(fixed(terms, r.origin)), Spell(terms, f.tuple)
	if f.goal == r.except {
		return sentence.Literal(vocab.Except, l.Expr())
	}
	return l.Expr()
}

// Spell spells a tuple, with ?_ for each blank.
func Spell(terms *intern.Terms, tuple []intern.Term) []sentence.Expr {
	args := make([]sentence.Expr, len(tuple))
	for i, term := range tuple {
		args[i] = sentence.Var("_")
		if term != blank {
			args[i] = terms.Expr(term)
		}
	}
	return args
}
