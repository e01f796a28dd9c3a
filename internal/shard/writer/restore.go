package writer

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// restore is a write like any other, so feeds and views follow it, and revisions never go back.
func (d *Draft) restore(r *Request, b bounds) {
	backup, logged := r.Write.Backup, r.Write.logged()
	logged.Kind, logged.Source = raftfsm.Restore, ""
	// A shard that has a history of its own keeps that.
	withPast := len(backup.Past) > 0 && (d.entry.Revision == 0 || d.onlyKeptIngest())
	var emptied, past, next *engine.Value
	replay := func(value *engine.Value, edits iter.Seq[raftfsm.Edit]) (*engine.Value, error) {
		var stopped error
		value, err := versions.Replay(value, guarded(edits, b.stop, &stopped))
		return value, cmp.Or(stopped, err)
	}
	err := d.reason(b, func() (err error) {
		if emptied, err = d.emptiedFor(r.Write); err != nil {
			return err
		}
		past = emptied
		if withPast {
			if past, err = replay(emptied, editsOf(backup.Past)); err != nil {
				return err
			}
		}
		if next, err = replay(emptied, backup.Premises.All()); err == nil {
			next, err = replay(next, d.lapsed(backup.Expiries))
		}
		if err != nil {
			return err
		}
		return next.Fits(int64(backup.Expiries.Len()) * expiryBytes)
	})
	if err != nil {
		d.refuse(r, err)
		return
	}

	reply := transport.WriteReply{}
	logged.Revision = backup.Revision + 1
	if withPast {
		reply.Warnings = d.logPast(backup, emptied)
		d.state.value = past
		d.Record(raftfsm.Record{Table: raftfsm.Settings, Key: versions.SettingRestoredPast, Revision: d.entry.Revision + 1})
	} else if len(backup.Past) > 0 {
		reply.Warnings = historyWarning("the backup's history was left out, since this shard has its own: to read it, restore to a new shard")
	}
	logged.Edits, logged.Expiries = versions.Packed(next.Edits(d.state.value)), d.restoredExpiries(backup.Expiries)
	d.restoreRecords(r.Write)
	if slices.ContainsFunc(backup.Records, versions.SaysSettled) {
		d.patience = engine.Limits{Budget: b.limits.Budget}
	}
	d.advance(next)
	d.accept(r, logged, reply)
}

func (d *Draft) emptiedFor(wr *Write) (*engine.Value, error) {
	if stated := d.state.value.Size(); (stated > 0 && !d.onlyKeptIngest() || len(d.state.holds.names) > 0) && !wr.Replace {
		return nil, transport.Errorf(transport.CodeCondition,
			"shard %s is not empty (it states %d premises): set replace to restore over it", d.state.settings.Shard, stated)
	}
	return d.state.value.Replay(versions.Removals(d.state.value.Premises(engine.Filter{})))
}

func editsOf(writes []raftfsm.Write) iter.Seq[raftfsm.Edit] {
	return func(yield func(raftfsm.Edit) bool) {
		for i := range writes {
			for e := range writes[i].Edits.All() {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// lapsed removes the premises whose time has passed, so that they are never believed.
func (d *Draft) lapsed(expiries raftfsm.Edits) iter.Seq[raftfsm.Edit] {
	return func(yield func(raftfsm.Edit) bool) {
		for e := range expiries.All() {
			e.Removed = true
			if e.Expires <= d.entry.Time && !yield(e) {
				return
			}
		}
	}
}

// restoredExpiries sets those of a backup, and ends all others.
func (d *Draft) restoredExpiries(backup raftfsm.Edits) raftfsm.Edits {
	due := map[raftfsm.ID]raftfsm.Edit{}
	for id := range d.state.expiries.byKey {
		due[id] = raftfsm.Version{}.Edit(id)
	}
	for e := range backup.All() {
		if e.Expires > d.entry.Time {
			due[e.ID()] = e
		}
	}
	return raftfsm.Pack(maps.Values(due))
}

// logPast makes a backup's history the shard's. Its revisions keep their numbers, unless the shard has given those out.
func (d *Draft) logPast(backup *raftfsm.Backup, emptied *engine.Value) (warnings []engine.Warning) {
	first := &backup.Past[0]
	if d.entry.Revision > 0 {
		d.log(raftfsm.Write{Kind: raftfsm.Restore, Time: first.Time, Edits: versions.Packed(emptied.Edits(d.state.value))})
		d.entry.Floor = d.entry.Revision
	}
	shift := max(d.entry.Revision+1, first.Revision) - first.Revision
	for _, w := range backup.Past {
		w.Revision += shift
		if w.Kind == raftfsm.Revert {
			w.Reverts += shift
		}
		w.Time = min(w.Time, d.entry.Time)
		d.log(w)
	}
	if backup.Floor > 0 {
		d.entry.Floor = first.Revision + shift
	}
	if shift == 0 {
		return nil
	}
	return historyWarning(fmt.Sprintf("the backup's revisions have been raised by %d, since this shard's name has used those numbers: their times are as they were", shift))
}

func historyWarning(message string) []engine.Warning {
	return []engine.Warning{{Kind: "history", Message: message}}
}

func (d *Draft) restoreRecords(wr *Write) {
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
		case raftfsm.BlobNames:
			d.nameBlob(r.Key, string(r.Value), blobs[string(r.Value)])
		case raftfsm.Watches:
			d.setWatch(r.Key, len(r.Value) == 0)
		case raftfsm.Settings:
			if r.Key == replica.SettingLineage {
				d.Record(raftfsm.Record{Table: raftfsm.Settings, Key: replica.SettingRestoredFrom, Value: r.Value, Revision: wr.Backup.Revision})
			}
		}
	}
	d.rewindIngest(wr.Backup.Records)
}
