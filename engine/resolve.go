package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/ground"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Kept says in how many of the resolutions a fact is believed.
type Kept string

// The values of Kept.
const (
	KeptInAll  Kept = "all"
	KeptInSome Kept = "some"
	KeptInNone Kept = "none"
	// KeptUnknown is for a fact whose dilemmas have no resolution, or were not solved in time.
	KeptUnknown Kept = "unknown"
)

// Resolution says how every resolution treats each contested fact and each choice, and gives one
// resolution: of the cheapest, the one that keeps the facts that come first in content order.
type Resolution struct {
	// Resolved says that there is a resolution and that all of it was found.
	Resolved bool `json:"resolved"`
	// Stopped says why the solve stopped early, if it did.
	Stopped string `json:"stopped,omitempty"`
	// Facts are in content order.
	Facts []Verdict `json:"facts"`
	// Unmet lists the soft constraints that the resolution breaks or, where there is none,
	// a least set of dilemmas and hard constraints that stand in the way.
	Unmet []Breach `json:"unmet"`
	// Doubts are the first of those that it could rest on. Only a lenient reader gives any.
	Doubts []Violation `json:"doubts,omitempty"`
}

// Verdict is what the resolutions make of one contested fact, or of one choice.
type Verdict struct {
	Sentence sentence.Expr `json:"sentence"`
	Kept     Kept          `json:"kept"`
	// Contested is false for a choice that an assumption rule offers.
	Contested bool `json:"contested"`
	// Sources state it.
	Sources []string `json:"sources,omitempty"`

	// The rest is about the one resolution. A fact that is neither believed nor removed rested on one that is removed.
	Believed bool `json:"believed"`
	Removed  bool `json:"removed,omitempty"`
	Chosen   bool `json:"chosen,omitempty"`
	// Otherwise lists what would be broken if this removal or choice alone were not made.
	Otherwise []Breach `json:"otherwise,omitempty"`
	// Record has the premises that make the removal or the choice, in a context below the one that was read.
	Record []sentence.Expr `json:"record,omitempty"`
}

// Breach is a dilemma that stands, or a constraint that is not met.
type Breach struct {
	// Kind is "dilemma", "hard" or "soft". An atMost and an atLeast are hard.
	Kind       string        `json:"kind"`
	Constraint sentence.Expr `json:"constraint,omitzero"`
	Priority   int           `json:"priority,omitempty"`
	// Sentences are a dilemma's members, or the constraint's marker or pattern, filled in.
	Sentences []sentence.Expr `json:"sentences"`
}

// Resolve solves all of the reader's dilemmas, choices and constraints. It changes nothing.
// If ctx ends while it is solving, it returns what it has finished.
func (r *Reader) Resolve(ctx context.Context, solver problem.Solver) (Resolution, error) {
	doubts, err := r.resolutionDoubts()
	if err = cmp.Or(err, r.admit(doubts)); err != nil {
		return Resolution{}, err
	}
	found, err := ground.Resolve(ctx, solver, r.model)
	if err != nil {
		return Resolution{}, err
	}
	whole := Resolution{Resolved: found.Stopped == "", Stopped: found.Stopped, Facts: make([]Verdict, len(found.Facts)), Unmet: orEmpty(breaches(found.Unmet)), Doubts: doubts}
	if hard := slices.DeleteFunc(slices.Clone(whole.Unmet), func(b Breach) bool { return b.Kind == "soft" }); len(hard) > 0 {
		whole.Resolved, whole.Unmet = false, hard
	}
	for i, f := range found.Facts {
		whole.Facts[i] = r.verdict(f)
	}
	return whole, nil
}

func breaches(found []ground.Breach) (all []Breach) {
	for _, b := range found {
		all = append(all, Breach(b))
	}
	return all
}

