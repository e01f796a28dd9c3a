package engine

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// height counts the firings on the longest branch. A reading adds none, since whether one is needed depends on history.
func (s *support) height() int {
	height := 0
	for _, from := range s.from {
		height = max(height, from.height)
	}
	if height == unproved || s.clause == nil {
		return height
	}
	return height + 1
}

// measure gives each claim the height of its shallowest proof among those explored that use no banned claim.
func (p *prover) measure(banned []*claim) {
	var level []*support
	for _, c := range p.claims {
		c.height = unproved
		for _, s := range c.supports {
			if s.waiting = len(s.from); s.waiting == 0 {
				level = append(level, s)
			}
		}
	}
	slices.SortFunc(level, func(a, b *support) int { return a.height() - b.height() })
	for height := 0; len(level) > 0; height++ {
		var later []*support
		for ; len(level) > 0; level = level[1:] {
			s := level[0]
			if s.height() > height {
				later = append(later, s)
				continue
			}
			if s.of.height != unproved || slices.Contains(banned, s.of) {
				continue
			}
			s.of.height = height
			for _, user := range s.of.usedBy {
				if user.waiting--; user.waiting == 0 {
					level = append(level, user)
				}
			}
		}
		level = later
	}
}

// best is the support that a proof of a measured claim ends with.
func (p *prover) best(c *claim) *support { return slices.MinFunc(c.supports, p.compare) }

func (p *prover) compare(a, b *support) int {
	if order := cmp.Compare(a.height(), b.height()); order != 0 {
		return order
	}
	return p.compareContent(a, b)
}

func (p *prover) compareContent(a, b *support) int {
	rule := func(s *support) sentence.Expr {
		if s.clause == nil || s.clause.Origin == nil {
			return sentence.Expr{}
		}
		return s.clause.Origin.Rule.Written
	}
	if order := cmp.Or(cmp.Compare(flag(a.clause != nil), flag(b.clause != nil)), cmp.Compare(len(a.from), len(b.from))); order != 0 {
		return order
	}
	// Two generators can conclude the same rule.
	generator := func(s *support) sentence.Expr {
		if s.clause == nil || s.clause.Origin == nil || s.clause.Origin.Via == nil {
			return sentence.Expr{}
		}
		return p.Dict.Spelled(s.clause.Origin.Spelling).Written
	}
	return cmp.Or(sentence.Compare(rule(a), rule(b)), slices.CompareFunc(a.from, b.from, p.compareClaims),
		cmp.Compare(a.of.shape.Kind, b.of.shape.Kind), sentence.Compare(generator(a), generator(b)))
}

func (p *prover) compareClaims(a, b *claim) int {
	if a.shape.Kind != intern.Generated && b.shape.Kind != intern.Generated && a.shape.Predicate != b.shape.Predicate {
		return p.Terms.Compare(a.shape.Predicate, b.shape.Predicate)
	}
	return cmp.Or(slices.CompareFunc(a.tuple, b.tuple, p.Terms.Compare),
		cmp.Compare(flag(a.shape.Denied), flag(b.shape.Denied)), cmp.Compare(a.shape.Kind, b.shape.Kind))
}
