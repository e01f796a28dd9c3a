package ground

import (
	"cmp"
	"context"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Breach is a requirement that is not met.
type Breach struct {
	Kind       string
	Constraint sentence.Expr
	Priority   int
	Sentences  []sentence.Expr
}

// Unresolvable is the code of a refusal to answer where there is no resolution.
const Unresolvable sentence.Code = "condition"

// Matches returns, for each cautiously or bravely goal, the tuples of its literal for which it holds, and the steps taken.
func Matches(ctx context.Context, solver problem.Solver, m *model.Model, terms *intern.Terms, goals []*form.Goal) ([][][]intern.Term, int, error) {
	g := newGrounder(ctx, solver, m, terms)
	targets := make([]*relation, len(goals))
	for i, goal := range goals {
		targets[i] = g.newRelation(len(goal.Literal.Args))
		g.addRule(targets[i], &form.Goal{Literal: goal.Literal}, goal.Literal.Args, g.Sources)
	}
	g.prepare()
	var asked []*atom
	matches := make([][][]intern.Term, len(goals))
	for i, target := range targets {
		for _, found := range g.all(target) {
			if a := g.atom(found); a.state == sure {
				matches[i] = append(matches[i], found.tuple)
			} else if a.state == open {
				asked = append(asked, a)
			}
		}
	}
	if g.include(slices.Clone(asked)); g.err != nil {
		return nil, g.Steps, g.err
	}
	for _, p := range g.parts(asked) {
		if len(p.asked) == 0 {
			continue
		}
		if g.state(p); !g.mustSolve(p) || !g.mustResolve(p) {
			return nil, g.Steps, g.err
		}
		for j, a := range p.asked {
			if i := slices.Index(targets, a.relation); !p.Fails[j] || p.Holds[j] && goals[i].Kind == form.Bravely {
				matches[i] = append(matches[i], a.tuple)
			}
		}
	}
	return matches, g.Steps, nil
}

// mustResolve refuses a part with no resolution, of which every sentence would hold cautiously.
func (g *Grounder) mustResolve(p *part) bool {
	if len(p.broken(p.Solution.Model, tierHard)) == 0 {
		return true
	}
	if p.BreakTies = true; g.mustSolve(p) {
		b := g.breaches(p.broken(p.Solution.Model, tierHard))[0]
		what := "the dilemma"
		if !b.Constraint.IsZero() {
			what = b.Constraint.String() + " is broken by"
		}
		g.err = sentence.Expr{}.Errorf(Unresolvable, "there is no resolution: at best, %s %s remains; resolve lists all that cannot be met",
			what, sentence.Vector(b.Sentences...))
	}
	return false
}

func (g *Grounder) breaches(broken []*requirement) []Breach {
	breaches := make([]Breach, len(broken))
	for i, r := range broken {
		b := &breaches[i]
		var tier int
		tier, b.Priority = r.tier()
		b.Kind = [...]string{"dilemma", "hard", "soft"}[tier]
		for _, member := range r.members {
			b.Sentences = append(b.Sentences, g.spell(member))
		}
		if slices.SortFunc(b.Sentences, sentence.Compare); r.constraint == nil {
			continue
		}
		bindings := map[string]sentence.Expr{}
		for j, arg := range r.constraint.args {
			if arg.Kind() == sentence.KindVariable && r.tuple[j] != 0 {
				bindings[arg.Text()] = g.Terms.Expr(r.tuple[j])
			}
		}
		b.Constraint, b.Sentences = r.constraint.Written, []sentence.Expr{form.Fill(r.constraint.marker, bindings)}
	}
	slices.SortFunc(breaches, func(a, b Breach) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.Priority, a.Priority),
			sentence.Compare(a.Constraint, b.Constraint), slices.CompareFunc(a.Sentences, b.Sentences, sentence.Compare))
	})
	return breaches
}

// Fact is a contested fact or a choice. If its part was not solved, or has no resolution, neither Holds nor Fails is set.
type Fact struct {
	Relation  intern.Relation
	Tuple     []intern.Term
	Sentence  sentence.Expr
	Contested bool
	// Holds and Fails are about some resolution, and the rest about the one that ties are broken for.
	Holds, Fails              bool
	Believed, Removed, Chosen bool
	// Otherwise is what would be broken if only this removal or choice were not made.
	Otherwise []Breach
}

