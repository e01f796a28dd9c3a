package engine

import "github.com/tenet-kb/tenet/engine/internal/table"

// TermBytes is the memory of all the terms that v and the values related to it have met, in use or not.
func (v *Value) TermBytes() int64 { return v.dict.Bytes() }

// Bytes is about the memory that it takes to hold v: its terms, the premises of all
// its contexts, and what Universe believes if that has been settled.
func (v *Value) Bytes() int64 {
	bytes := v.dict.Bytes()
	m := v.settledModel(v.universe)
	if m == nil {
		return bytes + v.premiseBytes()
	}
	for context, tables := range v.store.Contexts() {
		if context == v.universe {
			continue
		}
		for _, rows := range tables.All() {
			bytes += 2 * rows.Footprint()
		}
	}
	return bytes + max(m.Bytes()-v.dict.Bytes(), 0)
}

// premiseBytes allows for each premise as it is kept and as it is believed.
func (v *Value) premiseBytes() int64 { return 2 * table.Footprint(v.store.Words, 0) }

// Fits refuses a value whose Bytes, with that many more, are past its limit on memory.
func (v *Value) Fits(more int64) error {
	most := v.dict.Bytes() + 2*v.premiseBytes() + more
	if m := v.settledModel(v.universe); m != nil {
		most += m.Bytes()
	}
	if allowed := v.binding.memory(); allowed == 0 || most <= allowed { // which spares a look at every table
		return nil
	}
	return v.roomFor(v.Bytes() + more)
}
