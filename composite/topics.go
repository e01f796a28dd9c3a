package composite

import (
	"bytes"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A thin leaf hears only the names that could change what it holds. Those are the declarations, the names
// of the predicates that it touches, and the names of any predicate that a true declaration ties to one of
// those. What a leaf hears only ever grows: when it does, the leaf is sent all that it has missed.

// topic is the place of a predicate on the boundary. The place after the last is that of declarations.
type topic = int

func (b *Boundary) declarations() topic { return len(b.topics) }

func (b *Boundary) topicOfPredicate(name string) (topic, bool) {
	t, shared := b.topics[sentence.Symbol(name).String()]
	return t, shared
}

// topicOf reads the predicate off the text of a name.
func (b *Boundary) topicOf(text []byte) topic {
	word := bytes.TrimPrefix(text, []byte("(not "))
	if len(word) > 1 && word[1] == '|' {
		literal, _ := sentence.Parse(string(text))
		if literal.Head() == "not" {
			literal = literal.Items()[1]
		}
		word = []byte(sentence.Symbol(literal.Head()).String())
	} else if end := bytes.IndexAny(word, " )"); end > 0 {
		word = word[1:end]
	}
	if t, shared := b.topics[string(word)]; shared {
		return t
	}
	return b.declarations()
}

// topics is an immutable set. Its last member says whether it holds declarations.
type topics []bool

func (b *Boundary) noTopics() topics { return make(topics, b.declarations()+1) }

func (s topics) with(t topic) topics {
	if !s[t] {
		s = slices.Clone(s)
		s[t] = true
	}
	return s
}

// ties is what the declarations and pins that were ever true say about who must hear what.
type ties struct {
	// group gives tied topics the same number.
	group []topic
	// ownerless are those of declarations and pins, which may be no seat's own. Some seat must still derive from their
	// names and find their clashes. Once one seat has merged symbols, all must: the marks on them could be the cause.
	ownerless topics
}

func (b *Boundary) noTies() ties {
	t := ties{group: make([]topic, b.declarations()+1), ownerless: b.noTopics()}
	for i := range t.group {
		t.group[i] = i
	}
	return t
}

// tie notes a declaration that has become true.
func (x *exchange) tie(text []byte) {
	b := x.base.boundary
	x.group = slices.Clone(x.group)
	first := -1
	for _, name := range b.predicates.Ties(nameOf(text, engine.Pinned).Literal) {
		t, _ := b.topicOfPredicate(name)
		if first < 0 {
			first = x.group[t]
		}
		for other, was := 0, x.group[t]; was != first && other < len(x.group); other++ {
			if x.group[other] == was {
				x.group[other] = first
			}
		}
		x.ownerless = x.ownerless.with(t)
	}
	x.mayWiden = true
}

// want notes predicates that a seat must hear.
func (x *exchange) want(at offerer, all bool, predicates []string) {
	b, l := x.base.boundary, &x.leaves[at]
	was := l.wants
	if all && slices.Contains(was, false) {
		l.wants = slices.Repeat(topics{true}, len(was))
	}
	for _, name := range predicates {
		if t, shared := b.topicOfPredicate(name); shared {
			l.wants = l.wants.with(t)
		}
	}
	x.mayWiden = x.mayWiden || &was[0] != &l.wants[0]
}

// widen has every seat hear all that it must, and reports whether any had missed a name.
func (x *exchange) widen() (missed bool) {
	if !x.mayWiden {
		return false
	}
	x.mayWiden = false
	merged := slices.ContainsFunc(x.leaves, func(l seat) bool { return l.merged })
	heard := x.base.boundary.noTopics() // by group
	for at := len(x.leaves) - 1; at >= 0; at-- {
		l, groups := &x.leaves[at], x.base.boundary.noTopics()
		groups[len(groups)-1] = true
		for t, group := range x.group {
			groups[group] = groups[group] || l.wants[t] || l.hears[t] || x.ownerless[t] && (merged || at == 0 && !heard[group])
		}
		hears := slices.Clone(l.hears)
		for t, group := range x.group {
			if heard[group] = heard[group] || groups[group]; groups[group] && !hears[t] {
				hears[t] = true
				missed = x.catchUp(offerer(at), x.ledger, t) || missed
			}
		}
		l.hears = hears
	}
	return missed
}

// catchUp posts a seat the true names of a topic, and reports whether there are any that are not its own.
func (x *exchange) catchUp(to offerer, in ledger, t topic) (posted bool) {
	for text, e := range in.entries(t) {
		if e.from != nobody && e.from != to {
			x.post(to, text, e.label)
			posted = true
		}
	}
	return posted
}
