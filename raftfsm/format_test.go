package raftfsm

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

var writeFixtures = flag.Bool("write-fixtures", false, "write the fixtures of a new format version; never rewrite an old one's")

const fixtures = "testdata/v2/"

var (
	rule         = Edit{Context: "Cx", Source: "rules", Key: "rule (implies (p ?0) (q ?0))", Spelling: "(implies (p ?x) (q ?x))", Monotonic: true}
	firstEdits   = []Edit{fact("(p A)"), fact("(p B)"), rule}
	firstExpiry  = Edit{Context: "Cx", Key: "(p B)", Expires: 99}
	firstRecords = []Record{
		{Table: Watches, Key: "Cx"},
		{Table: BlobNames, Key: "name", Value: []byte("digest")},
		{Table: Blobs, Key: "digest", Value: []byte("p cnf 0 0")},
		{Table: Headers, Key: "p", Value: []byte("who")},
		{Table: Settings, Key: "ingest", Value: []byte("stream"), Revision: 7, Time: 8},
		{Table: Holds, Key: "hold", Revision: 1, Expires: 99},
		{Table: Replies, Key: "id", Value: []byte("{}"), Expires: 99, Fingerprint: "request"},
	}
	lastPremises = premises{}.with(fact("(p B)"), rule)
)

func makeFixtures(t *testing.T) {
	store := must(Open(Options{Dir: fixtures + "store", Owner: "a test"}))
	r := &replica{Store: store, t: t, machine: store.FSM(nil), term: 1}
	defer r.close()
	e := r.next(firstEdits...)
	e.Time, e.Records = 5, firstRecords
	e.Writes[0].Author, e.Writes[0].Note, e.Writes[0].Expiries = "amy", "first", pack(firstExpiry)
	check(t, os.WriteFile(fixtures+"command", e.Commands()[0], 0o600))
	r.apply(e)
	r.apply(r.next(gone("(p A)")))
	r.takeSnapshot()
	_, snapshot := r.sendSnapshot()
	check(t, os.WriteFile(fixtures+"snapshot", snapshot, 0o600))
	check(t, os.WriteFile(fixtures+"backup", r.backup(), 0o600))
	r.append(r.next(fact("(p C)")).Commands()...)
}

func (r *replica) backup() []byte {
	var file bytes.Buffer
	check(r.t, r.view().WriteBackupWithHistory(&file))
	return file.Bytes()
}

func fixtureStore(dir string) *vfs.MemFS {
	fs := vfs.NewCrashableMem()
	must(vfs.Clone(vfs.Default, fs, dir, "store", vfs.CloneSync))
	return fs
}

func TestEveryFormatStillOpens(t *testing.T) {
	if *writeFixtures {
		makeFixtures(t)
	}
	for _, version := range []string{"v1", "v2"} {
		dir := "testdata/" + version + "/"
		t.Run(version+" store", func(t *testing.T) {
			r := openReplica(t, fixtureStore(dir+"store"))
			same(t, "premises", lastPremises, r.now())
			same(t, "history", premises{}.with(firstEdits...), r.at(1))
			same(t, "members", members, must(r.Snapshots().List())[0].Configuration)
			r.replayLog()
			same(t, "premises after the log", lastPremises.with(fact("(p C)")), r.now())
			same(t, "upgraded", version != "v1", r.State().Upgraded)
		})
		t.Run(version+" command", func(t *testing.T) {
			r := openReplica(t, vfs.NewMem())
			r.commit(must(os.ReadFile(dir + "command")))
			same(t, "premises", premises{}.with(firstEdits...), r.now())
			same(t, "a blob", firstRecords[2:3], must(r.view().Records(Blobs)))
			same(t, "a hold", firstRecords[5:6], must(r.view().Records(Holds)))
		})
		t.Run(version+" snapshot", func(t *testing.T) {
			r := openReplica(t, vfs.NewMem())
			check(t, r.installSnapshot(&raft.SnapshotMeta{Index: 2, Term: 1}, must(os.ReadFile(dir+"snapshot"))))
			same(t, "premises", lastPremises, r.now())
		})
		t.Run(version+" backup", func(t *testing.T) {
			b := must(OpenBackup(bytes.NewReader(must(os.ReadFile(dir+"backup"))), 1<<20))
			same(t, "premises", lastPremises, premises{}.with(slices.Collect(b.Premises.All())...))
			same(t, "records", firstRecords[:3], b.Records[:3])
			same(t, "revision", 2, b.Revision)
		})
	}
}

