//go:build linux

package systemtest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/anishathalye/porcupine"
	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// mainQueries match every fact that the shard "main" can believe.
var mainQueries = []string{"(link ?x ?y ?stamp)", "(reach ?x)", "(stranded ?x)", "(counter ?n)"}

// verify checks what a trial left behind, once its clients have stopped.
func (x *trial) verify() {
	revision := x.verifyHistory()

	premises := x.premises("main")
	believed := x.freshLoad(premises, mainQueries...)
	for id := range x.replicas {
		x.expect(fmt.Sprint("replica ", id), believed, x.replicaBeliefs(id, revision))
	}
	x.expect("the shard's feed", believed, x.replay(subjects.ShardFeedStream("main"), transport.Position{Revision: revision}))

	joined := x.freshLoad(append(premises, x.premises("side")...), "(reach ?x)")
	var inView []string
	eventually(x.t, "the view", func() (err error) {
		inView, err = answers(x.t.Context(), x.client.View("all").Reader, "(reach ?x)")
		return err
	})
	x.expect("the view", joined, inView)
	x.expect("the view's feed", joined, x.replay(subjects.ViewFeedStream("all"), transport.Position{Revisions: map[string]uint64{"main": revision, "side": 1}}))
}

func (x *trial) expect(who string, want, got []string) {
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		x.t.Errorf("%s differs from a fresh load (-want +got):\n%s", who, diff)
	}
}

// verifyHistory returns the shard's last revision.
func (x *trial) verifyHistory() uint64 {
	t, w, shard := x.t, x.load, x.client.Shard("main")
	counter := fmt.Sprintf("(counter %d)", w.ingested.Load())
	eventually(t, "the last ingested write", func() error {
		got, err := answers(t.Context(), shard.Reader, "(counter ?n)")
		if err == nil && !slices.Equal(got, []string{counter}) {
			err = fmt.Errorf("got %v, want %s alone", got, counter)
		}
		return err
	})
	for node := range nodes {
		w.read(shard, 0, node)
	}
	if result := porcupine.CheckOperationsTimeout(registers, w.history, patience); result != porcupine.Ok {
		t.Errorf("the history is not shown to be linearizable: %s", result)
	}

	// Each write takes one revision: the rules, the clients' writes, the ingested ones and the probes of failovers.
	status, err := shard.Status(t.Context())
	check(t, err)
	if want := uint64(1 + w.writes.Load() + w.ingested.Load() + int64(len(x.failovers))); status.Revision != want {
		t.Errorf("the shard is at revision %d after %d acknowledged writes: some were lost or applied twice", status.Revision, want)
	}
	t.Logf("%d operations, of which %d writes; %d ingested writes; raft term %d", len(w.history), w.writes.Load(), w.ingested.Load(), status.Term)
	return status.Revision
}

func (x *trial) premises(shard string) (all []sentence.Expr) {
	for premise, err := range x.client.Shard(shard).Premises(x.t.Context(), transport.PremisesRequest{}) {
		check(x.t, err)
		all = append(all, premise.Sentence)
	}
	return all
}

// freshLoad answers queries from a new engine that has only these premises.
func (x *trial) freshLoad(premises []sentence.Expr, queries ...string) (facts []string) {
	value, _, err := engine.New(engine.Options{}).Apply(engine.Write{Assert: premises})
	check(x.t, err)
	reader, err := value.Reader(engine.Universe)
	check(x.t, err)
	for _, query := range queries {
		found, err := reader.Query(parse("%s", query))
		check(x.t, err)
		for i := range found.Len() {
			facts = append(facts, found.Sentence(i).String())
		}
	}
	return facts
}

func (x *trial) replicaBeliefs(id int, revision uint64) (facts []string) {
	subject := subjects.Shard("main", transport.ReplicaVerb(strconv.Itoa(id), transport.VerbQuery))
	for _, query := range mainQueries {
		request := transport.QueryRequest{Query: parse("%s", query), ReadOptions: transport.ReadOptions{Stale: true, After: revision}}
		eventually(x.t, subject, func() error {
			reply, err := transport.Call[transport.QueryReply](x.t.Context(), x.conn, subject, request)
			for _, answer := range reply.Answers {
				facts = append(facts, answer.Sentence.String())
			}
			return err
		})
	}
	return facts
}

// replay follows a feed from its start to end, and returns the facts that it leaves. It fails at a gap or a repeat.
func (x *trial) replay(stream string, end transport.Position) []string {
	t := x.t
	streams, err := jetstream.New(x.conn)
	check(t, err)
	consumer, err := streams.OrderedConsumer(t.Context(), stream, jetstream.OrderedConsumerConfig{})
	check(t, err)
	messages, err := consumer.Messages()
	check(t, err)
	defer messages.Stop()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	var f follower
	for !f.at.Equal(end) {
		message, err := messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			t.Fatalf("%s stands at %v, short of %v: %v", stream, f.at, end, err)
		}
		if err := f.apply(message.Data()); err != nil {
			t.Fatalf("%s, event %d: %v\n%s", stream, f.events, err, message.Data())
		}
	}
	t.Logf("%s: %d events, of which %d resets", stream, f.events, f.resets)
	return slices.Collect(maps.Keys(f.held))
}

type follower struct {
	at             transport.Position
	held           map[string]bool
	events, resets int
}

func (f *follower) apply(body []byte) error {
	f.events++
	var event transport.FeedEvent
	if err := json.Unmarshal(body, &event); err != nil {
		return err
	}
	if event.Reset {
		f.held, f.at, f.resets = map[string]bool{}, event.From, f.resets+1
	}
	if f.held == nil || !event.From.Equal(f.at) {
		return fmt.Errorf("it does not follow from %v", f.at)
	}
	size := len(f.held)
	for _, belief := range event.Removed {
		delete(f.held, belief.Sentence.String())
	}
	for _, belief := range event.Added {
		f.held[belief.Sentence.String()] = true
	}
	if len(f.held) != size-len(event.Removed)+len(event.Added) {
		return fmt.Errorf("it is not a net change from %v", f.held)
	}
	if !event.More {
		f.at = event.To()
	}
	return nil
}
