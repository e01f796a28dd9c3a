package fixpoint

import (
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// workspace is the part of a pass that the next one can use again. A small write would otherwise spend much of its time making it.
type workspace struct {
	relations map[intern.Relation]*relation
	agendas   map[int]*agenda
	runners   map[runnerKey]*runner

	idleRelations []*relation
	idleRunners   []*join.Runner
	idleRows      []*table.Rows
	idleAgendas   []*agenda
}

var workspaces = sync.Pool{New: func() any {
	return &workspace{relations: map[intern.Relation]*relation{}, agendas: map[int]*agenda{}, runners: map[runnerKey]*runner{}}
}}

// Only what is small is kept, since clearing a map costs what it once held.
const (
	keptRelations = 16
	keptWords     = 1024
)

func take[T any](idle *[]*T) (item *T) {
	last := len(*idle) - 1
	if last < 0 {
		return new(T)
	}
	item, *idle = (*idle)[last], (*idle)[:last]
	return item
}

// newRows returns an empty batch, which its last user should recycle.
func (w *workspace) newRows(width int) *table.Rows {
	rows := take(&w.idleRows)
	rows.Width = width
	return rows
}

func (w *workspace) recycle(rows *table.Rows) {
	if rows.Room() <= keptWords && len(w.idleRows) < keptRelations {
		rows.Clear()
		w.idleRows = append(w.idleRows, rows)
	}
}

// release ends a pass whose runners have retired.
func (p *pass) release() {
	w := p.workspace
	if p.workspace = nil; len(w.relations)+len(w.agendas) > 2*keptRelations {
		return
	}
	for _, r := range w.relations {
		*r = relation{offers: emptied(r.offers), retry: emptied(r.retry), doubted: emptied(r.doubted), buffer: table.Sink{Rows: emptied(r.buffer.Rows)}}
		w.idleRelations = append(w.idleRelations, r)
	}
	for _, a := range w.agendas {
		clear(a.inputs)
		clear(a.doubts)
		*a = agenda{relations: a.relations[:0], inputs: a.inputs[:0], doubted: a.doubted[:0], doubts: a.doubts}
		w.idleAgendas = append(w.idleAgendas, a)
	}
	clear(w.relations)
	clear(w.agendas)
	workspaces.Put(w)
}

func emptied(rows table.Rows) table.Rows {
	if rows.Room() > keptWords {
		return table.Rows{Width: rows.Width}
	}
	rows.Clear()
	return rows
}
