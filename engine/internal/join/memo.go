package join

import (
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// memo is what one runner remembers at one step or part: a hash table that is emptied at no cost.
type memo struct {
	// An entry is its generation, its key, then its values. One of an earlier generation is free.
	words         []uint32
	stride, width int
	count, mask   int
	generation    uint32

	scope int // of a step: the one that its entries belong to
	// rising has, for each live slot, its last value while it has never fallen, and then table.Absent.
	rising []uint32
	stamps []stamp // of a part: the tables that its entries follow from
	rows   table.Rows
	sorted *sorted
	// listed has the rows of many inputs, and wasted counts the steps of the listings that were not worth keeping.
	listed []uint32
	wasted int

	// spent counts the steps taken on misses. The other three decide whether to look at all.
	spent              int
	trial              struct{ looks, hits, steps int }
	resting, nextPause int
}

// stamp is one state of a table.
type stamp struct {
	rows    *table.Table
	changes uint64
}

const (
	// worthRemembering is the steps that a place must have cost before anything is kept there.
	worthRemembering = 32
	// A memo of mostEntries is emptied. Matches come depth first, so the recent ones are those that recur.
	mostEntries = 1 << 22
	trialLooks  = 256
	// hitWorth is the steps that each look must save, on average. A look beside dearSteps is lost in the noise.
	hitWorth  = 1
	dearSteps = 64
)

func (r *Runner) memoAt(id int) *memo {
	if id >= len(r.memos) {
		r.memos = append(r.memos, make([]*memo, id+1-len(r.memos))...)
	}
	if r.memos[id] == nil {
		r.memos[id] = &memo{generation: 1}
	}
	return r.memos[id]
}

// cost is what the visits to a place have taken while it kept nothing.
type cost struct{ steps, visits int }

func (c *cost) add(steps, visits int) { c.steps, c.visits = c.steps+steps, c.visits+visits }

// costAt is good until the next call. It is apart from the memo, which most runs are too short to need.
func (r *Runner) costAt(id int) *cost {
	if id >= len(r.costs) {
		r.costs = append(r.costs, make([]cost, id+1-len(r.costs))...)
	}
	return &r.costs[id]
}

// awake reports whether to look this time.
func (m *memo) awake() bool {
	if m.resting > 0 {
		m.resting--
		return false
	}
	return m.spent >= worthRemembering
}

// judge books one look, and the steps that followed it if it missed. A memo that saves too little rests, for longer each time.
func (m *memo) judge(hit bool, steps int) {
	t := &m.trial
	t.looks, t.hits, t.steps = t.looks+1, t.hits+int(flag(hit)), t.steps+steps
	if t.looks < trialLooks {
		return
	}
	if perMiss := t.steps / max(t.looks-t.hits, 1); t.hits*max(perMiss, 2) >= hitWorth*t.looks || perMiss >= dearSteps {
		m.nextPause = 0
	} else {
		m.nextPause = min(2*m.nextPause+trialLooks, 64*trialLooks)
		m.resting = m.nextPause
	}
	t.looks, t.hits, t.steps = 0, 0, 0
}

func (m *memo) empty() {
	if m.count == 0 {
		return
	}
	m.count = 0
	m.generation++
	if m.generation == 0 {
		clear(m.words)
		m.generation = 1
	}
}

// entry returns the values that are kept for those of some slots, and a tag. New ones are for the caller to set.
func (r *Runner) entry(m *memo, slots []Slot, tag uint32, values int) (kept []uint32, known bool) {
	if 2*m.count >= m.mask {
		r.makeRoom(m, len(slots)+1, values)
	}
	r.key = append(r.gather(r.key[:0], slots), tag)
	return m.place(r.key)
}

func (m *memo) place(key []uint32) (values []uint32, known bool) {
	var hash uint64
	for _, word := range key {
		hash = (hash ^ uint64(word)) * 0x9E3779B97F4A7C15
		hash ^= hash >> 32
	}
places:
	for at := int(hash>>8) & m.mask; ; at = (at + 1) & m.mask {
		entry := m.words[at*m.stride:][:m.stride]
		if entry[0] != m.generation {
			entry[0] = m.generation
			copy(entry[1:], key)
			m.count++
			return entry[1+m.width:], false
		}
		for i, word := range key {
			if entry[1+i] != word {
				continue places
			}
		}
		return entry[1+m.width:], true
	}
}

func (r *Runner) makeRoom(m *memo, width, values int) {
	if m.count >= mostEntries {
		m.empty()
		return
	}
	old, size := m.words, max(2*(m.mask+1), 16)
	m.width, m.stride = width, 1+width+values
	r.hold(4 * int64(size*m.stride-len(old)))
	m.words, m.mask, m.count = make([]uint32, size*m.stride), size-1, 0
	for ; len(old) > 0; old = old[m.stride:] {
		if old[0] == m.generation {
			kept, _ := m.place(old[1 : 1+width])
			copy(kept, old[1+width:m.stride])
		}
	}
}

func (r *Runner) hold(bytes int64) {
	r.held += bytes
	r.Meter.Hold(bytes)
}

// Forget drops what the runner remembers, and gives its memory back to the meter.
func (r *Runner) Forget() {
	r.hold(-r.held)
	r.memos = nil
}

// once goes on from a remembering step, unless a partial match that was as good has done so in this scope.
func (r *Runner) once(s *step, label table.Label) bool {
	m, before := r.memoAt(s.memo), r.Steps
	if !m.awake() {
		finished := r.run(s.next, label)
		m.spent += r.Steps - before
		return finished
	}
	if m.scope != r.scope {
		m.scope, m.rising = r.scope, r.gather(m.rising[:0], s.live)
		m.empty()
	}
	m.followScan(r.Values, s.live)
	grade := r.grade(label)
	best, known := r.entry(m, s.live, r.groupNumber(), 1)
	if known && best[0] <= grade {
		m.judge(true, 0)
		return true
	}
	best[0] = grade
	finished := r.run(s.next, label)
	m.judge(false, r.Steps-before)
	return finished
}

// followScan empties the memo when the variable of an outer scan moves on. Its old values will not come again, and a small memo is a quick one.
func (m *memo) followScan(values []uint32, live []Slot) {
	for i, last := range m.rising {
		switch now := values[live[i]]; {
		case now == last:
		case now < last:
			m.rising[i] = table.Absent
		default:
			m.rising[i] = now
			m.empty()
		}
	}
}

// grade is as much of a label as the caller tells apart.
func (r *Runner) grade(label table.Label) table.Label {
	if r.Demand == LeastLabels {
		return label
	}
	return table.Standing(label)
}

// newScope begins a search in which no partial match has been seen. It returns the scope to go back to.
func (r *Runner) newScope() (outer int) {
	outer = r.scope
	r.scopes++
	r.scope = r.scopes
	return outer
}
