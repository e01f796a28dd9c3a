package raftfsm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestACrashLosesNothingThatWasLogged(t *testing.T) {
	seed := rand.Uint64()
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	fs, want := vfs.NewCrashableMem(), premises{}
	r := openReplica(t, fs)
	for crash := range 40 {
		for range random.IntN(6) {
			edits := []Edit{fact(fmt.Sprint(random.IntN(30))), gone(fmt.Sprint(30 + random.IntN(30))), fact(fmt.Sprint(30 + random.IntN(30)))}
			e := r.next(edits[:2]...).and(edits[2])
			e.Floor = e.Base
			r.apply(e)
			want = want.with(edits...)
			switch random.IntN(6) {
			case 0:
				r.takeSnapshot()
				check(t, r.Log().DeleteRange(0, r.index))
			case 1:
				must(r.Reclaim(t.Context()))
			}
		}
		index, state := r.index, r.State()
		fs = fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: random.IntN(2) * 50, RNG: random})
		r.close()
		r = openReplica(t, fs)
		r.index = index
		r.replayLog()
		same(t, fmt.Sprint("state after crash ", crash), state, r.State())
		same(t, fmt.Sprint("premises after crash ", crash), want, r.now())
	}
}

// crashesDuring returns the disk as a crash would have left it at some points of some work.
func crashesDuring(fs *vfs.MemFS, work func(fs vfs.FS, begin func())) (crashes []*vfs.MemFS) {
	var mu sync.Mutex
	seen := 0
	crashing := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileWrite {
			mu.Lock()
			defer mu.Unlock()
			if seen++; seen%8 == 0 || op.Kind != errorfs.OpFileWrite {
				crashes = append(crashes, fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(1, 2))}))
			}
		}
		return nil
	})}
	work(errorfs.Wrap(fs, crashing), crashing.On)
	crashing.Off()
	mu.Lock()
	defer mu.Unlock()
	return crashes
}

func TestACrashDuringALargeEntryLosesNoneOfItsHistory(t *testing.T) {
	old, fresh := manyFacts("old", 6000), manyFacts("new", 6000)
	removals := slices.Clone(old)
	for i := range removals {
		removals[i].Removed = true
	}
	var want State
	crashes := crashesDuring(vfs.NewCrashableMem(), func(fs vfs.FS, begin func()) {
		r := openReplica(t, fs)
		r.apply(r.next(old...))
		logs := r.append(r.next(slices.Concat(removals, fresh)...).and(removals[0], gone(fresh[0].Key)).Commands()...)
		begin()
		r.machine.ApplyBatch(logs)
		want = r.State()
		r.close()
	})
	resumed := 0
	for _, fs := range crashes {
		if resumed == 3 {
			break
		}
		db := must(pebble.Open("store", &pebble.Options{FS: fs, ReadOnly: true, Logger: pebbleLogger{&Store{log: slog.New(slog.DiscardHandler)}}}))
		_, halfway, err := get(db, []byte{keyProgress})
		if check(t, errors.Join(err, db.Close())); !halfway {
			continue
		}
		resumed++
		r := openReplica(t, fs)
		same(t, "state", want, r.State())
		same(t, "premises", true, maps.Equal(premises{}.with(fresh[1:]...), r.now()))
		same(t, "history", true, maps.Equal(premises{}.with(old...), r.at(1)))
		r.close()
	}
	same(t, "some crash came halfway", true, resumed > 0)
}

func TestACrashDuringARestoreLeavesTheOldStateOrTheNew(t *testing.T) {
	leader := openReplica(t, vfs.NewMem())
	leader.apply(leader.next(fact("(a)")))
	leader.apply(leader.next(manyFacts("new", 20000)...))
	leader.takeSnapshot()
	meta, data := leader.sendSnapshot()

	fs, crashes := vfs.NewCrashableMem(), make(chan *vfs.MemFS, 1000)
	crashing := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpRemove {
			crashes <- fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 95, RNG: rand.New(rand.NewPCG(1, 2))})
		}
		return nil
	})}
	follower := openReplica(t, errorfs.Wrap(fs, crashing))
	follower.apply(follower.next(fact("(a)")))
	crashing.On()
	check(t, follower.installSnapshot(meta, data))
	crashing.Off()

	seen := map[int]bool{}
	for len(crashes) > 0 {
		r := openReplica(t, <-crashes)
		r.replayLog()
		marks := len(must(r.Snapshots().List()))
		same(t, "premises", []int{1, 20001}[marks], len(r.now()))
		seen[marks] = true
		r.close()
	}
	same(t, "both outcomes", map[int]bool{0: true, 1: true}, seen)
}

