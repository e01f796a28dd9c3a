package join

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Demand says how much of a clause's firings a caller needs. For all but EveryFiring, only
// the slots of the head have their values during Emit, and the runner skips what cannot matter.
type Demand uint8

// The values of Demand.
const (
	EveryFiring Demand = iota
	// EveryHead is each row of the head, at least once at its best class. Every bad operand is met.
	EveryHead
	// LeastLabels is each row of the head, at least once at a label that is no worse than its best.
	LeastLabels
	// AnyFiring is whether there is one.
	AnyFiring
	// everyRow is EveryHead without labels.
	everyRow
)

// planner makes the steps that lead to some wanted slots. It does for a body what an author
// would do by splitting it into rules, and so keeps no table and changes no proof:
//
//   - Goals that share no free variable with the others are a part, which is run on its own.
//     One that binds nothing wanted stops at its first match, and its outcome is remembered.
//   - Where a join leaves a variable behind, partial matches that differ only in it go on once.
type planner struct {
	clause *Clause
	wanted []bool // nil for EveryFiring
	inPart bool
	trace  *Trace

	mu     sync.Mutex
	steps  map[string]*step
	parts  map[string]*part
	prover *planner // wants nothing
}

// manner is how a step treats the parts of its goals.
type manner uint8

const (
	entering  manner = iota // the goals are one part, which has been entered
	searching               // the same, unless they are several
	dividing
	listing // within the loop of another part, so that a part's rows are worth keeping
)

// part is goals that are joined to the others only by slots that are bound already.
type part struct {
	goals           []*Goal
	inputs, outputs []Slot
	fallible        bool
	memo            int
	first           func() *step
}

// after plans what follows a choice. Paths that come to the same goals share their steps, and so what those remember.
func (p *planner) after(c *choice) *step {
	if p.wanted == nil || len(c.remaining) == 0 {
		return p.step(c.remaining, c.bound, c.how)
	}
	live, forgets := p.liveAfter(c)
	if !forgets || !p.wantsMore(c.bound) {
		return p.shared(c, nil)
	}
	return p.shared(c, &step{kind: remembering, live: live, next: p.shared(c, nil)})
}

