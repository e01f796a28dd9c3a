package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Plan is how a query, or the body of a rule, was matched over all that a reader believes.
type Plan struct {
	// Branches has one for each way through the body's ors.
	Branches [][]PlanStep `json:"branches"`
	// Backward is the work of the backward rules that it called on, dearest first.
	Backward []RuleCost `json:"backward,omitempty"`
	// Answers counts the distinct answers, or values of the head's variables. Steps counts probes and rows.
	Answers int `json:"answers"`
	Steps   int `json:"steps"`
	// Stopped names the limit that ended the work early. The rows are then those counted so far.
	Stopped string `json:"stopped,omitempty"`
}

// PlanStep is one goal at one place in the order. That is chosen for each match, so a goal may have several.
type PlanStep struct {
	// Place counts from 1. It is 0 for a goal that no match passed.
	Place int           `json:"place"`
	Goal  sentence.Expr `json:"goal"`
	// Known are its variables that had their values before it.
	Known []string `json:"known"`
	// Rows counts the partial matches that passed it. Repeats of them went no further, since they
	// differ from an earlier one only in variables that nothing reads any more.
	Rows    int `json:"rows"`
	Repeats int `json:"repeats,omitempty"`
	// Part is "exists" within goals that only had to hold, "listed" within goals whose rows were found once and reused, or else empty.
	Part string `json:"part,omitempty"`
}

// PlanQuery runs a query, and says how. It is not refused for a doubt.
func (r *Reader) PlanQuery(body sentence.Expr) (Plan, error) {
	return metered(r, func(r *Reader) (Plan, error) {
		q, err := r.compile(body)
		if err != nil {
			return Plan{}, err
		}
		return q.plan()
	})
}

// PlanRule is PlanQuery for the body of a rule, which need not be stated. A symbol stands for the rule in force of that name.
func (r *Reader) PlanRule(rule sentence.Expr) (Plan, error) {
	parsed, err := r.ruleOf(rule)
	if err != nil {
		return Plan{}, err
	}
	var heads []sentence.Expr
	for _, head := range parsed.Heads {
		heads = append(heads, head.Args...)
	}
	return metered(r.With(QueryOptions{}), func(r *Reader) (Plan, error) {
		q := &question{Reader: r, body: parsed.Written, terms: r.model.Dict.Scratch()}
		q.Body = parsed.Body
		for _, variable := range form.Variables(heads...) {
			q.Variables = append(q.Variables, variable.Text())
		}
		if q.blank, err = q.shape(); err != nil {
			return Plan{}, err
		}
		return q.plan()
	})
}

func (r *Reader) ruleOf(e sentence.Expr) (*form.Rule, error) {
	if e.Kind() == sentence.KindSymbol {
		for _, spelling := range r.model.Tables.Get(r.model.Dict.InForce).Prefixed() {
			if rule := r.model.Dict.Spelled(spelling); rule.Name == e.Text() {
				return r.ruleOf(rule.Written)
			}
		}
		return nil, e.Errorf(sentence.Malformed, "no rule in force is named %s: give its set/named name, or write the rule out", e.Brief())
	}
	st, err := form.Sentence(e)
	switch {
	case err != nil:
		return nil, err
	case st.Rule == nil || st.Rule.Table != nil:
		return nil, e.Errorf(sentence.Malformed, "%s is no rule: profile it as a query", e.Brief())
	case st.Rule.Inner != nil:
		return nil, e.Errorf(sentence.Malformed, "%s makes rules: profile one of those, or its body as a query", e.Brief())
	}
	return st.Rule, nil
}

func (q *question) plan() (Plan, error) {
	if err := q.needsNoSolver(); err != nil {
		return Plan{}, err
	}
	plan := Plan{Branches: [][]PlanStep{}}
	q.traces = new([]*join.Trace)
	var err error
	stopped := q.model.Meter().Run(func() {
		var a *Answers
		if a, err = q.run(nil); err == nil {
			plan.Answers = a.Len()
		}
	})
	if err = cmp.Or(stopped, err); err != nil {
		refusal, refused := errors.AsType[*sentence.Error](err)
		if !refused || refusal.Code != sentence.Limit {
			return Plan{}, err
		}
		plan.Stopped = refusal.Message
	}
	plan.Steps, plan.Backward = q.steps, q.backwardCosts()
	for i, trace := range *q.traces {
		plan.Steps += trace.Steps()
		plan.Branches = append(plan.Branches, planSteps(q.clauses[i], trace))
	}
	return plan, nil
}

func planSteps(clause *join.Clause, trace *join.Trace) []PlanStep {
	steps := []PlanStep{}
	for _, stage := range trace.Stages() {
		step := PlanStep{Place: stage.Place, Goal: stage.Goal.Form.Written, Rows: stage.Rows, Repeats: stage.Repeats}
		for _, slot := range stage.Known {
			step.Known = append(step.Known, clause.Names[slot])
		}
		step.Known = orEmpty(slices.Compact(slices.Sorted(slices.Values(step.Known))))
		if stage.Exists {
			step.Part = "exists"
		} else if stage.InPart {
			step.Part = "listed"
		}
		steps = append(steps, step)
	}
	return steps
}

func (q *question) backwardCosts() []RuleCost {
	if q.backward == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(q.ruleCosts(q.backward)), dearestFirst)
}
