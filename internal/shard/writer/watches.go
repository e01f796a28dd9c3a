package writer

import (
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const maxWatches = 256

// A context has a feed if it has an empty record among the Watches. The default
// context has one unless its record says otherwise.
var unwatched = []byte("off")

func (d *Draft) setWatch(context string, on bool) {
	record := raftfsm.Record{Table: raftfsm.Watches, Key: context}
	switch {
	case on:
		d.state.watches[context] = true
	case context == engine.Universe:
		record.Value = unwatched
	default:
		record.Deleted = true
	}
	if !on {
		delete(d.state.watches, context)
	}
	d.Record(record)
	d.result.Rewatch = true
}

// Watched lists the contexts that have a feed, sorted.
func Watched(store *raftfsm.View) ([]string, error) {
	contexts := []string{}
	records, err := store.Records(raftfsm.Watches)
	if !slices.ContainsFunc(records, func(r raftfsm.Record) bool { return r.Key == engine.Universe }) {
		contexts = append(contexts, engine.Universe)
	}
	for _, r := range records {
		if len(r.Value) == 0 {
			contexts = append(contexts, r.Key)
		}
	}
	slices.Sort(contexts)
	return contexts, err
}

// Watch gives a context a feed.
func (d *Draft) Watch(context string) error {
	if _, watching := d.state.watches[context]; !watching && len(d.state.watches) >= maxWatches {
		return transport.Errorf(transport.CodeLimit, "shard %s has %d feeds, which is its limit: unwatch some", d.state.settings.Shard, maxWatches)
	}
	d.setWatch(context, true)
	return nil
}

// Unwatch stops a context's feed.
func (d *Draft) Unwatch(context string) { d.setWatch(context, false) }

// settleDefault keeps the default context's model current, for reads, status and its feed. Other feeds settle their
// own, off the commit path. If it is past a limit it blocks no write, and is left alone for a while, since finding
// that out is slow. The entry says which it is, so that other replicas know whether to be patient with it.
func (d *Draft) settleDefault() {
	s, limits := d.state, d.patience
	if d.group.Now.Sub(s.troubled) < time.Minute && limits.Budget == 0 {
		limits = engine.Limits{Budget: time.Millisecond, Patience: engine.DefaultPatience}
	}
	err := versions.Warm(s.value.Within(d.context(), limits), engine.Universe)
	if err == nil {
		s.troubled = time.Time{}
	} else if d.group.Now.Sub(s.troubled) >= time.Minute {
		s.troubled, d.result.Unsettled = d.group.Now, err
	}
	if s.settled != (err == nil) {
		s.settled = err == nil
		d.Record(versions.SettledRecord(s.settled))
	}
}
