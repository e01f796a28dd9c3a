package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/catalog"
	"github.com/tenet-kb/tenet/transport"
)

// post passes a body on untouched, so that an error's line and column are the caller's own.
func post(ctx context.Context, x *exchange) error {
	if x.request.URL.RawQuery != "" {
		return transport.Errorf(transport.CodeMalformed, "a POST takes no parameters: put them in its JSON body")
	}
	const headerRoom = 1 << 10
	body, err := x.body(x.caller.conn.MaxPayload()-headerRoom, "send it as an upload, in parts, or as a file to load")
	if err != nil {
		return err
	}
	var reply json.RawMessage
	if x.route.Effect == catalog.Read {
		reply, err = x.caller.client.Relay(ctx, x.subject, body)
	} else {
		reply, err = x.caller.client.RelayOnce(ctx, x.subject, x.header(), body)
	}
	if err == nil && strings.HasPrefix(x.subject, "ingest.") {
		err = notStored(reply)
	}
	if err != nil {
		return err
	}
	return x.response.sendJSON(reply)
}

func (x *exchange) header() nats.Header {
	header := nats.Header{}
	if x.caller.user != "" {
		header.Set(transport.AuthorHeader, x.caller.user)
	}
	return header
}

// notStored finds JetStream's own refusal, which is not shaped like tenet's.
func notStored(ack json.RawMessage) error {
	var reply struct {
		Error *struct{ Description string }
	}
	if err := json.Unmarshal(ack, &reply); err != nil || reply.Error == nil {
		return err
	}
	return transport.Errorf(transport.CodeOverloaded, "JetStream did not store the write: %s", reply.Error.Description)
}

// body reads the whole of a request's body, if that is within a limit.
func (x *exchange) body(limit int64, remedy string) ([]byte, error) {
	if err := x.response.control.SetReadDeadline(time.Now().Add(slowClient)); err != nil {
		return nil, err
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.response.writer, x.request.Body, limit))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, withStatus(http.StatusRequestEntityTooLarge, transport.Errorf(transport.CodeLimit, "the body is more than %d bytes: %s", limit, remedy))
	}
	if err != nil {
		return nil, transport.Errorf(transport.CodeMalformed, "the body did not arrive whole: %w", err)
	}
	// Left in place, the deadline would end a request that takes longer to answer.
	return body, x.response.control.SetReadDeadline(time.Time{})
}
