package engine

import (
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// retract records the retractions of a write. It refuses no sentence that a store can hold.
func (r *recorder) retract(w Write, outcome *Outcome) error {
	for _, e := range w.Retract {
		e, _, err := form.Until(e)
		if err != nil {
			return err
		}
		st, err := form.Sentence(e)
		if err != nil {
			return err
		}
		p := r.locate(w, &st, false)
		if p.Source == 0 && w.Source != "" || !r.draft.Retract(p, w.Source == "") {
			outcome.Absent++
			continue
		}
		r.retracted = appendContext(r.retracted, p.Context)
	}
	for _, name := range w.RetractNamed {
		if r.retractEach(w, r.draft.Store().Named(name)) == 0 {
			outcome.Absent++
		}
	}
	for _, pattern := range w.RetractWhere {
		matches, err := r.matching(w, pattern)
		if err != nil {
			return err
		}
		removed := r.retractEach(w, matches)
		if outcome.Removed += removed; removed == 0 {
			outcome.Absent++
		}
	}
	return nil
}

// retractEach takes back those of the premises that the write's source states, or all if it names none.
func (r *recorder) retractEach(w Write, premises iter.Seq[premise.Premise]) (removed int) {
	source := r.dict.FindSymbol(w.Source)
	for p := range premises {
		if (w.Source == "" || source != 0 && p.Source == source) && r.draft.Retract(p, false) {
			r.retracted = appendContext(r.retracted, p.Context)
			removed++
		}
	}
	return removed
}

// matching yields the stated facts that match a pattern as they were written, whatever has been merged.
func (r *recorder) matching(w Write, pattern sentence.Expr) (iter.Seq[premise.Premise], error) {
	st, err := form.Pattern(pattern)
	if err != nil {
		return nil, err
	}
	args := st.Fact.Args
	p := r.locate(w, &st, false)
	wanted := slices.Clone(p.Tuple)
	// A variable has no number. It must agree with its first place, which for ?_ is its own.
	firstPlace := make([]int, len(args))
	fixed := len(args)
	for i, arg := range args {
		if firstPlace[i] = -1; arg.Kind() == sentence.KindVariable {
			firstPlace[i], fixed = slices.IndexFunc(args, arg.Equal), min(fixed, i)
		}
	}
	fits := func(tuple []intern.Term) bool {
		for i, first := range firstPlace {
			if first < 0 && tuple[i] != wanted[i] || first >= 0 && tuple[i] != tuple[first] {
				return false
			}
		}
		return true
	}
	candidates := r.draft.Store().Facts(p.Context, p.Relation, wanted[:fixed])
	return func(yield func(premise.Premise) bool) {
		for candidate := range candidates {
			if fits(candidate.Tuple) && !yield(candidate) {
				return
			}
		}
	}, nil
}

// PlainPattern reports whether a pattern of RetractWhere can match only what is Plain.
func PlainPattern(pattern sentence.Expr) bool {
	st, err := form.Pattern(pattern)
	return err == nil && st.Context == "" && !vocab.Builtin(st.Fact.Predicate.Text())
}
