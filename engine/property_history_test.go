package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/reference"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// history is a test case. Its seed settles the choices that checking it makes.
type history struct {
	seed    uint64
	steps   []step
	queries []sentence.Expr
}

// step is a write, and the contexts that read afterwards. The others fall behind and must catch up.
type step struct {
	engine.Write
	readers []string
}

func mustParse(text string) sentence.Expr {
	e, err := sentence.Parse(text)
	if err != nil {
		panic(fmt.Sprintf("%s: %v", text, err))
	}
	return e
}

func (m mix) history(seed uint64) history {
	random := rand.New(rand.NewPCG(seed, 0))
	g := m.grammar(random)
	g["$earlier"] = []string{"$fact"}
	h := history{seed: seed}
	monotonic, sources := 2+random.IntN(5), random.IntN(4) == 0
	// Some histories retract about as much as they assert, and so cross the same thresholds again and again.
	calm := pick(random, []int{4, 4, 2})
	for _, opening := range g["$opening"] {
		if random.IntN(len(g["$opening"])) < 6 {
			w := engine.Write{Assert: []sentence.Expr{mustParse(g.expand(random, opening))}, Context: engine.Universe}
			if random.IntN(10) < monotonic+2 {
				w.Assert[0] = sentence.Literal("set/monotonic", w.Assert[0])
			}
			h.steps = append(h.steps, step{Write: w})
		}
	}
	for range 12 + random.IntN(24) {
		s := step{Write: engine.Write{Context: g.expand(random, "$context")}}
		for range pick(random, []int{1, 1, 1, 1, 1, 2, 2, 5}) {
			if earlier := h.earlier(random); len(earlier.Assert) > 0 && random.IntN(calm) == 0 {
				s.Context, s.Retract = earlier.Context, append(s.Retract, pick(random, earlier.Assert))
				continue
			}
			text := g.expand(random, pick(random, []string{"$earlier", "$sentence", "$sentence", "$sentence", "$sentence", "$sentence", "$sentence", "$sentence"}))
			if !strings.HasPrefix(text, "(ist") {
				g["$earlier"] = append(g["$earlier"], text)
			}
			if random.IntN(10) < monotonic {
				text = "(set/monotonic " + text + ")"
			}
			s.Assert = append(s.Assert, mustParse(text))
		}
		if sources {
			s.Source = pick(random, []string{"", "north", "south"})
			s.Replace = s.Source != "" && len(s.Retract) == 0 && random.IntN(2*calm) == 0
		}
		for range pick(random, []int{0, 1, 1, 1, 2}) {
			s.readers = append(s.readers, g.expand(random, "$context"))
		}
		s.readers = slices.Compact(s.readers)
		h.steps = append(h.steps, s)
	}
	for range 6 {
		h.queries = append(h.queries, mustParse(g.expand(random, "$query")))
	}
	return h
}

func (h history) earlier(random *rand.Rand) step {
	if len(h.steps) == 0 {
		return step{}
	}
	return pick(random, h.steps)
}

// contexts are all that the history writes in or reads from.
func (h history) contexts() []string {
	all := []string{engine.Universe}
	for _, s := range h.steps {
		all = append(append(all, s.Context), s.readers...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (h history) String() string {
	var b strings.Builder
	for i, s := range h.steps {
		fmt.Fprintf(&b, "%3d ", i)
		if s.Context != engine.Universe || s.Source != "" {
			fmt.Fprintf(&b, " in %s from %q, replace %v:", s.Context, s.Source, s.Replace)
		}
		for _, e := range s.Retract {
			fmt.Fprintf(&b, " (do/retract %s)", e)
		}
		for _, e := range s.Assert {
			fmt.Fprintf(&b, " %s", e)
		}
		fmt.Fprintf(&b, " ; read by %v\n", s.readers)
	}
	return b.String()
}

// write applies w to the reference's premises.
func write(p reference.Premises, w engine.Write) (next reference.Premises, err error) {
	next, context := p, cmp.Or(w.Context, engine.Universe)
	if w.Replace {
		next = next.Clear(w.Source)
	}
	for _, e := range w.Retract {
		if next, err = next.Retract(e, context, w.Source); err != nil {
			return p, err
		}
	}
	for _, e := range w.Assert {
		if next, err = next.Assert(e, context, w.Source); err != nil {
			return p, err
		}
	}
	if code := next.Refusal(w.Assert, context); code != "" {
		return p, &sentence.Error{Code: code}
	}
	return next, nil
}

// shrink simplifies a history for as long as it goes on failing.
func (h history) shrink(fails func(history) bool) history {
	for shrunk := true; shrunk; {
		shrunk = false
		for i := len(h.steps) - 1; i >= 0; i-- {
			for _, simpler := range h.steps[i].simpler() {
				next := h
				if next.steps = slices.Concat(h.steps[:i], simpler, h.steps[i+1:]); fails(next) {
					h, shrunk = next, true
					break
				}
			}
		}
	}
	return h
}

// simpler lists what might stand in for s, starting with nothing at all.
func (s step) simpler() [][]step {
	all := [][]step{nil}
	vary := func(change func(*step)) {
		next := s
		next.Assert, next.Retract = slices.Clone(s.Assert), slices.Clone(s.Retract)
		change(&next)
		all = append(all, []step{next})
	}
	for i := range s.Retract {
		vary(func(s *step) { s.Retract = slices.Delete(s.Retract, i, i+1) })
	}
	for i, e := range s.Assert {
		vary(func(s *step) { s.Assert = slices.Delete(s.Assert, i, i+1) })
		if e.Head() == "set/monotonic" {
			vary(func(s *step) { s.Assert[i] = e.Items()[1] })
		}
	}
	if s.Source != "" {
		vary(func(s *step) { s.Source, s.Replace = "", false })
	}
	if s.Context != engine.Universe {
		vary(func(s *step) { s.Context = engine.Universe })
	}
	if len(s.readers) > 0 {
		vary(func(s *step) { s.readers = s.readers[1:] })
	}
	return all
}
