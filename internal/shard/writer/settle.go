package writer

import (
	"cmp"
	"context"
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
		d.settleTogether(waiting, true)
		waiting = waiting[:0]
	}
	for _, r := range requests {
		if r.Write == nil {
			flush()
			r.Err = versions.Contained(func() error { return r.Change(d) })
			continue
		}
		r.Write.Guard = cmp.Or(r.Write.Guard, d.state.settings.Guard)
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

// settleTogether has the writes that are refused, or open doubts, drop out alone.
func (d *Draft) settleTogether(requests []*Request, onTrial bool) {
	if len(requests) < 2 {
		for _, r := range requests {
			d.settleAlone(r)
		}
		return
	}
	switch accepted, slow := d.acceptTogether(requests, onTrial); {
	case accepted:
	case slow: // Bisection would run into the limit again at every level.
		d.settleOneByOne(requests)
	default:
		d.settleTogether(requests[:len(requests)/2], onTrial)
		d.settleTogether(requests[len(requests)/2:], onTrial)
	}
}

// settleOneByOne goes on until a write explains why they were slow together.
func (d *Draft) settleOneByOne(requests []*Request) {
	for i, r := range requests {
		steps := d.result.Work.Steps
		d.settleAlone(r)
		if heavy := d.result.Work.Steps-steps > heavySteps; heavy || stopped(r.Err) {
			d.settleTogether(requests[i+1:], !heavy)
			return
		}
	}
}

func stopped(err error) bool {
	return transport.HasCode(err, transport.CodeLimit) || transport.HasCode(err, transport.CodeUnavailable)
}

// acceptTogether accepts all the writes, or does nothing.
func (d *Draft) acceptTogether(requests []*Request, onTrial bool) (accepted, slow bool) {
	limits := requests[0].Limits // Plain writes ask for no budget, so all have the same.
	if onTrial {
		limits = engine.Limits{Budget: trial, Patience: engine.DefaultPatience}
	}
	bounds, release := d.bind(limits, requests...)
	defer release()
	together := d.newRun(bounds, requests...)
	writes := make([]engine.Write, len(requests))
	for i, r := range requests {
		writes[i] = r.Write.at(d.group.Now, bounds.stop)
	}
	var next *engine.Value
	var outcomes []engine.Outcome
	var doubts []engine.Violation
	err := d.reason(bounds, func() (err error) {
		next, outcomes, err = together.apply(writes...)
		for i := 0; err == nil && i < len(requests); i++ {
			wr := together.writes[i]
			wr.follows = i > 0
			_, _, err = wr.vet(d.state.value, next, together.bound)
			wr.follows = false
		}
		if err == nil && slices.ContainsFunc(together.writes, (*Write).hearsDoubts) {
			doubts, _ = next.OpenedDoubts(together.bound(d.state.value), 1) // Without strict they are only advice.
		}
		return err
	})
	if err != nil || len(doubts) > 0 {
		return false, stopped(err)
	}
	together.finish(next)
	for i, r := range requests {
		d.accept(r, together.logged[i], transport.WriteReply{Absent: outcomes[i].Absent})
	}
	return true, false
}

func (d *Draft) settleAlone(r *Request) {
	bounds, release := d.bind(r.Limits, r)
	defer release()
	if r.Write.Backup != nil {
		d.restore(r, bounds)
		return
	}
	alone := d.newRun(bounds, r)
	var next *engine.Value
	var reply transport.WriteReply
	err := d.reason(bounds, func() (err error) {
		if err := d.checkUnstored(r.Write.exact); err != nil {
			return err
		}
		next, reply, err = r.Write.try(attempt{
			value: d.state.value, revision: d.entry.Revision, write: r.Write.at(d.group.Now, bounds.stop), bound: alone.bound, apply: alone.apply,
		})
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
	logged := raftfsm.Write{Source: sentence.Symbol(wr.Source).Text(), Author: wr.request.Author, Note: wr.request.Note, Renews: wr.request.TTL > 0}
	if wr.exact != nil {
		logged.Kind, logged.Reverts = raftfsm.Revert, wr.exact.reverts
	}
	return logged
}

// reason does work that may be refused, unless it has been given up already.
func (d *Draft) reason(b bounds, f func() error) (err error) {
	if b.ctx.Err() != nil {
		return context.Cause(b.ctx)
	}
	terms := d.state.value.TermBytes()
	d.phase("apply", func() { err = versions.Contained(f) })
	if err != nil {
		d.state.waste += d.state.value.TermBytes() - terms
	}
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
	d.log(logged)
	reply.Revision = d.entry.Revision
	d.noteHeaders(r.Write)
	r.Body, r.Err = r.Write.encodeReply(d.state.value.Within(d.context(), adviceLimits), reply, d.group.Room)
	d.remember(r)
}

func (d *Draft) refuse(r *Request, err error) {
	r.Err = err
	switch passing := transport.AsError(err).Retryable; {
	case passing && r.Write.Ingested != nil: // Nobody would send it again, so it is left to the next term.
		d.abandon(err)
	case !passing && r.Write.Lost == nil:
		d.remember(r)
	}
	d.deadLetter(r)
}
