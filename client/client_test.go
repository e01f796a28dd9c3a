package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/dev"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/transport"
)

func start(t *testing.T) (context.Context, *dev.Cluster) {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cluster := must(dev.Start(ctx, dev.Config{Shards: []string{"main"}}))
	t.Cleanup(func() {
		if err := cluster.Close(); err != nil {
			t.Error(err)
		}
	})
	return ctx, cluster
}

func parse(text string) sentence.Expr { return must(sentence.Parse(text)) }

// relay serves the shard "flaky" from the real shard main. fault may drop or replace a reply.
func relay(t *testing.T, cluster *dev.Cluster, fault func(request *nats.Msg, forward func() []byte) []byte) client.Shard {
	t.Helper()
	conn := natstest.Connect(t, cluster.URL())
	must(conn.Subscribe("tenet.shard.flaky.>", func(request *nats.Msg) {
		reply := fault(request, func() []byte {
			reply, err := conn.Request(strings.Replace(request.Subject, "flaky", "main", 1), request.Data, time.Minute)
			if err != nil { // A request that the client repeated can outlive the test.
				return nil
			}
			return reply.Data
		})
		if reply != nil {
			_ = request.Respond(reply)
		}
	}))
	if err := conn.Flush(); err != nil {
		t.Fatal(err)
	}
	return cluster.Client().Shard("flaky")
}

func refusal(code transport.Code) []byte {
	return must(transport.Marshal(transport.ErrorReply{Error: transport.Errorf(code, "made up by the test")}))
}

func TestAWriteWhoseRepliesAreLostIsAppliedOnce(t *testing.T) {
	ctx, cluster := start(t)
	var tries atomic.Int32
	shard := relay(t, cluster, func(request *nats.Msg, forward func() []byte) []byte {
		if strings.HasSuffix(request.Subject, ".status") {
			return refusal(transport.CodeUnavailable)
		}
		reply := forward()
		switch tries.Add(1) {
		case 1:
			return nil
		case 2:
			return refusal(transport.CodeUnavailable)
		}
		return reply
	})
	reply := must(shard.Assert(ctx, client.Fact("down", "Db")))
	if status := must(cluster.Client().Shard("main").Status(ctx)); reply.Revision != 1 || status.Revision != 1 || tries.Load() < 3 {
		t.Errorf("the write took revision %d and the shard is at %d, after %d requests", reply.Revision, status.Revision, tries.Load())
	}
}

