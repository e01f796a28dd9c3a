// Package client reaches a tenet cluster over NATS.
//
// Requests are repeated through elections and lost messages, and every write
// carries an id, so that a repeat changes nothing. Refusals are of type *Error.
// A Client, and everything that it returns, is safe for concurrent use.
package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/transport"
)

// Error is a refusal or a failure. Its Code is one of transport's.
// After transport.CodeUnavailable, a write may or may not have been applied.
type Error = transport.Error

// Options adjust a Client. The zero value has the defaults.
type Options struct {
	// Prefix begins every subject. The default is "tenet".
	Prefix string
	// Timeout bounds a request whose context has no deadline. The default is five minutes,
	// since a large write is answered only when it has settled.
	Timeout time.Duration
	// RetryFor is how long a request is repeated while it is refused as unavailable
	// or overloaded. The default is ten seconds.
	RetryFor time.Duration
}

// Client is a connection to a cluster.
type Client struct {
	conn           *nats.Conn
	ownsConn       bool
	streams        jetstream.JetStream
	subjects       transport.Subjects
	options        Options
	backsUpHistory bool
	// answered holds the services that have replied before, whose silence is then an outage and not a wrong name.
	answered sync.Map
	// routes holds a *route for each view that has shown itself to be partitioned.
	routes sync.Map
	// looks holds the last *look at each shard.
	looks sync.Map
}

// Connect opens a connection to NATS that reconnects without end, and a Client with default Options on it.
func Connect(url string, options ...nats.Option) (*Client, error) {
	conn, err := nats.Connect(url, append([]nats.Option{nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond)}, options...)...)
	if err != nil {
		return nil, transport.Errorf(transport.CodeUnavailable, "connect to NATS: %w", err)
	}
	c, err := New(conn, Options{})
	if err != nil {
		conn.Close()
		return nil, err
	}
	c.ownsConn = true
	return c, nil
}

// New returns a Client on a connection that the caller goes on owning.
func New(conn *nats.Conn, options Options) (*Client, error) {
	subjects, err := transport.NewSubjects(options.Prefix)
	if err != nil {
		return nil, err
	}
	streams, err := jetstream.New(conn)
	if err != nil {
		return nil, transport.AsError(err)
	}
	options.Timeout = cmp.Or(options.Timeout, 5*time.Minute)
	options.RetryFor = cmp.Or(options.RetryFor, 10*time.Second)
	return &Client{conn: conn, streams: streams, subjects: subjects, options: options}, nil
}

// Close closes the connection, if Connect opened it.
func (c *Client) Close() {
	if c.ownsConn {
		c.conn.Close()
	}
}

// Shards names, in order, the shards that have ever run in this cluster.
// It finds them by their ingest streams, so it needs leave to list streams.
func (c *Client) Shards(ctx context.Context) ([]string, error) {
	var shards []string
	list := c.streams.ListStreams(ctx, jetstream.WithStreamListSubject(c.subjects.Ingest("*")))
	for stream := range list.Info() {
		for _, subject := range stream.Config.Subjects {
			if shard, ok := strings.CutPrefix(subject, c.subjects.Ingest("")); ok && transport.CheckName("shard", shard) == nil {
				shards = append(shards, shard)
			}
		}
	}
	if err := list.Err(); err != nil {
		return nil, transport.Errorf(transport.CodeUnavailable, "list the shards' streams: %w", err)
	}
	slices.Sort(shards)
	return shards, nil
}
