//go:build linux

package systemtest

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tenet-kb/tenet/transport"
)

func TestAShardThatIsFoundedAnewIsRestoredUnderWhatHadQueued(t *testing.T) {
	t.Parallel()
	s, _ := startServer(t, "")
	nc, c := s.connect()
	replica := s.startPair(c)[0]
	security, file := c.Shard("security"), filepath.Join(t.TempDir(), "security.backup")
	viewFeed := startMirror(t, c.View("all").Reader)
	queue(t, nc, "security", "early", 1, 5)
	awaitCount(t, security.Reader, "(early ?n)", 5)
	_, err := security.Retract(t.Context(), parse("(early 5)")) // It would come back if that message were applied again.
	check(t, err)
	s.tenet("backup", "--shard=security", file)

	state(t, security, "(advisory Curl)")
	resets := viewFeed.awaitFacts("(vulnerable Zlib)", "(exposed Web)", "(vulnerable Curl)", "(exposed Db)")
	handle, err := transport.Call[transport.HandleCreateReply](t.Context(), nc, "tenet.handle.create", []byte("(pin all (vulnerable Bash))"))
	check(t, err)
	before, err := security.Status(t.Context())
	check(t, err)

	lose(replica)
	queue(t, nc, "security", "queued", 1, 50)
	startAll(replica)
	awaitCount(t, security.Reader, "(queued ?n)", 50)
	s.tenet("restore", "--shard=security", file)
	awaitCount(t, security.Reader, "(queued ?n)", 50)
	awaitCount(t, security.Reader, "(early ?n)", 4)
	expectAnswers(t, c.View("all").Reader, "(exposed ?h)", "(exposed Web)")

	if viewFeed.awaitFacts("(vulnerable Zlib)", "(exposed Web)") == resets {
		t.Error("the view's feed went on with no reset")
	}
	if after, err := security.Status(t.Context()); err != nil || after.Revision <= before.Revision || after.Identity == before.Identity {
		t.Errorf("the new shard can be taken for the old: %+v (%v)", after, err)
	}
	// A coordinator that starts now has nothing of the handle in memory.
	for _, p := range []*process{nil, s.coordinator("second")} {
		if p != nil {
			awaitReady(p)
		}
		for range 8 {
			got, err := answers(t.Context(), c.Handle(handle.Handle).Reader, "(exposed ?h)")
			if err == nil && len(got) != 2 || err != nil && !transport.HasCode(err, transport.CodeNotFound) {
				t.Fatalf("the old handle answers %v (%v)", got, err)
			}
		}
	}
}

func TestARestoreSparesWhatANewShardHasBeenToldDirectly(t *testing.T) {
	t.Parallel()
	s, _ := startServer(t, "")
	replica := s.shard("main", 1)[0]
	awaitReady(replica)
	nc, c := s.connect()
	main, file := c.Shard("main"), filepath.Join(t.TempDir(), "main.backup")
	state(t, main, "(saved 1)")
	s.tenet("backup", file)
	lose(replica)
	queue(t, nc, "main", "queued", 1, 5)
	startAll(replica)
	awaitCount(t, main.Reader, "(queued ?n)", 5)
	state(t, main, "(direct 1)")
	if _, err := output(s.command("restore", file)); err == nil {
		t.Fatal("the restore erased a write")
	}
	s.tenet("restore", "--replace", file)
	awaitCount(t, main.Reader, "(queued ?n)", 5)
	awaitCount(t, main.Reader, "(saved ?n)", 1)
	awaitCount(t, main.Reader, "(direct ?n)", 0)
}

// The messages that a restore applies again are set apart by their sequences, which a new stream gives out again.
func TestAnIDStillHoldsInANewStreamAfterARestore(t *testing.T) {
	t.Parallel()
	s, server := startServer(t, "")
	replica := s.shard("main", 1)[0]
	awaitReady(replica)
	nc, c := s.connect()
	main, file := c.Shard("main"), filepath.Join(t.TempDir(), "main.backup")
	s.tenet("backup", file)
	lose(replica)
	queue(t, nc, "main", "queued", 1, 5)
	startAll(replica)
	awaitCount(t, main.Reader, "(queued ?n)", 5)
	s.tenet("restore", file)
	awaitCount(t, main.Reader, "(queued ?n)", 5)

	wipe(server)
	queue(t, nc, "main", "once", 1, 1)
	awaitCount(t, main.Reader, "(once ?n)", 1)
	must(main.Retract(t.Context(), parse("(once 1)")))
	replica.stop(syscall.SIGKILL)
	startAll(replica)
	queue(t, nc, "main", "once", 1, 2)
	awaitCount(t, main.Reader, "(once 2)", 1)
	expectAnswers(t, main.Reader, "(once ?n)", "(once 2)")
}
