package partition_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

func TestSlotsAreSharedEvenlyAndFewMove(t *testing.T) {
	var owners transport.Owners
	var members []string
	for n := 1; n <= 100; n++ {
		members = append(members, fmt.Sprint("m", n))
		next := partition.Rebalance(owners, members)
		moved, total := 0, 0
		for member, slots := range next {
			moved, total = moved+slots.Without(owners[member]).Len(), total+slots.Len()
			if share := slots.Len() - placement.Slots/n; share < 0 || share > 1 {
				t.Fatalf("of %d members, %s has %d slots", n, member, slots.Len())
			}
		}
		if total != placement.Slots || moved > placement.Slots/n+1 {
			t.Fatalf("for member %d, %d of %d slots moved", n, moved, total)
		}
		owners = next
	}
}

func TestAMoveKeepsExpiriesAndIDs(t *testing.T) {
	c, one, two := newFleet(t, "m3")
	ctx := t.Context()
	once := client.Write{ID: "once", Text: fmt.Sprintf("(installed %s vim) (installed %s vim)", one, two), Source: "scan", TTL: transport.Duration(time.Hour)}
	_, err := c.fleet.Write(ctx, once)
	c.ok(err)
	_, err = c.fleet.Retract(ctx, parse("(installed "+one+" vim)"))
	c.ok(err)
	_, err = c.fleet.Write(ctx, client.Write{ID: once.ID, Text: "(installed " + one + " xz)"})
	c.refused(err, transport.CodeCondition, `the id "once"`)
	c.moveTo("m1", "m3")
	_, err = c.fleet.Write(ctx, once)
	c.ok(err)
	c.answers(c.fleet.Reader, "(installed ?h ?p)", "(installed "+two+" vim)")
	for p, err := range c.fleet.Premises(ctx, transport.PremisesRequest{Source: "scan"}) {
		if c.ok(err); time.Until(p.Expires) < time.Hour-patience {
			t.Errorf("%s expires at %v", p.Sentence, p.Expires)
		}
	}
	if left, err := premises(c.Shard("m2").Premises(ctx, transport.PremisesRequest{})); err != nil || len(left) > 0 {
		t.Errorf("the member that left holds %v: %v", left, err)
	}
}

func TestAMoveWaitsForAMemberAndCanBeCalledOff(t *testing.T) {
	c, one, _ := newFleet(t, "m3")
	c.state(installs(200, "xz"))
	c.stop("m2")
	reply, err := c.fleet.Update(t.Context(), transport.ViewUpdateRequest{Shards: leaves("m1", "m2", "m3")})
	if c.ok(err); reply.Move == nil || reply.Move.Slots != placement.Slots/3 || reply.Move.SlotsCopied == reply.Move.Slots {
		t.Fatalf("the move is %+v", reply.Move)
	}
	c.state("(installed " + one + " vim)")
	c.moveTo("m1", "m2")
	c.start("m2")
	c.answers(c.fleet.Reader, "(spread xz ?n)", "(spread xz 200)")
	c.eventually("m3 to be empty again", func() bool { return c.count(c.Shard("m3").Reader, "(or (installed ?h ?_) (bad ?h))") == 0 })
}

func TestShardsRestoredFromBeforeAMoveServeOnlyTogether(t *testing.T) {
	c, one, _ := newFleet(t, "m3")
	c.state(installs(50, "xz"))
	backups := map[string]*bytes.Buffer{"m1": {}, "m2": {}, "policy": {}}
	for name, backup := range backups {
		_, err := c.Shard(name).Backup(t.Context(), backup)
		c.ok(err)
	}
	c.moveTo("m2", "m3")
	restore := func(name string) {
		_, err := c.Shard(name).Restore(t.Context(), backups[name].Bytes(), true)
		c.ok(err)
	}
	// m1 is told that it has left, and m3 that it never joined. Neither may drop a fact.
	restore("m1")
	restore("policy")
	held := c.count(c.Shard("m3").Reader, "(installed ?h ?p)")
	restore("m2")
	c.eventually("the view to answer as it did", func() bool {
		answers, err := c.try(c.fleet.Reader, "(vulnerable ?h xz)")
		return err == nil && len(answers) == 50
	})
	c.answers(c.fleet.Reader, "(vulnerable "+one+" ?p)", "(vulnerable "+one+" xz)")
	if now := c.count(c.Shard("m3").Reader, "(installed ?h ?p)"); held == 0 || now != held {
		t.Errorf("m3 held %d facts, and now holds %d", held, now)
	}
}

