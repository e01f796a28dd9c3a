package writer

import (
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/transport"
)

// settle keeps the requests' order, and takes runs of plain writes together.
func (d *Draft) settle(requests []*Request) {
	var run []*Request
	flush := func() {
		d.settleTogether(run)
		run = run[:0]
	}
	for _, r := range requests {
		if r.Write == nil {
			flush()
			r.Err = versions.Contained(func() error { return r.Change(d) })
			continue
		}
		plain := r.Write.plain()
		if !plain || r.Write.id != "" && slices.ContainsFunc(run, func(earlier *Request) bool { return earlier.Write.id == r.Write.id }) {
			flush()
		}
		switch {
		case d.redelivered(r.Write):
		case d.repeated(r):
			d.deadLetter(r)
		case plain:
			run = append(run, r)
		default:
			d.settleAlone(r)
		}
	}
	flush()
}

// settleTogether finds by bisection the writes that are refused, so that they drop out alone.
func (d *Draft) settleTogether(run []*Request) {
	if len(run) == 0 {
		return
	}
	writes := make([]engine.Write, len(run))
	for i, r := range run {
		writes[i] = r.Write.Write
	}
	var next *engine.Value
	var outcomes []engine.Outcome
	err := d.reason(func() (err error) {
		next, outcomes, err = d.apply(writes...)
		return err
	})
	switch {
	case err == nil:
		d.advance(next)
		for i, r := range run {
			d.accept(r, transport.WriteReply{Absent: outcomes[i].Absent})
		}
	case len(run) == 1:
		d.refuse(run[0], err)
	case transport.HasCode(err, transport.CodeLimit):
		// Running into a limit is slow, and bisection would do it again at every level.
		for i := range run {
			d.settleTogether(run[i : i+1])
		}
	default:
		d.settleTogether(run[:len(run)/2])
		d.settleTogether(run[len(run)/2:])
	}
}

func (d *Draft) settleAlone(r *Request) {
	var next *engine.Value
	var reply transport.WriteReply
	err := d.reason(func() (err error) {
		if r.Write.Backup != nil {
			next, err = d.restore(r.Write)
		} else {
			next, reply, err = r.Write.try(d.state.value, d.entry.Revision, d.apply)
		}
		return err
	})
	if err != nil {
		d.refuse(r, err)
		return
	}
	d.advance(next)
	d.accept(r, reply)
}

func (d *Draft) reason(f func() error) (err error) {
	d.phase("apply", func() { err = versions.Contained(f) })
	return err
}

func (d *Draft) phase(name string, f func()) {
	if d.group.Phase != nil {
		defer d.group.Phase(name)()
	}
	f()
}

func (d *Draft) advance(next *engine.Value) {
	work := next.Work()
	d.result.Work.Edits += work.Edits
	d.result.Work.Region += work.Region
	d.result.Work.Derived += work.Derived
	d.result.Work.Defeats += work.Defeats
	d.result.Work.Rounds += work.Rounds
	d.result.Work.Steps += work.Steps
	d.state.value = next
}

// accept gives a write, which d.state.value already holds, its revision and its reply.
func (d *Draft) accept(r *Request, reply transport.WriteReply) {
	d.entry.Revision++
	reply.Revision = d.entry.Revision
	if err := d.noteTTL(r.Write); err != nil {
		d.abandon(err) // The engine took the write and now cannot read it.
	}
	d.noteHeaders(r.Write)
	r.Body, r.Err = r.Write.encodeReply(d.state.value, reply, d.group.Room)
	d.remember(r)
}

func (d *Draft) refuse(r *Request, err error) {
	r.Err = err
	if r.Write.Lost == nil {
		d.remember(r)
	}
	d.deadLetter(r)
}
