package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/internal/importer"
)

// writeFile makes a file whole or leaves it as it was. The path - is standard output.
func (a *app) writeFile(path string, fill func(io.Writer) error) error {
	if path == importer.Stdin {
		return fill(a.out)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New(path + " is not a regular file: name one, or give - for standard output")
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It only removes what a failure left.
	buffered := bufio.NewWriter(file)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a consistent copy of a live shard, or of every shard and view",
		Long: `Save a consistent copy of a live shard, with a checksum. The file - is standard output.
With --all, save every shard and the definition of every view in one file.`,
		Example: "  tenet backup --shard fleet fleet.backup\n  tenet backup --all all.backup",
		Args:    takes(1, 1),
	}
	p := a.addShardFlag(cmd)
	all := cmd.Flags().Bool("all", false, "save every shard and view")
	others := cmd.Flags().StringSlice("with", nil, "with --all, the `names` of further shards: those that run with --no-streams")
	history := cmd.Flags().Bool("history", false, "also save the history that is kept, retracted text included")
	cmd.MarkFlagsMutuallyExclusive("all", "shard")
	one := a.onShard(p, func(ctx context.Context, shard client.Shard, args []string) error {
		if *history {
			shard = a.client.WithHistory().Shard(p.shardName())
		}
		var info client.BackupInfo
		err := a.writeFile(args[0], func(to io.Writer) (err error) {
			info, err = shard.Backup(ctx, to)
			return err
		})
		if err != nil || args[0] == importer.Stdin {
			return err
		}
		return a.result(info, "saved %s at revision %d: %d bytes, sha256 %s", p.shardName(), info.Revision, info.Size, info.SHA256)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *all:
			return a.backupAll(cmd.Context(), args[0], *others, *history)
		case len(*others) > 0:
			return errors.New("--with adds shards to --all: give both, or name one shard with --shard")
		}
		return one(cmd, args)
	}
	return cmd
}

func (a *app) backupAll(ctx context.Context, path string, others []string, history bool) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	if history {
		c = c.WithHistory()
	}
	var saved client.Manifest
	err = a.writeFile(path, func(to io.Writer) (err error) {
		saved, err = c.BackupAll(ctx, to, others...)
		return err
	})
	if err != nil || path == importer.Stdin {
		return err
	}
	var lines []string
	for _, shard := range saved.Shards {
		lines = append(lines, fmt.Sprintf("saved %s at revision %d: %d bytes", shard.Shard, shard.Revision, shard.Size))
	}
	for _, view := range saved.Views {
		lines = append(lines, "saved the view "+view.View)
	}
	return a.resultLines(saved, lines)
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a shard state exactly what a backup does, or bring back every shard and view",
		Long: `Make a running shard state exactly what a backup does, in one write. The file - is standard input.
From a file of backup --all, bring back the shards and views that have been lost, or with --shard just that one.`,
		Example: "  tenet restore --shard fleet --replace fleet.backup\n  tenet restore --all all.backup",
		Args:    takes(1, 1),
	}
	p := a.addShardFlag(cmd)
	replace := cmd.Flags().Bool("replace", false, "restore over a shard that already states something")
	all := cmd.Flags().Bool("all", false, "bring back every shard and view in a file of backup --all")
	cmd.MarkFlagsMutuallyExclusive("all", "shard")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		read := os.ReadFile
		if args[0] == importer.Stdin {
			read = func(string) ([]byte, error) { return io.ReadAll(a.stdin) }
		}
		backup, err := read(args[0])
		if err != nil {
			return err
		}
		if *all && len(backup) > 0 && !client.IsArchive(backup) {
			return errors.New(args[0] + " was not made by backup --all: if it is one shard's backup, restore it with --shard")
		}
		if *all || client.IsArchive(backup) {
			archive, err := client.OpenArchive(backup)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("shard") {
				return a.restoreAll(cmd.Context(), archive, *replace)
			}
			if backup, err = archive.Backup(p.shardName()); err != nil {
				return err
			}
		}
		return a.onShard(p, func(ctx context.Context, shard client.Shard, _ []string) error {
			reply, err := shard.Restore(ctx, backup, *replace)
			if err != nil {
				return err
			}
			for _, warning := range reply.Warnings {
				a.warnf("%s", warning.Message)
			}
			return a.result(reply, "restored; %s is at revision %d", p.shardName(), reply.Revision)
		})(cmd, args)
	}
	return cmd
}

func (a *app) restoreAll(ctx context.Context, archive *client.Archive, replace bool) error {
	c, err := a.connect()
	if err != nil {
		return err
	}
	done, err := c.RestoreAll(ctx, archive, replace)
	var lines []string
	for _, kept := range done.Kept {
		lines = append(lines, fmt.Sprintf("kept %s, which needs no restore and is at revision %d (--replace would take it back to the backup)", kept.Shard, kept.Revision))
	}
	for _, shard := range done.Shards {
		lines = append(lines, fmt.Sprintf("restored; %s is at revision %d", shard.Shard, shard.Revision))
	}
	for _, view := range done.Views {
		lines = append(lines, "restored the view "+view)
	}
	for _, view := range done.KeptViews {
		lines = append(lines, "kept the view "+view+", which has been changed since (--replace would take it back to the backup)")
	}
	if len(lines) == 0 {
		return err
	}
	return errors.Join(err, a.resultLines(done, lines))
}

func (a *app) resultLines(reply any, lines []string) error {
	if a.json {
		return a.printJSON(reply)
	}
	for _, line := range lines {
		a.printf("%s\n", draw.Printable(line))
	}
	return nil
}
