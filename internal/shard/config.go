package shard

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Defaults of Config.
const (
	DefaultElectionTimeout = 500 * time.Millisecond
	DefaultHistory         = 30 * 24 * time.Hour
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
	// TLS, if set, is required of raft peers in both directions. See replica.LoadTLS.
	TLS *tls.Config

	// NoStreams does without JetStream, and so without ingest and feeds.
	NoStreams      bool
	StreamReplicas int

	// MaxFacts bounds what one context may believe.
	MaxFacts int
	// MaxBudget is the longest that a request may run.
	MaxBudget       time.Duration
	ElectionTimeout time.Duration
	// History is how long a revision stays readable after the next one is made.
	History time.Duration
	// HistorySize bounds the bytes of history. The default is a quarter of the disk.
	HistorySize int64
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
	if c.History < 0 || c.HistorySize < 0 || c.IDRetention < 0 || c.MaxBudget < 0 || c.MaxFacts < 0 {
		return errors.New("the history, the id retention and the limits on time and facts cannot be negative")
	}
	return c.replica().Check()
}

func (c *Config) replica() replica.Config {
	return replica.Config{
		Shard: c.Name, ID: c.ID, Conn: c.Conn, Subjects: c.Subjects, Logger: c.Logger,
		RaftAddress: c.RaftAddress, Peers: c.Peers, TLS: c.TLS, ElectionTimeout: c.ElectionTimeout, Cut: c.probes.cut,
	}
}

func (c *Config) openStore() (*raftfsm.Store, error) {
	owner := fmt.Sprintf("replica %s of shard %s", c.ID, c.Name)
	return raftfsm.Open(raftfsm.Options{Dir: c.Dir, FS: c.FS, Owner: owner, Logger: c.Logger})
}

func (c *Config) engineOptions() engine.Options { return engine.Options{MaxFacts: c.MaxFacts} }
