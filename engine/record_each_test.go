package engine_test

import (
	"fmt"
	"iter"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestRecordEachGivesTheEditsOfEachWriteAlone(t *testing.T) {
	pool, err := sentence.ParseAll(`(p A) (p B) (q) (genl p r) (genlCx Cx Cy) (not (p A)) (set/monotonic (p A)) (except (p B))
		(implies (p ?x) (s ?x)) (implies (p ?y) (s ?y))`)
	if err != nil {
		t.Fatal(err)
	}
	spelled := func(edits iter.Seq[engine.Edit]) (texts []string) {
		for e := range edits {
			texts = append(texts, fmt.Sprint(e))
		}
		return slices.Sorted(slices.Values(texts))
	}
	sentences := rapid.SliceOfN(rapid.SampledFrom(pool), 0, 3)
	write := rapid.Custom(func(t *rapid.T) engine.Write {
		return engine.Write{
			Assert: sentences.Draw(t, "assert"), Retract: sentences.Draw(t, "retract"),
			Source: rapid.SampledFrom([]string{"", "a"}).Draw(t, "source"), Context: rapid.SampledFrom([]string{"", "Cx"}).Draw(t, "context"),
			Strength: rapid.SampledFrom([]engine.Class{engine.Default, engine.Monotonic}).Draw(t, "strength"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		writes, value := rapid.SliceOfN(write, 10, 30).Draw(t, "writes"), engine.New(engine.Options{})
		_, _, edits, err := value.RecordEach(writes...)
		for i := 0; i < len(writes) && err == nil; i++ {
			before := value
			if value, _, err = value.Record(writes[i]); err == nil && !slices.Equal(spelled(value.Edits(before)), spelled(edits[i])) {
				t.Fatalf("write %d: got %v, want %v", i, spelled(edits[i]), spelled(value.Edits(before)))
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkRecordEach(b *testing.B) {
	value, writes, stated := engine.New(engine.Options{}), make([]engine.Write, 50), 0
	for b.Loop() {
		for i := range writes {
			stated++
			writes[i] = engine.Write{Assert: []sentence.Expr{sentence.Literal("down", sentence.Symbol(fmt.Sprint("host", stated)))}}
		}
		next, _, edits, err := value.RecordEach(writes...)
		if err != nil {
			b.Fatal(err)
		}
		for _, each := range edits {
			if len(slices.Collect(each)) != 1 {
				b.Fatal("a write has not one edit")
			}
		}
		value = next
	}
}
