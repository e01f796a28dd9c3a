package transport

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

const defaultTimeout = 30 * time.Second

// MaxSubjectBytes leaves room for an inbox in the 4,096 bytes of a protocol line.
// NATS closes the connection of a client that sends a longer line.
const MaxSubjectBytes = 3800

// Call sends a request and reads its reply. A request of type []byte goes as it is.
// Without a deadline in ctx it waits 30 seconds. Every error is an *Error.
//
// An error that matches nats.ErrNoResponders means that nobody received the
// request. After any other CodeUnavailable the outcome of a write is unknown.
func Call[Reply any](ctx context.Context, nc *nats.Conn, subject string, request any) (Reply, error) {
	var none Reply
	body, ok := request.([]byte)
	if !ok && request != nil {
		var err error
		if body, err = Marshal(request); err != nil {
			return none, Errorf(CodeMalformed, "encode the request: %w", err)
		}
	}
	reply, err := Exchange(ctx, nc, &nats.Msg{Subject: subject, Data: body})
	if err != nil {
		return none, err
	}
	return DecodeReply[Reply](reply.Data)
}

// Exchange is Call for a message that is already encoded. It does not read the reply's body.
func Exchange(ctx context.Context, nc *nats.Conn, request *nats.Msg) (*nats.Msg, error) {
	if len(request.Subject) > MaxSubjectBytes {
		return nil, Errorf(CodeLimit, "the subject is %d bytes long and the limit is %d: shorten the names in it", len(request.Subject), MaxSubjectBytes)
	}
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	if request.Header == nil {
		request.Header = nats.Header{}
	}
	InjectTrace(ctx, request.Header)
	defer showWaiting(ctx, nc, request)()
	ctx, stop := watchPermissions(ctx, nc, request.Subject)
	defer stop()
	reply, err := nc.RequestMsgWithContext(ctx, request)
	switch {
	case err == nil:
		return reply, nil
	case HasCode(context.Cause(ctx), CodeForbidden):
		return nil, context.Cause(ctx)
	case errors.Is(err, nats.ErrMaxPayload):
		return nil, Errorf(CodeLimit, "the request is %d bytes and NATS carries at most %d: send it in parts", len(request.Data), nc.MaxPayload())
	case errors.Is(err, nats.ErrBadSubject):
		return nil, Errorf(CodeMalformed, "%q: %w", request.Subject, err)
	case errors.Is(err, nats.ErrNoResponders):
		return nil, Errorf(CodeUnavailable, "nothing answers on %s: check the name, and that the service is running (%w)", request.Subject, err)
	}
	return nil, Errorf(CodeUnavailable, "no reply on %s: %w", request.Subject, err)
}

// DecodeReply reads a reply's body, or the error that it reports.
// It ignores unknown fields, which a newer service may send.
func DecodeReply[Reply any](body []byte) (Reply, error) {
	var reply Reply
	if bytes.HasPrefix(body, []byte(`{"error":`)) {
		var failed ErrorReply
		if err := json.Unmarshal(body, &failed); err == nil && failed.Error != nil {
			return reply, failed.Error
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, Errorf(CodeInternal, "read the reply: %w", err)
	}
	return reply, nil
}
