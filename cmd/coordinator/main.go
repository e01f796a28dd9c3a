// Command coordinator composes shards into handles and views.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/spf13/pflag"

	"github.com/tenet-kb/tenet/internal/collector"
	"github.com/tenet-kb/tenet/internal/coordinator"
	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/natsconn"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/ops"
	"github.com/tenet-kb/tenet/transport"
)

const startPause = time.Second

func main() {
	collector.Pace(collector.Service)
	if err := run(os.Args[1:]); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "coordinator:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	connection := natsconn.Options{Name: "tenet-coordinator"}
	var telemetry ops.Options
	var config coordinator.Config
	flags := pflag.NewFlagSet("coordinator", pflag.ContinueOnError)
	connection.AddFlags(flags, "nats")
	telemetry.AddFlags(flags)
	config.Solving.AddFlags(flags)
	flags.IntVar(&config.Replicas, "stream-replicas", 0, "copies that JetStream keeps of handles, view definitions and view feeds (default: 3 on a NATS cluster)")
	flags.DurationVar(&config.MaxBudget, "max-budget", rpc.DefaultMaxBudget, "the longest that a request, or one advance of a view, may run")
	switch err := flags.Parse(args); {
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: see --help", flags.Arg(0))
	case config.MaxBudget <= 0:
		return errors.New("--max-budget must be above zero, such as 10m")
	case config.Replicas < 0 || config.Replicas > jetstore.MaxReplicas:
		return fmt.Errorf("--stream-replicas is %d: give 1 to %d", config.Replicas, jetstore.MaxReplicas)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	process, err := ops.Start(ctx, "tenet-coordinator", telemetry)
	if err != nil {
		return err
	}
	defer process.Close()
	config.Logger = process.Logger
	return connection.Serve(ctx, process.Logger, func(ctx context.Context, conn *nats.Conn, subjects transport.Subjects) error {
		config.Conn, config.Subjects = conn, subjects
		if c := startWhenPossible(ctx, config); c != nil {
			defer c.Close()
			process.SetReady(c.Ready)
			process.Logger.Info("serving")
			<-ctx.Done()
		}
		return nil
	})
}

// startWhenPossible waits for JetStream, which may come up after this does. It returns nil if ctx ends first.
func startWhenPossible(ctx context.Context, config coordinator.Config) *coordinator.Coordinator {
	for {
		if config.Conn.IsConnected() {
			c, err := coordinator.Start(ctx, config)
			if err == nil {
				return c
			}
			config.Logger.Warn("waiting for JetStream", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(startPause):
		}
	}
}
