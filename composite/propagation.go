package composite

import (
	"sync"

	"github.com/tenet-kb/tenet/composite/internal/pmap"
	"github.com/tenet-kb/tenet/composite/internal/pvec"
)

// propagation is one operation on a block: unit propagation in each member that a name reaches.
type propagation struct {
	block
	index   *nameIndex
	owner   pmap.Owner
	cost    Cost
	cursors []*cursor // the first used are in use; the rest are spare
	used    int
	waiting []*cursor
}

// cursor is a member being changed.
type cursor struct {
	member     *member
	truth, met pvec.Draft
	// marked[next:] are true, and their clauses are not yet visited.
	marked []variable
	next   int
	// fresh are the boundary variables that this member concluded and has not yet passed on.
	fresh   []variable
	waiting bool
}

var propagations = sync.Pool{New: func() any { return new(propagation) }}

// propagate starts an operation on from, which finish must end.
func (b *Boundary) propagate(from block) *propagation {
	r, _ := propagations.Get().(*propagation)
	r.block, r.index, r.owner, r.cost = from, b.index, pmap.NewOwner(), Cost{}
	r.index.RLock()
	return r
}

// finish brings the members to rest and returns them.
func (r *propagation) finish() (block, Cost) {
	for i := 0; i < len(r.waiting) && !r.failed; i++ {
		c := r.waiting[i]
		r.drain(c)
		c.waiting = false
		r.passOn(c)
	}
	r.index.RUnlock()
	for _, c := range r.cursors[:r.used] {
		c.member.truth, c.member.met, c.member.cursor = c.truth.Vector, c.met.Vector, nil
		r.cost.A += len(c.marked)
		*c = cursor{marked: c.marked[:0], fresh: c.fresh[:0]}
	}
	result, cost := r.block, r.cost
	r.block, r.index, r.used, r.waiting = block{}, nil, 0, r.waiting[:0]
	propagations.Put(r)
	return result, cost
}

// give makes a name true from outside.
func (r *propagation) give(text string, in *input) {
	if r.given.Has(text) {
		return
	}
	r.given.Set(r.owner, text, in)
	if m := r.index.mentions[text]; m != nil {
		r.tell(&r.block, m)
	}
}

// tell marks m in each member that is in among and mentions it.
func (r *propagation) tell(among *block, m *mention) {
	for leaf, v := range among.sites(m, &r.cost) {
		if !leaf.truth.Bit(v) {
			r.hear(leaf.program.id, v)
		}
	}
}

func (r *propagation) hear(id programID, v variable) {
	leaf, _ := r.members.Get(id)
	if c := r.cursorOn(leaf); !c.truth.Bit(v) {
		c.truth.SetBit(v)
		c.marked = append(c.marked, v)
	}
}

// cursorOn readies a member for change, and puts it in line to be drained.
func (r *propagation) cursorOn(leaf *member) *cursor {
	c := leaf.cursor
	if c == nil {
		if r.used == len(r.cursors) {
			r.cursors = append(r.cursors, new(cursor))
		}
		c = r.cursors[r.used]
		r.used++
		c.member = &member{program: leaf.program, truth: leaf.truth, cursor: c}
		c.truth, c.met = leaf.truth.Edit(), leaf.met.Edit()
		r.members.Set(r.owner, leaf.program.id, c.member)
	}
	if !c.waiting {
		c.waiting, r.waiting = true, append(r.waiting, c)
	}
	return c
}

// conclude marks a variable that one of the member's own clauses made true.
func (r *propagation) conclude(c *cursor, v variable) {
	p := c.member.program
	c.truth.SetBit(v)
	c.marked = append(c.marked, v)
	if v < count(p.mentions) {
		c.fresh = append(c.fresh, v)
	} else if v == p.falsum {
		r.failed = true
	}
}

// drain visits the clauses that wait on the newly marked variables.
func (r *propagation) drain(c *cursor) {
	p := c.member.program
	for ; c.next < len(c.marked) && !r.failed; c.next++ {
		v := c.marked[c.next]
		watches := p.watches[p.firstWatch[v]:p.firstWatch[v+1]]
		r.cost.E += len(watches)
		for _, w := range watches {
			switch {
			case w.rest < counted && !c.truth.Bit(w.rest), c.truth.Bit(w.then):
				// A clause whose conclusion is true needs no more counting: nothing here is ever undone.
			case w.rest == absent, w.rest < counted, c.met.Increment(w.rest-counted) == p.needed[w.rest-counted]:
				r.conclude(c, w.then)
			}
		}
	}
}

// passOn records the member's new names and marks them in the others, before any of those
// runs, so that each name is concluded once.
func (r *propagation) passOn(c *cursor) {
	p := c.member.program
	fresh := make([]variable, len(c.fresh))
	copy(fresh, c.fresh)
	c.fresh = c.fresh[:0]
	r.concluded = r.concluded.with(p, fresh)
	if r.members.Len() == 1 {
		return
	}
	for _, v := range fresh {
		if m := p.mentions[v]; len(m.sites) > 1 {
			for leaf, there := range r.sites(m, &r.cost) {
				if leaf.program != p && !leaf.truth.Bit(there) {
					r.hear(leaf.program.id, there)
				}
			}
		}
	}
}
