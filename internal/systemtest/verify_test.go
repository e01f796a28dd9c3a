//go:build linux

package systemtest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// mainQueries match every fact that the shard "main" can believe.
var mainQueries = []string{"(link ?x ?y ?stamp)", "(hop ?x ?y ?stamp)", "(reach ?x)", "(stranded ?x)", "(counter ?n)"}

// tally is what a trial's audits have seen.
type tally struct {
	// uncounted are the revisions that the workload did not make.
	uncounted                int64
	audits, operations, peak int
}

// quietly holds the workload, checks all that has happened since it was last held, and then does something.
func (x *trial) quietly(do func()) {
	x.load.requests.Lock()
	defer x.load.requests.Unlock()
	x.withoutIngest(func() {
		for _, check := range x.checks {
			check()
		}
		if x.audits++; x.t.Failed() {
			x.t.FailNow()
		}
	})
	do()
}

// withoutIngest does something once every acknowledged message has been applied.
func (x *trial) withoutIngest(do func()) {
	x.load.messages.Lock()
	defer x.load.messages.Unlock()
	counter := fmt.Sprintf("(counter %d)", x.load.ingested.Load())
	eventually(x.t, "the last ingested write", func() error {
		got, err := answers(x.t.Context(), x.client.Shard("main").Reader, "(counter ?n)")
		if err == nil && !slices.Equal(got, []string{counter}) {
			err = fmt.Errorf("got %v, want %s alone", got, counter)
		}
		return err
	})
	do()
}

func (x *trial) revision() (revision uint64) {
	eventually(x.t, "the leader's status", func() error {
		status, err := x.client.Shard("main").Status(x.t.Context())
		if revision = status.Revision; err == nil && status.Leader == "" {
			err = errors.New("none is elected")
		}
		return err
	})
	return revision
}

// strayRevisions are those that no acknowledged write accounts for.
func (x *trial) strayRevisions() int64 {
	return int64(x.revision()) - x.uncounted - x.load.writes.Load() - x.load.ingested.Load()
}

// checkHistory begins the next history with what the registers now hold.
func (x *trial) checkHistory() {
	w := x.load
	for node := range nodes {
		w.read(x.client.Shard("main").Reader, "link", 0, node)
	}
	if result := porcupine.CheckOperationsTimeout(registers, w.history, patience); result != porcupine.Ok {
		x.t.Fatalf("the history is not shown to be linearizable: %s", result)
	}
	x.operations += len(w.history) - nodes
	w.history = slices.Clone(w.history[len(w.history)-nodes:])
	for node, last := range w.history {
		w.history[node].Input = operation{node, put{last.Output.(string)}}
	}
	if stray := x.strayRevisions(); stray != 0 {
		x.t.Errorf("the shard's revision is out by %d: acknowledged writes were lost or applied twice", stray)
	}
}

func (x *trial) checkBeliefs() {
	revision, premises := x.revision(), x.premises("main")
	believed := x.freshLoad(premises, mainQueries...)
	for id := range x.replicas {
		x.expect(fmt.Sprint("replica ", id), believed, x.replicaBeliefs(id, revision))
	}
	x.shardFeed.awaitFacts(believed...)

	joined := x.freshLoad(slices.Concat(premises, x.premises("side")), "(reach ?x)")
	var inView []string
	eventually(x.t, "the view", func() (err error) {
		inView, err = answers(x.t.Context(), x.client.View("all").Reader, "(reach ?x)")
		return err
	})
	x.expect("the view", joined, inView)
	x.viewFeed.awaitFacts(append(x.freshLoad(premises, "(hop ?x ?y ?stamp)"), joined...)...)
}

func (x *trial) expect(who string, want, got []string) {
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		x.t.Errorf("%s differs from a fresh load (-want +got):\n%s", who, diff)
	}
}

func (x *trial) report() {
	t, w := x.t, x.load
	t.Logf("%d audits of %d operations, with %d writes and %d reads of the view; %d ingested writes; at most %d MiB in a process",
		x.audits, x.operations, w.writes.Load(), w.viewReads.Load(), w.ingested.Load(), x.peak>>20)
	t.Logf("the shard's feed: %v; the view's: %v", x.shardFeed, x.viewFeed)
	if len(x.failovers) > 0 {
		t.Logf("from killing the leader to the next acknowledged write: median %v, longest %v, of %d",
			median(x.failovers).Round(time.Millisecond), slices.Max(x.failovers).Round(time.Millisecond), len(x.failovers))
	}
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