func TestAFullDiskFailsTheStore(t *testing.T) {
	full := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return syscall.ENOSPC
		}
		return nil
	})}
	r := openReplica(t, errorfs.Wrap(vfs.NewMem(), full))
	full.On()
	stored := make(chan error, 1)
	go func() { stored <- r.Log().SetUint64([]byte("term"), 2) }()
	select {
	case err := <-stored:
		t.Fatalf("a write to a full disk returned %v", err)
	case <-r.Failed():
	case <-time.After(time.Minute):
		t.Fatal("the store did not fail")
	}
	if message := r.Err().Error(); !strings.Contains(message, "no space left") || !strings.Contains(message, "make room") {
		t.Fatalf("the failure does not give cause and remedy: %s", message)
	}
}

func TestADamagedStoreIsRefusedOrReadsTheSame(t *testing.T) {
	sound := vfs.NewMem()
	r := openReplica(t, sound)
	r.apply(r.next(manyFacts("in-a-table", 1000)...))
	check(t, r.db.Flush())
	r.apply(r.next(manyFacts("in-the-write-ahead-log", 1000)...))
	want := r.now()
	r.close()

	refusals := 0
	for _, name := range must(sound.List("store")) {
		path := sound.PathJoin("store", name)
		whole := must(io.ReadAll(must(sound.Open(path))))
		altered := slices.Clone(whole)
		copy(altered[len(altered)/8:], bytes.Repeat([]byte{0x55}, 16))
		for harm, content := range map[string][]byte{"deleted": nil, "emptied": {}, "cut short": whole[:len(whole)*3/4], "altered": altered} {
			fs := vfs.NewMem()
			must(vfs.Clone(sound, fs, "store", "store"))
			if check(t, fs.Remove(path)); content != nil {
				must(must(fs.Create(path, vfs.WriteCategoryUnspecified)).Write(slices.Clone(content)))
			}
			var edits []Edit
			store, err := Open(Options{Dir: "store", FS: fs, Owner: "a test"})
			if err == nil {
				r := &replica{Store: store, t: t}
				edits, err = r.between(0, store.State().Revision)
				r.close()
			}
			if err == nil {
				same(t, "the premises are whole with "+name+" "+harm, true, maps.Equal(want, premises{}.with(edits...)))
			} else if refusals++; !strings.Contains(err.Error(), "empty the directory") {
				t.Errorf("with %s %s the error gives no remedy: %v", name, harm, err)
			}
		}
	}
	same(t, "some harm was noticed", true, refusals >= 12)
}

func TestOpenRefusesWhatIsNotItsOwn(t *testing.T) {
	fs := vfs.NewMem()
	first := openReplica(t, fs)
	if _, err := Open(Options{Dir: "store", FS: fs, Owner: "a test"}); err == nil || !strings.Contains(err.Error(), "no other replica is using") {
		t.Fatalf("a store that is open gave %v", err)
	}
	first.close()
	if _, err := Open(Options{Dir: "store", FS: fs, Owner: "another"}); err == nil || !strings.Contains(err.Error(), "belongs to a test") {
		t.Fatalf("another owner's store gave %v", err)
	}
	r := openReplica(t, fs)
	check(t, r.db.Set([]byte{keyFormat}, []byte{formatVersion + 1}, pebble.Sync))
	r.close()
	if _, err := Open(Options{Dir: "store", FS: fs, Owner: "a test"}); !errors.Is(err, ErrNewerFormat) {
		t.Fatalf("a newer store gave %v", err)
	}
}
