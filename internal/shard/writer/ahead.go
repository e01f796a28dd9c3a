package writer

import (
	"sync"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
)

// AheadFrom is the change in the number of premises from which an entry is sent ahead.
const AheadFrom = 10_000

// guess is a large entry as it will probably be. It is spelled and replicated while its writes are still
// being settled. Its last command is kept back, and without that the others take no effect. So if the
// writes are refused, or more join them, the true entry is simply proposed from its start.
type guess struct {
	// value is the one whose premises the entry leads to.
	value *engine.Value
	entry func() *raftfsm.Entry
}

// apply is Value.Apply on the state's value.
func (d *Draft) apply(writes ...engine.Write) (*engine.Value, []engine.Outcome, error) {
	next, outcomes, err := d.state.value.Record(writes...)
	if err != nil {
		return nil, nil, err
	}
	if d.group.Ahead != nil && d.guess == nil && versions.SizeChange(d.base, next) >= AheadFrom {
		entry, base := *d.entry, d.base
		entry.Revision, entry.Records = entry.Revision+uint64(len(writes)), nil
		d.guess = &guess{next, sync.OnceValue(func() *raftfsm.Entry {
			entry.Edits = versions.EditsBetween(base, next)
			return &entry
		})}
		d.group.Ahead(d.guess.entry)
	}
	if err := next.Settle(); err != nil {
		return nil, nil, err
	}
	return next, outcomes, nil
}

// edits are the group's net changes to the premises.
func (d *Draft) edits() []raftfsm.Edit {
	if d.guess != nil && d.guess.value == d.state.value {
		return d.guess.entry().Edits
	}
	return versions.EditsBetween(d.base, d.state.value)
}
