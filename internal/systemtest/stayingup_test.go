//go:build linux

package systemtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/transport"
)

// blobs are facts that no compression shrinks.
func blobs(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(`(blob "`)
		for range 200 {
			text.WriteString(rand.Text())
		}
		text.WriteString("\")\n")
	}
	return text.String()
}

func TestAFeedThatNobodyReadsLeavesRoomInJetStream(t *testing.T) {
	onlyIfLarge(t)
	const room = 40 << 20
	s, _ := startServer(t, fmt.Sprintf("jetstream {max_file_store: %d, max_memory_store: 0}", room))
	nc, c := s.connect()
	leader := s.startPair(c)[1]
	main, streams := c.Shard("main"), streamsOn(t, nc)
	contents := []string{blobs(4 << 20), blobs(4 << 20)}
	for i := range room / (6 << 20) {
		_, err := main.Write(t.Context(), client.Write{Source: "scan", Replace: true, Text: contents[i%2]})
		check(t, err)
	}
	awaitFeeds(t, leader)
	queue(t, nc, "security", "advisory", 1, 3)
	s.tenet("view", "create", "second", "main", "--boundary=exposed")
	s.tenet("status")

	// Somebody else's stream takes the rest.
	_, err := streams.CreateStream(t.Context(), jetstream.StreamConfig{Name: "other", Subjects: []string{"other"}})
	check(t, err)
	for err == nil {
		_, err = streams.Publish(t.Context(), "other", []byte(contents[0][:512<<10]))
	}
	eventually(t, "status to say so", func() error {
		if out, err := output(s.command("status")); err == nil || !strings.Contains(out, "JetStream is full") {
			return errors.New(out)
		}
		return nil
	})
	check(t, streams.DeleteStream(t.Context(), "other"))
	eventually(t, "a good status", func() error {
		_, err := output(s.command("status"))
		return err
	})
}

func awaitFeeds(t testing.TB, leader *process) {
	t.Helper()
	eventually(t, "the feeds to catch up", func() error {
		page, err := leader.get(httpPort, "/metrics")
		for line := range strings.Lines(page) {
			if strings.HasPrefix(line, "tenet_shard_feed_lag{") && strings.HasSuffix(line, "} 0\n") {
				return nil
			}
		}
		return fmt.Errorf("they lag (%w)", err)
	})
}

func TestServicesOutliveAConnectionThatNATSClosesForGood(t *testing.T) {
	t.Parallel()
	s, server := startServer(t, "jetstream {max_memory_store: 0}")
	s.env = []string{"OTEL_RESOURCE_ATTRIBUTES=no-value,%zz"}
	nc, c := s.connect()
	processes := s.startPair(c)
	state(t, c.Shard("security"), "(implies (blob ?b) (vulnerable ?b))"+blobs(100<<10))

	// Each service goes on believing in the limit that it was told when it connected.
	writeFile(t, server.config, readFile(t, server.config)+"max_payload: 32768\n")
	server.signal(syscall.SIGHUP)
	awaitLog(server.process, "Reloaded server configuration")
	for _, subject := range []string{"tenet.shard.security.query", "tenet.view.all.query"} {
		check(t, nc.PublishRequest(subject, nc.NewInbox(), []byte("(vulnerable ?b)")))
	}
	awaitLog(processes[0], "NATS closed the connection for good")
	_, c = s.connect()
	awaitCount(t, c.Shard("security").Reader, "(vulnerable ?b)", 21)
	awaitCount(t, c.View("all").Reader, "(vulnerable ?b)", 21)
	awaitReady(processes...)
}

// A replica that holds a request during an election passes it on with a longer reply subject.
func TestASubjectOfTheGreatestLengthEndsNoReplica(t *testing.T) {
	t.Parallel()
	s, _ := startServer(t, "")
	replicas := s.shard("main", 3)
	awaitReady(replicas...)
	nc, c := s.connect()
	main := c.Shard("main")
	leader := replicas[leaderOf(t, main)]
	leader.stop(syscall.SIGKILL)
	for range 100 {
		check(t, nc.PublishRequest("tenet.shard.main.facts."+strings.Repeat("x", 4060), "_INBOX.a", []byte("(a b)")))
		check(t, nc.PublishRequest("tenet.shard.main.status", "_INBOX."+strings.Repeat("x", 4050), nil))
		time.Sleep(5 * time.Millisecond) // These are spread over the election.
	}
	state(t, main, "(still Here)")
	for _, p := range replicas {
		if p != leader && (!p.Running() || strings.Contains(p.log(), "for good")) {
			t.Errorf("%s lost its connection", p.Name)
		}
	}
}

func TestEveryPartOfAPipelinedUploadIsAnswered(t *testing.T) {
	onlyIfLarge(t)
	const parts = 200
	s, _ := startServer(t, "")
	awaitReady(s.shard("main", 1)...)
	nc, _ := s.connect()
	replies, err := nc.SubscribeSync(nc.NewInbox())
	check(t, err)
	text := blobs(900_000)
	for part := range parts {
		body := fmt.Appendf(nil, `{"upload":"u","part":%d,"more":true,"text":%q}`, part, text)
		check(t, nc.PublishRequest(subjects.Shard("main", transport.VerbWrite), replies.Subject, body))
	}
	for part := range parts {
		if _, err := replies.NextMsg(patience); err != nil {
			t.Fatalf("only %d parts were answered: %v", part, err)
		}
	}
}

func TestAPausedLeaderSoonTakesNoMoreRequests(t *testing.T) {
	t.Parallel()
	s, _ := startServer(t, chartsNATS)
	replicas := s.shard("main", 3)
	awaitReady(replicas...)
	nc, c := s.connect()
	replicas[leaderOf(t, c.Shard("main"))].signal(syscall.SIGSTOP)
	// With NATS's own ping interval, half of them would be lost for longer than this waits.
	eventually(t, "plain requests to be answered", func() error {
		for range 30 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := transport.Call[transport.QueryReply](ctx, nc, subjects.Shard("main", transport.VerbQuery), []byte("(a ?x)"))
			if cancel(); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestStreamsOnAClusterHaveThreeCopies(t *testing.T) {
	t.Parallel()
	s, _ := startNATS(t, "")
	nc, c := s.connect()
	s.startPair(c)
	eventually(t, "three copies of each", func() error {
		list, count := streamsOn(t, nc).ListStreams(t.Context()), 0
		var err error
		for info := range list.Info() {
			if count++; info.Config.Replicas != 3 {
				err = fmt.Errorf("%s has %d", info.Config.Name, info.Config.Replicas)
			}
		}
		if count < 10 {
			return fmt.Errorf("there are %d streams (%w)", count, list.Err())
		}
		return err
	})
}
