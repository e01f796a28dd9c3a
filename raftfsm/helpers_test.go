package raftfsm

import (
	"io"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/raft"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
	Cleanup(func())
}

// replica drives a store as raft would.
type replica struct {
	*Store
	t           tester
	machine     raft.BatchingFSM
	index, term uint64
	closed      bool
	views       []*View
}

func openReplica(t tester, fs vfs.FS) *replica {
	t.Helper()
	store := must(Open(Options{Dir: "store", FS: fs, Owner: "a test"}))
	r := &replica{Store: store, t: t, machine: store.FSM(nil), index: must(store.Log().LastIndex()), term: 1}
	t.Cleanup(r.close)
	return r
}

func (r *replica) close() {
	if !r.closed && r.Err() == nil {
		r.closed = true
		for _, v := range r.views {
			v.Close()
		}
		check(r.t, r.Close())
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t tester, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(State{})); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// next is an entry that follows the state.
func (r *replica) next(edits ...Edit) *Entry {
	s := r.State()
	e := &Entry{Term: r.term, Step: s.Step, Base: s.Revision, Revision: s.Revision, Time: s.Time}
	return e.and(edits...)
}

// and adds a write to the entry.
func (e *Entry) and(edits ...Edit) *Entry {
	e.Revision++
	e.Writes = append(e.Writes, Write{Revision: e.Revision, Edits: pack(edits...)})
	return e
}

func pack(edits ...Edit) Edits { return Pack(slices.Values(edits)) }

func (r *replica) view() *View {
	v := must(r.View())
	r.views = append(r.views, v)
	return v
}

func (r *replica) expiries() map[ID]int64 {
	due := map[ID]int64{}
	check(r.t, r.view().Expiries(func(e Edit) bool {
		due[e.ID()] = e.Expires
		return true
	}))
	return due
}

// append stores commands in the log, without applying them.
func (r *replica) append(commands ...[]byte) (logs []*raft.Log) {
	for _, data := range commands {
		r.index++
		logs = append(logs, &raft.Log{Index: r.index, Term: r.term, Type: raft.LogCommand, Data: data})
	}
	check(r.t, r.Log().StoreLogs(logs))
	return logs
}

// commit reports whether the last command ended an entry that took effect.
func (r *replica) commit(commands ...[]byte) bool {
	results := r.machine.ApplyBatch(r.append(commands...))
	return results[len(results)-1].(Result).Applied
}

func (r *replica) apply(e *Entry) {
	r.t.Helper()
	if !r.commit(e.Commands()...) {
		r.t.Fatal("the entry was ignored")
	}
}

// replayLog offers the whole log again, as raft does after a restart.
func (r *replica) replayLog() {
	for i := must(r.Log().FirstIndex()); i > 0 && i <= r.index; i++ {
		var log raft.Log
		check(r.t, r.Log().GetLog(i, &log))
		r.machine.Apply(&log)
	}
}

// premises maps the identity of each premise to the edit that states it.
type premises map[ID]Edit

func (p premises) with(edits ...Edit) premises {
	next := premises{}
	maps.Copy(next, p)
	for _, e := range edits {
		if e.Expires = 0; e.Removed {
			delete(next, e.ID())
		} else {
			next[e.ID()] = e
		}
	}
	return next
}

func (r *replica) between(from, to uint64) (edits []Edit, err error) {
	v := must(r.View())
	defer v.Close()
	err = v.Between(from, to, func(e Edit) bool {
		edits = append(edits, e)
		return true
	})
	return edits, err
}

func (r *replica) at(revision uint64) premises {
	return premises{}.with(must(r.between(0, revision))...)
}

func (r *replica) now() premises { return r.at(r.State().Revision) }

func fact(key string) Edit { return Edit{Context: "Cx", Key: key} }

func gone(key string) Edit { return Edit{Context: "Cx", Key: key, Removed: true} }

var members = raft.Configuration{Servers: []raft.Server{{ID: "1", Address: "a:1"}, {ID: "2", Address: "b:1"}}}

// takeSnapshot marks the log's end, as raft's snapshot goroutine does.
func (r *replica) takeSnapshot() {
	snapshot := must(r.machine.Snapshot())
	sink := must(r.Snapshots().Create(1, r.index, r.term, members, 1, nil))
	check(r.t, snapshot.Persist(sink))
	check(r.t, sink.Close())
}

func (r *replica) sendSnapshot() (*raft.SnapshotMeta, []byte) {
	meta, source, err := r.Snapshots().Open(must(r.Snapshots().List())[0].ID)
	check(r.t, err)
	defer source.Close()
	data := must(io.ReadAll(source))
	same(r.t, "the snapshot's size", meta.Size, int64(len(data)))
	return meta, data
}

func (r *replica) installSnapshot(meta *raft.SnapshotMeta, data []byte) error {
	sink := must(r.Snapshots().Create(1, meta.Index, meta.Term, meta.Configuration, meta.ConfigurationIndex, nil))
	must(sink.Write(data))
	check(r.t, sink.Close())
	_, source, err := r.Snapshots().Open(sink.ID())
	check(r.t, err)
	defer source.Close()
	if err := r.machine.Restore(source); err != nil {
		return err
	}
	r.index = meta.Index
	return nil
}
