package raftfsm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"
)

var anyEdit = rapid.Custom(func(t *rapid.T) Edit {
	e := Edit{
		Context: rapid.SampledFrom([]string{"A", "AB"}).Draw(t, "context"), Source: rapid.SampledFrom([]string{"", "B"}).Draw(t, "source"),
		Key: rapid.SampledFrom([]string{"p", "p\x00"}).Draw(t, "key"), Removed: rapid.Bool().Draw(t, "removed"),
	}
	if !e.Removed {
		e.Monotonic, e.Spelling = rapid.Bool().Draw(t, "monotonic"), rapid.SampledFrom([]string{"", "q"}).Draw(t, "spelling")
	}
	return e
})

func TestRetainedRevisionsReadTheSameWhateverIsReclaimed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := openReplica(t, vfs.NewMem())
		states, revisions, held := map[uint64]premises{0: {}}, []uint64{0}, map[uint64]bool{}
		for range rapid.IntRange(1, 15).Draw(t, "entries") {
			s := r.State()
			e := &Entry{Term: r.term, Step: s.Step, Base: s.Revision, Revision: s.Revision}
			switch chosen := rapid.SampledFrom(revisions).Draw(t, "revision"); {
			case rapid.Bool().Draw(t, "raise the floor"):
				e.Floor = chosen
			case held[chosen] || chosen >= s.Floor:
				e.Records = []Record{{Table: Holds, Key: fmt.Sprint(chosen), Revision: chosen, Deleted: held[chosen]}}
				held[chosen] = !held[chosen]
			}
			for range rapid.IntRange(0, 2).Draw(t, "writes") {
				edits, before := rapid.SliceOfNDistinct(anyEdit, 0, 3, Edit.ID).Draw(t, "edits"), e.Revision
				e.Revision += rapid.Uint64Range(0, 1).Draw(t, "gap")
				e.and(edits...)
				states[e.Revision], revisions = states[before].with(edits...), append(revisions, e.Revision)
			}
			r.apply(e)
			if rapid.Bool().Draw(t, "reclaim") {
				must(r.Reclaim(context.Background()))
			}
			checkRetained(t, r, states, held)
		}
		checkBackup(t, r, states)
	})
}

func checkRetained(t *rapid.T, r *replica, states map[uint64]premises, held map[uint64]bool) {
	at := r.State()
	var retained []uint64
	for revision := range at.Revision + 2 {
		if _, committed := states[revision]; committed && (revision == 0 || revision >= at.Floor || held[revision]) {
			retained = append(retained, revision)
		} else if _, err := r.between(at.Revision, revision); !errors.Is(err, ErrNotRetained) {
			t.Fatalf("revision %d, which is not retained, gave %v", revision, err)
		}
	}
	from := rapid.SampledFrom(retained).Draw(t, "from")
	for _, to := range retained {
		same(t, fmt.Sprint("from ", from, " to ", to), states[to], states[from].with(must(r.between(from, to))...))
	}
}

// checkBackup applies a backup's history to an empty store.
func checkBackup(t *rapid.T, r *replica, states map[uint64]premises) {
	b := must(OpenBackup(bytes.NewReader(r.backup()), 1<<20))
	same(t, "a backup's premises", r.now(), premises{}.with(slices.Collect(b.Premises.All())...))
	restored := openReplica(t, vfs.NewMem())
	restored.apply(&Entry{Term: 1, Revision: b.Revision, Floor: b.Floor, Writes: b.Past})
	for revision, want := range states {
		if revision >= r.State().Floor {
			same(t, fmt.Sprint("restored revision ", revision), want, restored.at(revision))
		}
	}
}

