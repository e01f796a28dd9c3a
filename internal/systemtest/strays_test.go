//go:build linux

package systemtest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/internal/loopback"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

// NATS does not check a sender's right to its reply subject, so answers can arrive on any of tenet's.
func TestAnAnswerIsNeverTakenForARequest(t *testing.T) {
	t.Parallel()
	s, _ := startServer(t, "")
	nc, c := s.connect()
	s.startPair(c)
	other := site{t: t, url: s.url, args: []string{"--prefix=other"}}
	awaitReady(other.service("shard", "other", loopback.NewHost(), "--name", "main", "--data", t.TempDir()))
	feed := startMirror(t, c.Shard("security").Reader)
	feed.awaitFacts("(advisory Zlib)", "(vulnerable Zlib)")

	stream := subjects.ViewFeedStream("all")
	_, err := streamsOn(t, nc).CreateConsumer(t.Context(), stream, jetstream.ConsumerConfig{Name: "mine", DeliverPolicy: jetstream.DeliverNewPolicy})
	check(t, err)
	for _, reply := range []string{
		"tenet.view.all.delete", "tenet.shard.security.admin.unwatch", "tenet.shard.security.write", "tenet.ingest.security", "tenet.feed.shard.security.CxUniverse",
	} {
		check(t, nc.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+stream+".mine", reply, []byte(`{"no_wait":true}`)))
		check(t, nc.PublishRequest("$JS.API.CONSUMER.INFO."+stream+".mine", reply, nil))
		check(t, nc.PublishRequest("other.shard.main.query", reply, []byte("(absent ?x)")))
	}
	queue(t, nc, "security", "advisory", 1, 1)
	feed.awaitFacts("(advisory Zlib)", "(vulnerable Zlib)", "(advisory 1)", "(vulnerable 1)")
	expectAnswers(t, c.View("all").Reader, "(exposed ?h)", "(exposed Web)")
	status, err := c.Shard("security").Status(t.Context())
	if err != nil || status.Revision != 2 || len(status.Watched) != 1 {
		t.Errorf("the shard took one of them for a request: %+v (%v)", status, err)
	}
}

func TestInstallationsWhosePrefixesSpellOneNameStayApart(t *testing.T) {
	t.Parallel()
	s, _ := startServer(t, "")
	nc, _ := s.connect()
	prefixes, feeds := []string{"acme.prod", "acme_prod"}, map[string][]*mirror{}
	for _, prefix := range prefixes {
		own := site{t: t, url: s.url, args: []string{"--prefix=" + prefix}}
		awaitReady(own.service("shard", prefix, loopback.NewHost(), "--name", "main", "--data", t.TempDir()), own.coordinator(prefix+"-coordinator"))
		c, err := client.New(nc, client.Options{Prefix: prefix, RetryFor: patience})
		check(t, err)
		_, err = c.View("all").Create(t.Context(), []string{"owner"}, transport.ViewLeaf{Shard: "main"})
		check(t, err)
		feeds[prefix] = []*mirror{startMirror(t, c.Shard("main").Reader), startMirror(t, c.View("all").Reader)}
	}
	for _, prefix := range prefixes {
		_, err := streamsOn(t, nc).Publish(t.Context(), prefix+".ingest.main", fmt.Appendf(nil, `{"text":"(owner %s)"}`, prefix))
		check(t, err)
	}
	for _, prefix := range prefixes {
		for _, feed := range feeds[prefix] {
			feed.awaitFacts("(owner " + prefix + ")")
		}
	}
}

func TestRaftBeyondLoopbackNeedsTLS(t *testing.T) {
	t.Parallel()
	// The store cannot be opened, so a replica that is let through stops there, before it listens.
	url, notAFolder := natstest.Start(t), writeFile(t, filepath.Join(t.TempDir(), "file"), "")
	for flags, refused := range map[string]bool{
		"--raft=:0": true, "--raft=0.0.0.0:0": true, "--raft=[::]:0": true, "--raft=:0 --raft-insecure": false, "--raft=127.0.0.1:0": false,
	} {
		_, err := output(exec.Command(binary(t, "shard"), append(strings.Fields(flags), "--nats", url, "--name=main", "--data", notAFolder)...))
		if err == nil || strings.Contains(err.Error(), "could rewrite the shard") != refused {
			t.Errorf("%s: got %v", flags, err)
		}
	}
}
