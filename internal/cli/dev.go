package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/examples"
	"github.com/tenet-kb/tenet/internal/dev"
	"github.com/tenet-kb/tenet/internal/scenario"
	"github.com/tenet-kb/tenet/ops"
)

func (a *app) devCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run NATS, shards, a coordinator and the console in one process",
		Long: `Run NATS, shards, a coordinator and the console in one process, until interrupted.
With --data, every acknowledged write is on disk, and the shards found there start too.
It asks for no credentials, which is why it listens on loopback unless --host says otherwise.`,
		Example: "  tenet dev --data ./data --shards archive,security,fleet\n  tenet dev --example advisories",
		Args:    takes(0, 0),
	}
	var config dev.Config
	flags := cmd.Flags()
	flags.StringVar(&config.Dir, "data", "", "`directory` to keep everything in (default: keep nothing)")
	flags.StringVar(&config.Host, "host", "127.0.0.1", "`address` to listen on")
	flags.IntVar(&config.Port, "port", nats.DefaultPort, "`port` to listen on; 0 takes a free one")
	flags.StringSliceVar(&config.Shards, "shards", []string{defaultShard}, "`names` of the shards")
	flags.IntVar(&config.MaxFacts, "max-facts", engine.DefaultMaxFacts, "refuse a write that derives more than `N` facts")
	config.Solving.AddFlags(flags)
	telemetry := ops.Options{Log: a.stderr, LogLevel: "error"} // raft warns of every election, even the first.
	telemetry.AddListenFlags(flags)
	gateway := addGatewayFlags(flags)
	flags.StringVar(&gateway.Address, "web", "", "`HOST:PORT` of the HTTP API and the console (default "+defaultWebAddress+", or a free port)")
	example := flags.String("example", "", "`name` of an example to start with: "+strings.Join(examples.Names(), ", "))
	cmd.MarkFlagsMutuallyExclusive("example", "data") // Each start would load it again, over what has changed since.
	verbose := flags.BoolP("verbose", "v", false, "log what the services do")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *verbose {
			telemetry.LogLevel = "info"
		}
		config.Prefix = a.connection.Prefix
		ctx, stop := interruptible(cmd.Context())
		defer stop()
		process, err := ops.Start(ctx, "tenet-dev", telemetry)
		if err != nil {
			return err
		}
		defer process.Close()
		config.Logger = process.Logger
		cluster, err := dev.Start(ctx, config)
		if err != nil {
			return err
		}
		process.SetReady(cluster.Ready)
		return errors.Join(a.serveDev(ctx, cluster, config, gateway, *example), cluster.Close())
	}
	return cmd
}

func (a *app) serveDev(ctx context.Context, cluster *dev.Cluster, config dev.Config, gateway *gatewayFlags, example string) error {
	question, err := loadExample(ctx, cluster, example)
	if err != nil {
		return err
	}
	chosen := gateway.Address != ""
	gateway.Address = cmp.Or(gateway.Address, defaultWebAddress)
	server, err := a.listen(gateway, cluster.URL(), config.Logger)
	if errors.Is(err, syscall.EADDRINUSE) && !chosen {
		gateway.Address = "127.0.0.1:0"
		server, err = a.listen(gateway, cluster.URL(), config.Logger)
	}
	if err != nil {
		return err
	}
	if err = a.announce(cluster, server.URL(), config.Dir); err == nil {
		if question != "" {
			a.note("try: %s", question)
		}
		err = a.serveUntil(ctx, server, cluster.Failed())
	}
	return errors.Join(err, server.Close())
}

// loadExample returns a command that asks the example a first question.
func loadExample(ctx context.Context, cluster *dev.Cluster, name string) (command string, err error) {
	if name == "" {
		return "", nil
	}
	dir, err := os.MkdirTemp("", "tenet-example-")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	file, err := examples.Unpack(name, dir)
	if err != nil {
		return "", err
	}
	first, err := scenario.SetUp(ctx, cluster, file)
	where := "--shard " + first.Shard
	if first.View != "" {
		where = "--view " + first.View
	} else if first.Context != "" {
		where += " --context " + first.Context
	}
	return fmt.Sprintf("tenet query --server %s %s '%s'", cluster.URL(), where, first.Query), err
}

func (a *app) announce(cluster *dev.Cluster, console, dir string) error {
	ready := struct {
		URL     string   `json:"url"`
		Console string   `json:"console"`
		Shards  []string `json:"shards"`
	}{cluster.URL(), console, cluster.Shards()}
	if err := a.result(ready, "tenet is ready at %s", ready.URL); err != nil {
		return err
	}
	if !a.json {
		a.printf("the console is at %s\n", console)
	}
	kept := "nothing is kept without --data"
	if dir != "" {
		kept = "data in " + dir
	}
	a.note("shards: %s; %s; Ctrl-C stops it", strings.Join(ready.Shards, ", "), kept)
	return nil
}
