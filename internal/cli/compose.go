package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/importer"
	"github.com/tenet-kb/tenet/transport"
)

// connected makes a command's RunE from work that needs a client.
func (a *app) connected(work func(ctx context.Context, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := a.connect()
		if err != nil {
			return err
		}
		return work(cmd.Context(), c, args)
	}
}

// leaves reads SHARD or SHARD:CONTEXT.
func (a *app) leaves(ctx context.Context, names []string) ([]transport.ViewLeaf, error) {
	leaves := make([]transport.ViewLeaf, len(names))
	for i, name := range names {
		leaves[i].Shard, leaves[i].Context, _ = strings.Cut(name, ":")
		if _, err := a.shard(ctx, leaves[i].Shard); err != nil {
			return nil, err
		}
	}
	return leaves, nil
}

const privateUsage = "`predicates` that are meant to be each shard's own, so that a guard over one raises no doubt"

func (a *app) viewCommand() *cobra.Command {
	create := &cobra.Command{
		Use:   "create NAME SHARD[:CONTEXT]... {--boundary PREDICATE,... | --common SHARD --key PREDICATE:POSITION}",
		Short: "Join shards in a view that follows them",
		Long: `Join shards in a view that follows them.
With --common and --key the view is partitioned: its shards are members, which each hold the facts of some keys.`,
		Example: "  tenet view create estate infra apps:CxProd --boundary down,impacted\n  tenet view create fleet m1 m2 m3 --common policy --key installed:1",
		Args:    takes(1, -1),
	}
	boundary := create.Flags().StringSlice("boundary", nil, "`predicates` whose facts cross between the shards")
	shards := create.Flags().StringSlice("shards", nil, "the shards, in place of arguments: `SHARD[:CONTEXT],...`")
	private := create.Flags().StringSlice("private", nil, privateUsage)
	common := create.Flags().String("common", "", "`shard` that holds a partitioned view's rules, and its facts that have no key")
	keyed := create.Flags().StringSlice("key", nil, "spread the facts of a predicate over the shards by one term: `PREDICATE:POSITION`, from 1")
	orUpdate := create.Flags().Bool("or-update", false, "if the view exists with another definition, update it to this one")
	a.addStrictFlag(create)
	create.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		leaves, err := a.leaves(ctx, append(args[1:], *shards...))
		if err != nil {
			return err
		}
		keys, err := parseKeys(*keyed)
		if err == nil && *common != "" {
			_, err = a.shard(ctx, *common)
		}
		if err != nil {
			return err
		}
		if len(leaves) == 0 || len(*boundary)+len(keys) == 0 && *common == "" {
			return usageError(create, errors.New("a view needs shards and a --boundary, or else --common and --key"))
		}
		reply, err := c.View(args[0]).Define(ctx, transport.ViewCreateRequest{Shards: leaves, Boundary: *boundary, Private: *private, Common: *common, Keys: keys, Strict: a.strict})
		if *orUpdate && transport.HasCode(err, transport.CodeCondition) {
			change := transport.ViewUpdateRequest{Shards: leaves, Boundary: *boundary, Private: append([]string{}, *private...), Common: *common, Keys: keys, Strict: a.strict}
			if updated, refusal := c.View(args[0]).Update(ctx, change); !transport.HasCode(refusal, transport.CodeNotFound) {
				reply, err = updated, refusal
			}
		}
		if err == nil && reply.Move != nil {
			reply.Move, err = nil, a.awaitMove(ctx, c.View(args[0]))
		}
		if err != nil {
			return err
		}
		if err := a.warn(reply.Warnings); err != nil {
			return err
		}
		return a.result(reply, "view %s joins %s", args[0], counted(len(leaves), "shard"))
	})

	remove := &cobra.Command{
		Use: "delete NAME", Short: "End a view; its shards are not changed", Example: "  tenet view delete estate", Args: takes(1, 1),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.View(args[0]).Delete(ctx); err != nil {
				return err
			}
			return a.result(struct{}{}, "view %s is deleted", args[0])
		}),
	}
	list := &cobra.Command{
		Use: "list", Short: "Name the views", Example: "  tenet view list", Args: takes(0, 0),
		RunE: a.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			names, err := c.Views(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string][]string{"views": append([]string{}, names...)})
			}
			for _, name := range names {
				a.printf("%s\n", name)
			}
			return nil
		}),
	}
	status := &cobra.Command{
		Use: "status NAME", Short: "Show a view's definition, and how far it has come", Example: "  tenet view status estate", Args: takes(1, 1),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			return a.status(ctx, c, nil, args)
		}),
	}
	return parent("view", "Create, change, list and delete live joins of shards", create, a.viewUpdateCommand(), a.viewExplainCommand(), list, status, remove)
}

