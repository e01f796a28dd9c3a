package shard

import (
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

// settle keeps the jobs' order, and takes runs of plain writes together.
func (w *writer) settle(jobs []*job) {
	var run []*job
	flush := func() {
		w.settleTogether(run)
		run = run[:0]
	}
	for _, j := range jobs {
		if j.write == nil {
			flush()
			j.err = contained(func() error { return j.change(w) })
			continue
		}
		plain := j.write.plain()
		if !plain || j.write.id != "" && slices.ContainsFunc(run, func(earlier *job) bool { return earlier.write.id == j.write.id }) {
			flush()
		}
		switch {
		case w.redelivered(j.write):
		case w.repeated(j):
			w.deadLetter(j)
		case plain:
			run = append(run, j)
		default:
			w.settleAlone(j)
		}
	}
	flush()
}

// settleTogether finds by bisection the writes that are refused, so that they drop out alone.
func (w *writer) settleTogether(run []*job) {
	if len(run) == 0 {
		return
	}
	writes := make([]engine.Write, len(run))
	for i, j := range run {
		writes[i] = j.write.Write
	}
	var next *engine.Value
	var outcomes []engine.Outcome
	err := w.reason(func() (err error) {
		next, outcomes, err = w.apply(writes...)
		return err
	})
	switch {
	case err == nil:
		w.advance(next)
		for i, j := range run {
			w.accept(j, transport.WriteReply{Absent: outcomes[i].Absent})
		}
	case len(run) == 1:
		w.refuse(run[0], err)
	case transport.HasCode(err, transport.CodeLimit):
		// Running into a limit is slow, and bisection would do it again at every level.
		for i := range run {
			w.settleTogether(run[i : i+1])
		}
	default:
		w.settleTogether(run[:len(run)/2])
		w.settleTogether(run[len(run)/2:])
	}
}

func (w *writer) settleAlone(j *job) {
	var next *engine.Value
	var reply transport.WriteReply
	err := w.reason(func() (err error) {
		if j.write.backup != nil {
			next, err = w.restore(j.write)
		} else {
			next, reply, err = j.write.try(w.value, w.entry.Revision, w.apply)
		}
		return err
	})
	if err != nil {
		w.refuse(j, err)
		return
	}
	w.advance(next)
	w.accept(j, reply)
}

func (w *writer) reason(f func() error) (err error) {
	w.phase("apply", func() { err = contained(f) })
	return err
}

func (w *writer) phase(name string, f func()) {
	_, span := startPhase(w.trace, "shard.settle."+name)
	defer span.End()
	f()
}

func (w *writer) advance(next *engine.Value) {
	work := next.Work()
	w.work.Edits += work.Edits
	w.work.Region += work.Region
	w.work.Derived += work.Derived
	w.work.Defeats += work.Defeats
	w.work.Rounds += work.Rounds
	w.work.Steps += work.Steps
	w.value = next
}

// accept gives a write, which w.value already holds, its revision and its reply.
func (w *writer) accept(j *job, reply transport.WriteReply) {
	w.entry.Revision++
	reply.Revision = w.entry.Revision
	if err := w.noteTTL(j.write); err != nil {
		w.abandon(err) // The engine took the write and now cannot read it.
	}
	j.reply, j.err = j.write.encodeReply(w.value, reply, w.room())
	w.remember(j)
}

func (w *writer) refuse(j *job, err error) {
	j.err = err
	if j.write.lost == nil {
		w.remember(j)
	}
	w.deadLetter(j)
}
