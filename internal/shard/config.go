package shard

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/transport"
)

// Defaults of Config.
const (
	DefaultElectionTimeout = 500 * time.Millisecond
	DefaultHistory         = 5 * time.Minute
	DefaultIDRetention     = time.Hour
)

// Config describes one replica. Only Name and Conn are needed.
type Config struct {
	Name     string
	Conn     *nats.Conn
	Subjects transport.Subjects
	Logger   *slog.Logger

	// Dir holds the store, on FS if that is set. With neither, the store is in memory.
	Dir string
	FS  vfs.FS

	// ID names the replica within its shard. The default is "1".
	ID string
	// RaftAddress is where to listen for peers. Without it the replica is alone for good.
	RaftAddress string
	// Peers are the founding replicas' addresses by id. This one's entry is the address it advertises.
	Peers map[string]string
	// TLS, if set, is required of raft peers in both directions. See LoadTLS.
	TLS *tls.Config

	// NoStreams does without JetStream, and so without ingest and feeds.
	NoStreams      bool
	StreamReplicas int

	// MaxFacts bounds what one context may believe.
	MaxFacts        int
	ElectionTimeout time.Duration
	// History is how long a revision stays readable after the next one is made.
	History time.Duration
	// IDRetention is how long a write's id is remembered.
	IDRetention time.Duration
	// Solving says how dilemmas are resolved.
	Solving solving.Options

	probes probes
}

// probes let tests hold a replica at the places where it races with others.
type probes struct {
	beforePropose func()
	beforeStandby func()
	beforeFeed    func()
	// cut reports whether the raft connection to a peer's address is down.
	cut func(address string) bool
}

func probe(f func()) {
	if f != nil {
		f()
	}
}

func (c *Config) complete() error {
	c.ID = cmp.Or(c.ID, "1")
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler)).With("shard", c.Name, "replica", c.ID)
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, DefaultElectionTimeout)
	c.History = cmp.Or(c.History, DefaultHistory)
	c.IDRetention = cmp.Or(c.IDRetention, DefaultIDRetention)
	switch {
	case c.FS != nil:
	case c.Dir == "":
		c.FS = vfs.NewMem()
	default:
		c.FS = vfs.Default
	}
	if err := cmp.Or(transport.CheckName("shard", c.Name), checkReplicaID(c.ID)); err != nil {
		return err
	}
	_, listed := c.Peers[c.ID]
	switch {
	case len(c.Peers) > 0 && !listed:
		return fmt.Errorf("the peers do not include this replica, %s: add its address, as the others reach it", c.ID)
	case len(c.Peers) > 0 && c.RaftAddress == "":
		return errors.New("a replica with peers needs a raft address to listen on")
	case c.ElectionTimeout < 10*time.Millisecond:
		return errors.New("the election timeout must be at least 10ms")
	case c.History < 0 || c.IDRetention < 0 || c.MaxFacts < 0:
		return errors.New("the history, the id retention and the limit on facts cannot be negative")
	}
	return nil
}

func (c *Config) engineOptions() engine.Options { return engine.Options{MaxFacts: c.MaxFacts} }

func checkReplicaID(id string) error {
	if id == transport.AnyReplica {
		return transport.Errorf(transport.CodeMalformed, "a replica cannot be called %q: choose another id", id)
	}
	return transport.CheckName("replica", id)
}

// ParsePeers reads a list such as "1=a:7000,2=b:7000".
func ParsePeers(list string) (map[string]string, error) {
	peers, ids := map[string]string{}, map[string]string{}
	for peer := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		id, address, _ := strings.Cut(peer, "=")
		if _, _, err := net.SplitHostPort(address); err != nil {
			return nil, fmt.Errorf("the peer %q is not ID=HOST:PORT", peer)
		}
		if err := checkReplicaID(id); err != nil {
			return nil, err
		}
		if peers[id] != "" || ids[address] != "" {
			return nil, fmt.Errorf("the peer %q repeats an id or an address: list each replica once", peer)
		}
		peers[id], ids[address] = address, id
	}
	return peers, nil
}