// Resolution is all the parts, solved.
type Resolution struct {
	Facts []Fact
	Unmet []Breach
	// Stopped says why some parts were not solved.
	Stopped string
}

// Resolve solves every part, smallest first, for as long as it may.
func Resolve(ctx context.Context, solver problem.Solver, m *model.Model) (Resolution, error) {
	g := newGrounder(ctx, solver, m, m.Dict.Scratch())
	g.prepare()
	facts := g.decidable()
	var asked []*atom
	for _, r := range facts {
		if a := g.atom(r); a.state == open {
			asked = append(asked, a)
		}
	}
	if g.include(slices.Clone(asked)); g.err != nil {
		return Resolution{}, g.err
	}
	parts := g.parts(asked)
	for _, p := range parts {
		g.state(p)
	}
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(a.Atoms, b.Atoms) })
	var whole Resolution
	var unmet []*requirement
	solved := map[string]Fact{}
	for _, p := range parts {
		p.BreakTies = true
		if err := g.solve(p); pastBudget(err) {
			whole.Stopped = stoppedEarly(err)
		} else if err != nil {
			return Resolution{}, err
		} else if hard := p.broken(p.Solution.Model, tierHard); len(hard) > 0 {
			unmet = append(unmet, hard...)
		} else {
			unmet = append(unmet, p.broken(p.Solution.Model, anyTier)...)
			if err := g.describe(p, solved); err != nil {
				whole.Stopped = stoppedEarly(err)
			}
		}
	}
	for _, r := range facts {
		f := solved[r.key()]
		if g.atom(r).state == sure { // a firm member, or a choice that is believed anyway
			f.Holds, f.Believed = true, true
		}
		f.Relation, f.Tuple, f.Sentence, f.Contested = r.id, r.tuple, g.spell(r), g.model.Table(r.id, intern.Contested).Get(r.tuple) != table.Absent
		whole.Facts = append(whole.Facts, f)
	}
	slices.SortFunc(whole.Facts, func(a, b Fact) int { return sentence.Compare(a.Sentence, b.Sentence) })
	whole.Unmet = g.breaches(unmet)
	return whole, nil
}

// decidable lists the contested facts and the choices on offer, and requires every constraint.
func (g *Grounder) decidable() (facts []row) {
	listed := map[string]bool{}
	list := func(r row) {
		if first(listed, r.key()) {
			facts = append(facts, r)
		}
	}
	for id, members := range g.model.Tables.All() {
		if g.Dict.Shape(id).Kind != intern.Contested {
			continue
		}
		r := g.relation(g.Dict.Twin(id, intern.Fact))
		for tuple := range members.Prefixed() {
			list(row{r, slices.Clone(tuple)})
		}
	}
	for _, r := range slices.Clip(g.ordered) {
		if r.constraint == nil && !slices.ContainsFunc(r.clauses, func(c *clause) bool { return c.choice }) {
			continue
		}
		if r.constraint != nil && r.constraint.Mode == form.AtLeast && r.shape.Width == 1 {
			g.constrain(row{r, []intern.Term{0}})
		}
		for _, found := range g.all(r) {
			if r.constraint != nil {
				g.constrain(found)
			} else if a := g.atom(found); a.state == open && a.choice != nil {
				list(found)
			}
		}
	}
	return facts
}

func (g *Grounder) describe(p *part, into map[string]Fact) error {
	best := p.Solution.Model
	for i, a := range p.asked {
		f := Fact{Holds: p.Holds[i], Fails: p.Fails[i], Believed: best[p.numbers[a]], Removed: best[p.numbers[a.removal]], Chosen: best[p.numbers[a.choice]]}
		if err := g.ctx.Err(); err != nil {
			return err
		}
		if f.Removed || f.Chosen {
			other := slices.Clone(best)
			other[p.numbers[a.removal]], other[p.numbers[a.choice]] = false, false
			f.Otherwise = g.breaches(slices.DeleteFunc(p.broken(p.Problem.Model(other), anyTier), func(r *requirement) bool { return best[p.numbers[r.broken]] }))
		}
		into[a.key()] = f
	}
	return nil
}
