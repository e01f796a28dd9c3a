package writer

import (
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// settle keeps the requests' order, and takes runs of plain writes together.
func (d *Draft) settle(requests []*Request) {
	var waiting []*Request
	flush := func() {
		d.settleTogether(waiting)
		waiting = waiting[:0]
	}
	for _, r := range requests {
		if r.Write == nil {
			flush()
			r.Err = versions.Contained(func() error { return r.Change(d) })
			continue
		}
		plain := r.Write.plain()
		if !plain || r.Write.id != "" && slices.ContainsFunc(waiting, func(earlier *Request) bool { return earlier.Write.id == r.Write.id }) {
			flush()
		}
		switch {
		case d.redelivered(r.Write):
		case d.repeated(r):
			d.deadLetter(r)
		case plain:
			waiting = append(waiting, r)
		default:
			d.settleAlone(r)
		}
	}
	flush()
}

// settleTogether finds by bisection the writes that are refused, so that they drop out alone.
func (d *Draft) settleTogether(requests []*Request) {
	if len(requests) == 0 {
		return
	}
	together := &run{draft: d, logged: make([]raftfsm.Write, len(requests))}
	writes := make([]engine.Write, len(requests))
	for i, r := range requests {
		writes[i], together.logged[i] = r.Write.Write, r.Write.logged()
	}
	var next *engine.Value
	var outcomes []engine.Outcome
	err := d.reason(func() (err error) {
		next, outcomes, err = together.apply(writes...)
		return err
	})
	switch {
	case err == nil:
		together.finish(next)
		for i, r := range requests {
			d.accept(r, together.logged[i], transport.WriteReply{Absent: outcomes[i].Absent})
		}
	case len(requests) == 1:
		d.refuse(requests[0], err)
	case transport.HasCode(err, transport.CodeLimit):
		// Running into a limit is slow, and bisection would do it again at every level.
		for i := range requests {
			d.settleTogether(requests[i : i+1])
		}
	default:
		d.settleTogether(requests[:len(requests)/2])
		d.settleTogether(requests[len(requests)/2:])
	}
}

func (d *Draft) settleAlone(r *Request) {
	if r.Write.Backup != nil {
		d.restore(r)
		return
	}
	alone := &run{draft: d, logged: []raftfsm.Write{r.Write.logged()}}
	var next *engine.Value
	var reply transport.WriteReply
	err := d.reason(func() (err error) {
		next, reply, err = r.Write.try(d.state.value, d.entry.Revision, alone.apply)
		return err
	})
	if err != nil {
		d.refuse(r, err)
		return
	}
	alone.finish(next)
	d.accept(r, alone.logged[0], reply)
}

// logged is what history keeps of a write, besides its edits.
func (wr *Write) logged() raftfsm.Write {
	return raftfsm.Write{Source: sentence.Symbol(wr.Source).Text(), Author: wr.request.Author, Note: wr.request.Note}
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
func (d *Draft) accept(r *Request, logged raftfsm.Write, reply transport.WriteReply) {
	if err := d.noteExpiries(&logged, r.Write); err != nil {
		d.abandon(err) // The engine took the write and now cannot read it.
	}
	d.noteHeaders(r.Write)
	d.log(logged)
	reply.Revision = d.entry.Revision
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
