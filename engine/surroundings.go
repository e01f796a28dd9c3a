package engine

import (
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Surroundings are the doubts of a composition, which no one of its readers could find by itself.
type Surroundings struct {
	// Doubts are listed as the reader's own, and Unlisted more are counted. What they taint comes by [Reader.Under].
	Doubts   []Violation `json:"doubts,omitempty"`
	Unlisted int         `json:"unlisted,omitempty"`
	// Pervasive are listed too, and every answer rests on them.
	Pervasive []Violation `json:"pervasive,omitempty"`
	// Unseen names a shard for each predicate that only others have. A query's guard over one is a doubt.
	Unseen map[string]string `json:"unseen,omitempty"`
}

// Amid returns the same reader, in these surroundings in place of any that it had.
func (r *Reader) Amid(around Surroundings) *Reader {
	amid := *r
	amid.stance.around = around
	return &amid
}

func (s Surroundings) listed() []Violation { return slices.Concat(s.Pervasive, s.Doubts) }

// about lists the doubts that a query's answers rest on.
func (s Surroundings) about(query sentence.Expr) []Violation {
	doubts := slices.Clone(s.Pervasive)
	if len(s.Unseen) > 0 {
		for _, guard := range GuardsOf(query) {
			if shard, unseen := s.Unseen[guard.Predicate]; unseen {
				doubts = append(doubts, guard.OffBoundary(shard))
			}
		}
	}
	return doubts
}

// since lists the doubts that another's lack.
func (s Surroundings) since(earlier Surroundings) []Violation {
	had := slices.SortedFunc(slices.Values(earlier.listed()), compareViolations)
	return slices.DeleteFunc(s.listed(), func(doubt Violation) bool {
		_, found := slices.BinarySearchFunc(had, doubt, compareViolations)
		return found
	})
}

// OffBoundary is the doubt of a guard over a predicate that only another shard has.
func (m Mention) OffBoundary(supplier string) Violation {
	name := sentence.Symbol(m.Predicate)
	return m.doubt("off-boundary",
		fmt.Sprintf("%s in a guard cannot see the facts that %s has, since %s is not on the boundary", m.Written.Brief(), supplier, name),
		fmt.Sprintf("put %s on the boundary (--boundary) or, if each shard is meant to have its own, list it as private (--private)", name))
}

// Backward is the doubt of a forward rule's goal that could match the head of a backward rule on another shard.
func (m Mention) Backward(head Mention, shard string) Violation {
	doubt := m.doubt("backward",
		fmt.Sprintf("%s could match what a backward rule on %s concludes, which never crosses the boundary", m.Written.Brief(), shard),
		"state that rule without set/backwardRule")
	doubt.Facts = []sentence.Expr{head.Rule}
	return doubt
}

// Misfit returns the doubt of a goal whose constant does not fit a table that another shard declares, if it does not.
func (m Mention) Misfit(table Table, shard string) (doubt Violation, misfits bool) {
	atom := m.Pattern
	if atom.Head() == vocab.Not {
		atom = atom.Items()[1]
	}
	if m.Predicate != table.Predicate {
		return doubt, false
	}
	cause := table.Misfit(atom.Items()[1:])
	if cause == "" {
		return doubt, false
	}
	return m.doubt("misfit", fmt.Sprintf("%s does not fit the table that %s declares: %s", m.Written.Brief(), shard, cause), "retract the rule, and state the mended one"), true
}

func (m Mention) doubt(kind, cause, remedy string) Violation {
	return Violation{Kind: kind, Doubt: true, Sentence: m.Written, Rule: m.Rule, RuleName: m.RuleName, Message: cause + "; " + remedy, Remedy: remedy}
}
