package doubt

import (
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Only queries and backward rules see what backward rules conclude. These are the doubts of all else that reads it.

func isBackward(c program.Conclusion) bool { return c.Mode == form.Backward }

// backwardRule returns the first backward rule whose conclusions make a literal hold, or nothing.
func (s *survey) backwardRule(shape intern.Shape) []sentence.Expr {
	var rules []sentence.Expr
	for _, c := range s.program.BackwardRules(s.Vocabulary, shape) {
		rules = append(rules, form.Fill(c.Rule.Written, fixed(s.Terms, c.Instance)))
	}
	if len(rules) == 0 {
		return nil
	}
	return []sentence.Expr{slices.MinFunc(rules, sentence.Compare)}
}

func (s *survey) backwardHeads(clause *program.Clause, goal *join.Goal) {
	shape, written := s.shapeOf(clause.Origin, goal, true)
	if !written {
		return
	}
	rule := s.backwardRule(shape)
	if rule == nil {
		return
	}
	d := s.aboutLiteral(Backward, clause.Origin, goal)
	d.Facts = rule
	d.Cause = fmt.Sprintf("%s could match what a backward rule concludes, which no forward rule sees", d.Goal.Brief())
	d.Remedy = "state that rule without set/backwardRule, or this one with it"
	if clause.Origin.Spelling == 0 {
		d.Doubt = ofDeclaration(d.Rule, rule)
	}
	s.add(d, place{clause.Clause, goal})
}

func ofDeclaration(declaration sentence.Expr, rule []sentence.Expr) Doubt {
	return Doubt{
		Kind: Backward, Goal: declaration, Facts: rule,
		Cause:  "it derives as a forward rule does, and so does not see what that backward rule concludes",
		Remedy: "state the rule without set/backwardRule, or write what the declaration derives as a backward rule in its place",
	}
}

// backwardClaims finds the declarations that would carry a backward conclusion, were it a fact. Any of their readings could be missing.
func (s *survey) backwardClaims() {
	for _, k := range s.program.Carriers {
		if rule := s.backwardRule(k.Shape); rule != nil {
			for _, clause := range s.program.Node(s.Dict.Lookup(k.Shape.As(intern.Inherited))).Clauses {
				s.add(standing{Doubt: ofDeclaration(k.Declaration.Expr(), rule)}, place{clause: clause.Clause})
			}
		}
	}
}

// backwardInSolve takes an assumption, a constraint or a bound.
func (s *survey) backwardInSolve(rule *form.Rule) {
	graph.Literals(&rule.Body, false, func(l *form.Literal, _ bool) {
		if backward := s.backwardRule(s.Shape(l)); backward != nil {
			s.add(standing{inSolve: true, Doubt: Doubt{
				Kind: Backward, Rule: rule.Written, RuleName: rule.Name, Goal: l.Written(), Facts: backward,
				Cause:  fmt.Sprintf("%s could match what a backward rule concludes, which no choice or constraint sees", l.Written().Brief()),
				Remedy: "state that rule without set/backwardRule",
			}})
		}
	})
}

// InSolve lists the doubts that any solve could rest on.
func (s *Set) InSolve() (doubts []Doubt) {
	for _, d := range s.side(nil).standing {
		if d.inSolve {
			doubts = append(doubts, d.Doubt)
		}
	}
	return doubts
}