func TestTheIndexFindsTheWritesOfATopic(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	want := map[Topic][]uint64{}
	for i := range uint64(3000) {
		e, topics := Edit{Source: "load", Key: fmt.Sprintf("(common %d)", i)}, []Topic{OfSource("load"), OfPredicate("common")}
		switch i % 500 {
		case 1:
			e, topics = Edit{Source: "hr", Key: fmt.Sprintf("(not (|rare one| %d))", i)}, []Topic{OfSource("hr"), OfPredicate("rare one")}
		case 2:
			e = Edit{Key: fmt.Sprint("rule ", i), Spelling: "(implies (and (|rare one| ?x) (unknown (guard ?x))) (head ?x))"}
			topics = []Topic{OfRules, OfPredicate("rare one"), OfPredicate("guard"), OfPredicate("head")}
		}
		r.apply(r.next(e))
		for _, topic := range topics {
			want[topic] = append(want[topic], i+1)
		}
		if i%100 == 0 {
			check(t, r.Index(t.Context()))
		}
	}
	v := r.view()
	if indexed := must(v.indexed()); indexed == 0 || indexed == 3000 {
		t.Fatalf("the index ends at %d, so either it or the writes after it go untested", indexed)
	}
	for topic, revisions := range want {
		same(t, fmt.Sprint(topic), revisions, must(v.Touching(0, topic)).ToArray())
		same(t, fmt.Sprint(topic, " later"), revisions[2:], must(v.Touching(revisions[1], topic)).ToArray())
	}
	if each := must(v.HistoryBytes()) / 3000; each > 100 {
		t.Fatalf("a write of one fact takes %d bytes of history", each)
	}
}

func TestTimesAndSizesFindTheirRevisions(t *testing.T) {
	r := openReplica(t, vfs.NewMem())
	for i, time := range []int64{10, 20, 15, 30, 40} { // A new leader's clock can be behind.
		e := r.next(fact(fmt.Sprint(i)))
		e.Time, e.Writes[0].Author = time, fmt.Sprint("author ", i+1)
		r.apply(e)
	}
	v := r.view()
	for time, want := range map[int64]uint64{9: 0, 10: 1, 19: 1, 20: 3, 39: 4, 99: 5} {
		same(t, fmt.Sprint("the revision at ", time), want, must(v.RevisionAt(time)))
	}
	size := must(v.HistoryBytes())
	for limit, want := range map[uint64]uint64{size: 0, size - 1: 1, size / 2: 3, 0: 5} {
		same(t, fmt.Sprint("the floor within ", limit), want, must(v.FloorWithin(limit)))
	}

	e := r.next(gone("0"))
	e.Floor = 6
	r.apply(e)
	must(r.Reclaim(t.Context()))
	author := func(revision uint64) string {
		w, _, err := r.view().Write(revision)
		check(t, err)
		return w.Author
	}
	same(t, "the oldest time", 40, must(r.view().Oldest()))
	same(t, "authors below the floor", []string{"", "author 2"}, []string{author(1), author(2)})
}

func TestErasingLeavesNothingInAnyFile(t *testing.T) {
	// Compression could hide a secret that shared letters with its neighbours.
	secrets := map[string]string{"fact": "QZXJKVWY", "source": "MNBHGFDU", "note": "7391#%&8", "first": "!$*+=^~@"}
	for _, settled := range []bool{false, true} {
		fs := vfs.NewMem()
		r := openReplica(t, fs)
		edits := []Edit{{Source: secrets["source"], Key: "(p " + secrets["fact"] + ")"}, fact("(" + secrets["first"] + ")")}
		e := r.next(append(manyFacts("kept", 100), edits...)...)
		e.Writes[0].Note = secrets["note"]
		r.apply(e)
		check(t, r.db.Flush())
		old := must(r.View())
		edits[0].Removed, edits[1].Removed = true, true
		r.apply(r.next(edits...))
		e = r.next(fact("(later)"))
		e.Floor, e.Forget = e.Base, true
		r.apply(e)
		r.takeSnapshot()
		check(t, r.Log().DeleteRange(0, r.index))
		if settled { // A view keeps deleted keys in the lowest tables, which nothing then overlaps.
			must(r.Reclaim(t.Context()))
			check(t, r.db.Compact(t.Context(), []byte{0}, []byte{0xff}, false))
		}
		old.Close()
		same(t, "secrets before", len(secrets), len(found(fs, secrets)))
		check(t, r.Erase(t.Context(), r.State().Forgets))
		same(t, "secrets after", map[string]string{}, found(fs, secrets))
		r.close()
		r = openReplica(t, fs)
		same(t, "erased", 1, must(r.Erased()))
		same(t, "premises", 101, len(r.now()))
	}
}

// found maps the secrets that are in some file to its name.
func found(fs vfs.FS, secrets map[string]string) map[string]string {
	where := map[string]string{}
	for _, name := range must(fs.List("store")) {
		file, err := fs.Open(fs.PathJoin("store", name))
		if err != nil {
			continue
		}
		content := string(must(io.ReadAll(file)))
		for what, secret := range secrets {
			if strings.Contains(content, secret) {
				where[what] = name
			}
		}
		must(0, file.Close())
	}
	return where
}
