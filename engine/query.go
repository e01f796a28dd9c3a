package engine

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Query matches any rule body, running the backward rules that it needs.
func (r *Reader) Query(body sentence.Expr) (*Answers, error) {
	return metered(r, func(r *Reader) (*Answers, error) { return r.query(body) })
}

func (r *Reader) query(body sentence.Expr) (*Answers, error) {
	if a := r.answerByLookup(body); a != nil {
		return a, nil
	}
	q, a, err := r.answer(body)
	if err != nil {
		return nil, err
	}
	a.sort(q.model.Dict, q.model.Meter())
	return a, nil
}

// answer runs a query, and leaves its answers in no order.
func (r *Reader) answer(body sentence.Expr) (*question, *Answers, error) {
	q, err := r.ask(body)
	if err != nil {
		return nil, nil, err
	}
	a, err := q.match()
	if err == nil {
		err = q.qualify(a)
	}
	return q, a, err
}

// Count counts the answers to a query without putting them in order.
func (r *Reader) Count(body sentence.Expr) (int, error) {
	return metered(r, func(r *Reader) (int, error) { return r.count(body) })
}

func (r *Reader) count(body sentence.Expr) (int, error) {
	q, err := r.ask(body)
	if err != nil {
		return 0, err
	}
	if rows, whole := q.wholeTable(); whole {
		return rows.Believed(), q.admit(q.doubts())
	}
	a, err := q.match()
	if err != nil {
		return 0, err
	}
	return a.Len(), q.admit(q.doubts())
}

// question is a query compiled for one reader, with the tables that answer it.
type question struct {
	*Reader
	form.Query
	body     sentence.Expr
	terms    *intern.Terms
	clauses  []*join.Clause
	tables   table.Set
	backward *program.Program
	steps    int
	traces   *[]*join.Trace // if set, gains one for each clause that is matched
	blank    Answers        // with its columns, and no rows
}

func (r *Reader) ask(body sentence.Expr) (*question, error) {
	q, err := r.compile(body)
	if err != nil {
		return nil, err
	}
	if err := q.needsNoSolver(); err != nil {
		return nil, err
	}
	return q, q.prepare(nil)
}

func (q *question) needsNoSolver() error {
	if goals := solveGoals(&q.Body); len(goals) > 0 {
		return goals[0].Written.Errorf(sentence.Malformed, "%s needs a solver, and none is used here: ask it as a query", goals[0].Written.Head())
	}
	return nil
}

func (r *Reader) compile(body sentence.Expr) (*question, error) {
	body, err := Bind(body, r.options.Params)
	if err != nil {
		return nil, err
	}
	q := &question{Reader: r, body: body, terms: r.model.Dict.Scratch()}
	if q.Query, err = form.Ask(body); err != nil {
		return nil, err
	}
	q.blank, err = q.shape()
	return q, err
}

// prepare makes the clauses, and the tables that they read.
func (q *question) prepare(solved []solvedGoal) error {
	head := make([]sentence.Expr, len(q.Variables))
	for i, name := range q.Variables {
		head[i] = sentence.Var(name)
	}
	vocabulary, in := q.model.Vocabulary(q.terms), program.Instance{Rule: &form.Rule{}}
	for _, goals := range program.Alternatives(&q.Body) {
		q.clauses = append(q.clauses, routeSolved(in.Clause(vocabulary, vocabulary.Asking, goals, head), solved).Seal())
	}
	asked, err := q.model.Ask(q.terms, q.clauses)
	q.tables, q.backward, q.steps = asked.Tables, asked.Backward, q.steps+asked.Steps
	for _, s := range solved {
		if s.rows != nil {
			q.tables = q.tables.With(s.relation, s.rows)
		}
	}
	return err
}

// represented spells a query, or a part of one, as it is read: each merged symbol as its representative.
func (q *question) represented(e sentence.Expr) sentence.Expr {
	v := q.model.Vocabulary(q.terms)
	if v.Tables.Get(v.Dict.Representatives).Len() == 0 {
		return e
	}
	if e.Kind() == sentence.KindSymbol {
		return v.Terms.Expr(v.Term(e))
	}
	if len(e.Items()) == 0 || e.Head() == vocab.Evaluate {
		return e
	}
	items := slices.Clone(e.Items())
	for i, item := range items {
		if i == 0 && item.Kind() == sentence.KindSymbol && e.Kind() == sentence.KindList {
			items[i] = v.Terms.Expr(v.Predicate(v.Terms.Term(item)))
		} else if item.Kind() != sentence.KindList || !form.IsOperand(e, i) {
			items[i] = q.represented(item)
		}
	}
	if e.Kind() == sentence.KindVector {
		return sentence.Vector(items...)
	}
	return sentence.List(items...)
}

// wholeTable returns the table whose believed rows are exactly the answers, if there is one.
func (q *question) wholeTable() (*table.Table, bool) {
	if q.Body.Kind != form.Match || q.only != nil {
		return nil, false
	}
	goal := q.clauses[0].Body.Goals[0]
	return q.tables.Get(goal.Sources[0].Relation), len(goal.Sources) == 1 && len(goal.Args) == len(q.Variables)
}

func (q *question) match() (*Answers, error) {
	a := new(q.blank)
	a.query, a.steps = q.represented(q.body), q.steps
	var scratch table.Scratch
	var compactor table.Compactor
	var account meter.Account
	bound, earned := q.model.Meter(), 0
	bound.Watch(q.terms)
	for _, clause := range q.clauses {
		run := q.model.Runner(clause, &q.tables, q.terms)
		run.Account, run.Demand = &account, join.EveryHead
		entry, kept := q.narrowed(clause, run)
		if q.traces != nil {
			trace := join.NewTrace(run)
			entry, kept, *q.traces = trace.Entry, nil, append(*q.traces, trace)
		}
		if err := q.refuseProduct(clause, run); err != nil {
			return nil, err
		}
		run.Emit = func(label table.Label) bool {
			if kept != nil && !kept() {
				return true
			}
			a.rows.Gather(run.Values, clause.HeadArgs, label)
			if !compactor.Keep(&a.rows, &scratch, bound) {
				return true
			}
			bound.Earn(&account, (a.Len()-earned)*meter.StepsPerResult)
			earned = a.Len()
			return earned <= q.model.Limit()
		}
		run.Run(entry, nil, table.Monotonic)
		run.Forget()
		a.steps += run.Steps
	}
	compactor.Finish(&a.rows, &scratch, bound)
	bound.Hold(a.rows.Bytes())
	if a.Len() > q.model.Limit() {
		return nil, q.body.Errorf(sentence.Limit, "the query has more than %d answers; narrow it", q.model.Limit())
	}
	return a, nil
}

// refuseProduct refuses at once a clause whose parts share no variable, if the product of their answers is too large to hold.
func (q *question) refuseProduct(clause *join.Clause, run *join.Runner) error {
	if len(clause.Body.Goals) < 2 {
		return nil
	}
	if product := run.Product(); product > float64(q.model.Limit()) {
		return q.body.Errorf(sentence.Limit, "the query has %.3g answers, and at most %d can be put in order; %s", product, q.model.Limit(), clause.Slip())
	}
	return nil
}
