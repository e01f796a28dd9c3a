package meter

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/tenet-kb/tenet/engine/internal/intern"
)

// memory is the bytes that a meter has counted.
type memory struct {
	base      int64 // held before the work began
	held      int64 // added since
	checked   int64 // held, at the last look at the whole process
	terms     *intern.Terms
	termBytes int64
}

const (
	// However full the allowance is, work may add this part of it, so that reads and retractions go on.
	leastRoom = 8
	// processStep is how much the work may grow between two looks at the whole process.
	processStep = 4 << 20
)

// Base says what the data that the work starts from holds.
func (m *Meter) Base(bytes int64) {
	if m != nil {
		m.base = bytes
	}
}

// Watch counts what terms grow by from now on, in place of any that it watched before.
func (m *Meter) Watch(terms *intern.Terms) {
	if m.Running() && m.terms != terms {
		m.terms, m.termBytes = terms, terms.Bytes()
	}
}

func (m *Meter) pollTerms() {
	if m.terms != nil {
		before := m.termBytes
		m.termBytes = m.terms.Bytes()
		m.hold(m.termBytes - before)
	}
}

// Hold books memory that the work is about to take, and may stop it. A negative number gives some back.
func (m *Meter) Hold(bytes int64) {
	if !m.Running() {
		return
	}
	if m.turn != nil {
		m.turn.Lock()
		defer m.turn.Unlock()
	}
	m.hold(bytes)
}

func (m *Meter) hold(bytes int64) {
	m.held += bytes
	if bytes <= 0 {
		m.checked = min(m.checked, m.held)
		return
	}
	if allowance := m.limits.Memory; allowance > 0 && m.held > max(allowance-m.base, allowance/leastRoom) {
		m.Stop(m.refusal(OverMemory, 0))
	}
	if m.held-m.checked >= processStep {
		m.checked = m.held
		if !ProcessHasRoom(bytes) {
			m.Stop(m.refusal(Crowded, 0))
		}
	}
}

// Need is Hold for memory that is given back at once, such as that of a sort.
func (m *Meter) Need(bytes int64) {
	m.Hold(bytes)
	m.Hold(-bytes)
}

// Borrow is Need for work that frees memory, and so may pass the allowance, though never the room in the process.
func (m *Meter) Borrow(bytes int64) {
	if m.Running() && !ProcessHasRoom(bytes) {
		m.Stop(m.refusal(Crowded, 0))
	}
}

// ProcessLimit is the runtime's memory limit, as GOMEMLIMIT sets it, or 0 if there is none.
func ProcessLimit() int64 {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return limit
	}
	return 0
}

// ProcessHasRoom reports whether the heap can grow by that much and stay clear of the runtime's limit.
// It covers what no one meter sees: other requests, and the values that they keep.
func ProcessHasRoom(bytes int64) bool {
	const limit, objects, live = 0, 1, 2
	samples := [...]metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	fits := func(heap int) bool {
		metrics.Read(samples[:])
		return samples[heap].Value.Uint64()+uint64(bytes) <= samples[limit].Value.Uint64()/8*7
	}
	if fits(objects) {
		return true
	}
	runtime.GC() // much of it may be garbage
	return fits(live)
}
