package raftfsm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

func TestLogKeepsRaftsContract(t *testing.T) {
	log := openReplica(t, vfs.NewMem()).Log()
	ends := func() [2]uint64 { return [2]uint64{must(log.FirstIndex()), must(log.LastIndex())} }
	same(t, "an empty log", [2]uint64{}, ends())
	var entries []*raft.Log
	for i := range uint64(300) {
		entries = append(entries, &raft.Log{Index: i + 1, Term: 3, Type: raft.LogBarrier, Data: []byte("d"), Extensions: []byte("x"), AppendedAt: time.Unix(7, 8)})
	}
	check(t, log.StoreLogs(entries))
	check(t, log.DeleteRange(1, 255))
	check(t, log.DeleteRange(290, 300))
	same(t, "the ends", [2]uint64{256, 289}, ends())
	var got raft.Log
	check(t, log.GetLog(256, &got))
	same(t, "an entry", *entries[255], got)
	if err := log.GetLog(255, &got); err != raft.ErrLogNotFound { //nolint:errorlint // Raft compares with ==.
		t.Fatalf("a missing entry gave %v", err)
	}
	same(t, "a number never set", 0, must(log.GetUint64([]byte("n"))))
	check(t, log.SetUint64([]byte("n"), 1<<40))
	same(t, "a number", 1<<40, must(log.GetUint64([]byte("n"))))
}

func TestAnEntryWithAnOldStampIsIgnored(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	r.apply(r.next(fact("(a)")))
	for name, spoil := range map[string]func(*Entry){
		"term": func(e *Entry) { e.Term++ },
		"step": func(e *Entry) { e.Step-- },
		"base": func(e *Entry) { e.Base-- },
	} {
		e := r.next(fact("(b)"))
		if spoil(e); r.commit(e.Commands()...) {
			t.Errorf("an entry with the wrong %s took effect", name)
		}
	}
	same(t, "premises", premises{}.with(fact("(a)")), r.now())
}

func manyFacts(name string, n int) (edits []Edit) {
	for i := range n {
		edits = append(edits, fact(fmt.Sprintf("(%s %0100d)", name, i)))
	}
	return edits
}

func TestALargeEntryIsAppliedWholeOrNotAtAll(t *testing.T) {
	fs := vfs.NewMem()
	r := openReplica(t, fs)
	abandoned, wanted := r.next(manyFacts("a", 6000)...).Commands(), r.next(manyFacts("b", 6000)...).Commands()
	same(t, "pieces", 3, len(wanted))

	r.commit(abandoned[:2]...)
	if _, err := r.machine.Snapshot(); !errors.Is(err, ErrMidEntry) {
		t.Fatalf("a snapshot in mid entry gave %v", err)
	}
	r.commit(Opening())
	r.takeSnapshot()
	if r.commit(abandoned[2]) || r.commit(abandoned[0], abandoned[2]) {
		t.Fatal("an entry with a piece missing took effect")
	}

	r.commit(wanted[:2]...)
	same(t, "revision before the last piece", 0, r.State().Revision)
	r.close()
	r = openReplica(t, fs)
	r.replayLog()
	r.commit(wanted[2])
	same(t, "premises", premises{}.with(manyFacts("b", 6000)...), r.now())
}

func TestAViewNeverSeesHalfOfAnEntry(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	logs := r.append(r.next(manyFacts("a", 30000)...).Commands()...)
	go r.machine.ApplyBatch(logs)
	for revision := uint64(0); revision == 0; {
		v := must(r.View())
		stated := 0
		check(t, v.eachRow(sectionPremises, func(_ ID, d *decoder) bool {
			stated += int(d.row().Since)
			return true
		}))
		revision = v.State().Revision
		v.Close()
		same(t, "premises", 30000*int(revision), stated)
	}
	r.apply(r.next())
}