// shared returns the step for the goals that remain after c: the plain one, or else memo or its earlier twin.
func (p *planner) shared(c *choice, memo *step) *step {
	key := string(append(keyOf(c.remaining, c.bound), byte(c.how), flag(memo != nil)))
	p.mu.Lock()
	s := p.steps[key]
	p.mu.Unlock()
	if s != nil {
		return s
	}
	if s = memo; s == nil {
		s = p.step(c.remaining, c.bound, c.how)
	} else {
		s.memo = p.clause.newMemo()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.steps == nil {
		p.steps = map[string]*step{}
	}
	p.steps[key] = s
	return s
}

func keyOf(goals []*Goal, bound []bool) []byte {
	key := make([]byte, 0, len(bound)+3*len(goals)+2)
	for _, is := range bound {
		key = append(key, flag(is))
	}
	for _, goal := range goals {
		key = append(key, byte(goal.frame), byte(goal.frame>>8), byte(goal.frame>>16))
	}
	return key
}

func flag(is bool) byte {
	if is {
		return 1
	}
	return 0
}

func (c *Clause) newMemo() int { return int(c.memos.Add(1)) - 1 }

// liveAfter lists the bound variables that still matter after a choice, and says whether it was the last to use some other.
func (p *planner) liveAfter(c *choice) (live []Slot, forgets bool) {
	later, used := mentioned(c.remaining, len(c.bound)), mentioned(c.ran, len(c.bound))
	for slot, bound := range c.bound {
		switch {
		case !bound || !p.clause.isVariable(slot):
		case later[slot] || p.wanted[slot]:
			live = append(live, slot)
		default:
			forgets = forgets || used[slot]
		}
	}
	return live, forgets
}

func (p *planner) wantsMore(bound []bool) bool {
	for slot, wanted := range p.wanted {
		if wanted && !bound[slot] {
			return true
		}
	}
	return false
}

// preferNarrow puts first the choices that leave the fewest variables to tell partial matches apart.
// Then come those that scan a wanted one in order. In a long body the matches should keep to one order of goals, since only then do they meet.
func (p *planner) preferNarrow(s *step, goals []*Goal) {
	const long = 4
	if len(goals) < long || len(s.choices) < 2 {
		return
	}
	cost := map[*choice]int{}
	for _, c := range s.choices {
		live, _ := p.liveAfter(c)
		if i := slices.IndexFunc(c.goal.Args, func(slot Slot) bool { return p.wanted[slot] }); i >= 0 && len(c.key) == 0 && len(c.goal.Sources) == 1 {
			c.carries = table.Column(i)
		}
		for _, slot := range live {
			cost[c] += 4 - int(flag(p.wanted[slot])) - int(flag(p.wanted[slot] && len(c.rest) > 0 && c.rest[0].slot == slot))
		}
	}
	slices.SortStableFunc(s.choices, func(a, b *choice) int { return cmp.Compare(cost[a], cost[b]) })
	s.loyal = cost[s.choices[0]] < cost[s.choices[len(s.choices)-1]]
}

// divide has each choice of a step run the whole of its part, where that saves work.
func (p *planner) divide(s *step, goals []*Goal, bound []bool, how manner) {
	free := func(slot Slot) bool { return !bound[slot] }
	if how == entering || len(goals) == 1 && !slices.ContainsFunc(goals[0].Args, func(slot Slot) bool { return free(slot) && !p.wanted[slot] }) {
		return
	}
	groups := slices.DeleteFunc(Connected(goals, free), func(group []*Goal) bool {
		return !slices.ContainsFunc(group, func(g *Goal) bool { return g.Kind == Match })
	})
	if len(groups) == 1 && how == searching {
		return
	}
	giving := 0
	for _, group := range groups {
		giving += int(flag(p.givesWanted(group, bound)))
	}
	how = max(how, dividing)
	if giving > 1 {
		how = listing
	}
	for _, group := range groups {
		whole := p.asPart(goals, group, bound, how)
		for _, c := range s.choices {
			if slices.Contains(group, c.goal) {
				c.whole, c.how = whole, how
			}
		}
		switch {
		case whole == nil:
		case len(groups) == 1:
			s.kind, s.choices = inPart, []*choice{whole}
		case s.filter == nil && len(whole.part.outputs) == 0:
			s.kind, s.filter = choosing, whole
		default:
			s.kind = choosing
		}
	}
}

func (p *planner) givesWanted(goals []*Goal, bound []bool) bool {
	return slices.ContainsFunc(goals, func(g *Goal) bool {
		return slices.ContainsFunc(g.Binds(), func(slot Slot) bool { return p.wanted[slot] && !bound[slot] })
	})
}

// asPart returns the choice that runs a group of the goals on its own, or nil if they are better run in line.
func (p *planner) asPart(goals, group []*Goal, bound []bool, how manner) *choice {
	c := &choice{planner: p, how: how, bound: slices.Clone(bound)}
	for _, goal := range goals {
		if slices.Contains(group, goal) {
			c.ran = append(c.ran, goal)
		} else {
			c.remaining = append(c.remaining, goal)
		}
	}
	b := p.borderOf(group, bound)
	// Rows are listed only under wanted inputs. Then each pairing of two lists is a new row of the head.
	keyed := !slices.ContainsFunc(b.inputs, func(slot Slot) bool { return !p.wanted[slot] })
	repeated := how == listing || b.enclosed && len(b.inputs) == 0
	if len(b.outputs) > 0 && (!repeated || !keyed || len(group) == 1 && !b.private) {
		return nil
	}
	for _, slot := range b.outputs {
		c.bound[slot] = true
	}
	c.part = p.partOf(c.ran, b.inputs, b.outputs)
	return c
}

// border is how some goals meet the rest of a match: the bound variables that they read, and the wanted ones that they bind.
type border struct {
	inputs, outputs []Slot
	// private says that they have some other variable, and enclosed that one which they do not read is bound.
	private, enclosed bool
}

func (p *planner) borderOf(goals []*Goal, bound []bool) (b border) {
	for slot, used := range mentioned(goals, len(bound)) {
		switch {
		case !p.clause.isVariable(slot):
		case !used:
			b.enclosed = b.enclosed || bound[slot]
		case bound[slot]:
			b.inputs = append(b.inputs, slot)
		case p.wanted[slot] && slices.ContainsFunc(goals, func(g *Goal) bool { return slices.Contains(g.Binds(), slot) }):
			b.outputs = append(b.outputs, slot)
		default:
			b.private = true
		}
	}
	return b
}

func (p *planner) partOf(goals []*Goal, inputs, outputs []Slot) *part {
	bound := p.clause.constantSlots()
	for _, slot := range inputs {
		bound[slot] = true
	}
	inner := p.within(outputs)
	if len(outputs) == 0 {
		inner = p.proving()
		p = inner
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	key := string(keyOf(goals, bound))
	if p.parts[key] == nil {
		if p.parts == nil {
			p.parts = map[string]*part{}
		}
		p.parts[key] = &part{
			goals: goals, inputs: inputs, outputs: outputs, fallible: slices.ContainsFunc(goals, (*Goal).Fallible), memo: p.clause.newMemo(),
			first: sync.OnceValue(func() *step { return inner.step(goals, bound, entering) }),
		}
	}
	return p.parts[key]
}

// proving returns the planner of the parts that only have to hold.
func (p *planner) proving() *planner {
	if p.inPart && !slices.Contains(p.wanted, true) {
		return p
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.prover == nil {
		p.prover = p.within(nil)
	}
	return p.prover
}

func (p *planner) within(outputs []Slot) *planner {
	return &planner{clause: p.clause, wanted: p.clause.slotSet(outputs), inPart: true, trace: p.trace}
}
