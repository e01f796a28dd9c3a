package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/reference"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestTheEngineDoubtsWhatTheReferenceDoes(t *testing.T) { forAll(t, doubtsAsTheReference) }

func doubtsAsTheReference(h history) error {
	questions, last := h.questions(), map[string]*engine.Reader{}
	for _, atom := range []string{"(a A)", "(b A)", "(c B)", "(d B)", "(p A B)", "(q B A)", "(not (a A))"} {
		questions = append(questions, mustParse(atom))
	}
	_, err := h.play(func(s state, context string) error {
		m, err := s.premises.Read(context)
		if err != nil {
			return err
		}
		r, err := s.value.Reader(context)
		if err != nil {
			return err
		}
		before := last[context]
		last[context] = r
		return errors.Join(checkDoubts(r, m), checkDoubtChanges(before, r), checkTaint(r, m, questions), checkContested(r, m, questions))
	})
	return err
}

// checkDoubts pairs the doubts of the rules that authors wrote. The engine also names the facts within a guard.
func checkDoubts(r *engine.Reader, m *reference.Model) error {
	if m.Generates() {
		return nil
	}
	want, got := lines{}, lines{}
	for _, key := range m.Misread() {
		want.add("%s is misread", key)
	}
	known := m.Doubts()
	for _, d := range known {
		want.add("%s given %v", d.Rule, d.Facts)
	}
	for _, d := range r.Doubts(0) {
		st, err := form.Sentence(m.Rewrite(d.Rule))
		if err != nil || st.Rule == nil {
			continue // of a declaration, or of a denial: the reference has those of rules
		}
		if d.Kind == "length" || d.Kind == "backward" {
			got.add("%s is misread", st.Rule.Key)
			continue
		}
		paired, facts := false, printed(m.Rewrite(sentence.List(d.Facts...)).Items())
		for _, k := range known {
			if k.Rule == st.Rule.Key && !slices.ContainsFunc(k.Facts, func(fact string) bool { return !slices.Contains(facts, fact) }) {
				paired = true
				got.add("%s given %v", k.Rule, k.Facts)
			}
		}
		if !paired && !m.MergesNumeral() {
			got.add("%s", d)
		}
	}
	return differ("the doubts", want, got)
}

// checkDoubtChanges holds the changes to the counts. The words of a doubt can change while it stays open.
func checkDoubtChanges(before, now *engine.Reader) error {
	opened, closed := now.DoubtChanges(before, 0)
	was := 0
	if before != nil {
		was = before.DoubtCount()
	}
	if was+len(opened)-len(closed) != now.DoubtCount() || len(now.Doubts(0)) != now.DoubtCount() {
		return fmt.Errorf("%d doubts became %d, as %v opened and %v closed", was, now.DoubtCount(), opened, closed)
	}
	return nil
}

func checkTaint(r *engine.Reader, m *reference.Model, questions []sentence.Expr) error {
	if m.Forced() > 0 || len(m.Undecided()) > 0 {
		return nil
	}
	want, got := lines{}, lines{}
	for _, q := range questions {
		doubtful, err := m.Doubtful(q)
		if err != nil {
			return err
		}
		_, err = r.Query(q)
		decisions, decideErr := r.Decide(q)
		if decideErr != nil || err != nil && codeOf(err) != sentence.Doubtful {
			return errors.Join(err, decideErr)
		}
		if (decisions[0] == engine.Doubtful) != (err != nil) {
			return fmt.Errorf("%s is decided as %s, and a query gives %v", q, decisions[0], err) //nolint:errorlint // It may be nil.
		}
		answered := err == nil
		if doubtful && answered {
			if doubtful, err = m.DoubtfulOnDemand(q); err != nil {
				return err
			}
		}
		if doubtful {
			want.add("%s is doubtful", q)
		}
		if !answered && (doubtful || m.Plain()) {
			got.add("%s is doubtful", q)
		}
	}
	return differ("the reads that fail", want, got)
}

func checkContested(r *engine.Reader, m *reference.Model, questions []sentence.Expr) error {
	sure, err := m.Uncontested()
	if err != nil {
		return err
	}
	want, got := lines{}, lines{}
	for _, q := range questions {
		answers, err := r.Lenient().Query(q)
		if err != nil {
			return err
		}
		kept, err := sure.Query(q)
		if err != nil {
			return err
		}
		for i := range answers.Len() {
			a := answers.At(i)
			if _, holds := kept[sure.Rewrite(form.Fill(q, a.Bindings)).String()]; !holds {
				want.add("%s is contested", a.Sentence)
			}
			if a.Contested {
				got.add("%s is contested", a.Sentence)
			}
		}
	}
	return differ("the contested answers", want, got)
}
