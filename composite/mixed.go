package composite

import (
	"context"
	"slices"

	"github.com/tenet-kb/tenet/composite/internal/pmap"
	"github.com/tenet-kb/tenet/engine"
)

// Among other kinds of leaf, the prepared ones take part in an exchange as a single offerer.

// addProgram adds a prepared leaf, unless it is here already.
func (x *exchange) addProgram(p *program) {
	if x.horn.members.Has(p.id) {
		return
	}
	first := x.horn.members.Len() == 0
	run := x.base.boundary.propagate(x.horn)
	run.absorb(&p.initial)
	x.finishHorn(run)
	if first {
		for text, e := range x.base.net.ledger.all() {
			x.post(byPrepared, text, e.label)
		}
	}
}

// finishHorn ends an operation on the prepared leaves and offers what they concluded, at a label
// worse than that of anything they were given.
func (x *exchange) finishHorn(run *propagation) {
	before := x.horn.concluded
	horn, cost := run.finish()
	x.horn = horn
	x.cost.Add(cost)
	for m := range horn.concluded.since(before) {
		x.offer(byPrepared, []byte(m.text), x.deepest+1)
	}
}

// hornHears gives the prepared leaves their frontier. They hear monotonic names only.
func (x *exchange) hornHears() {
	var lost []string
	if x.lostMonotonic {
		// A reading has no offerer to be shaken, so all go, and those that still hold come back at rest.
		for _, n := range x.readings {
			lost = append(lost, n.Literal.String())
		}
		x.readings, x.lostMonotonic = nil, false
	}
	var heard []engine.Name
	for text, held := range x.hornOutbox.texts() {
		if held != notHeld && held.Class() == engine.Monotonic {
			heard = append(heard, nameOf(text, held))
		} else if x.horn.given.Has(string(text)) {
			lost = append(lost, string(text))
		}
	}
	x.hornOutbox = nil
	if len(lost) > 0 {
		x.restartHorn(lost)
	}
	x.giveHorn(heard)
}

func (x *exchange) giveHorn(names []engine.Name) {
	if len(names) == 0 {
		return
	}
	run := x.base.boundary.propagate(x.horn)
	for _, n := range names {
		run.give(n.Literal.String(), &input{n.Literal, n.Label})
	}
	x.finishHorn(run)
}

// restartHorn runs the prepared leaves again without some names, since they cannot undo. It is
// rare: short of an Advance, only a merge takes a monotonic name back.
func (x *exchange) restartHorn(lost []string) {
	old, owner := x.horn, pmap.NewOwner()
	for _, text := range lost {
		old.given.Delete(owner, text)
	}
	for m := range old.concluded.since(nil) {
		x.offer(byPrepared, []byte(m.text), notHeld)
	}
	x.horn = block{}
	for _, leaf := range old.members.All() {
		run := x.base.boundary.propagate(x.horn)
		run.absorb(&leaf.program.initial)
		x.finishHorn(run)
	}
	run := x.base.boundary.propagate(x.horn)
	for text, in := range old.given.All() {
		run.give(text, in)
	}
	x.finishHorn(run)
}

// carriers are the declarations under which a literal can hold without being a fact.
var carriers = []string{"genl", "transitiveInArg", "transitiveInArgInverse"}

// giveReadings has the prepared leaves hear what holds as a monotonic reading of the true names,
// as a rule's goal would match it. It reports whether there was any that they had not heard.
func (x *exchange) giveReadings(ctx context.Context) (bool, error) {
	if !x.carries || x.horn.failed || x.horn.members.Len() == 0 {
		return false, nil
	}
	mirror, err := x.base.loaded(ctx)
	if err != nil {
		return false, err
	}
	var readings []engine.Name
	asked := map[string]bool{}
	for _, leaf := range x.horn.members.All() {
		for _, shape := range leaf.program.shapes {
			if asked[shape.String()] {
				continue
			}
			asked[shape.String()] = true
			answers, err := mirror.reader.Lenient().Query(shape)
			if err != nil {
				return false, err
			}
			for i := range answers.Len() {
				if a := answers.At(i); a.Strength == engine.Monotonic && !x.hornKnows(a.Sentence.String()) {
					readings = append(readings, engine.Name{Literal: a.Sentence, Label: x.deepest})
				}
			}
		}
	}
	x.readings = slices.Concat(x.readings, readings)
	x.giveHorn(readings)
	return len(readings) > 0, nil
}

func (x *exchange) hornKnows(text string) bool {
	return x.base.entryOf([]byte(text)).from == byPrepared || x.horn.given.Has(text)
}
