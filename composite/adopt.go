package composite

import (
	"slices"

	"github.com/tenet-kb/tenet/engine"
)

// adopt adds another composition's pins, and those of its leaves that are not here yet.
func (x *exchange) adopt(other *State) {
	for _, leaf := range other.horn.members.All() {
		x.addProgram(leaf.program)
	}
	if other.net == nil {
		for text := range other.horn.given.All() {
			x.cost.Z++
			x.offer(byPin, []byte(text), engine.Pinned)
		}
		return
	}
	moved := map[offerer]offerer{byPin: byPin}
	for was, l := range other.net.leaves {
		if key := l.leaf.Key(); key != bareKey && !slices.ContainsFunc(x.leaves, func(have seat) bool { return have.leaf.Key() == key }) {
			moved[offerer(was)] = x.seat(l)
			x.cost.Leaves++
		}
	}
	x.cost.Z += other.net.ledger.len()
	for text, e := range other.net.ledger.all() {
		for _, o := range e.offers {
			if now, ok := moved[o.from]; ok {
				x.offer(now, text, o.label)
			}
		}
	}
	for was, now := range moved {
		if was >= 0 {
			x.swapImports(now, was, other.net)
		}
	}
}

// swapImports has an adopted leaf drop what it imported in its old composition, and import what is true in this one.
func (x *exchange) swapImports(now, was offerer, old *network) {
	here := x.base.net.ledger
	for t, heard := range x.leaves[now].hears {
		if !heard {
			continue
		}
		for text, e := range old.ledger.entries(t) {
			if e.from != was && here[t].Get(text) == nil {
				x.post(now, text, notHeld)
			}
		}
		x.cost.Z += here[t].Len()
		x.catchUp(now, here, t)
	}
}
