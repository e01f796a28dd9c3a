package engine

import (
	"fmt"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	// MaxSupports bounds the other proofs that Why lists.
	MaxSupports = 100
	// explainedClashes bounds the reports that come with the proof of one of their members.
	explainedClashes = 10
)

// Why explains a literal, a rule or an except. For one that is believed it lists up to that many other supports.
// Of a pattern, or any other query, it explains the first answers or why there is none.
func (r *Reader) Why(s sentence.Expr, supports int) (Explanation, error) {
	return metered(r, func(r *Reader) (Explanation, error) {
		return r.With(QueryOptions{}).why(s, min(max(supports, 0), MaxSupports))
	})
}

func (r *Reader) why(s sentence.Expr, supports int) (Explanation, error) {
	st, err := form.Sentence(s)
	switch {
	case err != nil && IsPattern(s):
		return r.whyPattern(s, supports)
	case err != nil:
		return Explanation{}, err
	case st.Context != "":
		return Explanation{}, s.Errorf(sentence.Malformed, "why asks what one reader believes; leave out the ist, and ask in the context %s", sentence.Symbol(st.Context))
	case st.Rule != nil || st.Excepts > 0:
		return r.whyStated(&st), nil
	}
	q, a, err := r.answer(st.Fact.Expr())
	if err != nil {
		return Explanation{}, err
	}
	shape, tuple := q.literal(&st.Fact)
	e := Explanation{Sentence: q.terms.Literal(shape.Predicate, shape.Denied, tuple), Doubts: a.doubts, Contested: a.AllContested(), AllContested: a.AllContested()}
	proofs, label := q.proofs(shape, tuple, 1+supports)
	e.Believed = label < table.Defeated
	if !e.Believed {
		e.Reason, e.Cause = q.whyNot(shape, tuple)
		return e, nil
	}
	e.Strength = classOf(label)
	if len(proofs) > 0 {
		e.Proof, e.Supports = proofs[0], proofs[1:]
	}
	e.Clashes = q.clashesOf(e)
	return e, nil
}

// clashesOf explains the reports that a believed sentence is a member of or, if it is contested and in none, those of the steps of its proof.
func (q *question) clashesOf(e Explanation) (explained []ExplainedClash) {
	standing := newClashSet(q.model)
	add := func(s sentence.Expr) {
		if st, err := form.Sentence(s); err == nil && st.Rule == nil {
			shape, tuple := q.literal(&st.Fact)
			if relation := q.model.Dict.Lookup(shape); relation != 0 && q.model.Table(relation, intern.Contested).Get(tuple) != table.Absent {
				standing.addStanding(relation, tuple)
			}
		}
	}
	if !q.HasReports() {
		return nil
	}
	add(e.Sentence)
	if e.Contested && len(standing.clashes) == 0 {
		for _, step := range e.Proof {
			add(step.Sentence)
		}
	}
	clashes := standing.sorted()
	for _, clash := range clashes[:min(len(clashes), explainedClashes)] {
		explained = append(explained, *q.explain(clash))
	}
	return explained
}

// literal numbers a ground literal under its representatives.
func (q *question) literal(l *form.Literal) (intern.Shape, []intern.Term) {
	v := q.model.Vocabulary(q.terms)
	tuple := make([]intern.Term, len(l.Args))
	for i, arg := range l.Args {
		tuple[i] = v.Term(arg)
	}
	return v.Shape(l), tuple
}

// explain proves each believed member and ground of a clash.
func (q *question) explain(clash Clash) *ExplainedClash {
	explained := &ExplainedClash{Clash: clash}
	for _, list := range [...][]sentence.Expr{clash.Members, clash.Grounds} {
		for _, e := range list {
			st, err := form.Sentence(e)
			if err != nil { // a derived declaration can be ill shaped
				continue
			}
			shape, tuple := q.literal(&st.Fact)
			if q.tables.Get(q.model.Dict.Lookup(shape)).Get(tuple) < table.Defeated {
				proofs, _ := q.proofs(shape, tuple, 1)
				explained.Proofs = append(explained.Proofs, proofs...)
			}
		}
	}
	return explained
}

// whyStated explains a rule or an except, which is believed when it is stated and not hidden, or is generated.
func (r *Reader) whyStated(st *form.Statement) Explanation {
	q := &question{Reader: r, terms: r.model.Dict.Scratch(), tables: r.model.Tables}
	shape := statedRules
	var tuple []intern.Term
	if st.Rule != nil {
		tuple = []intern.Term{r.model.Dict.FindRule(st.Rule.Key)}
	} else {
		shape, tuple = q.literal(&st.Fact)
	}
	shape.Extra = uint32(st.Excepts)
	e := Explanation{Sentence: st.Expr()}
	if stated := premisesOf(r.model, shape, tuple); len(stated) > 0 {
		e.Proof = []Step{{Sentence: e.Sentence, Strength: stated[0].Strength, By: ByPremise, Stated: stated}}
	} else if st.Rule != nil && st.Excepts == 0 {
		e.Proof = q.proveGenerated(st.Rule)
	}
	switch shape.Extra++; {
	case e.Proof == nil:
		e.Reason, e.Cause = NotDerivable, &Cause{Message: fmt.Sprintf("%s is not stated in any context that this one sees", e.Sentence)}
	case r.standsAsPremise(shape, tuple):
		e.Proof = nil
		e.Reason, e.Cause = hiddenBy(e.Sentence)
	default:
		e.Believed, e.Strength = true, e.Proof[0].Strength
	}
	return e
}

func (r *Reader) standsAsPremise(shape intern.Shape, tuple []intern.Term) bool {
	stated := len(premisesOf(r.model, shape, tuple)) > 0
	shape.Extra++
	return stated && !r.standsAsPremise(shape, tuple)
}

func (q *question) proveGenerated(rule *form.Rule) []Step {
	for relation, generation := range q.model.Program.Generations {
		for match := range q.tables.Get(relation).Prefixed() {
			if generated, err := generation.Fill(q.terms, match); err != nil || generated.Key != rule.Key {
				continue
			}
			p := q.prover(true)
			root := p.claim(q.model.Dict.Shape(relation), match, false)
			if last, _ := p.search(&claim{supports: []*support{{from: []*claim{root}}}}, 1); len(last) > 0 {
				return p.proof(last[0])
			}
		}
	}
	return nil
}

func hiddenBy(s sentence.Expr) (Reason, *Cause) {
	except := sentence.Literal(vocab.Except, s)
	return Excepted, &Cause{Message: fmt.Sprintf("%s hides it", except), Guard: except}
}
