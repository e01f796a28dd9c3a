package intern

import (
	"hash/maphash"
	"iter"
)

// numbers finds terms by their hash. A Go map of strings would hold a pointer for each,
// and hash every string again as it grows, which slows a large load.
type numbers struct {
	slots []slot // open addressing, at most half full; a hash's high bits choose its first slot
	count int
}

type slot struct {
	hash  uint32
	place uint32 // counts from 1; 0 marks a free slot
}

var seed = maphash.MakeSeed()

func hashOf(text string) uint32 { return uint32(maphash.String(seed, text)) }

func (n *numbers) start(hash uint32) int { return int(uint64(hash) * uint64(len(n.slots)) >> 32) }

// candidates yields the places that were added under a hash.
func (n *numbers) candidates(hash uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i := n.start(hash); n.count > 0 && n.slots[i].place != 0; i = (i + 1) & (len(n.slots) - 1) {
			if n.slots[i].hash == hash && !yield(n.slots[i].place) {
				return
			}
		}
	}
}

func (n *numbers) add(hash, place uint32) {
	if n.count++; 2*n.count > len(n.slots) {
		old := n.slots
		n.slots = make([]slot, max(2*len(old), 8))
		for _, s := range old { // in nearly the order of their new slots, so this is a sweep
			if s.place != 0 {
				n.put(s)
			}
		}
	}
	n.put(slot{hash, place})
}

func (n *numbers) put(s slot) {
	i := n.start(s.hash)
	for n.slots[i].place != 0 {
		i = (i + 1) & (len(n.slots) - 1)
	}
	n.slots[i] = s
}
