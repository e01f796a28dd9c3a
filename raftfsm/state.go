package raftfsm

import "github.com/cockroachdb/pebble/v2"

// State is how far the state machine has got.
type State struct {
	// Applied is the raft index of the last entry that took effect, and Step counts such entries.
	Applied, Step uint64
	// Every revision that was given out, from Floor to Revision, can still be read.
	Floor, Revision uint64
	// Time is the latest Entry.Time.
	Time int64
	// Forgotten is the floor as of the last entry with Forget, and Forgets counts such entries.
	Forgotten, Forgets uint64
	// Upgraded says that an entry of this format has taken effect, which no replica of format 1 can follow.
	Upgraded bool

	// written is the time of the latest write. What held before the time undated, as of a migration or a first restore, is unknown.
	written, undated int64
	// logged counts the bytes of all history, kept or not.
	logged uint64
}

func (s State) append(b []byte) []byte {
	return appendNumbers(b, s.Applied, s.Step, s.Floor, s.Revision, uint64(s.Time), s.Forgotten, s.Forgets,
		uint64(flagIf(s.Upgraded, 1)), uint64(s.written), uint64(s.undated), s.logged)
}

func (d *decoder) state() State {
	return State{
		Applied: d.number(), Step: d.number(), Floor: d.number(), Revision: d.number(), Time: int64(d.number()),
		Forgotten: d.number(), Forgets: d.number(), Upgraded: d.number() != 0,
		written: int64(d.number()), undated: int64(d.number()), logged: d.number(),
	}
}

// position is a State and the generation that holds it.
type position struct {
	generation generation
	State
}

func readPosition(r pebble.Reader) (at position, err error) {
	if at.generation, err = readGeneration(r); err == nil {
		at.State, err = readState(r, at.generation)
	}
	return at, err
}

func readGeneration(r pebble.Reader) (generation, error) {
	g, err := readNumber(r, []byte{keyGeneration})
	return generation(g), err
}

// readNumber gives 0 for a key that was never set.
func readNumber(r pebble.Reader, key []byte) (uint64, error) {
	value, found, err := get(r, key)
	if !found {
		return 0, err
	}
	d := &decoder{rest: value}
	n := d.number()
	return n, d.end("a stored number")
}

func readState(r pebble.Reader, g generation) (State, error) {
	value, found, err := get(r, g.section(sectionState))
	if !found {
		return State{}, err
	}
	d := &decoder{rest: value}
	state := d.state()
	return state, d.end("the applied state")
}
