package reference

import (
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// reader is the premises that one context sees, under its representatives and without what is hidden.
type reader struct {
	equality          *equality
	excepts           map[except]bool
	hiddenFacts       []atom
	premises          *set
	monotonicPremises *set
	rules             []*form.Rule
	roster            map[string]bool // by forced_monotonic_predicate

	monotonic *world
	forced    *set // losers whose defeat was put in force
	tooLarge  bool

	// A reader that takes unsure goals as undecided has what is actually believed, and an upper bound on what is monotonic.
	actual, hoped *world
	// asked, if set, are the terms for which backward rules are run one by one, where they would conclude a blank.
	asked tuple
}

type except struct {
	identity string
	depth    int
}

func newReader(seen []form.Statement, eq *equality) *reader {
	r := &reader{equality: eq, excepts: map[except]bool{}, premises: setOf(), monotonicPremises: setOf(), roster: map[string]bool{}, forced: setOf()}
	var rewritten []form.Statement
	for _, stated := range seen {
		if s, err := form.Sentence(eq.rewrite(stated.Expr())); err == nil {
			s.Monotonic = stated.Monotonic
			rewritten = append(rewritten, s)
			r.excepts[except{identity(s), s.Excepts}] = true
		}
	}
	for _, s := range rewritten {
		switch {
		case s.Excepts == 1 && s.Rule == nil && r.hidden(identity(s), 0):
			r.hiddenFacts = append(r.hiddenFacts, nodeOf(s.Fact).of(s.Fact.Args...))
		case s.Excepts > 0 || r.hidden(identity(s), 0):
		case s.Rule != nil:
			r.rules = append(r.rules, s.Rule)
		default:
			a := nodeOf(s.Fact).of(s.Fact.Args...)
			r.premises.add(a)
			if s.Monotonic {
				r.monotonicPremises.add(a)
			}
		}
	}
	for _, a := range r.premises.declared("forced_monotonic_predicate") {
		r.roster[a.name(0)] = true
	}
	return r
}

func (r *reader) hidden(identity string, depth int) bool {
	return r.excepts[except{identity, depth + 1}] && !r.hidden(identity, depth+1)
}

func (r *reader) onRoster(a atom) bool { return vocab.Roster.Has(a.predicate) || r.roster[a.predicate] }

func (w *world) firm(a atom) bool {
	return w.horn().facts.has(a) || (w.onRoster(a) && !a.denied)
}

// horn is the monotonic part of a world.
func (w *world) horn() *world {
	if w.outlook == hopeful {
		return w.hoped
	}
	return w.monotonic
}

// weak lists the members of n that are not firm.
func (r *reader) weak(n nogood) []atom {
	return slices.DeleteFunc(slices.Clone(n.members.list), r.monotonic.firm)
}

// defeats are those of the candidates that lose a nogood. What convicts them is
// read in present, and what would let them off is read in absent.
func (r *reader) defeats(candidates *set, present, absent *world) *set {
	losers := r.convicted(candidates, present, absent)
	losers.add(r.forced.list...)
	return losers
}

func (r *reader) convicted(candidates *set, present, absent *world) *set {
	losers := setOf()
	for _, n := range r.nogoods(candidates, present, absent) {
		for _, loser := range n.members.list {
			falls := func(a atom) bool { return a.key != loser.key && (!present.firm(a) || !present.facts.has(a)) }
			if !absent.firm(loser) && !slices.ContainsFunc(n.members.list, falls) {
				losers.add(loser)
			}
		}
	}
	return losers
}

// settle returns what is surely believed and what may be.
func (r *reader) settle() (lower, upper *world) {
	for {
		lower, upper = r.wellFounded()
		open := slices.DeleteFunc(r.convicted(upper.facts, upper, lower).list, func(a atom) bool { return lower.facts.has(a) })
		slices.SortFunc(open, func(a, b atom) int { return strings.Compare(a.key, b.key) })
		first := slices.IndexFunc(open, func(loser atom) bool { return r.inLoop(loser, open) })
		if first < 0 || r.tooLarge {
			return lower, upper
		}
		r.forced.add(open[first])
	}
}

// inLoop reports whether a defeat bears on its own grounds: putting it in force decides
// them, alone or as the last of the open defeats. Any other only waits on a loop.
func (r *reader) inLoop(loser atom, open []atom) bool {
	decidedBy := func(more ...atom) bool {
		before := r.forced
		r.forced = setOf(slices.Concat(before.list, more)...)
		lower, upper := r.wellFounded()
		r.forced = before
		candidates := setOf(append(slices.Clone(upper.facts.list), loser)...)
		return r.convicted(candidates, lower, upper).has(loser) || !r.convicted(candidates, upper, lower).has(loser)
	}
	others := slices.DeleteFunc(slices.Clone(open), func(a atom) bool { return a.key == loser.key })
	return decidedBy(loser) || (decidedBy(open...) && !decidedBy(others...))
}

// wellFounded is the alternating fixpoint: each bound is grown with its guards
// and defeats reading the bound before it, which errs the other way.
func (r *reader) wellFounded() (lower, upper *world) {
	lower = r.monotonic
	upper = r.grow(&world{level: possible, other: lower, defeated: r.forced})
	candidates := upper.facts
	// A guard inside a guard reads one bound further back, so it takes longer to come to rest.
	patience := 1
	for _, rule := range r.rules {
		for ; rule != nil; rule = rule.Inner {
			patience = max(patience, guardDepth(rule.Body))
		}
	}
	for quiet := 0; quiet < patience && !r.tooLarge; quiet++ {
		nextLower := r.grow(&world{level: certain, other: upper, defeated: r.defeats(candidates, upper, lower)})
		nextUpper := r.grow(&world{level: possible, other: nextLower, defeated: r.defeats(candidates, nextLower, upper)})
		if nextLower.size() != lower.size() || nextUpper.size() != upper.size() {
			quiet = -1
		}
		lower, upper = nextLower, nextUpper
	}
	return lower, upper
}

func guardDepth(g form.Goal) int {
	depth := 0
	for _, inner := range g.Goals {
		depth = max(depth, guardDepth(inner))
	}
	if isGuard(g) {
		depth++
	}
	return depth
}
