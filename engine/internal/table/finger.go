package table

import "github.com/tenet-kb/tenet/engine/internal/tree"

// Finger keeps a place in a table, and so is quickest on tuples that come in order. The zero Finger is ready.
type Finger struct{ cursor tree.Cursor }

// Get is t.Get.
func (f *Finger) Get(t *Table, tuple []uint32) Label {
	if label, found := f.cursor.Find(t.primary(), tuple); found {
		return label
	}
	return Absent
}

// Best is the best label of the tuples that start with prefix, or Absent.
func (f *Finger) Best(t *Table, prefix []uint32) Label {
	best, rows := Absent, t.primary()
	for run := f.cursor.Seek(rows, prefix); len(run) > 0; run = f.cursor.More(prefix) {
		for at := rows.Width(); at < len(run); at += rows.Width() + 1 {
			best = min(best, run[at])
		}
	}
	return best
}
