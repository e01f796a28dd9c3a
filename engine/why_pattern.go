package engine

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

// MaxExplainedAnswers is how many answers to a pattern Why explains.
const MaxExplainedAnswers = 3

// IsPattern reports whether Why takes s as a query: it has a variable or several goals, and is no rule.
func IsPattern(s sentence.Expr) bool {
	if _, err := form.Sentence(s); err == nil {
		return false
	}
	switch word := s.Head(); word {
	case vocab.Implies, vocab.ExceptWhen, vocab.Except, vocab.Ist:
		return false
	default:
		return !slices.Contains(vocab.Forms, word)
	}
}

func (r *Reader) whyPattern(pattern sentence.Expr, supports int) (Explanation, error) {
	q, a, err := r.answer(pattern)
	if err != nil {
		return Explanation{}, err
	}
	if a.Len() == 0 {
		e := Explanation{Sentence: a.query, Doubts: a.doubts}
		e.Reason, e.Cause = q.whyNone()
		return e, nil
	}
	// The pattern has been let through, so its answers are.
	r = r.Lenient()
	var explained []Explanation
	for _, tuple := range q.firstRows(&a.rows, MaxExplainedAnswers) {
		e, err := r.whyAnswer(q, tuple, supports)
		if err != nil {
			return Explanation{}, err
		}
		e.Doubts, e.AllContested, e.Contested = nil, false, a.contested.Get(tuple) != table.Absent
		explained = append(explained, e)
	}
	first := explained[0]
	first.Others, first.Answers, first.Doubts, first.AllContested = explained[1:], a.Len(), a.doubts, a.AllContested()
	return first, nil
}

// firstRows returns the first few in content order.
func (q *question) firstRows(rows *table.Rows, most int) (first [][]intern.Term) {
	compare := func(a, b []intern.Term) int { return slices.CompareFunc(a, b, q.terms.Compare) }
	for tuple := range rows.All() {
		q.model.Meter().Tick(1)
		if len(first) < most || compare(tuple, first[most-1]) < 0 {
			at, _ := slices.BinarySearchFunc(first, tuple, compare)
			first = slices.Insert(first, at, tuple)
			first = first[:min(len(first), most)]
		}
	}
	return first
}

// whyAnswer explains the first match that gives an answer.
func (r *Reader) whyAnswer(q *question, answer []intern.Term, supports int) (Explanation, error) {
	root, literals := q.firstMatchOf(answer)
	if q.Body.Kind == form.Match {
		return r.why(literals[0], supports)
	}
	proof, places := []Step{root}, map[string]int{}
	for _, literal := range literals {
		e, err := r.why(literal, 0)
		if err != nil {
			return Explanation{}, err
		}
		var at int
		proof, at = graft(proof, e.Proof, places)
		proof[0].From = append(proof[0].From, at)
	}
	return Explanation{Sentence: root.Sentence, Believed: true, Strength: root.Strength, Proof: proof}, nil
}

// firstMatchOf returns the step of an answer, and the literals of a match that gives it at its best class.
func (q *question) firstMatchOf(answer []intern.Term) (root Step, literals []sentence.Expr) {
	for _, bound := range [...]table.Label{table.Default, table.Defeated} {
		for _, clause := range q.clauses {
			run := q.model.Runner(clause, &q.tables, q.terms)
			run.Bound = bound
			values, _ := sample(run, clause.Backward(), clause.Body.Goals, answer)
			if values == nil {
				continue
			}
			bindings := bindingsOf(q.terms, &program.Instance{}, clause, values, clause.Body.Goals)
			root = Step{Sentence: form.Fill(q.represented(q.body), bindings), By: ByQuery, Strength: classOf(bound - 1)}
			for _, goal := range clause.Body.Goals {
				if goal.Kind == join.Match {
					literals = append(literals, matchedLiteral(q.terms, goal, bindings, values))
				} else if goal.Form != nil {
					root.Checks = append(root.Checks, form.Fill(goal.Form.Written, bindings))
				}
			}
			return root, literals
		}
	}
	panic("engine: an answer has no match")
}

// graft adds to a proof the steps of another that it lacks, and returns the place of that one's first.
func graft(proof, other []Step, places map[string]int) ([]Step, int) {
	moved, start := make([]int, len(other)), len(proof)
	for i, step := range other {
		key := fmt.Sprint(step.Sentence, step.By, step.Strength)
		at, known := places[key]
		if !known || at >= start {
			at, proof = len(proof), append(proof, step)
			places[key] = at
		}
		moved[i] = at
	}
	for i := start; i < len(proof); i++ {
		proof[i].From = slices.Clone(proof[i].From)
		for j, from := range proof[i].From {
			proof[i].From[j] = moved[from]
		}
	}
	return proof, moved[0]
}

// whyNone says why a query has no answer.
func (q *question) whyNone() (Reason, *Cause) {
	v := q.vocabulary()
	if q.Body.Kind != form.Match {
		var attempts []attempt
		in := &program.Instance{Rule: &form.Rule{}, Mode: form.Backward}
		for _, goals := range program.Alternatives(&q.Body) {
			if a, unifies := q.attempt(v, program.Conclusion{Instance: in, Head: &form.Literal{}}, goals, nil); unifies {
				attempts = append(attempts, a)
			}
		}
		slices.SortFunc(attempts, compareAttempts)
		if reason, cause := q.stopped(attempts); cause != nil {
			return reason, cause
		}
		return NotDerivable, &Cause{Message: "the goals have no match together", Nearest: nearMisses(attempts)}
	}
	shape, pattern := v.Shape(&q.Body.Literal), make([]intern.Term, len(q.Body.Literal.Args))
	for i, arg := range q.Body.Literal.Args {
		if arg.Kind() != sentence.KindVariable {
			pattern[i] = v.Term(arg)
		}
	}
	attempts := q.attempts(shape, pattern)
	if tuple := q.firstUnbelieved(shape, attempts); tuple != nil {
		reason, cause := q.whyNot(shape, tuple)
		cause.Message = fmt.Sprintf("%s would match, but is not believed: %s", q.terms.Literal(shape.Predicate, shape.Denied, tuple), cause.Message)
		return reason, cause
	}
	if reason, cause := q.stopped(attempts); cause != nil {
		return reason, cause
	}
	return NotDerivable, notDerivable("nothing that matches "+q.represented(q.body).String()+" is stated", attempts)
}

// firstUnbelieved returns the first tuple that matches the question's one literal, and is stated or concluded to no avail.
func (q *question) firstUnbelieved(shape intern.Shape, attempts []attempt) []intern.Term {
	clause, found := q.clauses[0].Copy(), table.Rows{Width: shape.Width}
	concluded := table.New(shape.Width)
	for _, a := range attempts {
		if a.fires() {
			concluded.Set(a.head, table.Default)
		}
	}
	goal, relation := clause.Body.Goals[0], q.model.Dict.Relation(shape)
	goal.Sources = []join.Source{{Relation: relation}}
	clause.Seal()
	for _, rows := range [...]*table.Table{q.tables.Get(q.model.Dict.Lookup(shape.As(intern.Stated))), concluded} {
		run := q.model.Runner(clause, new(table.Set{}.With(relation, rows)), q.terms)
		run.Emit = func(table.Label) bool {
			found.Gather(run.Values, goal.Args, 0)
			return true
		}
		run.Run(clause.Whole(), nil, table.Monotonic)
	}
	if first := q.firstRows(&found, 1); len(first) > 0 {
		return first[0]
	}
	return nil
}
