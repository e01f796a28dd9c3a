package coordinator

import (
	"runtime"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/transport"
)

// The states of handles, and those of single leaves, are each kept in up to one part in statesShare of the memory.
const statesShare = 6

// room refuses a composition that would not fit beside the views that run here. All else can be built again, so it goes first.
func (c *Coordinator) room(bytes int64) error {
	if bytes <= memory.Room() {
		return nil
	}
	// The last collection may have been in the midst of other work.
	if runtime.GC(); bytes > memory.Room() {
		c.shed()
		runtime.GC()
	}
	if room := memory.Room(); bytes > room {
		return transport.Errorf(transport.CodeLimit,
			"the boundary's names need %d MiB more, and the coordinator has %d MiB left: keep the largest predicates private, or give it more memory",
			bytes>>20, room>>20)
	}
	return nil
}

func (c *Coordinator) shed() {
	c.states.Clear()
	c.leaves.Clear()
	c.cursors.Clear()
	c.flats.Clear()
	c.moments.Clear()
	c.reads.Shed()
	c.timeline.Shed()
	c.router.Shed()
}

// weigh is what keeping s costs, if the states that it was made from are kept anyway.
// It is never too much for a cache: a state that is in use would be built again for every read.
func weigh(s *composite.State, from ...*composite.State) int64 {
	const perChange = 256
	var shared int64
	for _, operand := range from {
		shared = max(shared, operand.Bytes())
	}
	return min(max(s.Bytes()-shared, 0)+perChange*int64(s.Cost().D), memory.Allowance()/statesShare)
}
