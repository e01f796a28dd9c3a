package partition

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/nearest"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// Shared reports whether the members can tell how a predicate's facts differ between two placings, and by which key.
// If not, and it is not common in both, its facts must be gathered.
func Shared(before, after placement.Places, predicate string) (by placement.Places, shared bool) {
	was, is := before.Of(predicate), after.Of(predicate)
	switch {
	case was == placement.Local && (is == placement.Common || before[predicate] == after[predicate]):
		return before, true
	case was == placement.Common && is == placement.Local:
		return after, true
	}
	return nil, false
}

// Gated refuses a write whose refuse_if has answers.
func Gated(answers int, first sentence.Expr) error {
	return transport.Errorf(transport.CodeCondition, "refuse_if would have %d answers after this write, such as %.1000s", answers, first)
}

// Warranted drops the warnings that come of seeing only part of a view, and suggests the keyed predicates that the part has not met.
func Warranted(keys placement.Keys, all []engine.Warning) []engine.Warning {
	for i := range all {
		if w := &all[i]; w.Kind == "unknown-predicate" && w.Nearest == "" {
			if w.Nearest = nearest.Name(w.Name, slices.Collect(maps.Keys(keys))); w.Nearest != "" {
				w.Message += nearest.Hint(sentence.Symbol(w.Nearest).String())
			}
		}
	}
	return slices.DeleteFunc(all, func(w engine.Warning) bool {
		return w.Kind == "unknown-context" || w.Kind == "unknown-predicate" && keys[w.Name] > 0
	})
}

// MaxChanges bounds each list of a preview, as on one shard.
const MaxChanges = 20000

// Keep says which of the facts, clashes and violations of one reader are the view's. The rule is zero unless one names it.
type Keep func(rule sentence.Expr, facts ...sentence.Expr) bool

// Clashes leaves the list as it is.
func (keep Keep) Clashes(all []engine.Clash) []engine.Clash {
	return slices.DeleteFunc(slices.Clone(all), func(c engine.Clash) bool { return !keep(sentence.Expr{}, c.Members...) })
}

// Violations leaves the list as it is.
func (keep Keep) Violations(all []engine.Violation) []engine.Violation {
	return slices.DeleteFunc(slices.Clone(all), func(v engine.Violation) bool {
		if v.Doubt && !v.Rule.IsZero() { // Its sentence is a goal.
			return !keep(v.Rule, v.Facts...)
		}
		return !keep(v.Rule, append([]sentence.Expr{v.Sentence}, v.Facts...)...)
	})
}

// Report leaves the report as it is.
func (keep Keep) Report(r engine.Report) engine.Report {
	r.Conflicts, r.Dilemmas, r.Violations = keep.Clashes(r.Conflicts), keep.Clashes(r.Dilemmas), keep.Violations(r.Violations)
	return r
}

// Changes is the difference between two readers.
func (keep Keep) Changes(before, after *engine.Reader) (c Changed, err error) {
	d, err := after.Difference(before, 0)
	if err != nil {
		return c, err
	}
	summary := reads.Summary{}
	list := func(all *engine.Beliefs, removed bool) (kept []engine.Belief, n int) {
		for from := 0; from < all.Len(); from += MaxChanges {
			for _, b := range all.Slice(from, min(from+MaxChanges, all.Len())) {
				if !keep(sentence.Expr{}, b.Sentence) {
					continue
				}
				summary.Add(reads.PredicateOf(b.Sentence), b, removed)
				n++
				if n <= MaxChanges {
					kept = append(kept, b)
				}
			}
		}
		return kept, n
	}
	c.Added, c.AddedCount = list(d.Added, false)
	c.Removed, c.RemovedCount = list(d.Removed, true)
	c.Clashes = transport.ClashChanges{Opened: keep.Clashes(d.Opened), Closed: keep.Clashes(d.Closed)}
	c.Doubts, c.DoubtsClosed, c.Predicates, c.Conflicted = d.DoubtsOpened, d.DoubtsClosed, summary.List(), !after.Satisfiable()
	return c, nil
}

// Changed is one shard's share of a change in beliefs.
type Changed struct {
	transport.BeliefChanges
	// Doubts are those that open, and Warnings those of the write that the shard supposed.
	Doubts     []engine.Violation `json:"doubts,omitempty"`
	Warnings   []engine.Warning   `json:"warnings,omitempty"`
	Conflicted bool               `json:"conflicted,omitempty"`
	// Contexts are those whose premises that write changes.
	Contexts []string `json:"contexts,omitempty"`
}

// Placed keeps what has this place.
func Placed(places placement.Places, place placement.Place) Keep {
	return func(rule sentence.Expr, facts ...sentence.Expr) bool {
		where, _, _ := places.Reported(rule, facts)
		return where == place
	}
}

// EverGlobal keeps what is global in either of two placings. No shard can tell how that differs between them.
func EverGlobal(from, to placement.Places) Keep {
	was, is := Placed(from, placement.Global), Placed(to, placement.Global)
	return func(rule sentence.Expr, facts ...sentence.Expr) bool {
		return was(rule, facts...) || is(rule, facts...)
	}
}

// Without keeps what keep does and other does not.
func (keep Keep) Without(other Keep) Keep {
	return func(rule sentence.Expr, facts ...sentence.Expr) bool {
		return keep(rule, facts...) && !other(rule, facts...)
	}
}

// MaxGathered bounds the premises that a coordinator gathers for one read.
const MaxGathered = 2_000_000

// Share is one shard's reply to its part of a read.
type Share[Reply any] struct {
	Reply Reply `json:"reply"`
	// Conflicted says that the shard holds a conflict.
	Conflicted bool `json:"conflicted,omitempty"`
}

// RouteQuery places a query as it is asked.
func RouteQuery(places placement.Places, query sentence.Expr, shape transport.Shape) (placement.Route, error) {
	bound, err := engine.Bind(query, shape.Params.Terms())
	if err != nil {
		return placement.Route{}, err
	}
	return places.Route(bound, shape.Select)
}
