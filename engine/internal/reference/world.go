package reference

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// level says which set of facts a world is.
type level int

const (
	monotonic level = iota // the Horn model of the monotonic premises
	firm                   // that and the roster
	certain                // a lower bound on belief
	possible               // an upper bound
)

// world is a least set of facts. Classes need no bookkeeping: whatever holds in
// the monotonic world is monotonic, and the rest is default.
type world struct {
	*reader
	level    level
	outlook  outlook
	other    *world // what guards read; with none, every guard fails
	defeated *set

	facts *set
	holds *set                // the facts and their readings
	above map[string][]string // by one genl edge or more
	run   map[running]*form.Rule
	void  *set
	lost  *set // supported, and defeated

	stored *set // where facts holds backward conclusions too: the facts without them
}

// running is a stated or generated rule. It is trusted if it may conclude a roster fact.
type running struct {
	key     string
	trusted bool
}

func (w *world) size() int { return len(w.facts.list) + len(w.holds.list) + len(w.run) }

// until repeats step while the world grows.
func (w *world) until(step func()) *world {
	for before := -1; before != w.size() && !w.tooLarge; w.tooLarge = w.tooLarge || len(w.holds.list) > maxLiterals {
		before = w.size()
		step()
	}
	return w
}

func (r *reader) grow(w *world) *world {
	w.reader, w.facts, w.holds, w.void, w.lost, w.run = r, setOf(), setOf(), setOf(), setOf(), map[running]*form.Rule{}
	for _, rule := range r.rules {
		w.run[running{rule.Key, true}] = rule
	}
	if r.actual != nil && w.level != monotonic {
		w.outlook = map[level]outlook{certain: wary, possible: hopeful}[w.level]
	}
	if w.level != monotonic {
		w.facts.add(w.horn().facts.list...)
		w.holds.add(w.horn().holds.list...)
	}
	for _, a := range r.premises.list {
		if w.level != monotonic || r.monotonicPremises.has(a) {
			w.support(a)
		}
	}
	return w.until(func() {
		w.above = w.readPaths("genl")
		w.readPaths("genlCx")
		w.readFacts()
		if w.level != firm {
			w.inherit()
		}
		w.derive()
		w.fire(form.Forward)
	})
}

// decided is w with its guards reading w itself.
func (w *world) decided() *world {
	final := *w
	final.other = &final
	return &final
}

// backward adds what backward rules conclude. That matches goals, and declares nothing.
func (w *world) backward(defeated *set, guards *world) *world {
	asked := *w
	asked.other = guards
	asked.facts, asked.holds, asked.void, asked.lost = setOf(w.facts.list...), setOf(w.holds.list...), setOf(), setOf()
	asked.defeated, asked.stored = defeated, w.facts
	return asked.until(func() {
		asked.fire(form.Backward)
		asked.readFacts()
	})
}

func (w *world) support(a atom) {
	switch {
	case w.hidden(a.key, 0), w.outlook == wary && w.nearlyHidden(a), a.denied && w.onRoster(a), w.level == firm && !w.onRoster(a):
	case w.defeated.has(a):
		w.lost.add(a)
	default:
		w.facts.add(a)
	}
}

// readPaths makes predicate hold along its paths, and returns where they lead from each symbol.
func (w *world) readPaths(predicate string) map[string][]string {
	edges, ends := map[string][]string{}, map[string][]string{}
	for _, a := range w.facts.declared(predicate) {
		edges[a.name(0)] = append(edges[a.name(0)], a.name(1))
	}
	for from := range edges {
		ends[from] = reach(edges, from)
		for _, to := range ends[from] {
			w.holds.add(positive(predicate, sentence.Symbol(from), sentence.Symbol(to)))
		}
	}
	return ends
}

func (w *world) readFacts() {
	w.holds.add(w.facts.list...)
	for _, a := range w.holds.list {
		if !a.denied {
			for _, super := range w.above[a.predicate] {
				w.holds.add(positive(super, a.args...))
			}
			continue
		}
		for sub, supers := range w.above {
			if slices.Contains(supers, a.predicate) {
				w.holds.add(node{sub, true}.of(a.args...))
			}
		}
	}
}

// under reports whether sub is at or below super.
func (w *world) under(sub, super string) bool {
	return sub == super || slices.Contains(w.above[sub], super)
}

func (w *world) related(a, b string) bool { return w.under(a, b) || w.under(b, a) }

func (w *world) atOrAbove(name string) []string { return append([]string{name}, w.above[name]...) }

// below lists the positive facts whose predicate is at or below p.
func (w *world) below(facts *set, p string) []atom {
	return slices.DeleteFunc(slices.Clone(facts.list), func(a atom) bool { return a.denied || !w.under(a.predicate, p) })
}

// readsRosterAlone is what a generator's whole body must do for its rules to conclude roster facts.
func (w *world) readsRosterAlone(g form.Goal) bool {
	if g.Kind == form.Match {
		return !g.Literal.Denied && w.onRoster(atom{node: nodeOf(g.Literal)})
	}
	return !isGuard(g) && !slices.ContainsFunc(g.Goals, func(inner form.Goal) bool { return !w.readsRosterAlone(inner) })
}

// isVoid reports whether a match of a rule may not conclude one of its heads.
func (w *world) isVoid(id running, found match, head form.Literal) bool {
	a, trusted := atom{node: nodeOf(head)}, id.trusted && !w.run[id].Default && !found.offRoster
	return !a.denied && w.onRoster(a) && (!trusted || vocab.PremisesOnly.Has(a.predicate))
}

func (w *world) fire(mode form.Mode) {
	for id, rule := range maps.Clone(w.run) {
		if rule.Mode != mode || (rule.Default && w.level <= firm) {
			continue
		}
		for _, found := range w.firings(rule, match{forward: mode == form.Forward}) {
			if rule.Inner != nil {
				if made, err := rule.Inner.Fill(found.bindings); err == nil && !w.hidden(made.Key, 0) {
					w.run[running{made.Key, id.trusted && !rule.Default && w.readsRosterAlone(rule.Body)}] = made
				}
			}
			for _, head := range rule.Heads {
				a := nodeOf(head).of(found.fill(head.Args)...)
				if w.isVoid(id, found, head) {
					w.void.add(a)
				} else {
					w.support(a)
					for _, instance := range w.instances(a) {
						w.support(instance)
					}
				}
			}
		}
	}
}
