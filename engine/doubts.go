package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/doubt"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// stance is how a Reader qualifies its answers.
type stance struct {
	lenient bool
	// beside is what is believed without the members of reports, where the model cannot tell that by itself.
	beside *model.Model
	around Surroundings
}

// DoubtError refuses a read whose answer could rest on a doubt. It wraps a *sentence.Error with the code doubtful.
type DoubtError struct {
	// Doubts are the first few.
	Doubts []Violation
}

// NewDoubtError takes one doubt or more.
func NewDoubtError(doubts []Violation) *DoubtError { return &DoubtError{Doubts: doubts} }

func (e *DoubtError) Error() string { return e.Unwrap().Error() }

func (e *DoubtError) Unwrap() error {
	message := e.Doubts[0].String()
	if len(e.Doubts) > 1 {
		message += ". There are more doubts, which clashes lists"
	}
	return &sentence.Error{Code: sentence.Doubtful, Message: message + ". A lenient read (--lenient) answers anyway"}
}

// String gives the rule, the facts, the cause and the remedy in one line.
func (v Violation) String() string {
	var text strings.Builder
	if v.Shard != "" {
		fmt.Fprintf(&text, "on %s, ", v.Shard)
	}
	switch {
	case v.RuleName != "":
		fmt.Fprintf(&text, "in the rule %s", sentence.Symbol(v.RuleName))
	case !v.Rule.IsZero():
		fmt.Fprintf(&text, "in the rule %s", join.Abridge(v.Rule.String()))
	case !v.Sentence.IsZero():
		fmt.Fprintf(&text, "in %s", join.Abridge(v.Sentence.String()))
	default:
		return text.String() + v.Message
	}
	for i, fact := range v.Facts {
		if i == 0 {
			text.WriteString(", given")
		}
		text.WriteString(" " + join.Abridge(fact.String()))
	}
	return text.String() + ": " + v.Message
}

// Warning is a doubt as a lenient read gives it.
func (v Violation) Warning() Warning {
	return Warning{Kind: "doubt", Name: v.Kind, Message: "doubtful: " + v.String()}
}

// DoubtWarnings is Warning of each.
func DoubtWarnings(doubts []Violation) []Warning {
	var warnings []Warning
	for _, d := range doubts {
		warnings = append(warnings, d.Warning())
	}
	return warnings
}

func violationOf(d doubt.Doubt) Violation {
	v := Violation{
		Kind: d.Kind, Doubt: true, Sentence: d.Goal, Rule: d.Rule, RuleName: d.RuleName, Facts: d.Facts, Message: d.Cause, Remedy: d.Remedy, Shard: d.Shard,
	}
	if d.Remedy != "" {
		v.Message += "; " + d.Remedy
	}
	return v
}

func violationsOf(doubts []doubt.Doubt) []Violation {
	var all []Violation
	for _, d := range doubts {
		all = append(all, violationOf(d))
	}
	return all
}

// Lenient returns the same reader, which answers where it would refuse as doubtful. Its results list the doubts.
func (r *Reader) Lenient() *Reader {
	lenient := *r
	lenient.stance.lenient = true
	return &lenient
}

// DoubtCount counts the doubts of the forward rules. Those of backward rules and queries arise only in a read.
func (r *Reader) DoubtCount() int {
	around := &r.stance.around
	return r.model.Doubts.Len() + len(around.Doubts) + len(around.Pervasive) + around.Unlisted
}

// Doubts lists the first of them: up to most or, if that is 0, MaxReports.
func (r *Reader) Doubts(most int) []Violation {
	return firstDoubts(r.stance.around.listed(), r.model.Doubts.List(r.model.Beliefs(), reportsUpTo(most)), most)
}

func firstDoubts(around []Violation, own []doubt.Doubt, most int) []Violation {
	all := slices.Concat(around, violationsOf(own))
	return all[:min(len(all), reportsUpTo(most))]
}

func reportsUpTo(most int) int {
	if most <= 0 {
		return MaxReports
	}
	return min(most, MaxReports)
}

// DoubtChanges lists the first of the doubts that have opened and closed since another reader, or since nothing if that is nil.
func (r *Reader) DoubtChanges(since *Reader, most int) (opened, closed []Violation) {
	if since == nil {
		since = &Reader{model: &model.Model{Dict: r.model.Dict}}
	}
	if since.DoubtCount()+r.DoubtCount() == 0 {
		return nil, nil
	}
	came, went := doubt.Changes(since.model.Doubts, since.model.Beliefs(), r.model.Doubts, r.model.Beliefs(), reportsUpTo(most))
	return firstDoubts(r.stance.around.since(since.stance.around), came, most), firstDoubts(since.stance.around.since(r.stance.around), went, most)
}

// OpenedDoubts lists the first of the doubts that the writes which made v opened, in the contexts that they named.
// It passes over a context that has no model at hand, as one that is past a limit has none.
func (v *Value) OpenedDoubts(before *Value, most int) ([]Violation, error) {
	var all []Violation
	for _, context := range slices.Concat(v.asserted, v.retracted) {
		m := v.settledModel(context)
		if m == nil || m.Doubts.Len() == 0 {
			continue
		}
		name := v.dict.Text(context)
		since, err := before.Reader(name)
		if err != nil && lasting(err) == nil {
			return nil, err
		}
		opened, _ := (&Reader{model: m}).DoubtChanges(since, most)
		all = mostGeneral(v, appendRead(all, opened, name, (*Violation).contexts), compareViolations, (*Violation).contexts)
	}
	return all[:min(len(all), reportsUpTo(most))], nil
}

