// Package join matches the body of a clause against tables.
//
// The order of goals is chosen while matching, for each partial match, from the
// sizes of the postings that it could scan next. No statistics are kept, and the
// order in which a rule was written never matters.
package join

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Slot is the place of a variable or a constant among a clause's values.
type Slot = int

// Kind says what a Goal does.
type Kind uint8

// The kinds of goal.
const (
	Match     Kind = iota // Args is a believed row of one of the Sources
	Unknown               // no alternative Within has a match
	Aggregate             // Result reduces the distinct Args of the matches Within
	Different             // Args are distinct
	Same                  // the two Args are one term
	Symbol                // the one Arg is a symbol
	Compare               // Formula, a comparison or another test, is true
	Evaluate              // Result is the value of Formula
)

// Source is a table whose rows match a goal, at no better a label than Cap.
type Source struct {
	Relation intern.Relation
	Cap      table.Label
}

// Goal is one condition of a body.
type Goal struct {
	Kind     Kind
	Sources  []Source
	Args     []Slot
	Within   []*Body
	Result   Slot
	Operator string
	Formula  *Formula
	// Form is the goal as its author wrote it; nil for one that the engine added.
	Form *form.Goal

	needs []Slot // what must be bound before a goal other than a Match can run
	frame int
	tally func() *tallyPlan // of an aggregate
	lone  *Goal             // of a guard that is one probe of one table, as most are
	// ofTerms is the direction of a comparison whose operands are no calls.
	ofTerms expr.Direction
}

// IsGuard reports whether the goal reads what is not believed.
func (g *Goal) IsGuard() bool { return g.Kind == Unknown || g.Kind == Aggregate }

// Needs lists what must be bound before a goal other than a Match can run.
func (g *Goal) Needs() []Slot { return g.needs }

// Binds lists what is bound once the goal has run.
func (g *Goal) Binds() []Slot {
	switch g.Kind {
	case Match:
		return g.Args
	case Aggregate, Evaluate:
		return []Slot{g.Result}
	default:
		return nil
	}
}

// Formula is a Slot's value or, with an Operator, that function of its Operands.
type Formula struct {
	Operator string
	Operands []*Formula
	Slot     Slot
	// Merged has each merged symbol's representative, for a result that could be one. It is a part of
	// the clause, so that a change of merges replaces the clause, and what the old one concluded can be found.
	Merged map[intern.Term]intern.Term
}

// Body is a conjunction of goals.
type Body struct {
	Goals []*Goal
	entry *Entry // for an alternative within a guard
}

// Clause concludes a row of Head for each match of Body. Once sealed it is immutable.
type Clause struct {
	Head     intern.Relation
	HeadArgs []Slot
	Body     Body
	// Constants has each constant slot's term, and 0 for a variable. Names has each variable's name.
	Constants []intern.Term
	Names     []string
	// Cap is the best class of a firing.
	Cap table.Label
	// MonotonicOnly drops default firings. Unweighted makes every firing monotonic.
	MonotonicOnly, Unweighted bool

	// What the clause has cost, over all the values that share it.
	Steps, Firings atomic.Int64
	// Faulted is set once a run has met a bad operand. Until then package doubt need not look at the clause.
	Faulted atomic.Bool

	frames      int
	whole, back *Entry
	once        sync.Once
	triggers    []*Trigger
	memos       atomic.Int32
}

// Variable returns the slot of a variable, making it if need be.
func (c *Clause) Variable(name string) Slot {
	if slot := slices.Index(c.Names, name); slot >= 0 {
		return slot
	}
	c.Constants, c.Names = append(c.Constants, 0), append(c.Names, name)
	return len(c.Names) - 1
}

// Constant returns a slot that holds term.
func (c *Clause) Constant(term intern.Term) Slot {
	if slot := slices.Index(c.Constants, term); slot >= 0 {
		return slot
	}
	c.Constants, c.Names = append(c.Constants, term), append(c.Names, "")
	return len(c.Names) - 1
}

// Matching returns a goal that matches the rows of one relation.
func Matching(relation intern.Relation, args ...Slot) *Goal {
	return &Goal{Sources: []Source{{Relation: relation}}, Args: args}
}

// Unless returns a guard that holds when the goals have no match.
func Unless(goals ...*Goal) *Goal { return &Goal{Kind: Unknown, Within: []*Body{{Goals: goals}}} }

// Seal makes the clause ready to run. Its goals must belong to no other clause.
func (c *Clause) Seal() *Clause {
	c.seal(&c.Body, make([]bool, len(c.Constants)))
	c.whole, c.back = c.Entry(nil, c.Body.Goals), c.Entry(c.HeadArgs, c.Body.Goals)
	c.back.how = searching
	return c
}

