package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/transport"
)

// maxMessageRunes keeps an error that quotes its input small enough to send.
const maxMessageRunes = 8192

// markRoom is left in a message for the header of markReply.
const markRoom = 64

// request is one message, from its arrival to its reply.
type request struct {
	server   *Server
	endpoint *endpoint
	msg      *nats.Msg
	ctx      context.Context
	span     trace.Span
	task     task
	answered atomic.Bool
	// body is that of the message, or what was fetched in its place.
	body []byte
	// untaken is the body as it was decoded for a shortcut.
	untaken any

	// probed is its age when its sender was last looked for, and missedAt when that was last not found.
	probed, missedAt time.Duration
	missed           int

	mu   sync.Mutex
	lane lane
	// allowed is how long it may take, once it has a budget, and expired what it is told after that.
	allowed time.Duration
	expired error
	// sliced fires when it has had its slice of a worker, and attempts stop its metered work.
	sliced   *time.Timer
	attempts []context.CancelCauseFunc
}

func (s *Server) arrive(e *endpoint, msg *nats.Msg) *request {
	r := &request{server: s, endpoint: e, msg: msg}
	r.task = task{kind: e.kind, began: time.Now(), request: r}
	r.ctx, r.span = e.telemetry.start(s.ctx, msg, e.internal)
	return r
}

// begin makes it work that can be listed and stopped.
func (r *request) begin() {
	r.ctx, r.task.cancel = context.WithCancelCause(context.WithValue(r.ctx, requestKey{}, r))
	if r.endpoint.listed() {
		r.server.running.add(&r.task)
	}
}

// Header returns a header, in any letter case, of the request that ctx belongs to.
func Header(ctx context.Context, name string) string {
	if r, served := ctx.Value(requestKey{}).(*request); served {
		return transport.HeaderValue(r.msg.Header, name)
	}
	return ""
}

// chunked is false for clients, who could otherwise make the service send requests for them.
func (r *request) chunked() bool { return r.endpoint.internal && offered(r.msg) }

func (r *request) respond(v any, err error) {
	if err != nil && r.putOff(err) || r.answered.Swap(true) {
		return
	}
	if r.ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(r.ctx)
	}
	if r.task.cancel != nil {
		r.server.running.remove(&r.task)
	}
	if err == nil && r.msg.Reply != "" {
		err = r.sendValue(v)
	}
	failure := transport.AsError(err)
	if failure != nil {
		r.sendError(*failure)
	}
	r.endpoint.telemetry.finish(r.ctx, r.span, time.Since(r.task.began), failure)
}

func (r *request) sendValue(v any) error {
	if v == nil {
		v = struct{}{}
	}
	body, _ := v.(json.RawMessage)
	if len(body) == 0 {
		var err error
		if body, err = transport.Marshal(v); err != nil {
			return err
		}
	}
	s := r.server
	reply := &nats.Msg{Subject: r.msg.Reply, Data: body}
	if limit := s.nc.MaxPayload(); limit > 0 && int64(len(body)) > limit-markRoom {
		if r.msg.Header.Get(headerAccept) == "" {
			return transport.Errorf(transport.CodeLimit, "the reply is %d bytes and NATS carries at most %d: ask for less", len(body), limit)
		}
		if err := s.offerReply(reply); err != nil {
			return err
		}
	}
	r.publish(reply)
	return nil
}

func (r *request) sendError(failure transport.Error) {
	log := r.server.log
	if failure.Code == transport.CodeInternal {
		log.ErrorContext(r.ctx, "request failed", "subject", r.msg.Subject, "error", failure.Message)
	}
	if r.msg.Reply == "" {
		log.InfoContext(r.ctx, "refused a message that has no reply subject", "subject", r.msg.Subject, "code", failure.Code)
		return
	}
	if runes := []rune(failure.Message); len(runes) > maxMessageRunes {
		failure.Message = string(runes[:maxMessageRunes]) + "…"
	}
	body, _ := transport.Marshal(transport.ErrorReply{Error: &failure}) // strings and numbers always encode
	r.publish(&nats.Msg{Subject: r.msg.Reply, Data: body})
}

func (r *request) publish(reply *nats.Msg) {
	markReply(reply)
	if err := r.server.nc.PublishMsg(reply); err != nil {
		r.server.log.WarnContext(r.ctx, "reply not sent", "subject", r.msg.Subject, "error", err)
	}
}
