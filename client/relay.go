package client

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// Relay sends a read's body as it is, and returns the reply's. It is for a program that passes on other people's requests.
// The subject is written without the prefix, as in "shard.main.query".
func (c *Client) Relay(ctx context.Context, subject string, body []byte) (json.RawMessage, error) {
	return repeat[json.RawMessage](ctx, c.serviceOf(subject), c.subjects.Prefix()+"."+subject, body)
}

// RelayOnce is Relay for a request that may not be safe to repeat. It sends it again only if nobody received it.
func (c *Client) RelayOnce(ctx context.Context, subject string, header nats.Header, body []byte) (json.RawMessage, error) {
	ctx, cancel := c.bounded(ctx)
	defer cancel()
	patience, stop := context.WithTimeout(ctx, c.options.RetryFor)
	defer stop()
	for {
		reply, err := transport.Exchange(ctx, c.conn, &nats.Msg{Subject: c.subjects.Prefix() + "." + subject, Header: header, Data: body})
		if err == nil {
			return transport.DecodeReply[json.RawMessage](reply.Data)
		}
		if !errors.Is(err, nats.ErrNoResponders) {
			return nil, err
		}
		if absent := c.serviceOf(subject).absent(ctx); absent != nil {
			return nil, absent
		}
		if !wait.For(patience, longestPause) {
			return nil, err
		}
	}
}

func (c *Client) serviceOf(subject string) service {
	if tokens := strings.Split(subject, "."); len(tokens) > 1 && (tokens[0] == "shard" || tokens[0] == "ingest") {
		return service{client: c, shard: tokens[1]}
	}
	return service{client: c}
}
