package composite

import (
	"iter"

	"github.com/tenet-kb/tenet/composite/internal/pmap"
	"github.com/tenet-kb/tenet/composite/internal/pvec"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// block is the prepared leaves of a composition, at rest under the names given to them.
//
// A true name is marked in every member that mentions it, so the set of true names needs no
// table of its own: the members' bits test a name, and given and concluded list them all.
type block struct {
	members   pmap.Map[programID, *member]
	given     pmap.Map[string, *input]
	concluded *conclusions
	// failed says that a clause concluded false. The bits are then incomplete.
	failed bool
}

// member is one program's state.
type member struct {
	program *program
	truth   pvec.Vector // by variable
	met     pvec.Vector // by counter: how many antecedents are true
	cursor  *cursor     // set only while the operation that made this member runs
}

// input is a name from outside the block: a pin, or what another kind of leaf holds.
type input struct {
	literal sentence.Expr
	label   engine.Label
}

// conclusions lists the names that clauses made true, newest first.
type conclusions struct {
	earlier   *conclusions
	program   *program
	variables []variable
	total     int
}

func (c *conclusions) with(p *program, variables []variable) *conclusions {
	if len(variables) == 0 {
		return c
	}
	return &conclusions{c, p, variables, c.size() + len(variables)}
}

func (c *conclusions) size() int {
	if c == nil {
		return 0
	}
	return c.total
}

// since lists the names concluded after an earlier list.
func (c *conclusions) since(earlier *conclusions) iter.Seq[*mention] {
	return func(yield func(*mention) bool) {
		for at := c; at != earlier; at = at.earlier {
			for _, v := range at.variables {
				if !yield(at.program.mentions[v]) {
					return
				}
			}
		}
	}
}

func (b *block) trueNames() int { return b.given.Len() + b.concluded.size() }
func (b *block) weight() int    { return b.members.Len() + b.trueNames() }

// sites lists the members that mention m, going through whichever is fewer: all programs
// that mention it, or all members. The caller holds the index's lock.
func (b *block) sites(m *mention, cost *Cost) iter.Seq2[*member, variable] {
	return func(yield func(*member, variable) bool) {
		if len(m.sites) <= 2*b.members.Len() {
			for _, s := range m.sites {
				cost.D++
				if leaf, ok := b.members.Get(s.program); ok && !yield(leaf, s.variable) {
					return
				}
			}
			return
		}
		for id, leaf := range b.members.All() {
			cost.D++
			if i, ok := m.siteOf(id); ok && !yield(leaf, m.sites[i].variable) {
				return
			}
		}
	}
}

// holds reports whether m is true. The caller holds the index's lock.
func (b *block) holds(m *mention, cost *Cost) bool {
	for leaf, v := range b.sites(m, cost) {
		return leaf.truth.Bit(v)
	}
	return b.given.Has(m.text)
}

// absorb adds another block's members and true names. Each side hears only what it lacks.
// It must be the operation's first change, so that later ones do not show through own.
func (r *propagation) absorb(other *block) {
	own := r.block
	r.failed = r.failed || other.failed
	var added block
	mentioned := 0
	for id, leaf := range other.members.All() {
		r.cost.Leaves++
		if !own.members.Has(id) {
			r.members.Set(r.owner, id, leaf)
			added.members.Set(r.owner, id, leaf)
			mentioned += len(leaf.program.mentions)
		}
	}
	r.cost.Z += other.trueNames()
	for text, in := range other.given.All() {
		r.give(text, in)
	}
	for c := other.concluded; c != nil; c = c.earlier {
		var fresh []variable
		for _, v := range c.variables {
			if m := c.program.mentions[v]; !own.holds(m, &r.cost) {
				fresh = append(fresh, v)
				r.tell(&r.block, m)
			}
		}
		r.concluded = r.concluded.with(c.program, fresh)
	}
	if mentioned < own.trueNames() {
		r.askAbout(&own, &added)
	} else {
		r.tellAll(&own, &added)
	}
}

// askAbout has the added members hear own's true names by going through the names that they mention.
func (r *propagation) askAbout(own, added *block) {
	for _, leaf := range added.members.All() {
		for v := range count(leaf.program.mentions) {
			if r.cost.Z++; !leaf.truth.Bit(v) && own.holds(leaf.program.mentions[v], &r.cost) {
				r.hear(leaf.program.id, v)
			}
		}
	}
}

// tellAll has the added members hear own's true names by going through those names.
func (r *propagation) tellAll(own, added *block) {
	r.cost.Z += own.trueNames()
	for text := range own.given.All() {
		if m := r.index.mentions[text]; m != nil {
			r.tell(added, m)
		}
	}
	for m := range own.concluded.since(nil) {
		r.tell(added, m)
	}
}