func TestLongNamesAreStoredOnce(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	edits := make([]Edit, 20000)
	for i := range edits {
		edits[i] = Edit{Context: strings.Repeat("c", 1024), Source: strings.Repeat("s", 1024), Key: fmt.Sprintf("(p %d)", i), Expires: 99}
	}
	e := r.next(edits...)
	e.Writes[0].Expiries = e.Writes[0].Edits
	r.apply(e)
	stored := 0
	check(t, scan(r.db, []byte{keyData}, func(key, value []byte) error {
		stored += len(key) + len(value)
		return nil
	}))
	if e.Size() > 30*len(edits) || stored > 100*len(edits) {
		t.Fatalf("%d facts take %d bytes in the log and %d in the store", len(edits), e.Size(), stored)
	}
	same(t, "expiries", len(edits), len(r.expiries()))
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	keys := func() (n int) {
		must(r.Reclaim(t.Context()))
		check(t, scan(r.db, []byte{keyData}, func(_, _ []byte) error { n++; return nil }))
		return n
	}
	var counts []int
	for i := range 3000 {
		e := r.next(Edit{Source: fmt.Sprint(i - 1), Key: "(p)", Removed: true}, Edit{Source: fmt.Sprint(i), Key: "(p)"})
		e.Floor, e.Time = e.Base, int64(i)
		e.Records = []Record{{Table: Replies, Key: fmt.Sprint(i), Expires: e.Time + 5}}
		if r.apply(e); i%1500 == 1499 {
			counts = append(counts, keys())
		}
	}
	// The state, two writes, the changes of the last, a premise and its place, and six replies.
	same(t, "keys", []int{12, 12}, counts)
}

func TestASnapshotReplacesEverything(t *testing.T) {
	leader, fs := openReplica(t, vfs.NewMem()), vfs.NewMem()
	follower := openReplica(t, fs)
	follower.apply(follower.next(fact("(old)")))

	e := leader.next(fact("(a)"), fact("(b)"))
	e.Records = []Record{{Table: Replies, Key: "id", Value: []byte("first")}}
	leader.apply(e)
	leader.apply(leader.next(gone("(a)")))
	leader.takeSnapshot()
	late := leader.next(fact("(c)"))
	leader.apply(late) // The snapshot is sent later, and so holds this too.
	meta, data := leader.sendSnapshot()

	spoiled := slices.Clone(data)
	spoiled[len(spoiled)/2]++
	if err := follower.installSnapshot(meta, spoiled); !errors.Is(err, ErrDamaged) {
		t.Fatalf("a damaged snapshot gave %v", err)
	}
	same(t, "premises after a failed restore", premises{}.with(fact("(old)")), follower.now())

	check(t, follower.installSnapshot(meta, data))
	follower.close() // before raft has cleared the old log
	follower = openReplica(t, fs)
	same(t, "the old log", 0, must(follower.Log().LastIndex()))
	same(t, "the mark", members, must(follower.Snapshots().List())[0].Configuration)
	follower.index = meta.Index
	if follower.commit(late.Commands()...) {
		t.Fatal("an entry that the snapshot held was applied again")
	}
	same(t, "state", leader.State(), follower.State())
	same(t, "premises", leader.now(), follower.now())
	same(t, "history", leader.at(1), follower.at(1))
	reply, _, err := follower.Record(Replies, "id")
	check(t, err)
	same(t, "a reply", "first", string(reply.Value))
}

func TestRecoverAppliesTheLogAndLeavesOneMember(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	r.apply(r.next(fact("(a)")))
	r.append(r.next(fact("(b)")).Commands()...)
	check(t, r.Recover(members.Servers[1]))
	same(t, "premises", premises{}.with(fact("(a)"), fact("(b)")), r.now())
	meta := must(r.Snapshots().List())[0]
	same(t, "members", members.Servers[1:], meta.Configuration.Servers)
	same(t, "index", 2, meta.Index)
}

func TestARestLeavesTheNextStartNoLongLogToReplay(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	logged := func() uint64 { return r.db.Metrics().WAL.Size }
	r.apply(r.next(fact("(a)")))
	short := logged()
	check(t, r.Rest())
	same(t, "a short log", short, logged())
	for i := 0; logged() < memTableBytes/2; i++ {
		r.apply(r.next(manyFacts(fmt.Sprint("p", i), 1000)...))
	}
	before := r.now()
	check(t, r.Rest())
	check(t, until(t.Context(), func() (bool, error) { return logged() <= short, nil }))
	same(t, "premises", before, r.now())
}
