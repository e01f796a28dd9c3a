package shard

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/transport"
)

const checkpointPath = "data/" + versions.CheckpointFile

// startLog keeps the line in which a replica last said how it started.
type startLog struct {
	slog.Handler
	line *atomic.Pointer[string]
}

func (l startLog) Enabled(context.Context, slog.Level) bool { return true }
func (l startLog) WithAttrs([]slog.Attr) slog.Handler       { return l }

func (l startLog) Handle(_ context.Context, r slog.Record) error {
	if line := r.Message; strings.HasPrefix(line, "resumed") || strings.HasPrefix(line, "deriving") {
		r.Attrs(func(a slog.Attr) bool {
			line += " " + a.String()
			return true
		})
		l.line.Store(&line)
	}
	return nil
}

func (c *cluster) awaitCheckpoint(id string) []byte {
	c.t.Helper()
	var file vfs.File
	eventually(c.t, "a checkpoint is written", func() bool {
		var err error
		file, err = c.disks[id].Open(checkpointPath)
		return err == nil
	})
	defer file.Close()
	return must(io.ReadAll(file))
}

func TestARestartBelievesTheStoreWhateverTheCheckpointHolds(t *testing.T) {
	t.Parallel()
	const side = 320 // just enough pairs for a checkpoint
	log, limit := startLog{slog.DiscardHandler, new(atomic.Pointer[string])}, 0
	c := newCluster(t, 1, func(config *Config) { config.Logger, config.MaxFacts = slog.New(log), limit })
	text := "(implies (and (host ?h) (package ?p)) (may_run ?h ?p))"
	for i := range side {
		text += fmt.Sprintf("(host H%d) (package P%[1]d)", i)
	}
	c.assert(text)
	written := c.awaitCheckpoint("1")
	c.write(transport.WriteRequest{Retract: must(sentence.ParseAll("(host H1) (host H2)")), Text: "(host New)"})

	flipped := slices.Clone(written)
	flipped[len(flipped)/2] ^= 1
	for _, tc := range []struct {
		name  string
		file  []byte
		limit int
		want  string
	}{
		{"an earlier state", written, 0, "resumed from the checkpoint"},
		{"one bit flipped", flipped, 0, "corrupt input"},
		{"cut short", written[:len(written)-100], 0, "corrupt input"},
		{"empty", nil, 0, "cannot be read"},
		{"another build's", must(os.ReadFile("testdata/checkpoint-v1")), 0, "another build"},
		{"over a new limit", written, side*side + side, "the limit is now"},
	} {
		c.kill("1")
		file := must(c.disks["1"].Create(checkpointPath, vfs.WriteCategoryUnspecified))
		must(file.Write(slices.Clone(tc.file))) // It may overwrite what it is given.
		check(t, file.Close())
		limit = tc.limit
		log.line.Store(new(""))
		c.start("1")
		same(t, tc.name+": the pairs", (side-1)*side, c.count("(may_run ?h ?p)"))
		c.expect("(may_run H1 P1)")
		c.expect("(may_run New P1)", "(may_run New P1)")
		if line := *log.line.Load(); !strings.Contains(line, tc.want) {
			t.Errorf("%s: the replica said %q, want %q", tc.name, line, tc.want)
		}
	}
	if bytes.Equal(c.awaitCheckpoint("1"), written) {
		t.Error("a checkpoint that was refused was not replaced")
	}
}