func TestALargeWriteStartsAgainWhenItsPartsAreLost(t *testing.T) {
	ctx, cluster := start(t)
	var lost atomic.Bool
	shard := relay(t, cluster, func(request *nats.Msg, forward func() []byte) []byte {
		if strings.Contains(string(request.Data), `"part":1,"more":true`) && !lost.Swap(true) {
			return []byte(`{"staged":true}`) // As a leader does just before it dies.
		}
		return forward()
	})
	const count = 4000
	var before, after []sentence.Expr
	for i := range count {
		// Quotes are the worst case for a message's size.
		before = append(before, client.Fact("before", fmt.Sprint(strings.Repeat(`"`, 300), i)))
		after = append(after, client.Fact("after", fmt.Sprint(strings.Repeat(`\`, 300), i)))
	}
	must(shard.Assert(ctx, before...))
	if reply := must(shard.Write(ctx, client.Write{Assert: after, Retract: before})); reply.Revision != 2 || reply.Absent != 0 || !lost.Load() {
		t.Errorf("got %+v; a part was lost: %v", reply, lost.Load())
	}
	found := 0
	for premise, err := range shard.Premises(ctx, transport.PremisesRequest{}) {
		if found++; must(premise, err).Sentence.Head() != "after" {
			t.Fatalf("%s is still stated", premise.Sentence)
		}
	}
	if found != count {
		t.Errorf("%d premises, want %d", found, count)
	}
}

func TestARepeatableLoadIsSentAsItIsReadAndAnErrorLeavesNothing(t *testing.T) {
	ctx, cluster := start(t)
	var staged atomic.Int64
	shard := relay(t, cluster, func(request *nats.Msg, forward func() []byte) []byte {
		if strings.Contains(string(request.Data), `"more":true`) && staged.Add(1) == 2 {
			return []byte(`{"staged":true}`) // It is lost, so all are read again.
		}
		return forward()
	})
	const count = 4000
	var last error
	var stagedEarly bool
	bulk := client.Bulk{Repeatable: true, Sentences: func(yield func(sentence.Expr, error) bool) {
		before := staged.Load()
		for i := range count {
			if !yield(client.Fact("row", fmt.Sprint(strings.Repeat("x", 1000), i)), nil) {
				return
			}
		}
		stagedEarly = staged.Load() > before
		yield(client.Fact("row", "last"), last)
	}}
	if reply := must(shard.Load(ctx, client.Write{}, bulk)); reply.Revision != 1 || !stagedEarly {
		t.Errorf("got %+v; parts were sent before the last sentence: %v", reply, stagedEarly)
	}
	last = io.ErrUnexpectedEOF
	if _, err := shard.Load(ctx, client.Write{Context: "CxOther"}, bulk); !errors.Is(err, last) {
		t.Errorf("got the error %v", err)
	}
	if page := must(shard.Count(ctx, sentence.Literal("row", sentence.Var("x")))); page.Total != count+1 || page.Revision != 1 {
		t.Errorf("%d rows at revision %d", page.Total, page.Revision)
	}
}

func TestRetriesEnd(t *testing.T) {
	ctx, cluster := start(t)
	relay(t, cluster, func(*nats.Msg, func() []byte) []byte { return refusal(transport.CodeOverloaded) })
	c := must(client.New(natstest.Connect(t, cluster.URL()), client.Options{RetryFor: 50 * time.Millisecond}))
	for name, want := range map[string]transport.Code{
		"flaky": transport.CodeOverloaded, "nowhere": transport.CodeNotFound, "a.>": transport.CodeMalformed,
	} {
		if _, err := c.Shard(name).Assert(ctx, client.Fact("p")); !transport.HasCode(err, want) || ctx.Err() != nil {
			t.Errorf("shard %s: got %v, want %s", name, err, want)
		}
	}
}

func TestWatchFollowsFactsAndThenReadings(t *testing.T) {
	ctx, cluster := start(t)
	shard := cluster.Client().Shard("main")
	write := func(assert string, retract ...sentence.Expr) {
		must(shard.Write(ctx, client.Write{Text: assert, Retract: retract, Context: "CxZoo"}))
	}
	write("(animal Rex) (dog Fido)")
	next, stop := iter.Pull2(shard.In("CxZoo").Watch(ctx, parse("(animal ?x)")))
	defer stop()
	expect := func(want string) {
		t.Helper()
		change, err, _ := next()
		if got := fmt.Sprint(change.Added, change.Removed); err != nil || got != want {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	}
	expect("[{(animal Rex) default}] []")

	// A fact that comes and goes before the watcher looks is still seen.
	write("(animal Tom) (plant Fern) (animal Two Terms)")
	write("", parse("(animal Tom)"))
	write("(set/monotonic (animal Rex))")
	expect("[{(animal Tom) default}] []")
	expect("[] [{(animal Tom) default}]")
	expect("[{(animal Rex) monotonic}] [{(animal Rex) default}]")

	// No feed carries a reading.
	write("(genl dog animal)")
	expect("[{(animal Fido) default}] []")
	write("", parse("(dog Fido)"))
	expect("[] [{(animal Fido) default}]")
	write("", parse("(genl dog animal)"))
	write("(set/backwardRule (implies (plant ?x) (animal ?x)))")
	expect("[{(animal Fern) default}] []")
}

func TestFollowResumesAfterARevision(t *testing.T) {
	ctx, cluster := start(t)
	shard := cluster.Client().Shard("main")
	for _, name := range []string{"A", "B", "C"} {
		must(shard.Assert(ctx, client.Fact("p", name)))
	}
	// A feed begins with a reset, which is given to any follower that is there before it.
	for event, err := range shard.Follow(ctx, transport.Position{}) {
		if must(event, err).Revision == 3 {
			break
		}
	}
	var got []string
	for event, err := range shard.Follow(ctx, transport.Position{Revision: 1}) {
		if got = append(got, fmt.Sprint(must(event, err).Revision, event.Added)); event.Revision == 3 {
			break
		}
	}
	if want := "2 [{(p B) default}], 3 [{(p C) default}]"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
