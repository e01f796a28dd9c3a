// Command shard runs one replica of a tenet shard.
package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/collector"
	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/natsconn"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard"
	"github.com/tenet-kb/tenet/internal/shard/replica"
	"github.com/tenet-kb/tenet/ops"
	"github.com/tenet-kb/tenet/transport"
)

const exitWithin = 9500 * time.Millisecond

type options struct {
	shard   shard.Config
	nats    natsconn.Options
	process ops.Options

	peers, raftCA, raftCert, raftKey string
	recover, insecure                bool
}

func main() {
	collector.Pace(collector.Service)
	if err := command().Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "shard:", err)
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "shard --name S --data DIR [--id N --raft HOST:PORT --peers N=HOST:PORT,…]",
		Short: "Run one replica of a tenet shard",
		Long: "Run one replica of a tenet shard.\n\n" +
			"Replicas with empty directories and the same --peers found a shard together.\n" +
			"One with an empty directory joins a shard that is already running.",
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags, c := cmd.Flags(), &o.shard
	flags.SortFlags = false
	duration := func(d *time.Duration, name string, value time.Duration, usage string) {
		flags.TextVar((*transport.Duration)(d), name, transport.Duration(value), usage+" (a `duration`)")
	}
	flags.StringVar(&c.Name, "name", "", "the shard's name")
	flags.StringVar(&c.ID, "id", "1", "this replica's id within the shard")
	flags.StringVar(&c.Dir, "data", "", "directory of this replica's store")
	flags.StringVar(&c.RaftAddress, "raft", "", "HOST:PORT to listen on for peers (without it, the replica runs alone)")
	flags.StringVar(&o.peers, "peers", "", "ID=HOST:PORT of each replica, this one too, as the others reach it")
	flags.StringVar(&o.raftCA, "raft-ca", "", "PEM file of the authority that signs the replicas' certificates")
	flags.StringVar(&o.raftCert, "raft-cert", "", "PEM file of this replica's certificate")
	flags.StringVar(&o.raftKey, "raft-key", "", "PEM file of this replica's key")
	flags.BoolVar(&o.insecure, "raft-insecure", false, "allow --raft beyond loopback with no TLS, where only replicas can reach it")
	flags.IntVar(&c.StreamReplicas, "stream-replicas", 0, "copies that JetStream keeps of the shard's streams (default 3 on a NATS cluster)")
	flags.BoolVar(&c.NoStreams, "no-streams", false, "run without JetStream: no ingest and no feeds")
	flags.IntVar(&c.MaxFacts, "max-facts", engine.DefaultMaxFacts, "most facts that one context may believe")
	duration(&c.MaxBudget, "max-budget", rpc.DefaultMaxBudget, "the longest that a request may run, whatever budget it asks for")
	duration(&c.ElectionTimeout, "election-timeout", shard.DefaultElectionTimeout, "silence after which a leader is taken for dead")
	duration(&c.History, "history", shard.DefaultHistory, "how long a revision stays readable after the next, retracted text included")
	flags.Func("history-size", "the most `bytes` that history may take, such as 10GiB (default a quarter of the disk)", func(text string) error {
		size, err := humanize.ParseBytes(text)
		if err != nil || size == 0 || size > math.MaxInt64 {
			return errors.New("give a size, such as 500MB or 10GiB")
		}
		c.HistorySize = int64(size)
		return nil
	})
	duration(&c.IDRetention, "id-retention", shard.DefaultIDRetention, "how long the id of a write is remembered")
	flags.BoolVar(&o.recover, "recover", false, "make this stopped replica the only member of a shard that has lost its quorum, and exit")
	c.Solving.AddFlags(flags)
	o.nats.AddFlags(flags, "nats")
	o.process.AddFlags(flags)
	return cmd
}

func (o *options) run(ctx context.Context) (err error) {
	c := o.shard
	if c.Name == "" || c.Dir == "" {
		return errors.New("--name and --data are required: see shard --help")
	}
	if c.StreamReplicas < 0 || c.StreamReplicas > jetstore.MaxReplicas {
		return fmt.Errorf("--stream-replicas is %d: give 1 to %d", c.StreamReplicas, jetstore.MaxReplicas)
	}
	if c.Peers, err = replica.ParsePeers(o.peers); err != nil {
		return err
	}
	if o.recover {
		if err := shard.Recover(c); err != nil {
			return err
		}
		fmt.Printf("Replica %s is now the only member of %s. Start it without --recover, and the others with empty directories.\n", c.ID, c.Name)
		return nil
	}
	if o.raftCA+o.raftCert+o.raftKey != "" {
		if c.TLS, err = replica.LoadTLS(o.raftCA, o.raftCert, o.raftKey); err != nil {
			return err
		}
	} else if c.RaftAddress != "" && !o.insecure {
		if err := requireLoopback(c.RaftAddress); err != nil {
			return err
		}
	}
	return o.serve(ctx, c)
}

func requireLoopback(address string) error {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return fmt.Errorf("--raft: %w", err)
	}
	if !resolved.IP.IsLoopback() {
		return fmt.Errorf("anyone who can reach --raft %s could rewrite the shard: "+
			"give --raft-ca, --raft-cert and --raft-key, or --raft-insecure on a network that only its replicas can reach", address)
	}
	return nil
}

func (o *options) serve(ctx context.Context, c shard.Config) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	process, err := ops.Start(ctx, "tenet-shard", o.process)
	if err != nil {
		return err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, func() {
		stop() // A second signal ends the process at once.
		// Even a collector of traces that hangs must not hold it up.
		time.AfterFunc(exitWithin, func() { os.Exit(0) })
	})()
	o.nats.Name, c.Logger = "tenet shard "+c.Name+" "+c.ID, process.Logger
	return o.nats.Serve(ctx, c.Logger, func(ctx context.Context, conn *nats.Conn, subjects transport.Subjects) error {
		c.Conn, c.Subjects = conn, subjects
		running, err := shard.Start(ctx, c)
		if err != nil {
			return err
		}
		process.SetReady(running.Ready)
		select {
		case <-ctx.Done():
			return running.Close()
		case <-running.Done():
			_ = running.Close() // The reason that it stopped matters more.
			return running.Err()
		}
	})
}
