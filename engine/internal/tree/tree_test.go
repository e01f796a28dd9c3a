package tree

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type key = [3]uint32

type version struct {
	tree Tree
	want map[key]uint32
}

// history grows a tree, shrinks it to nothing and grows it again, keeping every version.
func history(rng *rand.Rand, width int) []version {
	tree, want := New(width), map[key]uint32{}
	span := []uint32{1, 9000, 110, 24}[width]
	var versions []version
	for round := range 36 {
		owner := NewOwner()
		var cursor Cursor
		for range 1 << rng.IntN(13) {
			var k key
			for i := range width {
				k[i] = rng.Uint32N(span)
			}
			_, present := cursor.Find(&tree, k[:width])
			if present && rng.IntN(4) == 0 {
				tree.Delete(owner, k[:width])
				delete(want, k)
			} else {
				want[k] = rng.Uint32N(3)
				tree.Put(owner, k[:width], want[k])
			}
		}
		mergeSome(rng, &tree, owner, span, want)
		if round >= 20 && round < 26 {
			for _, k := range sortedKeys(want) {
				if round == 25 || rng.IntN(2) == 0 {
					tree.Delete(owner, k[:width])
					delete(want, k)
				}
			}
		}
		versions = append(versions, version{tree, maps.Clone(want)})
	}
	return versions
}

// mergeSome offers a batch of keys, scattered or close together, and takes some of them.
func mergeSome(rng *rand.Rand, tree *Tree, owner Owner, span uint32, want map[key]uint32) {
	width, offered := tree.Width(), map[key]uint32{}
	first, reach := rng.Uint32N(span), 1+rng.Uint32N(span)>>rng.IntN(6)
	for range 1 << rng.IntN(12) {
		var k key
		for i := range width {
			k[i] = rng.Uint32N(span)
		}
		if width > 0 {
			k[0] = first + k[0]%reach
		}
		offered[k] = rng.Uint32N(4)
	}
	var rows, taken []uint32
	for _, k := range sortedKeys(offered) {
		rows = append(append(rows, k[:width]...), offered[k])
	}
	changed := tree.Merge(owner, rows, func(row []uint32, was uint32) uint32 {
		var k key
		copy(k[:], row[:width])
		if had, present := want[k]; present != (was != None) || present && had != was {
			panic(fmt.Sprintf("a merge found %d at %v, which holds %d, %t", was, k, had, present))
		}
		if row[width] == 3 || row[width] == was {
			return was
		}
		want[k], taken = row[width], append(taken, row...)
		return row[width]
	})
	if !slices.Equal(changed, taken) {
		panic(fmt.Sprintf("a merge returned %v for the changed rows %v", changed, taken))
	}
}

func sortedKeys(m map[key]uint32) []key {
	return slices.SortedFunc(maps.Keys(m), func(a, b key) int { return slices.Compare(a[:], b[:]) })
}

func TestEveryVersionAgreesWithAMap(t *testing.T) {
	for width := range 4 {
		rng := rand.New(rand.NewPCG(1, uint64(width)))
		for _, v := range history(rng, width) {
			if v.tree.Len() != len(v.want) {
				t.Fatalf("width %d: %d rows, want %d", width, v.tree.Len(), len(v.want))
			}
			keys := sortedKeys(v.want)
			var cursor Cursor
			for range 20 {
				probe := key{rng.Uint32N(30), rng.Uint32N(30), rng.Uint32N(30)}
				prefix := probe[:rng.IntN(width+1)]
				var want []uint32
				for _, k := range keys {
					if hasPrefix(k[:], prefix) {
						want = append(append(want, k[:width]...), v.want[k])
					}
				}
				if got := allUnder(&cursor, &v.tree, prefix); !slices.Equal(got, want) {
					t.Fatalf("width %d, prefix %v: got %v, want %v", width, prefix, got, want)
				}
			}
		}
	}
}

func TestAppendingInPartsGivesTheSameRows(t *testing.T) {
	for width := range 4 {
		rng := rand.New(rand.NewPCG(3, uint64(width)))
		for _, v := range history(rng, width)[10:20] {
			built := New(width)
			for keys := range slices.Chunk(sortedKeys(v.want), 1+rng.IntN(300)) {
				var rows []uint32
				for _, k := range keys {
					rows = append(append(rows, k[:width]...), v.want[k])
				}
				built.Append(NewOwner(), rows)
			}
			Diff(&v.tree, &built, func(key []uint32, was, now uint32) { t.Fatalf("width %d: %v is %d, want %d", width, key, now, was) })
			for k, want := range v.want {
				if got, found := built.Get(k[:width]); !found || got != want || built.Len() != len(v.want) {
					t.Fatalf("width %d: %v is %d, %t among %d rows; want %d among %d", width, k, got, found, built.Len(), want, len(v.want))
				}
			}
		}
	}
}

func TestDiffTurnsOneVersionIntoAnother(t *testing.T) {
	for width := range 4 {
		rng := rand.New(rand.NewPCG(2, uint64(width)))
		versions := history(rng, width)
		for i, from := range versions {
			for _, to := range []version{versions[(i+1)%len(versions)], versions[rng.IntN(len(versions))]} {
				got := maps.Clone(from.want)
				Diff(&from.tree, &to.tree, func(words []uint32, was, now uint32) {
					var k key
					copy(k[:], words)
					if had, ok := got[k]; was == now || ok != (was != None) || ok && had != was {
						t.Fatalf("width %d: %v went from %d to %d, but held %d, %t", width, k, was, now, had, ok)
					}
					if got[k] = now; now == None {
						delete(got, k)
					}
				})
				if !maps.Equal(got, to.want) {
					t.Fatalf("width %d: the difference from version %d is incomplete", width, i)
				}
			}
		}
	}
}

func TestACursorWithADirectoryFindsWhatAPlainOneDoes(t *testing.T) {
	for width := 1; width < 4; width++ {
		for _, spread := range []uint32{1, 1000} { // a bucket for each first word, or for many
			rng, tree, owner := rand.New(rand.NewPCG(4, uint64(width))), New(width), NewOwner()
			some := func() []uint32 {
				k := key{5 + rng.Uint32N(1+rng.Uint32N(900))*spread, rng.Uint32N(200), rng.Uint32N(3)}
				return k[:width]
			}
			quick, served := Cursor{Directories: &Directories{}}, 0
			for range 3 {
				for range 3000 {
					tree.Put(owner, some(), rng.Uint32N(9))
				}
				for range 4000 {
					probe := some()
					probe[0] -= rng.Uint32N(8) / 7
					value, found := quick.Find(&tree, probe)
					if want, present := tree.Get(probe); value != want || found != present {
						t.Fatalf("%v is %d, %t; want %d, %t", probe, value, found, want, present)
					}
					if quick.directory.isOf(&tree) {
						served++
					}
					prefix := probe[:1+rng.IntN(width)]
					if got, want := allUnder(&quick, &tree, prefix), allUnder(&Cursor{}, &tree, prefix); !slices.Equal(got, want) {
						t.Fatalf("prefix %v: got %v, want %v", prefix, got, want)
					}
				}
			}
			if served == 0 {
				t.Errorf("width %d: no search used a directory", width)
			}
		}
	}
}

func allUnder(cursor *Cursor, tree *Tree, prefix []uint32) (rows []uint32) {
	for run := cursor.Seek(tree, prefix); len(run) > 0; run = cursor.More(prefix) {
		rows = append(rows, run...)
	}
	return rows
}
