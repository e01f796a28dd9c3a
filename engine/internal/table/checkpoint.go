package table

import (
	"encoding/binary"
	"encoding/gob"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
)

// partWords is about how much of a table is encoded at a time.
const partWords = 1 << 14

// part is some rows of one table, in order. One of no relation and no width ends a Set.
type part struct {
	Relation intern.Relation
	Stride   int
	Rows     []byte // as bytes, since gob is slow with long lists of numbers
}

// Encode writes the tables, empty ones too, without their indexes.
func Encode(out *gob.Encoder, tables Set) error {
	var p part
	for relation, t := range tables.All() {
		p = part{relation, t.Width() + 1, p.Rows[:0]}
		for tuple, label := range t.Prefixed() {
			if len(p.Rows) >= 4*partWords {
				if err := out.Encode(p); err != nil {
					return err
				}
				p.Rows = p.Rows[:0]
			}
			for _, term := range tuple {
				p.Rows = binary.LittleEndian.AppendUint32(p.Rows, term)
			}
			p.Rows = binary.LittleEndian.AppendUint32(p.Rows, label)
		}
		if err := out.Encode(p); err != nil {
			return err
		}
	}
	return out.Encode(part{})
}

// Decode is the inverse of Encode.
func Decode(in *gob.Decoder) (Set, error) {
	var tables Draft
	var p part
	var rows Rows
	for {
		p = part{Rows: p.Rows[:0]} // gob leaves a field as it is where zero was sent
		if err := in.Decode(&p); err != nil || p.Stride == 0 {
			return tables.Freeze(), err
		}
		count := len(p.Rows) / 4
		rows.Width, rows.words = p.Stride-1, slices.Grow(rows.words[:0], count)[:count]
		if _, err := binary.Decode(p.Rows, binary.LittleEndian, rows.words); err != nil {
			return Set{}, err
		}
		t := tables.Write(p.Relation, rows.Width)
		for _, label := range rows.All() {
			t.count(Absent, label)
		}
		t.rows.Append(t.owner, rows.words)
	}
}
