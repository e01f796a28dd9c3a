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

// MaxQuerySteps bounds the probes and rows of one query: some seconds' work.
const MaxQuerySteps = 500_000_000

// Answers are the distinct matches of a query, in content order. They are held
// compactly and spelled on demand, so keep them to serve a long answer in pages.
type Answers struct {
	query     sentence.Expr
	variables []string
	terms     *intern.Terms
	// A row has the rank of each variable's value in sorted, which lists the values in content order.
	rows      table.Rows
	sorted    []intern.Term
	contested *table.Table
	steps     int
}

// Query matches any rule body, running the backward rules that it needs.
func (r *Reader) Query(body sentence.Expr) (*Answers, error) {
	return metered(r, func(r *Reader) (*Answers, error) { return r.query(body) })
}

func (r *Reader) query(body sentence.Expr) (*Answers, error) {
	q, err := r.ask(body)
	if err != nil {
		return nil, err
	}
	a, err := q.match()
	if err != nil {
		return nil, err
	}
	a.sorted = sortByContent(a.terms, &a.rows)
	return a, nil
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
		return rows.Believed(), nil
	}
	a, err := q.match()
	if err != nil {
		return 0, err
	}
	return a.Len(), nil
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
}

func (r *Reader) ask(body sentence.Expr) (*question, error) {
	q, err := r.compile(body)
	if err != nil {
		return nil, err
	}
	if goals := solveGoals(&q.Body); len(goals) > 0 {
		return nil, goals[0].Written.Errorf(sentence.Malformed, "%s needs a solver, and none is used here: ask it as a query", goals[0].Written.Head())
	}
	return q, q.prepare(nil)
}

func (r *Reader) compile(body sentence.Expr) (*question, error) {
	query, err := form.Ask(body)
	return &question{Reader: r, Query: query, body: body, terms: r.model.Dict.Scratch()}, err
}

// prepare makes the clauses, and the tables that they read.
func (q *question) prepare(solved []solvedGoal) error {
	head := make([]sentence.Expr, len(q.Variables))
	for i, name := range q.Variables {
		head[i] = sentence.Var(name)
	}
	vocabulary, in := q.model.Vocabulary(q.terms), program.Instance{Rule: &form.Rule{}}
	for _, goals := range program.Alternatives(&q.Body) {
		q.clauses = append(q.clauses, routeSolved(in.Clause(vocabulary, vocabulary.Sources, goals, head), solved).Seal())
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
		} else {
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
	if q.Body.Kind != form.Match {
		return nil, false
	}
	goal := q.clauses[0].Body.Goals[0]
	return q.tables.Get(goal.Sources[0].Relation), len(goal.Sources) == 1 && len(goal.Args) == len(q.Variables)
}

func (q *question) match() (*Answers, error) {
	a := &Answers{query: q.represented(q.body), variables: q.Variables, terms: q.terms, rows: table.Rows{Width: len(q.Variables)}, steps: q.steps}
	var scratch table.Scratch
	var compactor table.Compactor
	var account meter.Account
	bound, earned := q.model.Meter(), 0
	bound.Watch(q.terms)
	for _, clause := range q.clauses {
		run := q.model.Runner(clause, &q.tables, q.terms)
		run.Account = &account
		contested := q.contestedTest(clause, run)
		run.Emit = func(label table.Label) bool {
			if contested != nil && contested() {
				if a.contested == nil {
					a.contested = table.New(len(q.Variables))
				}
				a.contested.Set(run.Tuple(clause.HeadArgs), 0)
			}
			a.rows.Gather(run.Values, clause.HeadArgs, label)
			if !compactor.Keep(&a.rows, &scratch, bound) {
				return true
			}
			bound.Earn(&account, (a.Len()-earned)*meter.StepsPerResult)
			earned = a.Len()
			return earned <= q.model.Limit()
		}
		run.Run(clause.Whole(), nil, table.Monotonic)
		a.steps += run.Steps
	}
	compactor.Finish(&a.rows, &scratch, bound)
	bound.Hold(a.rows.Bytes())
	if a.Len() > q.model.Limit() {
		return nil, q.body.Errorf(sentence.Limit, "the query has more than %d answers; narrow it", q.model.Limit())
	}
	return a, nil
}

// contestedTest returns the test of whether the match at hand holds a member of a report, or nil if none could.
func (q *question) contestedTest(clause *join.Clause, run *join.Runner) func() bool {
	var members map[intern.Relation]*table.Table
	for _, goal := range clause.Body.Goals {
		for _, source := range goal.Sources {
			if source.Relation == 0 {
				continue
			}
			if rows := q.model.Table(source.Relation, intern.Contested); rows.Len() > 0 {
				if members == nil {
					members = map[intern.Relation]*table.Table{}
				}
				members[source.Relation] = rows
			}
		}
	}
	if members == nil {
		return nil
	}
	return func() bool {
		return slices.ContainsFunc(clause.Body.Goals, func(goal *join.Goal) bool {
			return goal.Kind == join.Match && members[run.Matched(goal).Relation].Get(run.Tuple(goal.Args)) != table.Absent
		})
	}
}

// Len counts the answers.
func (a *Answers) Len() int { return a.rows.Len() }

// Variables names those that every answer binds, in order of first appearance.
func (a *Answers) Variables() []string { return slices.Clone(a.variables) }

// Work is what finding the answers did.
func (a *Answers) Work() Work { return Work{Steps: a.steps} }

// At returns answer i.
func (a *Answers) At(i int) Answer {
	ranks, label := a.rows.At(i)
	tuple, bindings := make([]intern.Term, len(ranks)), make(map[string]sentence.Expr, len(ranks))
	for j, rank := range ranks {
		tuple[j] = a.sorted[rank]
		bindings[a.variables[j]] = a.terms.Expr(tuple[j])
	}
	return Answer{
		Sentence: form.Fill(a.query, bindings), Strength: classOf(label),
		Bindings: bindings, Contested: a.contested.Get(tuple) != table.Absent,
	}
}

// Sentence returns the sentence of answer i.
func (a *Answers) Sentence(i int) sentence.Expr { return a.At(i).Sentence }

// Bytes is about the memory that the answers hold.
func (a *Answers) Bytes() int64 {
	return 4*int64(a.rows.Room()+len(a.sorted)) + a.terms.Bytes() + a.contested.Footprint()
}