func (v *Value) settledModel(context uint32) *model.Model {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range v.readers {
		if s.context == context && s.ready.Load() {
			return s.start.Load()
		}
	}
	return nil
}

// Doubtful lists the first of the doubts that the answers to a query could rest on.
func (r *Reader) Doubtful(body sentence.Expr) ([]Violation, error) {
	return metered(r, func(r *Reader) ([]Violation, error) {
		q, err := r.compile(body)
		if err != nil {
			return nil, err
		}
		return q.doubtsAlone()
	})
}

// doubtsAlone is doubts for a question that has only been compiled. Goals for a solver count as the literals that they hold.
func (q *question) doubtsAlone() ([]Violation, error) {
	if err := q.prepare(nil); err != nil {
		return nil, err
	}
	if q.Body.Kind != form.Match { // only a run shows that an operand is bad
		if _, err := q.match(); err != nil {
			return nil, err
		}
	}
	return q.doubts(), nil
}

// doubts lists those that the answers to a question could rest on, once it has been run.
func (q *question) doubts() []Violation {
	read := doubt.Read{Terms: q.terms, Tables: q.tables, Backward: q.backward.Clauses, Clauses: q.clauses}
	return append(q.stance.around.about(q.body), violationsOf(q.model.Doubts.Touching(q.model.Beliefs(), read, q.model.Meter()))...)
}

// admit refuses an answer that could rest on these doubts, unless the reader is lenient.
func (r *Reader) admit(doubts []Violation) error {
	if len(doubts) == 0 || r.stance.lenient {
		return nil
	}
	return NewDoubtError(doubts)
}

// qualify takes the answers to a question before they are put in order. It refuses them, or notes their doubts and marks the contested.
func (q *question) qualify(a *Answers) error {
	a.doubts = q.doubts()
	if err := q.admit(a.doubts); err != nil {
		return err
	}
	return q.markContested(a, a)
}

// Doubts lists the first of those that the answers could rest on. Only a lenient reader gives any.
func (a *Answers) Doubts() []Violation { return slices.Clone(a.doubts) }

// qualifySolved is qualify for a question with goals that a solver has answered. It judges those by the literals that they hold,
// but what is so under every resolution rests on no dilemma.
func (q *question) qualifySolved(a *Answers, solved []solvedGoal) error {
	if len(solved) == 0 {
		return q.qualify(a)
	}
	plain := q.again(q.model)
	believed, err := plain.run(nil)
	if err != nil {
		return err
	}
	if a.doubts, err = q.doubtsOfAll(plain.doubts(), nil); err != nil {
		return err
	}
	if err := q.admit(a.doubts); err != nil {
		return err
	}
	solved = slices.DeleteFunc(slices.Clone(solved), func(s solvedGoal) bool {
		return s.goal.Kind != form.Cautiously || !q.Satisfiable() || q.stance.beside != nil
	})
	if len(solved) > 0 {
		if believed, err = q.again(q.model).run(solved); err != nil {
			return err
		}
	}
	return q.markContested(a, believed, solved...)
}

// resolutionDoubts lists those that could change what a solve is given: the rows that could clash, and what its rules read.
func (r *Reader) resolutionDoubts() ([]Violation, error) {
	var questions []sentence.Expr
	if !r.model.Doubts.Clear() {
		for _, relation := range r.model.CouldClash() {
			shape := r.model.Dict.Shape(relation)
			questions = append(questions, patternOf(r.model.Dict, shape, make([]uint32, shape.Width)))
		}
	}
	return r.doubtsOfAll(slices.Clone(r.stance.around.Pervasive), questions)
}

// doubtsOfAll returns the first of some doubts, of those of some questions, and of those of the rules that only a solve reads.
func (r *Reader) doubtsOfAll(all []Violation, questions []sentence.Expr) ([]Violation, error) {
	for _, spelling := range r.model.Tables.Get(r.model.Dict.InForce).Prefixed() {
		if rule := r.model.Dict.Spelled(spelling); rule.Mode > form.Inert && rule.Slip == nil {
			questions = append(questions, rule.Body.Written)
		}
	}
	all = append(all, violationsOf(r.model.Doubts.InSolve())...)
	for _, question := range questions {
		doubts, err := r.With(QueryOptions{}).Doubtful(question)
		if err != nil {
			return nil, err
		}
		all = append(all, doubts...)
	}
	slices.SortFunc(all, compareViolations)
	all = slices.CompactFunc(all, func(a, b Violation) bool { return compareViolations(a, b) == 0 })
	return all[:min(len(all), doubt.MostNamed)], nil
}

// BackwardDoubts lists the first of the doubts that each backward rule would meet, if it were asked for all that it concludes.
func (r *Reader) BackwardDoubts() ([]Violation, error) {
	var all []Violation
	for _, spelling := range r.model.Tables.Get(r.model.Dict.InForce).Prefixed() {
		rule := r.model.Dict.Spelled(spelling)
		for i := 0; rule.Mode == form.Backward && rule.Slip == nil && i < len(rule.Heads); i++ {
			anything := rule.Heads[i]
			anything.Args = make([]sentence.Expr, len(anything.Args))
			for j := range anything.Args {
				anything.Args[j] = sentence.Var(fmt.Sprint("x", j))
			}
			doubts, err := r.Doubtful(anything.Expr())
			if err != nil {
				return nil, err
			}
			all = append(all, slices.DeleteFunc(doubts, func(d Violation) bool { return !d.Rule.Equal(rule.Written) })...)
		}
	}
	slices.SortFunc(all, compareViolations)
	return slices.CompactFunc(all, func(a, b Violation) bool { return compareViolations(a, b) == 0 }), nil
}
