package rpc

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/mod/semver"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// Work ends when its sender has gone. One that names a subject in transport.WaitingHeader is sent an empty
// request there, to which NATS says so if nobody listens. Any other would take that for its reply, so NATS
// is asked to trace a message to its inbox without delivering it. Where nothing is learnt, the sender is there.
const (
	superviseEvery = 250 * time.Millisecond
	probeFrom      = 2 * transport.WaitingFrom
	probeEvery     = time.Second
	// goneAfter probes in a row must find nobody, since a subscription takes a moment to reach every server.
	goneAfter = 2
)

var errGone = transport.Errorf(transport.CodeUnavailable, "the request was stopped, since nobody was waiting for its reply: send it again")

// supervise ends the requests whose time is up or whose senders have gone.
func (s *Server) supervise() {
	var findings *nats.Subscription
	defer func() { _ = findings.Unsubscribe() }() // It fails only if there is none.
	inbox := s.nc.NewInbox() + "."
	for wait.For(s.ctx, superviseEvery) {
		s.recall(forwardPatience)
		for _, t := range s.running.all() {
			r, age := t.request, time.Since(t.began)
			if r == nil || r.server != s {
				continue
			}
			if err := r.overdue(age); err != nil {
				t.cancel(err)
			}
			if age < probeFrom || age < r.probed+probeEvery {
				continue
			}
			if !findings.IsValid() {
				findings, _ = s.nc.Subscribe(inbox+"*", func(m *nats.Msg) { s.note(strings.TrimPrefix(m.Subject, inbox), m) })
			}
			r.probed = age
			s.probe(r.msg, inbox+strconv.FormatUint(t.id, 10))
		}
	}
}

func (s *Server) probe(request *nats.Msg, findings string) {
	probe := &nats.Msg{Subject: request.Header.Get(transport.WaitingHeader), Reply: findings}
	if probe.Subject == "" && s.tracesMessages() {
		probe = &nats.Msg{Subject: request.Reply, Header: nats.Header{"Nats-Trace-Dest": {findings}, "Nats-Trace-Only": {"true"}}}
	}
	if isInbox(probe.Subject) && s.mayReplyTo(probe.Subject) {
		_ = s.nc.PublishMsg(probe) // The next one may get through.
	}
}

// tracesMessages is true from NATS 2.11. An older server would deliver the probe.
func (s *Server) tracesMessages() bool {
	return semver.Compare("v"+s.nc.ConnectedServerVersion(), "v2.11.0") >= 0
}

// note takes what NATS found of a task's sender.
func (s *Server) note(id string, finding *nats.Msg) {
	number, _ := strconv.ParseUint(id, 10, 64)
	s.running.mu.Lock()
	t := s.running.tasks[number]
	s.running.mu.Unlock()
	if t == nil || t.request == nil || !foundNobody(finding) {
		return
	}
	r := t.request
	age := time.Since(t.began)
	if age > r.missedAt+2*probeEvery {
		r.missed = 0
	}
	r.missed, r.missedAt = r.missed+1, age
	if r.missed >= goneAfter {
		t.cancel(errGone)
	}
}

func foundNobody(finding *nats.Msg) bool {
	if len(finding.Data) == 0 {
		return finding.Header.Get("Status") == "503"
	}
	var report struct {
		Events []struct{ Type, Error string }
	}
	// The message came in, and went nowhere.
	return json.Unmarshal(finding.Data, &report) == nil && len(report.Events) == 1 && report.Events[0].Type == "in" && report.Events[0].Error == ""
}
