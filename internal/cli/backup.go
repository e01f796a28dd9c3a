package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/tenet-kb/tenet/client"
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
		Use:     "backup FILE",
		Short:   "Save a consistent copy of a live shard",
		Long:    "Save a consistent copy of a live shard, with a checksum. The file - is standard output.",
		Example: "  tenet backup --shard fleet fleet.backup",
		Args:    takes(1, 1),
	}
	p := a.addShardFlag(cmd)
	cmd.RunE = a.onShard(p, func(ctx context.Context, shard client.Shard, args []string) error {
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
	return cmd
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restore FILE",
		Short:   "Make a shard state exactly what a backup does",
		Long:    "Make a running shard state exactly what a backup does, in one write. The file - is standard input.",
		Example: "  tenet restore --shard fleet --replace fleet.backup",
		Args:    takes(1, 1),
	}
	p := a.addShardFlag(cmd)
	replace := cmd.Flags().Bool("replace", false, "restore over a shard that already states something")
	cmd.RunE = a.onShard(p, func(ctx context.Context, shard client.Shard, args []string) error {
		read := os.ReadFile
		if args[0] == importer.Stdin {
			read = func(string) ([]byte, error) { return io.ReadAll(a.stdin) }
		}
		backup, err := read(args[0])
		if err != nil {
			return err
		}
		reply, err := shard.Restore(ctx, backup, *replace)
		if err != nil {
			return err
		}
		return a.result(reply, "restored; %s is at revision %d", p.shardName(), reply.Revision)
	})
	return cmd
}
