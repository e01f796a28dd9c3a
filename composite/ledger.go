package composite

import (
	"slices"

	"github.com/tenet-kb/tenet/composite/internal/pmap"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// network is what a composition keeps once it has a leaf that can take names back.
//
// At rest the ledger holds exactly the true names, and every leaf has imported each of them
// at its label, unless it is the name's offerer.
type network struct {
	leaves []seat
	ledger pmap.Map[string, *entry]
	// deepest is the worst label that any monotonic name has been delivered at.
	deepest engine.Label
	// readings are the names that the prepared leaves were given although they hold only as readings.
	readings []engine.Name
	// carries says that a declaration which makes readings has crossed.
	carries bool
}

// seat is a leaf and what it last said of itself.
type seat struct {
	leaf         Leaf
	dependencies []engine.Dependency
	satisfiable  bool
}

// offerer is the index of a seat, or one of these.
type offerer int

const (
	nobody offerer = -1 - iota
	byPin
	byPrepared
)

// entry is one name: who holds it, and on whose offer it was delivered.
type entry struct {
	literal sentence.Expr
	from    offerer
	label   engine.Label
	offers  []offer
	owner   pmap.Owner
	// queued says which lists of the owning exchange the entry is on.
	queued queues
}

type queues uint8

const (
	inShaken queues = 1 << iota
	inOffered
)

// offer says that someone holds a name, if only as an import.
type offer struct {
	from  offerer
	label engine.Label
}

func (e *entry) offerOf(from offerer) (engine.Label, bool) {
	if i := slices.IndexFunc(e.offers, func(o offer) bool { return o.from == from }); i >= 0 {
		return e.offers[i].label, true
	}
	return 0, false
}

// shaken reports whether the offerer no longer holds the name as well as it was delivered.
// Its support may then be an import that rests on the name itself.
func (e *entry) shaken() bool {
	label, held := e.offerOf(e.from)
	return e.from != nobody && (!held || label > e.label)
}

// deliverable returns the best offer, if it is of a name that is not true or not as strong.
func (e *entry) deliverable() (offer, bool) {
	if len(e.offers) == 0 {
		return offer{}, false
	}
	best := e.offers[0]
	for _, o := range e.offers[1:] {
		if o.label < best.label || o.label == best.label && o.from < best.from {
			best = o
		}
	}
	return best, e.from == nobody || best.label.Class() > e.label.Class()
}

// entryFor returns the name's entry, free to be changed.
func (x *exchange) entryFor(text string, literal sentence.Expr) *entry {
	e, ok := x.ledger.Get(text)
	switch {
	case !ok:
		e = &entry{literal: literal, from: nobody, owner: x.owner}
	case e.owner != x.owner:
		e = &entry{literal: e.literal, from: e.from, label: e.label, offers: slices.Clone(e.offers), owner: x.owner}
	default:
		return e
	}
	x.ledger.Set(x.owner, text, e)
	x.touched = append(x.touched, touched{text, e})
	return e
}

// offer notes how someone now holds a name.
func (x *exchange) offer(from offerer, text string, n engine.Name) {
	e := x.entryFor(text, n.Literal)
	e.offers = slices.DeleteFunc(e.offers, func(o offer) bool { return o.from == from })
	if !n.Gone {
		e.offers = append(e.offers, offer{from, n.Label})
	}
	if e.from == from && e.queued&inShaken == 0 && e.shaken() {
		e.queued |= inShaken
		x.shaken = append(x.shaken, e)
	}
	x.consider(e)
}

func (x *exchange) consider(e *entry) {
	if _, ok := e.deliverable(); ok && e.queued&inOffered == 0 {
		e.queued |= inOffered
		x.offered = append(x.offered, e)
	}
}

// withdraw takes the shaken names out of the ledger and out of every leaf.
func (x *exchange) withdraw() (names int) {
	for _, e := range x.shaken {
		if e.queued &^= inShaken; e.shaken() {
			x.broadcast(e.from, engine.Name{Literal: e.literal, Gone: true})
			x.lostMonotonic = x.lostMonotonic || e.label.Class() == engine.Monotonic
			e.from = nobody
			x.consider(e)
			names++
		}
	}
	x.shaken = x.shaken[:0]
	return names
}

// deliver makes each offered name true, at its best label.
func (x *exchange) deliver() (names int) {
	for _, e := range x.offered {
		e.queued &^= inOffered
		best, ok := e.deliverable()
		if !ok {
			continue
		}
		if e.from != nobody && e.from != best.from {
			// The new offerer had imported the name, and must not rest on that.
			x.post(best.from, engine.Name{Literal: e.literal, Gone: true})
		}
		e.from, e.label = best.from, best.label
		x.broadcast(e.from, engine.Name{Literal: e.literal, Label: e.label})
		if e.label.Class() == engine.Monotonic {
			x.deepest = max(x.deepest, e.label)
			x.carries = x.carries || slices.Contains(carriers, e.literal.Head())
		}
		names++
	}
	x.offered = x.offered[:0]
	return names
}
