// Package dev runs a whole cluster in one process: NATS with JetStream, shards of one replica, and a coordinator.
package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/coordinator"
	"github.com/tenet-kb/tenet/internal/shard"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/transport"
)

const natsStartTimeout = time.Minute

// Config says what to run. The zero value is a throwaway cluster with no shards, on a free loopback port.
type Config struct {
	// Dir keeps everything across restarts. The shards found in it start too.
	Dir    string
	Host   string
	Port   int
	Prefix string
	Shards []string
	// MaxFacts is the limit on one reader's model. 0 means the engine's default.
	MaxFacts int
	Solving  solving.Options
	// Private opens no port: only Client reaches the cluster.
	Private bool
	// Lean leaves out ingest and shards' feeds, and starts the coordinator only on Coordinate.
	Lean   bool
	Logger *slog.Logger
}

// Cluster is a running cluster.
type Cluster struct {
	config   Config
	subjects transport.Subjects
	server   *server.Server
	client   *client.Client
	failed   chan error

	mu          sync.Mutex
	shards      map[string]bool
	coordinated bool
	closers     []func() error // in the order of starting
	checks      []func() error
}

// Start returns once every shard is serving.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.Host = cmp.Or(config.Host, "127.0.0.1")
	c := &Cluster{config: config, shards: map[string]bool{}, failed: make(chan error, 1)}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.subjects, err = transport.NewSubjects(c.config.Prefix); err != nil {
		return err
	}
	names := slices.Clone(c.config.Shards)
	for _, name := range names {
		if err := transport.CheckName("shard", name); err != nil {
			return err
		}
	}
	streamDir, kept, err := c.openDir()
	if err != nil {
		return err
	}
	if err := c.startNATS(streamDir); err != nil {
		return err
	}
	conn, err := c.connect("tenet client")
	if err != nil {
		return err
	}
	if c.client, err = client.New(conn, client.Options{Prefix: c.config.Prefix}); err != nil {
		return err
	}
	for _, name := range append(names, kept...) {
		if err := c.AddShard(ctx, name); err != nil {
			return err
		}
	}
	if c.config.Lean {
		return nil
	}
	return c.Coordinate(ctx)
}

// openDir returns where JetStream keeps its files, and the shards of earlier runs.
func (c *Cluster) openDir() (streamDir string, shards []string, err error) {
	if c.config.Dir == "" {
		if streamDir, err = os.MkdirTemp("", "tenet-"); err == nil {
			c.closers = append(c.closers, func() error { return os.RemoveAll(streamDir) })
		}
		return streamDir, nil, err
	}
	shardsDir := filepath.Join(c.config.Dir, "shards")
	if err := os.MkdirAll(shardsDir, 0o750); err != nil {
		return "", nil, err
	}
	// JetStream takes no lock of its own, and two servers would ruin its files.
	var lock io.Closer
	if lock, err = vfs.Default.Lock(filepath.Join(c.config.Dir, "lock")); err != nil {
		return "", nil, fmt.Errorf("%s is in use by another tenet dev: stop that one, or choose another --data (%w)", c.config.Dir, err)
	}
	c.closers = append(c.closers, lock.Close)
	entries, err := os.ReadDir(shardsDir)
	for _, entry := range entries {
		if entry.IsDir() {
			shards = append(shards, entry.Name())
		}
	}
	return filepath.Join(c.config.Dir, "nats"), shards, err
}

