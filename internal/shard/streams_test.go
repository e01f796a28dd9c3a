package shard

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/feed"
	"github.com/tenet-kb/tenet/transport"
)

func (c *cluster) jetStream() jetstream.JetStream { return must(jetstream.New(c.nc)) }

// read returns a stream's messages on a subject, up to the first that is final.
func read[Message any](c *cluster, subject string, final func(Message) bool) (messages []Message) {
	c.t.Helper()
	ctx, js := c.t.Context(), c.jetStream()
	consumer := must(js.OrderedConsumer(ctx, must(js.StreamNameBySubject(ctx, subject)), jetstream.OrderedConsumerConfig{FilterSubjects: []string{subject}}))
	stream := must(consumer.Messages())
	defer stream.Stop()
	for len(messages) == 0 || !final(messages[len(messages)-1]) {
		raw, err := stream.Next(jetstream.NextMaxWait(patience))
		check(c.t, err)
		var message Message
		check(c.t, json.Unmarshal(raw.Data(), &message))
		messages = append(messages, message)
	}
	return messages
}

// follow replays a feed up to a revision, checking that it has no gap and no repeat. It returns the beliefs and each event's revision.
func (c *cluster) follow(context string, revision uint64) (beliefs []string, revisions []uint64) {
	c.t.Helper()
	held, at := map[string]bool{}, uint64(0)
	events := read(c, "tenet.feed.shard.main."+context, func(e transport.FeedEvent) bool { return e.Revision >= revision && !e.More })
	for i, e := range events {
		same(c.t, "from", at, e.From.Revision)
		same(c.t, "reset", i == 0, e.Reset)
		for _, b := range e.Removed {
			if !held[b.Sentence.String()] {
				c.t.Fatalf("%s is removed, but was not there", b.Sentence)
			}
			delete(held, b.Sentence.String())
		}
		for _, b := range e.Added {
			if held[b.Sentence.String()] {
				c.t.Fatalf("%s is added twice", b.Sentence)
			}
			held[b.Sentence.String()] = true
		}
		if !e.More {
			at, revisions = e.Revision, append(revisions, e.Revision)
		}
	}
	return slices.Sorted(maps.Keys(held)), revisions
}

func TestTheDefaultContextHasAFeedWithNoSetUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withStreams)
	c.assert(birds)
	c.write(transport.WriteRequest{Text: rows("open", 0, 20000), Source: "scan"})
	c.write(`{"source": "scan", "replace": true, "assert": []}`)
	c.restart("1")
	beliefs, revisions := c.follow("CxUniverse", c.assert("(set/monotonic (not (flies Pingu)))"))
	same(t, "beliefs", []string{"(bird Pingu)", "(bird Tweety)", "(flies Tweety)", "(not (flies Pingu))"}, beliefs)
	same(t, "events", []uint64{1, 2, 3, 4}, revisions)
}

func TestAConsumerStartsTheFeedOfItsContext(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withStreams)
	beliefs, _ := c.follow("CxNight", c.assert("(ist CxNight (awake Owl)) (ist CxDay (awake Lark))"))
	same(t, "beliefs", []string{"(awake Owl)"}, beliefs)
}

func TestALargeChangeIsPublishedToAConsumerThatComesLater(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withStreams)
	const side = 320
	same(t, "the change is large", true, side*side > feed.LargeChange)
	text := "(implies (and (n ?a) (n ?b)) (pair ?a ?b))"
	for i := range side {
		text += fmt.Sprintf("(n %d)", i)
	}
	c.assert(text)
	beliefs, revisions := c.follow("CxUniverse", c.assert("(after)"))
	same(t, "beliefs", side*side+side+1, len(beliefs))
	same(t, "events", []uint64{1, 2}, revisions)
}

