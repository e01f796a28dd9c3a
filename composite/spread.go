package composite

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	// MaxTaints is how many tainted names of one predicate a leaf passes on. Past it, all of that predicate are tainted.
	MaxTaints = 10_000
	// Taint that still spreads after so many rounds goes on by whole predicates, so that it ends.
	exactRounds = 64
)

// spread is the boundary names that doubts bear on, each with the seat that first said so.
type spread struct {
	taints  []engine.Taint
	origins []int
	known   map[taintKey]bool
}

type taintKey struct {
	literal string
	held    bool
}

func (s *spread) from(wanted func(origin int, taint engine.Taint) bool) (taints []engine.Taint) {
	for i, taint := range s.taints {
		if wanted(s.origins[i], taint) {
			taints = append(taints, taint)
		}
	}
	return taints
}

func (s *spread) add(origin int, taint engine.Taint) {
	key := taintKey{taint.Literal.String(), taint.Held}
	if !s.known[key] && !s.known[taintKey{blanked(taint.Literal).String(), taint.Held}] {
		s.known[key], s.taints, s.origins = true, append(s.taints, taint), append(s.origins, origin)
	}
}

// blanked is the pattern of all the literals of one shape.
func blanked(literal sentence.Expr) sentence.Expr {
	if literal.Head() == "not" {
		return sentence.Not(blanked(literal.Items()[1]))
	}
	return sentence.Literal(literal.Head(), slices.Repeat([]sentence.Expr{sentence.Var("_")}, len(literal.Items())-1)...)
}

// widen puts one taint in the place of each shape's, where those are more than most.
func widen(taints []engine.Taint, most int) (few []engine.Taint) {
	if len(taints) <= most {
		return taints
	}
	counts, widened := map[taintKey]int{}, map[taintKey]bool{}
	for _, taint := range taints {
		counts[taintKey{blanked(taint.Literal).String(), taint.Held}]++
	}
	for _, taint := range taints {
		pattern := blanked(taint.Literal)
		if key := (taintKey{pattern.String(), taint.Held}); counts[key] <= most {
			few = append(few, taint)
		} else if !widened[key] {
			widened[key], taint.Literal = true, pattern
			few = append(few, taint)
		}
	}
	return few
}

// imports are the taints that a seat must reckon with.
func (j *Judgement) imports(s *spread, at int) []engine.Taint {
	return append(s.from(func(origin int, taint engine.Taint) bool {
		return origin != at && j.seats[at].hears[j.state.boundary.topicOf(taint.Literal.Append(nil))]
	}), j.raised[at]...)
}

// taints passes each leaf's taints to those that hear them, until none has more to add.
func (j *Judgement) taints(ctx context.Context) (*spread, error) {
	return j.spread.get(ctx, func() (*spread, error) {
		s, given := &spread{known: map[taintKey]bool{}}, make([]int, len(j.seats))
		if !slices.ContainsFunc(j.seats, func(l seat) bool { return l.signs.Count > 0 }) && len(slices.Concat(j.raised...)) == 0 {
			return s, nil
		}
		for round := 0; ; round++ {
			before := len(s.taints)
			found, err := eachQualifier(ctx, j.seats, func(ctx context.Context, at int, leaf Qualifier) ([]engine.Taint, error) {
				var imported []engine.Taint
				if round > 0 { // the first finds what each leaf has of its own
					imported = j.imports(s, at)
				}
				if len(imported) == given[at] && (round > 0 || j.seats[at].signs.Count == 0) {
					return nil, nil
				}
				given[at] = len(imported)
				return leaf.Taints(ctx, imported)
			})
			if err != nil {
				return nil, err
			}
			for at, taints := range found {
				if round > exactRounds {
					taints = widen(slices.DeleteFunc(taints, func(t engine.Taint) bool { return s.known[taintKey{t.Literal.String(), t.Held}] }), 0)
				}
				for _, taint := range taints {
					taint.Doubt.Shard = cmp.Or(taint.Doubt.Shard, j.seats[at].leaf.Place())
					s.add(at, taint)
				}
			}
			if round > 0 && len(s.taints) == before {
				return s, nil
			}
		}
	})
}

// eachQualifier asks all the seats that can answer, at once.
func eachQualifier[T any](ctx context.Context, seats []seat, ask func(context.Context, int, Qualifier) (T, error)) ([]T, error) {
	answers := make([]T, len(seats))
	calls, ctx := errgroup.WithContext(ctx)
	for at, l := range seats {
		if leaf, can := l.leaf.(Qualifier); can {
			calls.Go(func() (err error) {
				answers[at], err = ask(ctx, at, leaf)
				return err
			})
		}
	}
	return answers, calls.Wait()
}