func TestFormat2KeepsWhatFormat1Lacked(t *testing.T) {
	r := openReplica(t, fixtureStore(fixtures+"store"))
	for _, want := range firstRecords {
		same(t, "a record", []Record{want}, must(r.view().Records(want.Table)))
	}
	same(t, "expiries", map[ID]int64{firstExpiry.ID(): 99}, r.expiries())
	w, _, err := r.view().Write(1)
	check(t, err)
	same(t, "the first write", "amy first 5 3", fmt.Sprint(w.Author, " ", w.Note, " ", w.Time, w.Added))
	b := must(OpenBackup(bytes.NewReader(must(os.ReadFile(fixtures+"backup"))), 1<<20))
	same(t, "a backup's records", firstRecords[:5], b.Records)
	same(t, "a backup's expiries", []Edit{firstExpiry}, slices.Collect(b.Expiries.All()))
	same(t, "a backup's history", 2, len(b.Past))
}

func unpacked(backup []byte) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(backup)))))
}

func packed(content []byte) io.Reader {
	var file bytes.Buffer
	w := must(gzip.NewWriterLevel(&file, gzip.NoCompression))
	must(w.Write(content))
	must(0, w.Close())
	return &file
}

func TestASpoiledBackupIsRefused(t *testing.T) {
	backup := must(os.ReadFile(fixtures + "backup"))
	for i := range backup {
		if _, err := OpenBackup(bytes.NewReader(backup[:i]), 1<<20); !errors.Is(err, ErrDamaged) {
			t.Fatalf("the first %d bytes gave %v", i, err)
		}
	}
	content := unpacked(backup)
	for i := range content {
		altered, want := slices.Clone(content), ErrDamaged
		if altered[i]++; i == len(backupMagic) {
			want = ErrNewerFormat
		}
		if _, err := OpenBackup(packed(altered), 1<<20); !errors.Is(err, want) {
			t.Fatalf("a change to byte %d gave %v", i, err)
		}
	}
	if _, err := OpenBackup(bytes.NewReader(backup), 100); !errors.Is(err, ErrTooLarge) {
		t.Fatalf("a backup past the limit gave %v", err)
	}
}

func TestANewerCommandIsRefused(t *testing.T) {
	if _, err := decodeCommand([]byte{formatVersion + 1, commandOpening}); !errors.Is(err, ErrNewerFormat) {
		t.Fatal(err)
	}
}

func FuzzCommand(f *testing.F) {
	f.Add(must(os.ReadFile(fixtures + "command")))
	f.Add(must(os.ReadFile("testdata/v1/command")))
	f.Add(Opening())
	f.Fuzz(func(t *testing.T, data []byte) {
		r := openReplica(t, vfs.NewMem())
		a := r.newApplier(position{})
		defer a.finish()
		_, err := (&fsm{}).command(a, &raft.Log{Index: 1, Term: 1, Data: data})
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) {
			t.Fatalf("an error of no known kind: %v", err)
		}
	})
}

func FuzzBackup(f *testing.F) {
	f.Add(unpacked(must(os.ReadFile(fixtures + "backup"))))
	f.Fuzz(func(t *testing.T, content []byte) {
		_, err := OpenBackup(packed(content), 1<<20)
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("an error of no known kind: %v", err)
		}
	})
}

// FuzzSnapshot puts any key and value in a store by way of a sound snapshot, and reads all of it.
func FuzzSnapshot(f *testing.F) {
	check(f, readFrames(bytes.NewReader(must(os.ReadFile(fixtures+"snapshot"))), snapshotMagic, "a fixture", func(_ byte, frame []byte) error {
		f.Add(slices.Clone(frame))
		return nil
	}))
	f.Fuzz(func(t *testing.T, frame []byte) {
		var snapshot bytes.Buffer
		w := newFrameWriter(&snapshot, snapshotMagic)
		check(t, errors.Join(w.write(frame), w.finish()))
		store := must(Open(Options{FS: vfs.NewMem()}))
		defer store.Close()
		r := &replica{Store: store, t: t, machine: store.FSM(nil)}
		err := r.installSnapshot(&raft.SnapshotMeta{Index: 1, Term: 1}, snapshot.Bytes())
		if err == nil {
			v := must(r.View())
			defer v.Close()
			_, err = v.Touching(0, OfRules)
			err = errors.Join(err, v.WriteBackupWithHistory(io.Discard))
		}
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNotRetained) {
			t.Fatalf("an error of no known kind: %v", err)
		}
	})
}