func (c *Cluster) startNATS(dir string) (err error) {
	if c.config.Port != 0 {
		// The server would report this only in its log.
		listener, err := net.Listen("tcp", net.JoinHostPort(c.config.Host, strconv.Itoa(c.config.Port)))
		if err != nil {
			return fmt.Errorf("%w: choose another --port, or --port 0 for a free one", err)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	c.server, err = server.NewServer(&server.Options{
		Host: c.config.Host, Port: cmp.Or(c.config.Port, server.RANDOM_PORT), DontListen: c.config.Private,
		JetStream: true, StoreDir: dir, SyncAlways: c.config.Dir != "", NoSigs: true, NoLog: true,
	})
	if err != nil {
		return fmt.Errorf("configure NATS: %w", err)
	}
	log := &natsLog{log: c.config.Logger, fatal: make(chan error, 1)}
	c.server.SetLogger(log, false, false)
	c.server.Start()
	c.closers = append(c.closers, func() error {
		c.server.Shutdown()
		c.server.WaitForShutdown()
		return nil
	})
	select {
	case err := <-log.fatal:
		return fmt.Errorf("start NATS: %w", err)
	default:
	}
	if !c.server.ReadyForConnections(natsStartTimeout) {
		return errors.New("NATS did not start")
	}
	return nil
}

func (c *Cluster) connect(name string) (*nats.Conn, error) {
	conn, err := nats.Connect("", nats.InProcessServer(c.server), nats.Name(name), nats.MaxReconnects(-1), nats.Timeout(natsStartTimeout))
	if err != nil {
		return nil, fmt.Errorf("connect to the embedded NATS server: %w", err)
	}
	c.closers = append(c.closers, func() error {
		conn.Close()
		return nil
	})
	return conn, nil
}

// AddShard starts a shard, unless it is running, and waits until it serves.
func (c *Cluster) AddShard(ctx context.Context, name string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shards[name] {
		return nil
	}
	if err := transport.CheckName("shard", name); err != nil {
		return err
	}
	conn, err := c.connect("tenet shard " + name)
	if err != nil {
		return err
	}
	config := shard.Config{
		Name: name, Conn: conn, Subjects: c.subjects, Logger: c.config.Logger,
		NoStreams: c.config.Lean, MaxFacts: c.config.MaxFacts, Solving: c.config.Solving,
	}
	if c.config.Dir != "" {
		config.Dir = filepath.Join(c.config.Dir, "shards", name)
	}
	s, err := shard.Start(ctx, config)
	if err != nil {
		return fmt.Errorf("start shard %s: %w", name, err)
	}
	c.closers = append(c.closers, s.Close)
	if err := s.WaitReady(ctx); err != nil {
		return fmt.Errorf("start shard %s: %w", name, err)
	}
	c.shards[name], c.checks = true, append(c.checks, s.Ready)
	go func() {
		if <-s.Done(); s.Err() != nil {
			select {
			case c.failed <- fmt.Errorf("shard %s stopped: %w", name, s.Err()):
			default:
			}
		}
	}()
	return conn.Flush()
}

// Coordinate starts the coordinator, unless it is running.
func (c *Cluster) Coordinate(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.coordinated {
		return nil
	}
	conn, err := c.connect("tenet coordinator")
	if err != nil {
		return err
	}
	started, err := coordinator.Start(ctx, coordinator.Config{Conn: conn, Solving: c.config.Solving, Subjects: c.subjects, Logger: c.config.Logger})
	if err != nil {
		return fmt.Errorf("start the coordinator: %w", err)
	}
	c.closers = append(c.closers, func() error {
		started.Close()
		return nil
	})
	c.coordinated, c.checks = true, append(c.checks, started.Ready)
	return conn.Flush()
}

// URL is where NATS listens.
func (c *Cluster) URL() string { return c.server.ClientURL() }

// Client is connected until the cluster closes.
func (c *Cluster) Client() *client.Client { return c.client }

// Shards names the running shards, in order.
func (c *Cluster) Shards() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.shards))
}

// Ready returns why some part of the cluster cannot serve, or nil.
func (c *Cluster) Ready() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, check := range c.checks {
		err = errors.Join(err, check())
	}
	return err
}

// Failed delivers the error of a shard that stopped by itself.
func (c *Cluster) Failed() <-chan error { return c.failed }

// Close stops everything, and removes the files of a cluster that has no Dir.
func (c *Cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, stop := range slices.Backward(c.closers) {
		err = errors.Join(err, stop())
	}
	c.closers = nil
	return err
}