func (a *app) viewUpdateCommand() *cobra.Command {
	update := &cobra.Command{
		Use:   "update NAME [SHARD[:CONTEXT]...]",
		Short: "Change a view's definition in place",
		Long: `Change a view's definition in place. Each list that you give replaces the old one, and the others stay.
Readers see the old view until the new one has come to rest. If it cannot, nothing changes.
A partitioned view moves its keys to the shards that you give, while reads and writes go on.`,
		Example: "  tenet view update estate --boundary down,impacted,suspended\n  tenet view update estate infra apps billing",
		Args:    takes(1, -1),
	}
	boundary := update.Flags().StringSlice("boundary", nil, "all the `predicates` whose facts are to cross")
	shards := update.Flags().StringSlice("shards", nil, "the shards, in place of arguments: `SHARD[:CONTEXT],...`")
	private := update.Flags().StringSlice("private", nil, privateUsage+"; '' for none")
	detach := update.Flags().Bool("no-wait", false, "return once a partitioned view has begun to move its keys")
	a.addStrictFlag(update)
	update.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) (err error) {
		change := transport.ViewUpdateRequest{Boundary: *boundary, Private: *private, Strict: a.strict}
		if names := slices.Concat(args[1:], *shards); len(names) > 0 {
			if change.Shards, err = a.leaves(ctx, names); err != nil {
				return err
			}
		}
		switch {
		case change.Shards == nil && change.Boundary == nil && change.Private == nil:
			return usageError(update, errors.New("say what is to change: give shards, --boundary or --private"))
		case change.Boundary != nil && len(change.Boundary) == 0:
			return usageError(update, errors.New("--boundary is empty: list the predicates that the shards share"))
		}
		reply, err := c.View(args[0]).Update(ctx, change)
		if err != nil {
			return err
		}
		if err := a.warn(reply.Warnings); err != nil {
			return err
		}
		if reply.Move != nil && *detach {
			return a.result(reply, "view %s is %s", args[0], describeMove(*reply.Move))
		} else if reply.Move != nil {
			if err := a.awaitMove(ctx, c.View(args[0])); err != nil {
				return err
			}
			reply.Move = nil
		}
		return a.result(reply, "view %s is updated", args[0])
	})
	return update
}

func (a *app) handleCommand() *cobra.Command {
	create := &cobra.Command{
		Use:   "create TERM",
		Short: "Freeze a composition, and print its id",
		Long: `Freeze a composition, and print its id. A TERM is (leaf SHARD [CONTEXT]), (horn SHARD NAME),
(join TERM...), (pin TERM LITERAL...), a handle's id, or a view's name for that view as it is now.`,
		Example: "  tenet handle create '(pin (join (leaf infra) (leaf apps)) (down Rack2))' --boundary down,impacted",
		Args:    takes(1, 1),
	}
	boundary := create.Flags().StringSlice("boundary", nil, "`predicates` whose facts cross; not needed over handles and views alone")
	private := create.Flags().StringSlice("private", nil, privateUsage)
	a.addStrictFlag(create)
	var ttl, longer time.Duration
	durationVar(create.Flags(), &ttl, "ttl", 0, "how long to keep it (default: the coordinator's)")
	create.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		term, err := sentence.Parse(args[0])
		if err != nil {
			return importer.Text{Name: argumentName, Content: args[0]}.Locate(err)
		}
		_, reply, err := c.DefineHandle(ctx, transport.HandleCreateRequest{Term: term, Boundary: *boundary, Private: *private, TTL: transport.Duration(ttl), Strict: a.strict})
		if err != nil {
			return locate(importer.Text{Name: argumentName, Content: term.String()}, err)
		}
		a.heed(&reply.Standing)
		if err := a.warn(reply.Warnings); err != nil {
			return err
		}
		return a.result(reply, "%s", reply.Handle)
	})

	renew := &cobra.Command{Use: "renew ID", Short: "Keep a handle for longer", Example: `  tenet handle renew "$id" --ttl 24h`, Args: takes(1, 1)}
	durationVar(renew.Flags(), &longer, "ttl", 0, "how long to keep it from now (default: the coordinator's)")
	renew.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		expires, err := c.Handle(args[0]).Renew(ctx, longer)
		if err != nil {
			return err
		}
		return a.result(map[string]time.Time{"expires": expires}, "it expires at %s", expires.Format(time.RFC3339))
	})
	release := &cobra.Command{
		Use: "release ID", Short: "Free a handle", Example: `  tenet handle release "$id"`, Args: takes(1, 1),
		RunE: a.connected(func(ctx context.Context, c *client.Client, args []string) error {
			if err := c.Handle(args[0]).Release(ctx); err != nil {
				return err
			}
			return a.result(struct{}{}, "released")
		}),
	}
	return parent("handle", "Create and release frozen compositions; read them with --handle", create, renew, release)
}

func (a *app) prepareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare NAME FILE.cnf",
		Short: "Store a Horn program on a shard, as the leaf (horn SHARD NAME)",
		Long: `Store a propositional Horn program on a shard, as the leaf (horn SHARD NAME).
The file is DIMACS CNF, where a comment such as "c var 12 (installed libc6)" names a variable.`,
		Example: `  tenet prepare debian debian.cnf
  tenet handle create '(pin (horn main debian) (installed elogind))' --boundary installed`,
		Args: takes(1, 2),
	}
	p := a.addShardFlag(cmd)
	remove := cmd.Flags().Bool("delete", false, "delete the program NAME")
	cmd.RunE = a.onShard(p, func(ctx context.Context, shard client.Shard, args []string) error {
		if *remove != (len(args) == 1) {
			return usageError(cmd, errors.New("give NAME and FILE, or NAME and --delete"))
		}
		if *remove {
			if err := shard.Unprepare(ctx, args[0]); err != nil {
				return err
			}
			return a.result(struct{}{}, "deleted %s", client.Horn(p.shardName(), args[0]))
		}
		text, err := importer.ReadText(args[1], a.stdin, "")
		if err != nil {
			return err
		}
		reply, err := shard.Prepare(ctx, args[0], text.Content)
		if err != nil {
			return locate(text, err)
		}
		return a.result(reply, "prepared %s: %s, %s, %d of them named",
			client.Horn(p.shardName(), args[0]), counted(reply.Clauses, "clause"), counted(reply.Variables, "variable"), reply.Names)
	})
	return cmd
}