// Each round moves slots under a writer and a reader, and restarts a shard at a random message of the move.
func TestAMoveLosesAndDoublesNothing(t *testing.T) {
	c, _, _ := newFleet(t, "m3")
	const hosts = 300
	c.state(installs(hosts, "xz", "v0"))
	rounds := 6
	if os.Getenv("TENET_LARGE") == "true" {
		rounds = 120
	}
	var countdown atomic.Int64
	due := make(chan struct{}, 1)
	_, err := natstest.Connect(t, c.url).Subscribe("tenet.internal.shard.*.part.*", func(msg *nats.Msg) {
		verb := msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:]
		if (verb == "fetch" || verb == "tell" || verb == "poll") && countdown.Add(-1) == 0 {
			due <- struct{}{}
		}
	})
	c.ok(err)

	// Each host has one version at any time, so a fact that is lost, doubled or left behind changes a count.
	versions := make([]int, hosts)
	var stop atomic.Bool
	var load sync.WaitGroup
	patient := c.connect(client.Options{RetryFor: patience}).View("fleet")
	load.Go(func() {
		for i := 0; !stop.Load(); i = (i + 7) % hosts {
			fact := func() []sentence.Expr {
				return []sentence.Expr{parse(fmt.Sprintf("(installed h%d v%d)", i, versions[i]))}
			}
			w := client.Write{Retract: fact(), TTL: transport.Duration(time.Duration(i%2) * time.Hour)}
			versions[i]++
			w.Assert = fact()
			reply, err := patient.Write(t.Context(), w)
			if page, _ := patient.Count(t.Context(), w.Assert[0]); err != nil || reply.Absent > 0 || page.Total != 1 {
				t.Errorf("write %s: %+v, %v, and then %d answers", w.Assert, reply, err, page.Total)
				return
			}
			time.Sleep(2 * time.Millisecond)
		}
	})
	load.Go(func() {
		for ; !stop.Load(); time.Sleep(10 * time.Millisecond) {
			if page, err := patient.Count(t.Context(), parse("(installed ?h ?p)")); err != nil || page.Total != 2*hosts {
				t.Errorf("there are %d facts: %v", page.Total, err)
				return
			}
		}
	})
	finish := sync.OnceFunc(func() { stop.Store(true); load.Wait() })
	defer finish()

	random := rand.New(rand.NewPCG(*firstSeed, 3))
	layouts := [][]string{{"m1", "m2", "m3"}, {"m2", "m3"}, {"m1"}, {"m1", "m3"}}
	for round := 0; round < rounds && !t.Failed(); round++ {
		members, victim := layouts[round%len(layouts)], []string{"policy", "m1", "m2", "m3"}[random.IntN(4)]
		countdown.Store(1 + random.Int64N(24))
		moved := make(chan error, 1)
		go func() {
			_, err := patient.Update(t.Context(), transport.ViewUpdateRequest{Shards: leaves(members...)})
			moved <- err
		}()
		<-due
		c.stop(victim)
		c.start(victim)
		c.ok(<-moved)
		c.moveTo(members...)
	}
	finish()
	c.eventually("each fact to be on one member", func() bool {
		return c.count(c.Shard("m1").Reader, "(installed ?h ?p)")+c.count(c.Shard("m2").Reader, "(installed ?h ?p)")+c.count(c.Shard("m3").Reader, "(installed ?h ?p)") == 2*hosts
	})
	for p, err := range c.fleet.Premises(t.Context(), transport.PremisesRequest{Predicate: "installed", Kind: "fact"}) {
		c.ok(err)
		var host, version int
		if n, _ := fmt.Sscanf(p.Sentence.String(), "(installed h%d v%d)", &host, &version); n == 2 && (version != versions[host] || p.Expires.IsZero() != (host%2 == 0 || version == 0)) {
			t.Errorf("%s expires at %v, and version %d was the last", p.Sentence, p.Expires, versions[host])
		}
	}
}

