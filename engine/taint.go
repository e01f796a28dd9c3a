package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/doubt"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Taint is some literals that a doubt bears on, as they cross between the leaves of a composition.
type Taint struct {
	// Literal has ?_ for each term that could be any.
	Literal sentence.Expr `json:"literal"`
	// Held says that they are in doubt even where they are believed. Otherwise they might hold where they are not.
	Held bool `json:"held,omitempty"`
	// UnseenBy, if set, says that another leaf keeps them to itself. They are not tainted: those goals are, which could have matched them.
	UnseenBy Readers   `json:"unseen_by,omitempty"`
	Doubt    Violation `json:"doubt"`
}

// Readers are some of the goals of a leaf's rules.
type Readers = doubt.Readers

// The values of Readers.
const (
	Guards       = doubt.Guards
	ForwardRules = doubt.ForwardRules
)

// Under returns a reader of the same beliefs, with these taints in place of any that r was given. Keep it: its reads share their work.
func (r *Reader) Under(taints []Taint) *Reader {
	if len(taints) == 0 && r.model.Doubts.Clear() {
		return r
	}
	v := r.model.Vocabulary(&r.model.Dict.Terms)
	patterns := make([]doubt.Pattern, 0, len(taints))
	for _, t := range slices.SortedFunc(slices.Values(taints), func(a, b Taint) int { return compareViolations(a.Doubt, b.Doubt) }) {
		atom, denied := t.Literal, t.Literal.Head() == vocab.Not && len(t.Literal.Items()) == 2
		if denied {
			atom = atom.Items()[1]
		}
		if atom.Head() == "" {
			continue
		}
		p := doubt.Pattern{Tuple: make([]intern.Term, len(atom.Items())-1), Held: t.Held, UnseenBy: t.UnseenBy, Doubt: doubtOf(t.Doubt)}
		p.Shape = intern.Shape{Predicate: v.Predicate(v.Terms.Term(atom.Items()[0])), Denied: denied, Width: len(p.Tuple)}
		for i, arg := range atom.Items()[1:] {
			if arg.Kind() != sentence.KindVariable {
				p.Tuple[i] = v.Term(arg)
			}
		}
		patterns = append(patterns, p)
	}
	under, m := *r, *r.model
	m.Doubts, under.model = m.Doubts.Under(m.Beliefs(), patterns), &m
	return &under
}

func doubtOf(v Violation) doubt.Doubt {
	d := doubt.Doubt{Kind: v.Kind, Rule: v.Rule, RuleName: v.RuleName, Goal: v.Sentence, Facts: v.Facts, Cause: v.Message, Shard: v.Shard}
	if cause, both := strings.CutSuffix(v.Message, "; "+v.Remedy); both {
		d.Cause, d.Remedy = cause, v.Remedy
	}
	return d
}

// Taints lists, in order, the boundary names that are tainted in the leaf, given what is tainted outside it. More given never gives less.
func (l *Leaf) Taints(imported []Taint) ([]Taint, error) {
	return metered(l.Reader().Under(imported), func(r *Reader) ([]Taint, error) {
		dict := r.model.Dict
		crosses := func(shape intern.Shape) bool {
			name := dict.Text(shape.Predicate)
			return (shape.Kind == intern.Fact || shape.Kind == intern.Offered) && (l.boundary.predicates[name] || vocab.Declarations.Has(name))
		}
		var taints []Taint
		for _, p := range r.model.Doubts.Tainted(r.model.Beliefs(), crosses, r.model.Meter()) {
			if name := dict.Text(p.Shape.Predicate); l.boundary.holds(name, dict.Literal(p.Shape.Predicate, false, p.Tuple).Items()[1:]) {
				taints = append(taints, Taint{Literal: patternOf(dict, p.Shape, p.Tuple), Held: p.Held, Doubt: violationOf(p.Doubt)})
			}
		}
		slices.SortFunc(taints, func(a, b Taint) int {
			return cmp.Or(sentence.Compare(a.Literal, b.Literal), cmp.Compare(flag(a.Held), flag(b.Held)), compareViolations(a.Doubt, b.Doubt))
		})
		return slices.CompactFunc(taints, func(a, b Taint) bool { return a.Held == b.Held && a.Literal.Equal(b.Literal) }), nil
	})
}

// patternOf spells a tuple that has 0 for each blank.
func patternOf(dict *intern.Dictionary, shape intern.Shape, tuple []intern.Term) sentence.Expr {
	atom := sentence.Literal(dict.Text(shape.Predicate), doubt.Spell(&dict.Terms, tuple)...)
	if shape.Denied {
		return sentence.Not(atom)
	}
	return atom
}
