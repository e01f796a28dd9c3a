package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/reference"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// lines is what a reader can tell, one finding a line, so that two can be compared as sets.
type lines map[string]bool

func (l lines) add(format string, args ...any) { l[fmt.Sprintf(format, args...)] = true }

// differ is nil if the two are the same, and otherwise lists the difference.
func differ(what string, want, got lines) error {
	var difference []string
	for _, line := range slices.Sorted(maps.Keys(want)) {
		if !got[line] {
			difference = append(difference, "  missing: "+line)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(got)) {
		if !want[line] {
			difference = append(difference, "  extra:   "+line)
		}
	}
	if len(difference) == 0 {
		return nil
	}
	return errors.New(what + "\n" + strings.Join(difference, "\n"))
}

func class(monotonic bool) engine.Class {
	if monotonic {
		return engine.Monotonic
	}
	return engine.Default
}

func printed(all []sentence.Expr) []string {
	texts := make([]string, len(all))
	for i, e := range all {
		texts[i] = e.String()
	}
	slices.Sort(texts)
	return texts
}

func asJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// questions are the history's own queries, and an open one for every predicate that might hold.
func (h history) questions() []sentence.Expr {
	texts := []string{"(genl ?x ?y)", "(genlCx ?x ?y)", "(size ?x ?y)"}
	for _, atom := range []string{"(a ?x)", "(b ?x)", "(c ?x)", "(d ?x)", "(p ?x ?y)", "(q ?x ?y)"} {
		texts = append(texts, atom, "(not "+atom+")")
	}
	all := slices.Clone(h.queries)
	for _, text := range texts {
		all = append(all, mustParse(text))
	}
	return slices.DeleteFunc(all, func(e sentence.Expr) bool {
		_, err := form.Ask(e)
		return err != nil
	})
}

func expected(m *reference.Model, questions []sentence.Expr) (lines, error) {
	l := lines{}
	for fact, monotonic := range m.Facts() {
		l.add("fact %s %s", fact, class(monotonic))
	}
	for _, q := range questions {
		answers, err := m.Query(q)
		if err != nil {
			return nil, err
		}
		for answer, monotonic := range answers {
			l.add("query %s answers %s %s", q, answer, class(monotonic))
		}
	}
	for _, c := range m.Clashes() {
		l.add("clash %v, conflict %v", c.Members, c.Conflict)
	}
	for symbol, representative := range m.Merges() {
		l.add("merge %s into %s", sentence.Symbol(symbol), sentence.Symbol(representative))
	}
	for _, fact := range m.Void() {
		l.add("void %s", fact)
	}
	for _, fact := range m.Undecided() {
		l.add("undecided %s", fact)
	}
	return l, nil
}

// observed is the engine's side of expected.
func observed(r *engine.Reader, m *reference.Model, questions []sentence.Expr) (lines, error) {
	l := lines{}
	all, err := r.Changes(nil, 0)
	if err != nil {
		return nil, err
	}
	for _, b := range all.Added {
		l.add("fact %s %s", b.Sentence, b.Strength)
	}
	if r.Size() != len(all.Added) {
		l.add("a size of %d with %d facts", r.Size(), len(all.Added))
	}
	for _, q := range questions {
		if err := l.addAnswers(r, m, q); err != nil {
			return nil, fmt.Errorf("query %s: %w", q, err)
		}
	}
	l.addReport(r, m.Clashes())
	return l, nil
}

func (l lines) addAnswers(r *engine.Reader, m *reference.Model, q sentence.Expr) error {
	r = r.Lenient()
	answers, err := r.Query(q)
	if err != nil {
		return err
	}
	before := len(l)
	for i := range answers.Len() {
		a := answers.At(i)
		l.add("query %s answers %s %s", q, m.Rewrite(a.Sentence), a.Strength)
	}
	if answers.Len() == 0 {
		return nil
	}
	count, err := r.Count(q)
	if distinct := len(l) - before; count != answers.Len() || (distinct != count && distinct != 0) {
		l.add("query %s counts %d, with %d answers of which %d differ", q, count, answers.Len(), distinct)
	}
	return err
}

func (l lines) addReport(r *engine.Reader, known []reference.Clash) {
	report := r.Clashes()
	for conflict, clashes := range map[bool][]engine.Clash{false: report.Dilemmas, true: report.Conflicts} {
		for _, c := range clashes {
			members := printed(c.Members)
			l.add("clash %v, conflict %v", members, conflict)
			// One report stands for every kind of nogood that has these members.
			if !slices.ContainsFunc(known, func(k reference.Clash) bool { return k.Kind == c.Kind && slices.Equal(k.Members, members) }) {
				l.add("clash %v of kind %s", members, c.Kind)
			}
		}
	}
	if r.Satisfiable() != (len(report.Conflicts) == 0) {
		l.add("satisfiable is %v with %d conflicts", r.Satisfiable(), len(report.Conflicts))
	}
	for _, merge := range report.Merges {
		for _, symbol := range merge.Symbols {
			if !symbol.Equal(merge.Representative) {
				l.add("merge %s into %s", symbol, merge.Representative)
			}
		}
	}
	for _, v := range report.Violations {
		if !v.Doubt {
			l.add("%s %s", v.Kind, v.Sentence)
		}
	}
}

// transcript is everything that two engines with the same premises must say alike, to the letter and in the same order.
func transcript(v *engine.Value, contexts []string, questions []sentence.Expr) (lines, error) {
	l := lines{}
	for _, context := range contexts {
		r, err := v.Reader(context)
		if err != nil {
			return nil, err
		}
		all, err := r.Changes(nil, 0)
		if err != nil {
			return nil, err
		}
		r = r.Lenient()
		for i, b := range all.Added {
			why, err := r.Why(b.Sentence, 2)
			if err != nil {
				return nil, err
			}
			// Which of several doubts a read names can depend on history, and that it names one cannot.
			l.add("%s fact %d: %s, doubtful %v", context, i, asJSON(b), why.Doubts != nil)
			why.Doubts = nil
			l.add("%s why: %s", context, asJSON(why))
		}
		for _, q := range questions {
			answers, err := r.Query(q)
			if err != nil {
				return nil, err
			}
			l.add("%s query %s: doubtful %v", context, q, answers.Doubts() != nil)
			for i := range answers.Len() {
				l.add("%s query %s answer %d: %s", context, q, i, asJSON(answers.At(i)))
			}
		}
		l.add("%s report: %s", context, asJSON(r.Clashes()))
	}
	return l, nil
}

// checkChanges holds the delta between two readers to the difference between what each believes.
func checkChanges(from, to *engine.Reader) error {
	delta, err := to.Changes(from, 0)
	before, beforeErr := from.Changes(nil, 0)
	after, afterErr := to.Changes(nil, 0)
	if err = errors.Join(err, beforeErr, afterErr); err != nil {
		return err
	}
	entries := func(beliefs []engine.Belief, clashes ...[]engine.Clash) lines {
		l := lines{}
		for _, b := range beliefs {
			l.add("%s %s", b.Sentence, b.Strength)
		}
		for _, c := range slices.Concat(clashes...) {
			l.add("%v, conflict %v", printed(c.Members), c.Conflict)
		}
		return l
	}
	minus := func(a, b lines) lines {
		a = maps.Clone(a)
		maps.DeleteFunc(a, func(line string, _ bool) bool { return b[line] })
		return a
	}
	was := entries(before.Added, from.Clashes().Dilemmas, from.Clashes().Conflicts)
	is := entries(after.Added, to.Clashes().Dilemmas, to.Clashes().Conflicts)
	return errors.Join(
		differ("Changes adds", minus(is, was), entries(delta.Added, delta.Opened)),
		differ("Changes removes", minus(was, is), entries(delta.Removed, delta.Closed)))
}
