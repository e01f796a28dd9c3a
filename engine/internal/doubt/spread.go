package doubt

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Past these, a taint is widened to the whole relation, which fails more reads and so keeps every answer right.
const (
	mostPatterns      = 1 << 20 // in one relation
	mostComputedWaves = 1 << 12 // of a rule that evaluates
	mostRounds        = 32
)

// spread carries taint through some rules. It is the alternating fixpoint: taint all that an unsure match concludes,
// find the believed rows among those that have a true support all the same, and begin again without them.
type spread struct {
	*world
	beliefs    *Beliefs
	judge      *nogood.Judge
	rules      []*rule
	uses       map[intern.Relation][]use
	concluding map[intern.Relation][]*rule
	// listed says that the doubts of these rules are among the seeds already.
	listed bool

	wave     table.Batches
	waves    int
	matchers map[*rule]*matcher
	// own are the relations that this spread has tainted.
	own map[intern.Relation]bool
	// No support makes sure a row that a tainted rival could defeat, or one that is tainted from outside.
	threats, held patterns
	threatening   table.Batches
	// answered are the threatened rows whose own supports are tainted too, and which so have threatened their rivals in turn.
	answered patterns
	// unmerger has the first doubt that a merge could rest on.
	unmerger suspicion
	seats    map[intern.Relation][]seat
}

func (w *world) spread(b *Beliefs, rules []*rule, listed bool) *spread {
	s := &spread{
		world: w, beliefs: b, rules: rules, listed: listed, uses: usesOf(rules),
		concluding: map[intern.Relation][]*rule{}, matchers: map[*rule]*matcher{}, own: map[intern.Relation]bool{},
	}
	for _, r := range rules {
		s.concluding[r.Head] = append(s.concluding[r.Head], r)
	}
	return s
}

func usesOf(rules []*rule) map[intern.Relation][]use {
	uses := map[intern.Relation][]use{}
	for _, r := range rules {
		for _, u := range r.uses {
			for _, relation := range r.goals[u.goal].relations {
				uses[relation] = append(uses[relation], u)
			}
		}
	}
	return uses
}

// run spreads what seed offers. It calls seed once a round.
func (s *spread) run(seed func()) {
	everything := s.taint.everything
	for round := 1; ; round++ {
		for relation := range s.own {
			delete(s.taint.patterns, relation)
		}
		clear(s.matchers)
		s.judge = nogood.NewJudge(s.dict, s.tables, &s.tables, s.beliefs.Marked) // one passes over the rivals that it has visited
		s.threats, s.answered, s.held, s.waves, s.taint.everything = nil, nil, nil, 0, everything
		seed()
		// It goes on though everything is tainted, or a row that it had yet to reach would pass for a true support.
		for len(s.wave)+len(s.threatening) > 0 {
			s.advance()
		}
		if round == mostRounds || !s.assure() {
			s.taint.sure.Freeze()
			return
		}
	}
}

func (s *spread) matcherOf(r *rule) *matcher {
	if s.matchers[r] == nil {
		s.matchers[r] = s.matcher(r)
	}
	return s.matchers[r]
}

// conclude returns what taints the head of each unsure match.
func (s *spread) conclude(m *matcher) then {
	return func(why suspicion) bool {
		if s.listed && why.cause == 0 {
			return true
		}
		head := m.tuple(m.rule.HeadArgs)
		if s.waves > mostComputedWaves && m.rule.Body.Has(join.Evaluate) {
			clear(head)
		}
		if s.taint.patterns.covering(m.rule.Head, head) != 0 && !s.onlyThreatened(m.rule.Head, head) {
			return true
		}
		if why.cause == 0 || !s.listed && why.sign != nil && m.rule.origin != nil {
			why.cause = m.ownCause(why.sign)
		}
		s.offer(m.rule.Head, head, why.cause)
		return true
	}
}

// ownCause makes a cause of the match at hand.
func (m *matcher) ownCause(s *sign) cause {
	r, w, facts := m.rule, m.world, m.facts(m.rule.literals)
	return m.taint.newCause(func() Doubt { return r.spell(w, facts, s) })
}

// offer taints a row by its support, in the next wave.
func (s *spread) offer(relation intern.Relation, tuple []intern.Term, c cause) {
	s.queue(&s.wave, relation, tuple, c)
}

func (s *spread) queue(into *table.Batches, relation intern.Relation, tuple []intern.Term, c cause) {
	if len(tuple) > table.MaxColumns { // a pattern cannot say which of the rest are blank, so all are
		tuple = slices.Clone(tuple)
		clear(tuple[table.MaxColumns:])
	}
	rows := into.For(relation, len(tuple))
	rows.Add(tuple, c)
	if rows.Len()%mostPatterns == 0 {
		s.meter.Need(2 * rows.Bytes())
		rows.Distinct(new(table.Scratch))
	}
}