func TestAFactKeepsItsAuthorNoteAndTimeThroughMoves(t *testing.T) {
	c, one, two := newFleet(t, "m3")
	ctx := t.Context()
	for _, w := range []client.Write{
		{Text: "(installed " + one + " xz)", Author: "amy", Note: "first: a scan"},
		{Text: "(set/monotonic (installed " + two + " xz))", Author: "bob", TTL: transport.Duration(time.Hour)},
		{Text: installs(30, "vim"), Note: "moved; first stated at an unknown time: not so"},
	} {
		_, err := c.fleet.Write(ctx, w)
		c.ok(err)
	}
	describe := func() (all []string) {
		for p, err := range c.fleet.Premises(ctx, transport.PremisesRequest{Predicate: "installed", Kind: "fact"}) {
			c.ok(err)
			all = append(all, fmt.Sprint(p.Premise, p.Time.UTC(), p.Author, p.Note, p.Expires.UTC()))
		}
		proof, err := c.fleet.Why(ctx, parse("(installed "+one+" xz)"), 0)
		c.ok(err)
		p := proof.Proof[0].Stated[0]
		return append(all, fmt.Sprint(p.Time.UTC(), p.Author, p.Note))
	}
	want := describe()
	if !strings.HasSuffix(want[len(want)-1], "first: a scan") {
		t.Fatalf("before any move, the proof has %s", want[len(want)-1])
	}
	for _, members := range [][]string{{"m3"}, {"m1", "m2"}} {
		c.moveTo(members...)
		if got := describe(); !slices.Equal(got, want) {
			t.Errorf("on %v the facts are\n%q, and were\n%q", members, got, want)
		}
	}
}

func TestAFactThatGainsOrLosesItsExpiryDuringAMoveArrivesSo(t *testing.T) {
	c, one, _ := newFleet(t, "m3")
	ctx, hour := t.Context(), transport.Duration(time.Hour)
	write := func(p, author string, ttl transport.Duration) {
		_, err := c.fleet.Write(ctx, client.Write{Text: "(installed " + one + " " + p + ")", Author: author, TTL: ttl})
		c.ok(err)
	}
	describe := func(shard string) (all []string) {
		for p, err := range c.Shard(shard).Premises(ctx, transport.PremisesRequest{Predicate: "installed", Kind: "fact"}) {
			c.ok(err)
			all = append(all, fmt.Sprint(p.Premise, p.Author, p.Expires.UTC()))
		}
		return all
	}
	write("lasts", "amy", hour)
	write("expires", "amy", 0)
	write("renewed", "amy", hour)
	c.stop("m2") // The move gets as far as its keys.
	_, err := c.fleet.Update(ctx, transport.ViewUpdateRequest{Shards: leaves("m3")})
	c.ok(err)
	c.eventually("m3 to have its copy", func() bool { return c.count(c.Shard("m3").Reader, "(installed ?h ?p)") == 3 })
	write("lasts", "bob", 0)
	write("expires", "bob", hour)
	write("renewed", "bob", 2*hour)
	want := describe("m1")
	c.start("m2")
	c.moveTo("m3")
	if got := describe("m3"); len(got) != 3 || !slices.Equal(got, want) {
		t.Errorf("the facts are\n%q, and were\n%q", got, want)
	}
}
