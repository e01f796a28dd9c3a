package doubt

import (
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// standing is a doubt about a rule as a whole, or about one of its literals, whatever they match.
type standing struct {
	Doubt
	// others are the facts at another length. The first of them is named, and is found only when it is wanted.
	others intern.Relation
	// places are the literals that could match anything or, with no goal, the clauses that could conclude anything.
	places []place
	// inSolve says that only a solve reads the rule.
	inSolve bool
}

type place struct {
	clause *join.Clause
	goal   *join.Goal
}

func (s *standing) spell(b *Beliefs) Doubt {
	d, w := s.Doubt, b.world(nil)
	var first []intern.Term
	found := false
	for tuple, label := range b.Tables.Get(s.others).Prefixed() {
		if believed(label) && (!found || w.compareTerms(tuple, first) < 0) {
			first, found = tuple, true
		}
	}
	if found {
		d.Facts = []sentence.Expr{b.Dict.Sentence(s.others, first)}
	}
	return d
}

func (s *standing) identity() string { return s.Kind + s.Rule.String() + s.Goal.String() }

// survey finds the standing doubts of some clauses.
type survey struct {
	program.Vocabulary
	program *program.Program
	found   map[string]*standing
	unseen  []Pattern
	tables  map[string]*form.Table
}

func (b *Beliefs) survey(terms *intern.Terms) survey {
	return survey{Vocabulary: b.vocabulary(terms), program: b.Program}
}

func (s *survey) add(d standing, at ...place) {
	known := s.found[d.identity()]
	if known == nil {
		if s.found == nil {
			s.found = map[string]*standing{}
		}
		known = &d
		s.found[d.identity()] = known
	}
	known.places = append(known.places, at...)
}

func (s *survey) sorted() []*standing {
	var all []*standing
	for _, d := range s.found {
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b *standing) int { return a.Compare(b.Doubt) })
	return all
}

// forward surveys a model's own program.
func (s *survey) forward() {
	s.tables = map[string]*form.Table{}
	backward := false
	for _, conclusions := range s.program.AllConclusions() {
		backward = backward || slices.ContainsFunc(conclusions, isBackward)
	}
	for _, spelling := range s.Tables.Get(s.Dict.InForce).Prefixed() {
		switch rule := s.Dict.Spelled(spelling); {
		case rule.Table != nil:
			s.tables[rule.Table.Predicate] = rule.Table
		case rule.Slip != nil && rule.Mode != form.Inert:
			s.add(standing{Doubt: Slip(rule), inSolve: rule.Mode > form.Inert})
		case backward && rule.Mode > form.Inert:
			s.backwardInSolve(rule)
		}
	}
	if backward {
		s.backwardClaims()
	}
	for _, clause := range s.program.Clauses {
		if clause.Origin == nil {
			continue
		}
		if clause.Origin.Spelling != 0 {
			s.clause(clause.Clause, clause.Origin)
		}
		if backward {
			clause.Body.Walk(func(goal *join.Goal, _ bool) { s.backwardHeads(clause, goal) })
		}
	}
}

// clause surveys what any clause can have wrong, a query's too.
func (s *survey) clause(clause *join.Clause, in *program.Instance) {
	if in != nil {
		if rule := s.Dict.Spelled(in.Spelling); rule.Slip != nil {
			s.add(standing{Doubt: Slip(rule)}, place{clause: clause})
		}
	}
	clause.Body.Walk(func(goal *join.Goal, guarded bool) {
		if shape, written := s.shapeOf(in, goal, guarded); written {
			s.lengths(place{clause, goal}, in, shape)
			if in == nil { // a rule is refused for this
				s.choices(place{clause, goal})
			} else {
				s.unseenBy(place{clause, goal}, in, shape, guarded)
			}
		}
	})
}

// shapeOf is the fact relation of a literal that an author wrote, if it is wanted.
func (s *survey) shapeOf(in *program.Instance, goal *join.Goal, wanted bool) (intern.Shape, bool) {
	switch {
	case !wanted || goal.Kind != join.Match || goal.Form == nil:
		return intern.Shape{}, false
	case in != nil:
		return in.Shape(s.Vocabulary, &goal.Form.Literal), true
	case goal.Form.Literal.Predicate.Kind() == sentence.KindVariable:
		return intern.Shape{}, false
	}
	return s.Shape(&goal.Form.Literal), true
}

// Slip is the doubt of a stored rule that a write would now refuse.
func Slip(rule *form.Rule) Doubt {
	return Doubt{
		Kind: Refused, Rule: rule.Written, RuleName: rule.Name, Goal: rule.Written,
		Cause: "it was stored before such a rule was refused: " + rule.Slip.Message, Remedy: "retract the rule as it is written, and state the mended one",
	}
}

func (s *survey) aboutLiteral(kind string, in *program.Instance, goal *join.Goal) standing {
	d := about(in)
	d.Kind, d.Goal = kind, form.Fill(goal.Form.Written, fixed(s.Terms, in))
	return standing{Doubt: d}
}

// choices looks for a guard's constant that is none of the terms which its column is declared to take.
func (s *survey) choices(at place) {
	literal := &at.goal.Form.Literal
	declared := s.tables[literal.Predicate.Text()]
	if declared == nil || len(declared.Columns) != len(literal.Args) {
		return
	}
	for i, arg := range literal.Args {
		if column := &declared.Columns[i]; column.OneOf != nil && arg.Kind() != sentence.KindVariable && !column.Fits(arg) {
			d := s.aboutLiteral(Misfit, nil, at.goal)
			d.Cause = "a guard has it, and it matches no fact, since " + declared.Misfit(literal.Args)
			s.add(d, at)
		}
	}
}

// lengths looks for a guard's literal whose predicate has facts, or backward rules, only at other lengths.
func (s *survey) lengths(at place, in *program.Instance, shape intern.Shape) {
	var others []intern.Relation
	for _, predicate := range s.Taxonomy().Feeding(shape.Predicate, shape.Denied) {
		for _, relation := range s.Dict.FactsOf(predicate) {
			other := s.Dict.Shape(relation)
			if other.Denied != shape.Denied || s.Tables.Get(relation).Believed() == 0 && !slices.ContainsFunc(s.program.Conclusions(relation), isBackward) {
				continue
			}
			if other.Width == shape.Width {
				return
			}
			others = append(others, relation)
		}
	}
	if len(others) == 0 || vocab.Builtin(s.Terms.Text(shape.Predicate)) ||
		s.Tables.Get(s.Dict.Named(vocab.VariableArity, 1)).Get([]intern.Term{shape.Predicate}) < table.Defeated {
		return
	}
	d := s.aboutLiteral(Length, in, at.goal)
	d.others = slices.MinFunc(others, func(a, b intern.Relation) int {
		x, y := s.Dict.Shape(a), s.Dict.Shape(b)
		if x.Width != y.Width {
			return x.Width - y.Width
		}
		return s.Dict.Compare(x.Predicate, y.Predicate)
	})
	predicate, width := s.Terms.Expr(shape.Predicate), s.Dict.Shape(d.others).Width
	mended := at.goal.Form.Literal
	mended.Predicate, mended.Args = predicate, Spell(s.Terms, make([]intern.Term, width))
	copy(mended.Args, at.goal.Form.Literal.Args)
	d.Cause = fmt.Sprintf("%s in a guard has length %d and the facts of %s have length %d, so it matches none", d.Goal.Brief(), shape.Width, predicate, width)
	d.Remedy = fmt.Sprintf("give it as many terms, as in %s; if both lengths are meant, state (variable_arity %s)", mended.Written().Brief(), predicate)
	s.add(d, at)
}
