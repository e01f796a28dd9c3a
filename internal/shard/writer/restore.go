package writer

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// restore is a write like any other, so feeds and views follow it, and revisions never go back.
func (d *Draft) restore(wr *Write) (*engine.Value, error) {
	if stated := d.state.value.Size(); (stated > 0 && !d.onlyKeptIngest() || len(d.state.holds.names) > 0) && !wr.Replace {
		return nil, transport.Errorf(transport.CodeCondition,
			"shard %s is not empty (it states %d premises): set replace to restore over it", d.state.settings.Shard, stated)
	}
	emptied, err := d.state.value.Replay(versions.Removals(d.state.value.Premises(engine.Filter{})))
	if err != nil {
		return nil, err
	}
	next, err := versions.Replay(emptied, slices.Values(wr.Backup.Edits))
	if err != nil {
		return nil, err
	}

	for d.state.expiries.len() > 0 {
		d.clearExpiry(d.state.expiries.first())
	}
	for _, name := range slices.Collect(maps.Keys(d.state.holds.names)) {
		d.nameBlob(name, "", nil)
	}
	d.restoreHeaders(wr.Backup.Records)
	blobs := map[string][]byte{}
	for _, r := range wr.Backup.Records {
		if r.Table == raftfsm.Blobs {
			blobs[r.Key] = r.Value
		}
	}
	for _, r := range wr.Backup.Records {
		switch r.Table {
		case raftfsm.Expiries:
			d.setExpiry(r.Key, string(r.Value), r.Expires)
		case raftfsm.BlobNames:
			d.nameBlob(r.Key, string(r.Value), blobs[string(r.Value)])
		case raftfsm.Watches:
			d.setWatch(r.Key, len(r.Value) == 0)
		}
	}
	d.rewindIngest(wr.Backup.Records)
	d.entry.Revision = max(d.entry.Revision, wr.Backup.Revision)
	return next, nil
}
