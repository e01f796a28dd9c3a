package engine

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// proofWriter puts a proof in the author's terms, leaving out the relations that only the engine knows.
type proofWriter struct {
	*prover
	steps  []Step
	places map[*claim]int
}

func (p *prover) proof(last *support) []Step {
	w := proofWriter{prover: p, places: map[*claim]int{}}
	w.write(last)
	return w.steps
}

func (w *proofWriter) place(c *claim) int {
	at, written := w.places[c]
	if !written {
		at = w.write(w.best(c))
		w.places[c] = at
	}
	return at
}

// write adds the step that a support makes, then those that it rests on, and returns its place.
func (w *proofWriter) write(s *support) int {
	c := s.of
	step := Step{Strength: classOf(c.label)}
	from := s.from
	switch c.shape.Kind {
	case intern.Reading, intern.Path:
		step.By, from = ByReading, w.unroll(s)
	case intern.Inherited:
		step.By, from = ByInheritance, w.carrying(w.best(s.from[0]))
	default:
	}
	if step.By != "" && len(from) == 1 {
		return w.place(from[0])
	}
	at := len(w.steps)
	w.steps = append(w.steps, Step{})
	step.Sentence = w.sentence(c)
	for _, premise := range from {
		step.From = append(step.From, w.place(premise))
	}
	if step.By == "" && s.clause == nil {
		w.stated(&step, c)
	} else if step.By == "" {
		w.fired(&step, s)
	}
	w.steps[at] = step
	return at
}

func (p *prover) sentence(c *claim) sentence.Expr {
	if c.shape.Kind != intern.Generated {
		return p.Terms.Literal(c.shape.Predicate, c.shape.Denied, c.tuple)
	}
	generation := p.model.Program.Generations[p.Dict.Lookup(c.shape)]
	if rule, err := generation.Fill(p.Terms, c.tuple); err == nil {
		return rule.Written
	}
	return generation.Inner.Written
}

// unroll lists what a reading or a path rests on, with the rest of its path as single edges.
func (w *proofWriter) unroll(s *support) []*claim {
	from := []*claim{s.from[0]}
	for len(s.from) > 1 {
		s = w.best(s.from[1])
		from = append(from, s.from[0])
	}
	return from
}

// carrying lists the claim that a chain of carries begins with, then each declaration and link, once.
func (w *proofWriter) carrying(s *support) []*claim {
	var links []*claim
	for s.from[0].shape.Kind == intern.Carried {
		links = append(slices.Clone(s.from[1:]), links...)
		s = w.best(s.from[0])
	}
	claims, listed := []*claim{}, map[*claim]bool{}
	for _, c := range append(slices.Clone(s.from), links...) {
		if !listed[c] {
			claims, listed[c] = append(claims, c), true
		}
	}
	return claims
}

func (w *proofWriter) stated(step *Step, c *claim) {
	step.By, step.Stated = ByPremise, premisesOf(w.model, c.shape.As(intern.Fact), c.tuple)
	if !slices.ContainsFunc(step.Stated, func(p StatedPremise) bool { return p.Strength == step.Strength }) {
		step.By, step.Stated = ByImport, nil
		if w.model.Tables.Get(w.Dict.Representatives).Len() > 0 { // its offerer knows it as it was imported
			for p := range w.model.Premises(c.shape.As(intern.Fact), c.tuple) {
				if p.Context == model.Imports && p.Label <= c.label {
					step.Sentence = w.Dict.Sentence(p.Relation, p.Tuple)
				}
			}
		}
		return
	}
	written, _ := form.Sentence(step.Stated[0].Sentence)
	var merged []intern.Term
	for _, e := range append([]sentence.Expr{written.Fact.Predicate}, written.Fact.Args...) {
		if term := w.Dict.Find(e); w.Representative(term) != term && !slices.Contains(merged, term) {
			merged, step.From = append(merged, term), append(step.From, len(w.steps))
			w.steps = append(w.steps, Step{
				Sentence: sentence.Literal(vocab.SameAs, e, w.Dict.Expr(w.Representative(term))), Strength: Monotonic, By: ByMerge, Checks: w.mergeGrounds(term),
			})
		}
	}
}

func (p *prover) mergeGrounds(term intern.Term) []sentence.Expr {
	representative := p.Representative(term)
	if p.merged[representative] == nil {
		grounds, err := p.model.MergeGrounds([]intern.Term{representative})
		if err != nil {
			p.model.Meter().Stop(err)
		}
		p.merged[representative] = grounds[representative]
	}
	return p.merged[representative]
}

// premisesOf lists who states a fact, a rule or an except, strongest first.
func premisesOf(m *model.Model, shape intern.Shape, tuple []intern.Term) []StatedPremise {
	var stated []StatedPremise
	for p := range m.Premises(shape, tuple) {
		if p.Context != model.Imports {
			stated = append(stated, StatedPremise{Premise: spell(m.Dict, p)})
		}
	}
	slices.SortFunc(stated, func(a, b StatedPremise) int {
		return cmp.Or(cmp.Compare(b.Strength, a.Strength), sentence.Compare(a.Sentence, b.Sentence),
			cmp.Compare(a.Context, b.Context), cmp.Compare(a.Source, b.Source))
	})
	return stated
}

var statedRules = intern.Shape{Kind: intern.Rule, Width: 2}

func (w *proofWriter) fired(step *Step, s *support) {
	in := s.clause.Origin
	if in.Spelling == 0 {
		step.By = ByDeclaration
		return
	}
	step.By, step.Rule, step.RuleName = ByRule, in.Rule.Written, in.Rule.Name
	step.Bindings = bindingsOf(w.Terms, in, s.clause.Clause, s.values, s.clause.Body.Goals)
	if in.Via == nil {
		step.Stated = premisesOf(w.model, statedRules, []intern.Term{in.Identity})
	}
	for _, goal := range s.clause.Body.Goals {
		if goal.Kind != join.Match && goal.Form != nil {
			step.Checks = append(step.Checks, form.Fill(goal.Form.Written, step.Bindings))
		}
	}
}

// proofs returns up to wanted proofs of a ground literal, and its label. There are none if it is not believed.
func (q *question) proofs(shape intern.Shape, tuple []intern.Term, wanted int) ([][]Step, table.Label) {
	// Within a composition only labels keep a proof from going round through other leaves.
	p := q.prover(q.model.Boundary != nil)
	root := p.claim(shape.As(intern.Reading), tuple, true)
	if root.label >= table.Defeated {
		return nil, root.label
	}
	last, within := p.search(root, wanted)
	if within && len(last) == 0 && !p.guided { // a hidden or defeated fact lies on every path that is taken an edge at a time
		p = q.prover(false)
		p.anyLeg = true
		last, within = p.search(p.claim(shape.As(intern.Reading), tuple, true), wanted)
	}
	if !within {
		p = q.prover(true)
		last, _ = p.search(p.claim(shape.As(intern.Reading), tuple, true), wanted)
	}
	proofs := make([][]Step, len(last))
	for i, s := range last {
		proofs[i] = p.proof(s)
	}
	return proofs, root.label
}
