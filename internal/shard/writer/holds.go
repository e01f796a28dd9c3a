package writer

import (
	"errors"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxHolds = 10_000
	maxBlobs = 1024
)

// holds are the writer's account of what compositions keep alive: revisions, and blobs.
// A blob is stored once, under its digest, for as long as a name or a hold refers to it.
type holds struct {
	byID       *schedule[string, hold]
	revisions  map[uint64]int
	names      map[string]string
	references map[string]int
}

type hold struct {
	revision uint64
	digests  []string
}

func loadHolds(store *raftfsm.View) (*holds, error) {
	h := &holds{byID: newSchedule[string, hold](), revisions: map[uint64]int{}, names: map[string]string{}, references: map[string]int{}}
	held, heldErr := store.Records(raftfsm.Holds)
	for _, r := range held {
		h.add(r.Key, hold{r.Revision, strings.Fields(string(r.Value))}, r.Expires)
	}
	named, namedErr := store.Records(raftfsm.BlobNames)
	for _, r := range named {
		h.names[r.Key] = string(r.Value)
		h.references[string(r.Value)]++
	}
	return h, errors.Join(heldErr, namedErr)
}

func (h *holds) add(id string, held hold, due int64) {
	h.byID.set(id, held, due)
	h.revisions[held.revision]++
	for _, digest := range held.digests {
		h.references[digest]++
	}
}

// RevisionGone refuses a revision that a shard has given up.
func RevisionGone(shard string, revision uint64) error {
	return transport.Errorf(transport.CodeNotFound, "shard %s does not keep revision %d: start again from its newest", shard, revision)
}

// Hold keeps a revision, which the store was seen to retain, and some blobs for ttl. The same id again replaces it.
func (d *Draft) Hold(id string, revision uint64, digests []string, ttl time.Duration) error {
	h, held := d.state.holds, hold{revision, digests}
	// The store may not have heard of this floor yet.
	if h.revisions[revision] == 0 && revision > 0 && revision < d.entry.Floor {
		return RevisionGone(d.state.settings.Shard, revision)
	}
	for _, digest := range held.digests {
		if h.references[digest] == 0 {
			return transport.Errorf(transport.CodeNotFound, "a prepared program has been replaced or deleted: make the handle again")
		}
	}
	if h.byID.byKey[id] == nil && h.byID.len() >= maxHolds {
		return transport.Errorf(transport.CodeLimit, "shard %s keeps %d revisions for handles, which is its limit: release some", d.state.settings.Shard, maxHolds)
	}
	old, renewed := h.byID.remove(id)
	due := d.entry.Time + int64(min(ttl, maxTTL))
	h.add(id, held, due)
	if renewed {
		d.letGo(old)
	}
	d.Record(raftfsm.Record{Table: raftfsm.Holds, Key: id, Revision: held.revision, Value: []byte(strings.Join(held.digests, " ")), Expires: due})
	return nil
}

// Release ends a hold, if there is one.
func (d *Draft) Release(id string) {
	if old, found := d.state.holds.byID.remove(id); found {
		d.letGo(old)
		d.Record(raftfsm.Record{Table: raftfsm.Holds, Key: id, Deleted: true})
	}
}

func (d *Draft) letGo(held hold) {
	if d.state.holds.revisions[held.revision]--; d.state.holds.revisions[held.revision] == 0 {
		delete(d.state.holds.revisions, held.revision)
	}
	for _, digest := range held.digests {
		d.unrefer(digest)
	}
}

func (d *Draft) unrefer(digest string) {
	if d.state.holds.references[digest]--; d.state.holds.references[digest] == 0 {
		delete(d.state.holds.references, digest)
		d.Record(raftfsm.Record{Table: raftfsm.Blobs, Key: digest, Deleted: true})
	}
}

func (d *Draft) expireHolds() {
	for d.state.holds.byID.next() <= d.entry.Time {
		d.Release(d.state.holds.byID.first())
	}
}

// PutBlob stores data, whose digest is given, under a name. No data deletes the name.
func (d *Draft) PutBlob(name, digest string, data []byte) error {
	names := d.state.holds.names
	if _, named := names[name]; !named && len(data) > 0 && len(names) >= maxBlobs {
		return transport.Errorf(transport.CodeLimit, "shard %s stores %d prepared programs, which is its limit: delete some", d.state.settings.Shard, maxBlobs)
	}
	d.nameBlob(name, digest, data)
	return nil
}

// nameBlob points a name at data, whose digest is given. No data deletes the name.
func (d *Draft) nameBlob(name, digest string, data []byte) {
	h := d.state.holds
	old, replaced := h.names[name]
	if len(data) == 0 {
		delete(h.names, name)
		d.Record(raftfsm.Record{Table: raftfsm.BlobNames, Key: name, Deleted: true})
	} else {
		if h.references[digest]++; h.references[digest] == 1 {
			d.Record(raftfsm.Record{Table: raftfsm.Blobs, Key: digest, Value: data})
		}
		h.names[name] = digest
		d.Record(raftfsm.Record{Table: raftfsm.BlobNames, Key: name, Value: []byte(digest)})
	}
	if replaced {
		d.unrefer(old)
	}
}
