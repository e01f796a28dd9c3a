// Package reference works out what a reader believes from nothing, in the
// plainest way: whole sets, recomputed until they stop changing. Tests hold the
// engine to it, so it shares nothing with the engine but the checking of
// sentences and the values of functions. It is for knowledge bases of a few dozen premises.
package reference

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// ErrTooLarge says that a model outgrew what this evaluator can do in good time.
var ErrTooLarge = errors.New("the model is too large for the reference evaluator")

const (
	maxLiterals = 2000
	mostStrata  = 32
)

// Model is what one reader believes.
type Model struct {
	seen      []form.Statement
	reader    *reader
	believed  *world
	undecided []atom
	// asked and askedMonotonic add what backward rules conclude.
	asked, askedMonotonic *world
	// surely and possibly bound what would be answered once the doubts are mended.
	surely, possibly *world
}

// Read evaluates the premises that context sees.
func (p Premises) Read(context string) (*Model, error) { return read(p.seenFrom(context)) }

func read(seen []form.Statement) (*Model, error) {
	r := merge(seen)
	lower, upper := r.settle()
	m := &Model{seen: seen, reader: r, believed: lower.decided()}
	for _, a := range upper.facts.list {
		if !lower.facts.has(a) {
			m.undecided = append(m.undecided, a)
		}
	}
	m.askedMonotonic = r.monotonic.backward(nil, nil)
	m.asked = m.concludeBackward()
	if r.tooLarge {
		return nil, ErrTooLarge
	}
	return m, nil
}

// concludeBackward has the guards of each round read the round before. Each round decides one more stratum.
func (m *Model) concludeBackward() *world {
	r, before := m.reader, m.believed
	backward := slices.DeleteFunc(slices.Collect(maps.Values(before.run)), func(rule *form.Rule) bool { return rule.Mode != form.Backward })
	// A derived edge can close a cycle through their guards. A query that meets it is refused, so there is nothing to compare.
	r.tooLarge = r.tooLarge || !stratified(backward, before.above)
	for range mostStrata {
		losers := r.defeats(m.believed.backward(nil, before).facts, m.believed, m.believed).list
		asked := m.believed.backward(setOf(slices.DeleteFunc(losers, m.askedMonotonic.facts.has)...), before).decided()
		if slices.Equal(asked.facts.keys(), before.facts.keys()) {
			return asked
		}
		before = asked
	}
	r.tooLarge = true
	return before
}

// Facts maps each believed fact, printed, to whether it is monotonic.
func (m *Model) Facts() map[string]bool {
	facts := map[string]bool{}
	for _, a := range m.believed.facts.list {
		facts[a.key] = m.reader.monotonic.facts.has(a)
	}
	return facts
}

// Rewrite reads a sentence under the reader's representatives.
func (m *Model) Rewrite(e sentence.Expr) sentence.Expr { return m.reader.equality.rewrite(e) }

// Query maps each answer, printed, to whether it is monotonic.
func (m *Model) Query(body sentence.Expr) (map[string]bool, error) {
	body = m.Rewrite(body)
	q, err := form.Ask(body)
	if err != nil {
		return nil, err
	}
	answers := map[string]bool{}
	for _, w := range []*world{m.asked, m.askedMonotonic} {
		for _, found := range w.solve(q.Body, match{}) {
			answers[form.Fill(body, found.only(q.Variables)).String()] = w == m.askedMonotonic
		}
	}
	return answers, nil
}

// Forward is the model whose queries see what a forward rule does.
func (m *Model) Forward() *Model {
	forward := *m
	forward.asked, forward.askedMonotonic = m.believed, m.reader.monotonic
	return &forward
}

// Clash is a standing dilemma or conflict. Its members are printed and sorted.
type Clash struct {
	Kind     string
	Members  []string
	Conflict bool
}

// Clashes lists each kind and set of members once.
func (m *Model) Clashes() []Clash {
	distinct := map[string]Clash{}
	for _, n := range m.reader.nogoods(m.believed.facts, m.believed, m.believed) {
		c := Clash{Kind: n.kind, Members: n.members.keys(), Conflict: len(m.reader.weak(n)) == 0}
		distinct[c.Kind+strings.Join(c.Members, "")] = c
	}
	var all []Clash
	for _, key := range slices.Sorted(maps.Keys(distinct)) {
		all = append(all, distinct[key])
	}
	return all
}

// Merges maps each symbol that is read as another to its representative.
func (m *Model) Merges() map[string]string { return m.reader.equality.representatives }

// Void lists the conclusions of void firings, printed and sorted. Their guards read the final belief, which has nothing undecided.
func (m *Model) Void() []string {
	w := *m.believed
	w.facts, w.stored, w.void, w.lost, w.run = setOf(), w.facts, setOf(), setOf(), maps.Clone(w.run)
	w.fire(form.Forward)
	return w.void.keys()
}

// Undecided lists the facts that the well-founded model leaves open, printed and sorted.
func (m *Model) Undecided() []string { return setOf(m.undecided...).keys() }

// Defeated lists the supported facts that lose a nogood, printed and sorted.
func (m *Model) Defeated() []string {
	return setOf(slices.DeleteFunc(slices.Clone(m.believed.lost.list), setOf(m.undecided...).has)...).keys()
}

// Forced counts the defeats that were put in force to break a loop.
func (m *Model) Forced() int { return len(m.reader.forced.list) }

// Hidden reports whether an except hides a fact or a rule.
func (m *Model) Hidden(e sentence.Expr) bool {
	s, err := form.Sentence(m.Rewrite(e))
	return err == nil && m.reader.hidden(identity(s), s.Excepts)
}
