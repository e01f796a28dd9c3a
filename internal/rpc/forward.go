package rpc

import (
	"bytes"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

// Forward names the subject of another service that should answer a small request as it stands, or is "". It must not block.
// No worker is woken for such a request, unless the other service refuses it or takes longer than forwardPatience.
// The route's handler then runs as if nothing had been sent, so the request must be safe to repeat.
type Forward func(subject string, body []byte) (to string)

const (
	forwardPatience = time.Second
	maxForwarded    = 4096
)

// forwarded are the requests that wait for another service's reply.
type forwarded struct {
	mu      sync.Mutex
	inbox   string
	replies *nats.Subscription
	last    uint64
	waiting map[uint64]*request
	closed  bool
}

// forward reports whether the request has been sent on.
func (s *Server) forward(r *request) bool {
	to := r.endpoint.Forward(r.msg.Subject, r.msg.Data)
	if to == "" {
		return false
	}
	id, inbox, room := s.await(r)
	if !room {
		return false
	}
	// Nobody listens on that subject, so the other service stops what takes long enough to be sent again.
	msg := &nats.Msg{Subject: to, Reply: inbox + strconv.FormatUint(id, 10), Data: r.msg.Data, Header: nats.Header{transport.WaitingHeader: {inbox + "w.w"}}}
	transport.InjectTrace(r.ctx, msg.Header)
	return s.nc.PublishMsg(msg) == nil || s.forwarded.take(id) == nil
}

func (s *Server) await(r *request) (id uint64, inbox string, room bool) {
	f := &s.forwarded
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || len(f.waiting) >= maxForwarded {
		return 0, "", false
	}
	if f.replies == nil {
		inbox := s.nc.NewInbox() + "."
		replies, err := s.nc.Subscribe(inbox+"*", func(reply *nats.Msg) { s.passBack(reply.Subject[len(inbox):], reply) })
		if err != nil {
			return 0, "", false
		}
		f.inbox, f.replies, f.waiting = inbox, replies, map[uint64]*request{}
	}
	f.last++
	f.waiting[f.last] = r
	return f.last, f.inbox, true
}

func (f *forwarded) take(id uint64) *request {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := f.waiting[id]
	delete(f.waiting, id)
	return r
}

func (s *Server) passBack(id string, reply *nats.Msg) {
	number, _ := strconv.ParseUint(id, 10, 64)
	switch r := s.forwarded.take(number); {
	case r == nil:
	case len(reply.Data) == 0 || bytes.HasPrefix(reply.Data, []byte(`{"error":`)): // NATS sends no body where nobody listens.
		s.dispatch(r)
	default:
		r.respond(json.RawMessage(reply.Data), nil)
	}
}

// recall gives the handlers the requests that have waited for this long.
func (s *Server) recall(age time.Duration) {
	f := &s.forwarded
	var late []*request
	f.mu.Lock()
	for id, r := range f.waiting {
		if time.Since(r.task.began) >= age {
			late = append(late, r)
			delete(f.waiting, id)
		}
	}
	f.mu.Unlock()
	for _, r := range late {
		s.dispatch(r)
	}
}

func (s *Server) stopForwarding() {
	f := &s.forwarded
	f.mu.Lock()
	f.closed = true
	_ = f.replies.Unsubscribe() // It fails only if there is none.
	f.mu.Unlock()
	s.recall(0)
}