func (c *Clause) seal(body *Body, outer []bool) {
	bindable := slices.Clone(outer)
	for _, goal := range body.Goals {
		for _, slot := range goal.Binds() {
			bindable[slot] = true
		}
	}
	for _, goal := range body.Goals {
		goal.frame = c.frames
		c.frames++
		if goal.Kind == Match {
			continue
		}
		goal.reads(func(slot Slot) {
			if bindable[slot] && c.Constants[slot] == 0 && !slices.Contains(goal.needs, slot) {
				goal.needs = append(goal.needs, slot)
			}
		})
		for _, alternative := range goal.Within {
			c.seal(alternative, bindable)
			alternative.entry = c.entryWithin(goal, alternative)
		}
		if goal.Kind == Aggregate {
			goal.tally = sync.OnceValue(func() *tallyPlan { return c.planTally(goal) })
		}
		if goal.Kind == Compare && !slices.ContainsFunc(goal.Formula.Operands, func(f *Formula) bool { return f.Operator != "" }) {
			goal.ofTerms = expr.DirectionOf(goal.Formula.Operator)
		}
		goal.lone = nil
		if len(goal.Within) == 1 && len(goal.Within[0].Goals) == 1 {
			inner := goal.Within[0].Goals[0]
			if len(inner.Sources) == 1 && !slices.ContainsFunc(inner.Args, func(slot Slot) bool { return !bindable[slot] && c.Constants[slot] == 0 }) {
				goal.lone = inner
			}
		}
	}
}

// reads visits every slot that the goal mentions, but for its own result.
func (g *Goal) reads(visit func(Slot)) {
	for _, slot := range g.Args {
		visit(slot)
	}
	g.Formula.reads(visit)
	for _, alternative := range g.Within {
		for _, inner := range alternative.Goals {
			inner.reads(visit)
			if inner.Kind == Aggregate || inner.Kind == Evaluate {
				visit(inner.Result)
			}
		}
	}
}

func (f *Formula) reads(visit func(Slot)) {
	if f == nil {
		return
	}
	if f.Operator == "" {
		visit(f.Slot)
	}
	for _, operand := range f.Operands {
		operand.reads(visit)
	}
}

// Walk visits every goal, those within guards too.
func (b *Body) Walk(visit func(goal *Goal, guarded bool)) { b.walk(false, visit) }

func (b *Body) walk(guarded bool, visit func(*Goal, bool)) {
	for _, goal := range b.Goals {
		visit(goal, guarded)
		for _, alternative := range goal.Within {
			alternative.walk(true, visit)
		}
	}
}

// Has reports whether one of the body's own goals is of one of these kinds.
func (b *Body) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(b.Goals, func(goal *Goal) bool { return slices.Contains(kinds, goal.Kind) })
}

// Copy returns an unsealed clause to change, which shares no goal with c.
func (c *Clause) Copy() *Clause {
	return &Clause{
		Head: c.Head, HeadArgs: c.HeadArgs, Body: Body{Goals: copyGoals(c.Body.Goals)},
		Constants: slices.Clone(c.Constants), Names: slices.Clone(c.Names),
		Cap: c.Cap, MonotonicOnly: c.MonotonicOnly, Unweighted: c.Unweighted,
	}
}

func copyGoals(goals []*Goal) []*Goal {
	copies := make([]*Goal, len(goals))
	for i, goal := range goals {
		twin := *goal
		twin.Sources, twin.Within, twin.needs = slices.Clone(goal.Sources), nil, nil
		for _, alternative := range goal.Within {
			twin.Within = append(twin.Within, &Body{Goals: copyGoals(alternative.Goals)})
		}
		copies[i] = &twin
	}
	return copies
}

// AppendKey appends bytes that are the same only for clauses that do the same.
func (c *Clause) AppendKey(key []byte) []byte {
	key = appendNumbers(key, []uint32{uint32(c.Head), c.Cap})
	key = appendNumbers(appendNumbers(key, c.HeadArgs), c.Constants)
	if c.MonotonicOnly {
		key = append(key, '!')
	}
	return c.Body.appendKey(key)
}

func (b *Body) appendKey(key []byte) []byte {
	key = append(key, '(')
	for _, goal := range b.Goals {
		key = appendNumbers(key, []int{int(goal.Kind), goal.Result, len(goal.Sources), len(goal.Within)})
		key = append(appendNumbers(key, goal.Args), goal.Operator...)
		for _, source := range goal.Sources {
			key = appendNumbers(key, []uint32{uint32(source.Relation), source.Cap})
		}
		key = goal.Formula.appendKey(key)
		for _, alternative := range goal.Within {
			key = alternative.appendKey(key)
		}
	}
	return append(key, ')')
}

func (f *Formula) appendKey(key []byte) []byte {
	if f == nil {
		return key
	}
	key = appendNumbers(append(key, f.Operator...), []int{f.Slot, len(f.Operands), len(f.Merged)})
	for _, term := range slices.Sorted(maps.Keys(f.Merged)) {
		key = appendNumbers(key, []intern.Term{term, f.Merged[term]})
	}
	for _, operand := range f.Operands {
		key = operand.appendKey(key)
	}
	return key
}

func appendNumbers[N int | uint32](key []byte, numbers []N) []byte {
	key = binary.AppendUvarint(key, uint64(len(numbers)))
	for _, n := range numbers {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return key
}
