//go:build linux

package systemtest

import (
	"context"
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

// The old leader comes back with a log that runs beyond the snapshot that replaces it.
func TestALeaderThatDiedDuringALargeWriteRejoins(t *testing.T) {
	// A quarter of the write is more entries than the others will make.
	const size, logged = 10 << 20, 10 << 20 / 4
	s := site{t: t, url: natstest.Start(t), args: []string{"--election-timeout=10s"}}
	hosts := []string{loopback.NewHost(), loopback.NewHost(), loopback.NewHost()}
	network := startNetwork(t, hosts)
	replicas := s.shardAt("main", hosts, proxyPort)
	awaitReady(replicas...)
	nc, c := s.connect()
	main := c.Shard("main")
	state(t, main, "(step 0)")
	old := leaderOf(t, main)
	text := blobs(size)

	network.cut(old, (old+1)%3)
	network.cut(old, (old+2)%3)
	writer, own := s.connect()
	ctx, giveUp := context.WithCancel(t.Context())
	go own.Shard("main").Write(ctx, client.Write{Text: text}) //nolint:errcheck // It cannot commit.
	eventually(t, "the write to reach the leader's log", func() error {
		status, err := transport.Call[transport.StatusReply](t.Context(), nc, subjects.Shard("main", transport.ReplicaVerb(strconv.Itoa(old), transport.VerbStatus)), nil)
		if err == nil && status.Memory.Disk < logged {
			err = fmt.Errorf("it has %d bytes", status.Memory.Disk)
		}
		return err
	})
	giveUp()
	writer.Close()
	replicas[old].stop(syscall.SIGKILL)

	state(t, main, "(step 1)")
	for range 2 {
		_, err := main.Snapshot(t.Context())
		check(t, err)
		_, err = main.TransferLeadership(t.Context(), strconv.Itoa(3-old-leaderOf(t, main)))
		check(t, err)
	}
	network.heal()
	startAll(replicas[old])
	awaitLog(replicas[old], "a snapshot has replaced the log")
	replicas[3-old-leaderOf(t, main)].stop(syscall.SIGKILL)
	state(t, main, "(step 2)")
	expectAnswers(t, main.Reader, "(step ?n)", "(step 0)", "(step 1)", "(step 2)")
}
