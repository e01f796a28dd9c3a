package pmap

import (
	"maps"
	"math/rand/v2"
	"testing"
)

func TestEverySnapshotKeepsItsEntries(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	snapshots, models := []Map[int, int]{{}}, []map[int]int{{}}
	for range 300 {
		from := max(0, len(snapshots)-1-random.IntN(3))
		m, model, owner := snapshots[from], maps.Clone(models[from]), NewOwner()
		for range random.IntN(60) {
			if key := random.IntN(700); random.IntN(3) == 0 {
				m.Delete(owner, key)
				delete(model, key)
			} else {
				model[key] = random.Int()
				m.Set(owner, key, model[key])
			}
		}
		snapshots, models = append(snapshots, m), append(models, model)
	}
	for i, m := range snapshots {
		if m.Len() != len(models[i]) || !maps.Equal(maps.Collect(m.All()), models[i]) {
			t.Fatalf("snapshot %d lists other entries than it was given", i)
		}
		for key := range 700 {
			want, present := models[i][key]
			if got, ok := m.Get(key); got != want || ok != present {
				t.Fatalf("snapshot %d: Get(%d) = %d, %t; want %d, %t", i, key, got, ok, want, present)
			}
		}
	}
}
