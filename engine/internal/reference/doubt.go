package reference

import (
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// outlook says what a world makes of a goal that is unsure: one with a bad operand, or that holds only by a lookalike.
type outlook int

const (
	lenient outlook = iota // as belief has it
	wary                   // it fails
	hopeful                // it holds, and gives blank for any value
)

// blank stands for a term that is not known.
var blank = sentence.Symbol("\x00")

// seenAs returns the same facts for another outlook, with guards that read them under the opposite one.
func (w *world) seenAs(o outlook) *world {
	this, other := *w, *w
	this.outlook, other.outlook = o, wary+hopeful-o
	this.other, other.other = &other, &this
	return &this
}

// Doubt is an unsure match of a forward rule.
type Doubt struct {
	// Rule is its key.
	Rule string
	// Facts are those that its literals outside guards matched, printed.
	Facts []string
}

// Doubts lists the matches of the believed facts that are neither true nor false, and would not be void.
func (m *Model) Doubts() []Doubt {
	var all []Doubt
	for id, rule := range m.believed.run {
		if rule.Mode != form.Forward {
			continue
		}
		unsure := map[string]match{}
		for _, found := range m.believed.seenAs(hopeful).solve(rule.Body, match{}) {
			unsure[found.identity()] = found
		}
		for _, found := range m.believed.seenAs(wary).solve(rule.Body, match{}) {
			delete(unsure, found.identity())
		}
		for _, found := range unsure {
			if rule.Inner != nil || slices.ContainsFunc(rule.Heads, func(head form.Literal) bool { return !m.believed.isVoid(id, found, head) }) {
				all = append(all, Doubt{rule.Key, found.facts})
			}
		}
	}
	return all
}

func (m match) identity() string {
	return strings.Join(slices.Concat(m.facts, slices.Sorted(slices.Values(m.goals))), " ")
}

// Misread lists the keys of the forward rules that have a literal of the wrong length in a guard, or one that a backward rule concludes.
func (m *Model) Misread() []string {
	var keys []string
	for _, rule := range m.believed.run {
		misread := false
		walk(rule.Body, false, func(l form.Literal, guarded bool) { misread = misread || m.believed.misreads(l, guarded, true) })
		if misread && rule.Mode == form.Forward {
			keys = append(keys, rule.Key)
		}
	}
	return keys
}

func walk(g form.Goal, guarded bool, visit func(form.Literal, bool)) {
	if g.Kind == form.Match {
		visit(g.Literal, guarded)
	}
	for _, inner := range g.Goals {
		walk(inner, guarded || isGuard(g), visit)
	}
}

// misreads reports whether a literal could be meant to match what it cannot.
func (w *world) misreads(l form.Literal, guarded, forward bool) bool {
	n, lengths := nodeOf(l), map[int]bool{}
	feeds := func(from node) bool {
		return from.denied == n.denied && (!n.denied && w.under(from.predicate, n.predicate) || n.denied && w.under(n.predicate, from.predicate))
	}
	for _, rule := range w.run {
		for _, head := range rule.Heads {
			if rule.Mode == form.Backward && feeds(nodeOf(head)) {
				lengths[len(head.Args)] = true
			}
		}
	}
	if forward && lengths[len(l.Args)] {
		return true
	}
	for _, a := range w.facts.list {
		if feeds(a.node) {
			lengths[len(a.args)] = true
		}
	}
	return guarded && len(lengths) > 0 && !lengths[len(l.Args)] && !w.facts.has(positive("variable_arity", l.Predicate))
}

// Doubtful reports whether the answers to a query could rest on a doubt. They could if they are left
// open by the well-founded model in which each unsure goal is undecided. So it is for a model that leaves nothing else open.
func (m *Model) Doubtful(body sentence.Expr) (bool, error) {
	if m.surely == nil {
		m.bound()
	}
	q, err := form.Ask(m.Rewrite(body))
	if err != nil {
		return false, err
	}
	if m.surely.tooLarge {
		return false, ErrTooLarge
	}
	sure := map[string]bool{}
	answer := func(found match) string { return form.Fill(body, found.only(q.Variables)).String() }
	for _, found := range m.surely.solve(q.Body, match{}) {
		sure[answer(found)] = true
	}
	return slices.ContainsFunc(m.possibly.solve(q.Body, match{}), func(found match) bool { return !sure[answer(found)] }), nil
}

// DoubtfulOnDemand is Doubtful where backward rules are asked about one term at a time, as a read may ask them.
// A guard that a blank would pass can be false of the term, so this finds fewer answers in doubt.
func (m *Model) DoubtfulOnDemand(body sentence.Expr) (bool, error) {
	exact, r := *m, *m.reader
	r.asked = tuple{sentence.Symbol("\x00another")}
	for _, a := range m.possibly.holds.list {
		r.asked = append(r.asked, a.args...)
	}
	r.asked = slices.DeleteFunc(distinct(append(r.asked, constants(m.Rewrite(body))...)), blank.Equal)
	exact.reader, exact.surely = &r, nil
	return exact.Doubtful(body)
}

func constants(e sentence.Expr) (all tuple) {
	if e.Kind() == sentence.KindSymbol || e.Kind() == sentence.KindNumber || e.Kind() == sentence.KindString {
		return tuple{e}
	}
	for _, item := range e.Items() {
		all = append(all, constants(item)...)
	}
	return all
}

// firings are the matches of a rule's body.
func (w *world) firings(rule *form.Rule, given match) []match {
	found := w.solve(rule.Body, given)
	if w.asked == nil || rule.Mode != form.Backward {
		return found
	}
	for _, head := range rule.Heads {
		for _, arg := range head.Args {
			if !slices.ContainsFunc(found, func(m match) bool { return arg.Substitute(m.bindings).Equal(blank) }) {
				continue
			}
			found = slices.DeleteFunc(found, func(m match) bool { return arg.Substitute(m.bindings).Equal(blank) })
			for _, term := range w.asked {
				found = append(found, w.firings(rule, given.unify(tuple{arg}, tuple{term})[0])...)
			}
			return found
		}
	}
	return found
}

// Generates reports whether a rule concludes a rule. The engine doubts the inner one before it has a match.
func (m *Model) Generates() bool {
	return slices.ContainsFunc(m.reader.rules, func(rule *form.Rule) bool { return rule.Inner != nil })
}

// MergesNumeral reports whether a symbol such as |1| is merged. Its class then looks like a number and like a string that are
// not like each other. The engine takes a match of all three for unsure, which matching them in pairs can miss.
func (m *Model) MergesNumeral() bool {
	for symbol, chosen := range m.Merges() {
		_, retired := sentence.Number(symbol)
		if _, representative := sentence.Number(chosen); retired || representative {
			return true
		}
	}
	return false
}

// Plain reports whether taint could pass through the goals of stated rules alone. Elsewhere the engine may taint more than
// Doubtful does: each member of a clash that could come about, all that a declaration or a generated rule could bear on,
// and a fact or a reading whose class is in doubt. Call it after Doubtful.
func (m *Model) Plain() bool {
	said := map[node]bool{}
	for _, a := range m.reader.premises.list {
		said[a.node] = true
	}
	for _, rule := range m.reader.rules {
		for _, head := range rule.Heads {
			if vocab.Builtin(head.Predicate.Text()) {
				return false
			}
			said[nodeOf(head)] = true
		}
	}
	for n := range said {
		if vocab.Declarations.Has(n.predicate) && n.predicate != "genl" && n.predicate != "variable_arity" {
			return false
		}
		for other := range said {
			if !n.denied && other.denied && m.believed.under(n.predicate, other.predicate) {
				return false
			}
		}
	}
	return !m.Generates() && !m.MergesNumeral() && !slices.ContainsFunc(m.reader.monotonic.facts.list, func(a atom) bool {
		return m.surely.nearlyHidden(a) || m.surely.facts.has(a) && !m.surely.monotonic.facts.has(a)
	})
}

// bound finds what holds whatever the doubts come to, and what could hold, with the conclusions of backward rules.
func (m *Model) bound() {
	r := *m.reader
	r.actual = m.believed
	r.monotonic, r.hoped = r.grow(&world{level: monotonic, outlook: wary}), r.grow(&world{level: monotonic, outlook: hopeful})
	lower, upper := r.wellFounded()
	lower.other, upper.other = upper, lower
	firm, hoped := r.monotonic.backward(nil, nil), r.hoped.backward(nil, nil)
	m.surely, m.possibly = lower, upper
	for range mostStrata {
		losers := func(present, absent, spared *world) *set {
			return setOf(slices.DeleteFunc(r.defeats(upper.backward(nil, m.surely).facts, present, absent).list, spared.facts.has)...)
		}
		surely, possibly := lower.backward(losers(upper, lower, firm), m.possibly), upper.backward(losers(lower, upper, hoped), m.surely)
		settled := surely.size() == m.surely.size() && possibly.size() == m.possibly.size()
		m.surely, m.possibly = surely, possibly
		if settled {
			surely.other, possibly.other = possibly, surely
			return
		}
	}
	r.tooLarge = true
}

// unsureStep is step for a hopeful world, where the goal is unsure whatever the facts are.
func (w *world) unsureStep(g form.Goal, m match) ([]match, bool) {
	terms := m.fill(g.Terms)
	faulty := func(e sentence.Expr) bool { return expr.Eval(e).Fault() != nil }
	needsBlank := slices.ContainsFunc(slices.Collect(maps.Keys(m.bindings)), func(name string) bool {
		return m.bindings[name].Equal(blank) && reads(g, sentence.Var(name))
	})
	switch {
	case g.Kind == form.Match:
		return nil, false
	case needsBlank,
		g.Kind == form.Compare && faulty(sentence.Literal(g.Operator, terms...)),
		(g.Kind == form.Test || g.Kind == form.Evaluate) && faulty(terms[0]):
		if g.Result.IsZero() {
			return []match{m}, true
		}
		return w.unify(m, tuple{g.Result}, tuple{blank}), true
	}
	return nil, false
}

// unify is that of match, but a hopeful world takes a blank for any term, and lookalikes for one.
// A variable then has either value.
func (w *world) unify(m match, pattern, terms tuple) []match {
	if w.outlook != hopeful || len(pattern) != len(terms) || len(pattern) == 0 {
		return m.unify(pattern, terms)
	}
	want, term := pattern[0].Substitute(m.bindings), terms[0]
	ways := m.unify(pattern[:1], terms[:1])
	if len(ways) == 0 && (want.Equal(blank) || term.Equal(blank) || w.alike(want, term)) {
		own := pattern[0].Kind() == sentence.KindVariable && m.outer[pattern[0].Text()].IsZero()
		if !want.Equal(blank) || !own {
			ways = append(ways, m)
		}
		if own && !term.Equal(blank) {
			rebound := m
			rebound.bindings = maps.Clone(m.bindings)
			rebound.bindings[pattern[0].Text()] = term
			ways = append(ways, rebound)
		}
	}
	var all []match
	for _, way := range ways {
		all = append(all, w.unify(way, pattern[1:], terms[1:])...)
	}
	return all
}

// alike reports whether two terms look alike, under any of the symbols that are read as them.
func (r *reader) alike(a, b sentence.Expr) bool {
	for symbol, chosen := range r.equality.representatives {
		retired, representative := sentence.Symbol(symbol), sentence.Symbol(chosen)
		if a.Equal(representative) && spelledAlike(retired, b) || b.Equal(representative) && spelledAlike(a, retired) {
			return true
		}
	}
	return spelledAlike(a, b)
}

func spelledAlike(a, b sentence.Expr) bool {
	if a.Kind() == b.Kind() {
		return false
	}
	x, xNumeric := sentence.Number(a.Text())
	y, yNumeric := sentence.Number(b.Text())
	return a.Text() == b.Text() || xNumeric && yNumeric && x.Equal(y) && (a.Kind() == sentence.KindNumber || b.Kind() == sentence.KindNumber)
}

// nearlyHidden reports whether an except hides a lookalike of an actual fact.
func (r *reader) nearlyHidden(a atom) bool {
	return r.actual != nil && r.actual.facts.has(a) && slices.ContainsFunc(r.hiddenFacts, func(hidden atom) bool {
		return hidden.node == a.node && slices.EqualFunc(a.args, hidden.args, func(x, y sentence.Expr) bool { return x.Equal(y) || r.alike(x, y) })
	})
}

func (r *reader) anyAlike(terms tuple) bool {
	return slices.ContainsFunc(terms, func(a sentence.Expr) bool {
		return slices.ContainsFunc(terms, func(b sentence.Expr) bool { return r.alike(a, b) })
	})
}

// instances lists the actual facts, and their denials, that a literal with blanks stands for. Only they could lose to it.
func (r *reader) instances(a atom) []atom {
	if !slices.ContainsFunc(a.args, blank.Equal) {
		return nil
	}
	var all []atom
	for _, other := range slices.Concat(r.actual.facts.list, r.actual.lost.list) {
		if slices.EqualFunc(a.args, other.args, func(x, y sentence.Expr) bool { return x.Equal(blank) || x.Equal(y) }) {
			all = append(all, a.of(other.args...))
		}
	}
	return all
}

// Uncontested reads the same premises with the members of the standing dilemmas and conflicts hidden.
func (m *Model) Uncontested() (*Model, error) {
	seen := slices.Clone(m.seen)
	for _, n := range m.reader.nogoods(m.believed.facts, m.believed, m.believed) {
		for _, member := range n.members.list {
			hiding := form.Statement{Fact: form.Literal{Denied: member.denied, Predicate: sentence.Symbol(member.predicate), Args: member.args}}
			for hiding.Excepts = 1; ; hiding.Excepts += 2 {
				seen = append(seen, hiding)
				if !m.reader.excepts[except{member.key, hiding.Excepts + 1}] {
					break
				}
			}
		}
	}
	if len(seen) == len(m.seen) {
		return m, nil
	}
	return read(seen)
}
