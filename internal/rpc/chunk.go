package rpc

import (
	"context"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/transport"
)

// A body too large for one message is offered instead: the message names an
// inbox, from which the receiver fetches it chunk by chunk. So every chunk
// reaches the same member of a queue group, and no faster than it reads.
const (
	headerAccept = "Tenet-Accept-Chunks"
	headerInbox  = "Tenet-Chunks-At"
	headerSize   = "Tenet-Size"

	maxChunkedBytes = 512 << 20
	headerRoom      = 1024
	maxOffers       = 256
	offerLifetime   = 30 * time.Second
)

// Call is transport.Call for bodies of up to 512 MiB. A large request needs an internal subject.
func Call[Reply any](ctx context.Context, nc *nats.Conn, subject string, request any) (Reply, error) {
	var none Reply
	body, ok := request.([]byte)
	if !ok && request != nil {
		var err error
		if body, err = transport.Marshal(request); err != nil {
			return none, transport.AsError(err)
		}
	}
	msg := &nats.Msg{Subject: subject, Data: body, Header: nats.Header{headerAccept: {"1"}}}
	if limit := nc.MaxPayload(); limit > 0 && int64(len(body)+headerRoom) > limit {
		sub, err := offer(nc, msg, func() {})
		if err != nil {
			return none, err
		}
		defer sub.Unsubscribe() //nolint:errcheck // fails only if the connection is gone
	}
	reply, err := transport.Exchange(ctx, nc, msg)
	if err != nil {
		return none, err
	}
	body = reply.Data
	if offered(reply) {
		if body, err = fetch(ctx, nc, reply); err != nil {
			return none, err
		}
	}
	return transport.DecodeReply[Reply](body)
}

func offered(msg *nats.Msg) bool { return msg.Header.Get(headerInbox) != "" }

// offer moves the body of msg to a new inbox, and calls fetched when its last chunk has gone.
func offer(nc *nats.Conn, msg *nats.Msg, fetched func()) (*nats.Subscription, error) {
	body, chunk := msg.Data, int(nc.MaxPayload())
	if len(body) > maxChunkedBytes {
		return nil, transport.Errorf(transport.CodeLimit, "the message is %d bytes and the limit between services is %d", len(body), maxChunkedBytes)
	}
	sub, err := nc.Subscribe(nc.NewInbox(), func(ask *nats.Msg) {
		start, err := strconv.Atoi(string(ask.Data))
		if err != nil || start < 0 || start >= len(body) {
			return
		}
		end := min(start+chunk, len(body))
		if ask.Respond(body[start:end]) == nil && end == len(body) {
			fetched()
		}
	})
	if err != nil {
		return nil, transport.Errorf(transport.CodeUnavailable, "offer a large message: %w", err)
	}
	if msg.Header == nil {
		msg.Header = nats.Header{}
	}
	msg.Header.Set(headerInbox, sub.Subject)
	msg.Header.Set(headerSize, strconv.Itoa(len(body)))
	// Not an empty body, which a route that takes no chunks would read as an empty request.
	msg.Data = []byte(`{"too_large_for_one_message":true}`)
	return sub, nil
}

// offerReply keeps a reply's body until it is fetched, or for offerLifetime.
func (s *Server) offerReply(reply *nats.Msg) error {
	select {
	case s.offers <- struct{}{}:
	default:
		return errOverloaded
	}
	ctx, done := context.WithTimeout(s.ctx, offerLifetime)
	sub, err := offer(s.nc, reply, done)
	if err != nil {
		done()
		<-s.offers
		return err
	}
	context.AfterFunc(ctx, func() {
		_ = sub.Unsubscribe() // fails only if the connection is gone
		<-s.offers
	})
	return nil
}

// fetch gathers the body that msg offers.
func fetch(ctx context.Context, nc *nats.Conn, msg *nats.Msg) ([]byte, error) {
	size, err := strconv.Atoi(msg.Header.Get(headerSize))
	if err != nil || size < 0 || size > maxChunkedBytes {
		return nil, transport.Errorf(transport.CodeLimit, "a large message must state a size of at most %d bytes", maxChunkedBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, offerLifetime)
	defer cancel()
	body := make([]byte, 0, size)
	for len(body) < size {
		chunk, err := nc.RequestWithContext(ctx, msg.Header.Get(headerInbox), strconv.AppendInt(nil, int64(len(body)), 10))
		if err != nil {
			// The cause is not wrapped: "no responders" here must not read as "never received".
			return nil, transport.Errorf(transport.CodeUnavailable, "a large message broke off at byte %d of %d: %s", len(body), size, err.Error())
		}
		body = append(body, chunk.Data...)
	}
	return body, nil
}
