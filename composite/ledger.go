package composite

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/composite/internal/packed"
	"github.com/tenet-kb/tenet/engine"
)

// network is what a composition keeps once it has a leaf that can take names back.
//
// At rest the ledger holds exactly the true names, and every leaf has imported each one
// that it hears at its label, unless it is the name's offerer.
type network struct {
	leaves []seat
	ledger ledger
	ties
	// deepest is the worst label that any monotonic name has been delivered at.
	deepest engine.Label
	// readings are the names that the prepared leaves were given although they hold only as readings.
	readings []engine.Name
	// carries says that a declaration which makes readings has crossed.
	carries bool
}

func (b *Boundary) emptyState() *State {
	return &State{boundary: b, net: &network{ledger: make(ledger, b.declarations()+1), ties: b.noTies()}}
}

// seat is a leaf and what it last said of itself.
type seat struct {
	leaf                         Leaf
	dependencies                 []engine.Dependency
	satisfiable, merged, reports bool
	signs                        *Signs
	wants, hears                 topics
}

// offerer is the index of a seat, or one of these.
type offerer int

const (
	nobody offerer = -1 - iota
	byPin
	byPrepared
)

// ledger has, by topic, the entry of each name under its text.
type ledger []packed.Map

func (l ledger) len() (n int) {
	for _, names := range l {
		n += names.Len()
	}
	return n
}

func (l ledger) entries(t topic) iter.Seq2[[]byte, entry] {
	return func(yield func([]byte, entry) bool) {
		var e entry
		for text, data := range l[t].All() {
			if e = decodeEntry(data, e.offers); !yield(text, e) {
				return
			}
		}
	}
}

func (l ledger) all() iter.Seq2[[]byte, entry] {
	return func(yield func([]byte, entry) bool) {
		for t := range l {
			for text, e := range l.entries(t) {
				if !yield(text, e) {
					return
				}
			}
		}
	}
}

// entryOf returns a name's entry. That of a name which is not true is from nobody.
func (s *State) entryOf(text []byte) entry {
	return decodeEntry(s.net.ledger[s.boundary.topicOf(text)].Get(text), nil)
}

// entry is one name: on whose offer it was delivered, and who holds it.
type entry struct {
	offer
	offers []offer
}

// offer says that someone holds a name, if only as an import.
type offer struct {
	from  offerer
	label engine.Label
}

func (o offer) append(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(binary.AppendVarint(data, int64(o.from)), uint32(o.label))
}

func cutOffer(data []byte) (offer, []byte) {
	from, n := binary.Varint(data)
	return offer{offerer(from), engine.Label(binary.LittleEndian.Uint32(data[n:]))}, data[n+holdingBytes:]
}

// decodeEntry puts the offers in room.
func decodeEntry(data []byte, room []offer) entry {
	e := entry{offer{from: nobody}, room[:0]}
	if len(data) > 0 {
		e.offer, data = cutOffer(data)
	}
	for len(data) > 0 {
		var o offer
		o, data = cutOffer(data)
		e.offers = append(e.offers, o)
	}
	return e
}

// append encodes the entry. One that says nothing takes no bytes.
func (e entry) append(data []byte) []byte {
	if e.from != nobody || len(e.offers) > 0 {
		data = e.offer.append(data)
	}
	for _, o := range e.offers {
		data = o.append(data)
	}
	return data
}

// shaken reports whether the offerer no longer holds the name as well as it was delivered.
// Its support may then be an import that rests on the name itself.
func (e entry) shaken() bool {
	return e.from != nobody && !slices.ContainsFunc(e.offers, func(o offer) bool { return o.from == e.from && o.label <= e.label })
}

// deliverable returns the best offer, if it is of a name that is not true or not as strong.
func (e entry) deliverable() (offer, bool) {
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

// change lets edit change a name's entry, and queues the name if that leaves it shaken or deliverable.
// So every name that is either is on that queue. The text must not be the ledger's own bytes.
func (x *exchange) change(text []byte, edit func(topic, *entry)) {
	t := x.base.boundary.topicOf(text)
	e := &x.entry
	*e = decodeEntry(x.ledger[t].Get(text), e.offers)
	wasShaken := e.shaken()
	_, wasDeliverable := e.deliverable()
	edit(t, e)
	if e.shaken() && !wasShaken {
		x.shaken = x.shaken.with(text, notHeld)
	}
	if _, deliverable := e.deliverable(); deliverable && !wasDeliverable {
		x.offered = x.offered.with(text, notHeld)
	}
	x.encoded = e.append(x.encoded[:0])
	x.ledger[t].Set(x.owner, text, x.encoded)
}

// offer notes how someone now holds a name.
func (x *exchange) offer(from offerer, text []byte, held holding) {
	x.change(text, func(t topic, e *entry) {
		e.offers = slices.DeleteFunc(e.offers, func(o offer) bool { return o.from == from })
		if held != notHeld {
			e.offers = append(e.offers, offer{from, held})
		}
		if from < 0 && !x.ownerless[t] {
			x.ownerless, x.mayWiden = x.ownerless.with(t), true
		}
	})
}

// withdraw takes the shaken names out of the ledger and out of every leaf.
func (x *exchange) withdraw() (names int) {
	queue := x.shaken
	x.shaken = nil
	for text := range queue.texts() {
		x.change(text, func(t topic, e *entry) {
			if e.shaken() {
				x.broadcast(t, e.from, text, notHeld)
				x.lostMonotonic = x.lostMonotonic || e.label.Class() == engine.Monotonic
				e.from = nobody
				names++
			}
		})
	}
	return names
}

// deliver makes each offered name true, at its best label.
func (x *exchange) deliver() (names int) {
	queue := x.offered
	x.offered = nil
	for text := range queue.texts() {
		x.change(text, func(t topic, e *entry) {
			best, ok := e.deliverable()
			if !ok {
				return
			}
			if e.from != nobody && e.from != best.from {
				// The new offerer had imported the name, and must not rest on that.
				x.post(best.from, text, notHeld)
			}
			e.offer = best
			x.broadcast(t, e.from, text, e.label)
			if e.label.Class() == engine.Monotonic {
				x.deepest = max(x.deepest, e.label)
			}
			if t == x.base.boundary.declarations() {
				x.tie(text)
				x.carries = x.carries || e.label.Class() == engine.Monotonic && slices.Contains(carriers, nameOf(text, e.label).Literal.Head())
			}
			names++
		})
	}
	return names
}
