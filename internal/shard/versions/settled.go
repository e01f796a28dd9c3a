package versions

import (
	"cmp"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/raftfsm"
)

// A leader may have settled the default context with a large budget, or a little at a time, and other replicas must then
// see the same work through. But a retraction can also release work that would never end. So the store says which it is.
const settingSettled = "settled"

// SettledRecord says whether the leader has settled the default context as it now stands.
func SettledRecord(settled bool) raftfsm.Record {
	return raftfsm.Record{Table: raftfsm.Settings, Key: settingSettled, Deleted: !settled}
}

// SaysSettled reports whether a record is SettledRecord(true).
func SaysSettled(r raftfsm.Record) bool {
	return r.Table == raftfsm.Settings && r.Key == settingSettled && !r.Deleted
}

// Settled reads what SettledRecord last said.
func Settled(store *raftfsm.View) (bool, error) {
	_, found, err := store.Record(raftfsm.Settings, settingSettled)
	return found, err
}

// limitsAt are those for settling the default context as a store has it.
func (c Config) limitsAt(store *raftfsm.View) (engine.Limits, error) {
	settled, err := Settled(store)
	if !settled {
		return engine.Limits{}, err
	}
	return engine.Limits{Patience: cmp.Or(c.MaxBudget, rpc.DefaultMaxBudget)}, nil
}
