package raftfsm

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

var writeFixtures = flag.Bool("write-fixtures", false, "write the fixtures of a new format version; never rewrite an old one's")

const fixtures = "testdata/v1/"

var (
	rule         = Edit{Context: "Cx", Source: "rules", Key: "(implies (p ?0) (q ?0))", Spelling: "(implies (p ?x) (q ?x))", Monotonic: true}
	firstEdits   = []Edit{fact("(p A)"), fact("(p B)"), rule}
	firstRecords = []Record{
		{Table: Expiries, Key: "premise", Expires: 99},
		{Table: Watches, Key: "Cx"},
		{Table: BlobNames, Key: "name", Value: []byte("digest")},
		{Table: Blobs, Key: "digest", Value: []byte("p cnf 0 0")},
		{Table: Holds, Key: "hold", Revision: 1, Expires: 99},
		{Table: Replies, Key: "id", Value: []byte("{}"), Expires: 99},
	}
	lastPremises = premises{}.with(fact("(p B)"), rule)
)

func makeFixtures(t *testing.T) {
	store := must(Open(Options{Dir: fixtures + "store", Owner: "a test"}))
	r := &replica{Store: store, t: t, machine: store.FSM(unobserved{}), term: 1}
	defer r.close()
	e := r.next(firstEdits...)
	e.Records = firstRecords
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
	v := must(r.View())
	defer v.Close()
	var file bytes.Buffer
	check(r.t, v.WriteBackup(&file))
	return file.Bytes()
}

func TestVersion1StillOpens(t *testing.T) {
	if *writeFixtures {
		makeFixtures(t)
	}
	t.Run("store", func(t *testing.T) {
		fs := vfs.NewMem()
		must(vfs.Clone(vfs.Default, fs, fixtures+"store", "store"))
		r := openReplica(t, fs)
		same(t, "premises", lastPremises, r.now())
		same(t, "history", premises{}.with(firstEdits...), r.at(1))
		same(t, "members", members, must(r.Snapshots().List())[0].Configuration)
		r.replayLog()
		same(t, "premises after the log", lastPremises.with(fact("(p C)")), r.now())
	})
	t.Run("command", func(t *testing.T) {
		r := openReplica(t, vfs.NewMem())
		r.commit(must(os.ReadFile(fixtures + "command")))
		same(t, "premises", premises{}.with(firstEdits...), r.now())
		for _, want := range firstRecords {
			got, _, err := r.Record(want.Table, want.Key)
			check(t, err)
			same(t, "a record", want, got)
		}
	})
	t.Run("snapshot", func(t *testing.T) {
		r := openReplica(t, vfs.NewMem())
		check(t, r.installSnapshot(&raft.SnapshotMeta{Index: 2, Term: 1}, must(os.ReadFile(fixtures+"snapshot"))))
		same(t, "premises", lastPremises, r.now())
	})
	t.Run("backup", func(t *testing.T) {
		content := must(ReadBackup(bytes.NewReader(must(os.ReadFile(fixtures+"backup"))), 1<<20))
		same(t, "premises", lastPremises, premises{}.with(content.Edits...))
		same(t, "records", firstRecords[:4], content.Records)
		same(t, "revision", 2, content.Revision)
	})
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
		if _, err := ReadBackup(bytes.NewReader(backup[:i]), 1<<20); !errors.Is(err, ErrDamaged) {
			t.Fatalf("the first %d bytes gave %v", i, err)
		}
	}
	content := unpacked(backup)
	for i := range content {
		altered, want := slices.Clone(content), ErrDamaged
		if altered[i]++; i == len(backupMagic) {
			want = ErrNewerFormat
		}
		if _, err := ReadBackup(packed(altered), 1<<20); !errors.Is(err, want) {
			t.Fatalf("a change to byte %d gave %v", i, err)
		}
	}
	if _, err := ReadBackup(bytes.NewReader(backup), 100); !errors.Is(err, ErrTooLarge) {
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
	f.Add(Opening())
	f.Fuzz(func(t *testing.T, data []byte) {
		entry, err := new(fsm).gather(&raft.Log{Data: data})
		if entry != nil && err == nil {
			same(t, "the entry, written and read again", entry, must(decodeEntry(entry.encode())))
		}
	})
}

func FuzzBackup(f *testing.F) {
	f.Add(unpacked(must(os.ReadFile(fixtures + "backup"))))
	f.Fuzz(func(t *testing.T, content []byte) {
		_, err := ReadBackup(packed(content), 1<<20)
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("an error of no known kind: %v", err)
		}
	})
}

// FuzzSnapshot puts any key and value in a store by way of a sound snapshot, and reads all of it.
func FuzzSnapshot(f *testing.F) {
	check(f, readFrames(bytes.NewReader(must(os.ReadFile(fixtures+"snapshot"))), snapshotMagic, "a fixture", func(frame []byte) error {
		f.Add(slices.Clone(frame))
		return nil
	}))
	f.Fuzz(func(t *testing.T, frame []byte) {
		var snapshot bytes.Buffer
		w := newFrameWriter(&snapshot, snapshotMagic)
		check(t, errors.Join(w.write(frame), w.finish()))
		store := must(Open(Options{FS: vfs.NewMem()}))
		defer store.Close()
		r := &replica{Store: store, t: t, machine: store.FSM(unobserved{})}
		err := r.installSnapshot(&raft.SnapshotMeta{Index: 1, Term: 1}, snapshot.Bytes())
		if err == nil {
			v := must(r.View())
			defer v.Close()
			_, err = v.Since(v.State().Floor)
			err = errors.Join(err, v.WriteBackup(io.Discard))
		}
		if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNotRetained) {
			t.Fatalf("an error of no known kind: %v", err)
		}
	})
}