// advance takes in one wave of offers, and makes the next.
func (s *spread) advance() {
	wave, threatening := s.wave, s.threatening
	s.wave, s.threatening = nil, nil
	s.waves++
	for relation, rows := range threatening {
		for tuple, c := range rows.All() {
			s.threats.add(relation, tuple, c)
		}
	}
	for _, relation := range slices.Sorted(maps.Keys(wave)) {
		s.admit(relation, wave[relation], s.threaten)
	}
	for _, relation := range slices.Sorted(maps.Keys(threatening)) {
		// A row that could only lose can defeat nothing.
		s.admit(relation, threatening[relation], func(intern.Relation, intern.Shape, []intern.Term, cause) {})
		for tuple, c := range threatening[relation].All() {
			wave.Add(relation, tuple, c)
		}
	}
	clear(s.matchers)
	for _, relation := range slices.Sorted(maps.Keys(wave)) {
		for _, u := range s.uses[relation] {
			if rows := wave[relation]; rows.Len() > 0 {
				m := s.matcherOf(u.rule)
				m.bearing(u, rows, s.conclude(m))
			}
		}
	}
}

// onlyThreatened reports whether a row could lose, and has yet to be seen to have a tainted support.
func (s *spread) onlyThreatened(relation intern.Relation, tuple []intern.Term) bool {
	return s.threats.covering(relation, tuple) != 0 && s.answered.covering(relation, tuple) == 0
}

// admit taints some rows, and leaves in the batch those that are news.
func (s *spread) admit(relation intern.Relation, rows *table.Rows, threaten func(intern.Relation, intern.Shape, []intern.Term, cause)) {
	rows.Distinct(new(table.Scratch)) // a pattern sorts before those that it covers
	shape := s.dict.Shape(relation)
	if s.waves > 1 && s.taint.patterns.count(relation)+rows.Len() > mostPatterns {
		_, c := rows.At(0)
		rows.Clear()
		rows.Add(make([]intern.Term, shape.Width), c)
	}
	var hidden *table.Table
	if shape.Kind == intern.Fact || shape.Kind == intern.Concluded {
		hidden = s.tables.Get(s.dict.Twin(relation, intern.Hidden))
	}
	s.own[relation] = true
	rows.Relabel(func(tuple []intern.Term, c cause) cause {
		s.step()
		if hidden.Get(tuple) != table.Absent {
			if s.isRising() { // A merge may have brought it under the except.
				s.noteLinked(tuple, c)
			}
			return table.Absent
		}
		if s.taint.patterns.covering(relation, tuple) != 0 {
			if s.onlyThreatened(relation, tuple) {
				threaten(relation, shape, tuple, c)
			}
			return table.Absent
		}
		if !s.taint.isSure(relation, tuple) {
			s.taint.patterns.add(relation, tuple, c)
			s.meter.Hold(table.Footprint(1, len(tuple)))
			threaten(relation, shape, tuple, c)
			s.disturb(relation, shape, tuple, c)
			return c
		}
		if s.tables.Get(relation).Get(tuple) >= table.Default { // it holds, and could yet become firm
			threaten(relation, shape, tuple, c)
		}
		return table.Absent
	})
}

// assure finds tainted rows that have a true support, and reports whether it found any.
func (s *spread) assure() (found bool) {
	var open table.Batches
	for relation := range s.own {
		s.taint.patterns.each(relation, func(pattern []intern.Term, _ cause) {
			covered(s.tables.Get(relation), pattern, func(tuple []intern.Term, _ table.Label) { open.Add(relation, tuple, 0) })
		})
	}
	for len(open) > 0 {
		batches := open
		open = nil
		clear(s.matchers)
		for relation, rows := range batches {
			rows.Distinct(new(table.Scratch))
			for tuple := range rows.All() {
				if s.taint.causeOf(relation, tuple) != 0 && s.stands(relation, tuple) {
					found = true
					s.taint.sure.Put(relation, tuple, 0)
					s.dependents(relation, tuple, &open)
				}
			}
		}
	}
	return found
}

// stands reports whether a row is believed, and has a true support of its class that nothing tainted could undo.
func (s *spread) stands(relation intern.Relation, tuple []intern.Term) bool {
	s.step()
	label := s.tables.Get(relation).Get(tuple)
	if label >= s.bound || s.threats.covering(relation, tuple) != 0 || s.held.covering(relation, tuple) != 0 {
		return false
	}
	class := table.Standing(label) + table.Default
	if kind := s.dict.Shape(relation).Kind; kind == intern.Fact || kind == intern.Edge {
		stated := s.tables.Get(s.dict.Twin(relation, intern.Stated)).Get(tuple)
		if stated <= label || stated < class && (!s.beliefs.Leaf || table.Depth(stated) == 0) {
			return true
		}
	}
	// Only labels show that a support does not come round, through other leaves, from the row itself.
	if s.beliefs.Leaf && s.listed {
		class = label
	}
	return slices.ContainsFunc(s.concluding[relation], func(r *rule) bool { return r.Cap < class && s.matcherOf(r).holds(tuple, class) })
}

// dependents adds the tainted rows that a row, now sure, helps to conclude.
func (s *spread) dependents(relation intern.Relation, tuple []intern.Term, into *table.Batches) {
	for _, u := range s.uses[relation] {
		if u.guard != nil || s.taint.patterns[u.Head] == nil {
			continue
		}
		m := s.matcherOf(u.rule)
		m.following(u.goal, tuple, func(suspicion) bool {
			if head := m.tuple(u.HeadArgs); s.taint.causeOf(u.Head, head) != 0 {
				into.Add(u.Head, head, 0)
			}
			return true
		})
	}
}