func (r *Reader) verdict(f ground.Fact) Verdict {
	v := Verdict{
		Sentence: f.Sentence, Kept: KeptUnknown, Contested: f.Contested,
		Believed: f.Believed, Removed: f.Removed, Chosen: f.Chosen, Otherwise: breaches(f.Otherwise),
	}
	switch {
	case f.Holds && f.Fails:
		v.Kept = KeptInSome
	case f.Holds:
		v.Kept = KeptInAll
	case f.Fails:
		v.Kept = KeptInNone
	}
	shape := r.model.Dict.Shape(f.Relation)
	for _, p := range premisesOf(r.model, shape, f.Tuple) {
		if p.Source != "" {
			v.Sources = append(v.Sources, p.Source)
		}
	}
	slices.Sort(v.Sources)
	if v.Sources = slices.Compact(v.Sources); f.Chosen {
		v.Record = []sentence.Expr{f.Sentence}
	}
	// A stated (except (except S)) cancels the first except, and so takes another.
	for hiding, cancelled := sentence.Literal(vocab.Except, f.Sentence), f.Removed; cancelled; {
		v.Record, hiding = append(v.Record, hiding), sentence.Literal(vocab.Except, sentence.Literal(vocab.Except, hiding))
		shape.Extra += 2
		cancelled = len(premisesOf(r.model, shape, f.Tuple)) > 0
	}
	return v
}

// NeedsSolver reports whether a query has a cautiously or a bravely goal.
func NeedsSolver(body sentence.Expr) bool {
	return body.Head() == vocab.Cautiously || body.Head() == vocab.Bravely || slices.ContainsFunc(body.Items(), NeedsSolver)
}

// Solve is Query for a body that may have cautiously and bravely goals. It costs the dilemmas that their
// literals could rest on, and those connected to them. If ctx ends first it fails with the code limit.
func (r *Reader) Solve(ctx context.Context, solver problem.Solver, body sentence.Expr) (*Answers, error) {
	q, err := r.compile(body)
	if err != nil {
		return nil, err
	}
	var solved []solvedGoal
	if goals := solveGoals(&q.Body); len(goals) > 0 {
		if solved, err = q.solveFor(ctx, solver, goals); err != nil {
			return nil, err
		}
	}
	if err = q.prepare(solved); err != nil {
		return nil, err
	}
	a, err := q.match()
	if err == nil {
		err = q.qualifySolved(a, solved)
	}
	if err == nil {
		a.sort(q.model.Dict, q.model.Meter())
	}
	return a, err
}

func solveGoals(goal *form.Goal) (found []*form.Goal) {
	if goal.Kind == form.Cautiously || goal.Kind == form.Bravely {
		return []*form.Goal{goal}
	}
	for i := range goal.Goals {
		found = append(found, solveGoals(&goal.Goals[i])...)
	}
	return found
}

// solvedGoal is a cautiously or bravely goal, with the table that it matches.
type solvedGoal struct {
	goal     *form.Goal
	relation intern.Relation
	rows     *table.Table
}

func (q *question) solveFor(ctx context.Context, solver problem.Solver, goals []*form.Goal) ([]solvedGoal, error) {
	matches, steps, err := ground.Matches(ctx, solver, q.model, q.terms, goals)
	if q.steps += steps; err != nil {
		return nil, err
	}
	vocabulary, in := q.model.Vocabulary(q.terms), program.Instance{Rule: &form.Rule{}}
	solved := make([]solvedGoal, len(goals))
	for i, goal := range goals {
		solved[i].goal = goal
		if len(matches[i]) == 0 {
			continue
		}
		shape := vocabulary.Shape(&goal.Literal)
		shape.Kind, shape.Extra = intern.Demanded, uint32(i) //nolint:gosec // a query has few goals
		solved[i].relation, solved[i].rows = q.model.Dict.Relation(shape), table.New(shape.Width)

		// What is monotonic now is so under every resolution.
		plain := in.Clause(vocabulary, vocabulary.Sources, []*form.Goal{{Literal: goal.Literal}}, goal.Literal.Args).Seal()
		asked, err := q.model.Ask(q.terms, []*join.Clause{plain})
		if err != nil {
			return nil, err
		}
		run := join.NewRunner(plain, &asked.Tables, q.terms)
		run.Bound, run.Emit = table.Default, func(table.Label) bool { return false }
		for _, tuple := range matches[i] {
			label := table.Monotonic
			if run.Run(plain.Backward(), tuple, table.Monotonic) {
				label = table.Default
			}
			solved[i].rows.Set(tuple, label)
		}
	}
	return solved, nil
}

// routeSolved sends the solved goals of an unsealed clause to their tables.
func routeSolved(clause *join.Clause, solved []solvedGoal) *join.Clause {
	for _, s := range solved {
		clause.Body.Walk(func(goal *join.Goal, _ bool) {
			if goal.Form != nil && goal.Form.Written.Equal(s.goal.Written) {
				goal.Sources = []join.Source{{Relation: s.relation}}
			}
		})
	}
	return clause
}