func TestAFeedThatIsBehindAfterARestart(t *testing.T) {
	t.Parallel()
	for name, history := range map[string]time.Duration{"catches up": time.Hour, "is reset once history has gone": 20 * time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 1, withStreams)
			c.follow("CxUniverse", c.assert("(implies (p ?x) (q ?x)) (p 1)"))
			c.configure = []func(*Config){func(c *Config) { c.History = history }}
			c.restart("1")
			c.write(`{"retract": ["(p 1)"], "assert": ["(p 2)"]}`)
			c.assert("(p 3)")
			eventually(t, "history passes", func() bool { return history == time.Hour || c.replicas["1"].store.State().Floor == 3 })
			c.assert("(p 4)")
			c.configure = []func(*Config){withStreams}
			c.restart("1")
			var events []string
			for _, e := range read(c, "tenet.feed.shard.main.CxUniverse", func(e transport.FeedEvent) bool { return e.Revision == 4 }) {
				events = append(events, fmt.Sprint(e.Revision, " +", len(e.Added), " -", len(e.Removed), " ", e.Reset))
			}
			want := []string{"1 +2 -0 true", "2 +2 -2 false", "3 +2 -0 false", "4 +2 -0 false"}
			if history != time.Hour {
				want = []string{"1 +2 -0 true", "4 +6 -0 true"}
			}
			same(t, "events", want, events)
		})
	}
}

func TestAWatchedContextHasAFeed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withStreams)
	c.assert("(implies (p ?x) (q ?x))")
	c.assert("(ist CxA (p 1))")
	same(t, "subject", "tenet.feed.shard.main.CxA", call[transport.WatchReply](c, "watch", `{"context": "CxA"}`).Subject)
	c.restart("1")
	beliefs, revisions := c.follow("CxA", c.assert("(p 2) (ist CxB (p 3))"))
	same(t, "beliefs", []string{"(p 1)", "(p 2)", "(q 1)", "(q 2)"}, beliefs)
	same(t, "events", []uint64{2, 3}, revisions)
	call[struct{}](c, "admin.unwatch", nil)
	same(t, "watched", []string{"CxA"}, c.status().Watched)
}

func (c *cluster) ingest(bodies ...string) {
	for _, body := range bodies {
		must(c.jetStream().Publish(c.t.Context(), "tenet.ingest.main", []byte(body)))
	}
}

func (c *cluster) ingested(sequence uint64) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("message ", sequence, " is ingested"), func() bool { return c.status().Ingested == sequence })
}

func TestIngestAppliesInOrderWhatCameWhileTheShardWasDown(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withStreams)
	c.ingest("(count 0)")
	c.ingested(1)
	c.kill("1")
	for i := range 50 {
		c.ingest(fmt.Sprintf(`{"retract": ["(count %d)"], "assert": ["(count %d)"]}`, i, i+1))
	}
	c.ingest("(count", "(count ?x)", `{"id": "a", "assert": ["(once)"]}`, `{"id": "a", "assert": ["(twice)"]}`)
	c.start("1")
	c.ingested(55)
	same(t, "premises", []string{"CxUniverse  (count 50)", "CxUniverse  (once)"}, c.stated(nil))
	same(t, "revision", 52, c.status().Revision)

	var letters []string
	for _, l := range read(c, "tenet.refused.main", func(l transport.RefusedIngest) bool { return l.Sequence == 53 }) {
		letters = append(letters, fmt.Sprint(l.Sequence, " ", l.Error.Code, " ", l.Body))
	}
	same(t, "dead letters", []string{"52 syntax (count", "53 unbound-variable (count ?x)"}, letters)
}

func TestIngestStartsOverOnAStreamThatWasMadeAnew(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, withStreams)
	c.ingest("(p 1)", "(p 2)")
	c.ingested(2)
	check(t, c.jetStream().DeleteStream(t.Context(), "tenet_ingest_main"))
	eventually(t, "the stream is made again", func() bool {
		_, err := c.jetStream().Stream(t.Context(), "tenet_ingest_main")
		return err == nil
	})
	c.ingest("(p 3)")
	c.ingested(1)
	c.expect("(p ?x)", "(p 1)", "(p 2)", "(p 3)")
}
