//go:build linux

package systemtest

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tenet-kb/tenet/transport"
)

// The stream grows past the shard's position before the shard sees it again, so its last sequence gives nothing away.
func TestIngestOutlivesAJetStreamFromAnOlderCopy(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]int{"shorter": 3, "regrown": 40} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, server := startServer(t, "")
			replica := s.shard("main", 1)[0]
			awaitReady(replica)
			nc, c := s.connect()
			main := c.Shard("main").Reader
			queue(t, nc, "main", "early", 1, 5)
			awaitCount(t, main, "(early ?n)", 5)
			putBack := keepCopy(server)
			queue(t, nc, "main", "forgotten", 1, 20)
			awaitCount(t, main, "(forgotten ?n)", 20)

			replica.signal(syscall.SIGSTOP)
			putBack()
			queue(t, nc, "main", "later", 1, later)
			replica.signal(syscall.SIGCONT)
			awaitCount(t, main, "(later ?n)", later)
			status, err := c.Shard("main").Status(t.Context())
			check(t, err)
			if want := uint64(25 + later); status.Revision != want {
				t.Errorf("the shard is at revision %d after %d messages", status.Revision, want)
			}
		})
	}
}

func TestFollowersOutliveTheirStreams(t *testing.T) {
	t.Parallel()
	s, server := startServer(t, "")
	nc, c := s.connect()
	s.startPair(c)
	security := c.Shard("security")
	shardFeed, viewFeed := startMirror(t, security.Reader), startMirror(t, c.View("all").Reader)
	shardFeed.awaitFacts("(advisory Zlib)", "(vulnerable Zlib)")
	viewFeed.awaitFacts("(vulnerable Zlib)", "(exposed Web)")
	watch := startProcess(t, "watch", "", []string{"NATS_URL=" + s.url}, binary(t, "tenet"), "watch", "--shard=security", "(vulnerable ?p)")
	watchView := startProcess(t, "watch-view", "", []string{"NATS_URL=" + s.url}, binary(t, "tenet"), "watch", "--view=all", "(exposed ?h)")
	awaitLog(watch, "Zlib")
	awaitLog(watchView, "Web")

	putBack := keepCopy(server)
	state(t, security, "(advisory Bash)")
	shardFeed.awaitFacts("(advisory Zlib)", "(vulnerable Zlib)", "(advisory Bash)", "(vulnerable Bash)")
	putBack()
	_, err := security.Retract(t.Context(), parse("(advisory Bash)"))
	check(t, err)
	shardFeed.awaitFacts("(advisory Zlib)", "(vulnerable Zlib)")

	for _, stream := range []string{subjects.ShardFeedStream("security"), subjects.ViewFeedStream("all")} {
		check(t, streamsOn(t, nc).DeleteStream(t.Context(), stream))
	}
	state(t, security, "(advisory Curl)")
	shardFeed.awaitFacts("(advisory Zlib)", "(vulnerable Zlib)", "(advisory Curl)", "(vulnerable Curl)")
	viewFeed.awaitFacts("(vulnerable Zlib)", "(exposed Web)", "(vulnerable Curl)", "(exposed Db)")
	awaitLog(watch, "Curl")
	awaitLog(watchView, "Db")

	s.tenet("view", "delete", "all")
	if err := viewFeed.awaitEnd(); !transport.HasCode(err, transport.CodeNotFound) {
		t.Errorf("the follower of a deleted view got %v", err)
	}
	awaitLog(watchView, "not-found")
}

func TestOneBackupBringsBackEveryShardAndView(t *testing.T) {
	t.Parallel()
	s, server := startServer(t, "")
	_, c := s.connect()
	processes := s.startPair(c)
	file := filepath.Join(t.TempDir(), "all.backup")
	expectText(t, s.tenet("backup", "--all", file), "saved main", "\nsaved security", "\nsaved the view all")

	// A shard that has lost nothing keeps what it was told after the backup.
	state(t, c.Shard("security"), "(advisory Curl)")
	wipe(server)
	expectText(t, s.tenet("restore", "--all", file), "kept main", "kept security", "restored the view all")
	expectAnswers(t, c.View("all").Reader, "(exposed ?h)", "(exposed Db)", "(exposed Web)")

	lose(processes[:2]...)
	wipe(server)
	startAll(processes[:2]...)
	expectText(t, s.tenet("restore", file), "restored; main", "restored; security", "restored the view all")
	expectAnswers(t, c.View("all").Reader, "(exposed ?h)", "(exposed Web)")

	whole := readFile(t, file)
	for name, content := range map[string]string{"cut": whole[:len(whole)-30], "damaged": whole[:80] + "\xff\x00\xff" + whole[83:]} {
		state(t, c.Shard("security"), "(advisory Curl)")
		_, err := output(s.command("restore", "--all", "--replace", writeFile(t, file+name, content)))
		if err == nil {
			t.Fatalf("a %s file was restored", name)
		}
		expectText(t, err.Error(), "not a whole archive")
		expectAnswers(t, c.Shard("security").Reader, "(advisory Curl)", "(advisory Curl)")
	}
	s.tenet("view", "update", "all", "--boundary=vulnerable")
	expectText(t, s.tenet("restore", "--all", file), "kept the view all")
	s.tenet("restore", "--all", "--replace", file)
	expectAnswers(t, c.View("all").Reader, "(exposed ?h)", "(exposed Web)")
}
