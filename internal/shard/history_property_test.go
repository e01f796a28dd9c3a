package shard

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// In these, @ stands for one of a few terms. No set of them is refused.
var (
	randomFacts = []string{
		"(bird @)", "(bird @)", "(penguin @)", "(hurt @)", "(edge @ @)", "(edge @ @)", "(flagged @)", "(noise @ @)", "(noise @ @)", "(noise @ @)",
		"(not (flies @))", "(set/monotonic (not (flies @)))", "(set/monotonic (bird @))", "(score @ 9)", "(score A high)", "(ist CxZoo (bird @))",
		"(ist CxPark (hurt @))", "(set/monotonic (owner @ @))", "(link @ @)", "(inherits flagged)",
	}
	randomRules = []string{
		"(set/defaultRule (implies (bird ?x) (flies ?x)))",
		"(implies (and (flies ?x) (unknown (hurt ?x))) (free ?x))",
		"(implies (edge ?x ?y) (path ?x ?y))",
		"(implies (and (edge ?x ?y) (path ?y ?z)) (path ?x ?z))",
		"(implies (noise ?x ?x) (hurt ?x))",
		"(set/backwardRule (implies (and (flagged ?x) (bird ?x)) (alert ?x)))",
		"(set/backwardRule (implies (path ?x ?x) (alert ?x)))",
		"(implies (and (score ?x ?s) (greaterThan ?s 7)) (urgent ?x))",
		"(genl penguin bird)", "(symmetric edge)", "(disjoint penguin flagged)", "(sameAs A B)", "(except (bird C))",
		"(arg link 1 penguin)", "(inverse link edge)", "(transitive link)", "(transitiveInArg flagged 1 link)", "(functional owner)",
		"(genlCx CxZoo CxPark)", "(genl flagged hurt)", "(implies (inherits ?p) (implies (?p ?x) (penguin ?x)))",
	}
	// Under these a watch looks at every write, so they are seldom stated.
	hardToTrace    = regexp.MustCompile(`sameAs|functional|\?p`)
	watchedQueries = []string{
		"(flies ?x)", "(free ?x)", "(bird B)", "(path A ?y)", "(path ?x ?x)", "(alert ?x)", "(urgent ?x)",
		"(and (bird ?x) (unknown (flies ?x)))", "(agg/count ?n ?x (bird ?x))",
	}
)

func randomWrite(r *rand.Rand) client.Write {
	w := client.Write{Source: []string{"one", "two"}[r.IntN(2)], Author: fmt.Sprint("author", r.IntN(100))}
	for range 1 + r.IntN(3) {
		text := randomFacts[r.IntN(len(randomFacts))]
		if r.IntN(4) == 0 {
			text = randomRules[r.IntN(len(randomRules))]
		}
		for strings.Contains(text, "@") {
			text = strings.Replace(text, "@", string(rune('A'+r.IntN(3))), 1)
		}
		if s := must(sentence.Parse(text)); r.IntN(5) < 3 && (!hardToTrace.MatchString(text) || r.IntN(4) == 0) {
			w.Assert = append(w.Assert, s)
		} else {
			w.Retract = append(w.Retract, s)
		}
	}
	switch {
	case len(w.Assert) == 0:
		w.Source = ""
	case r.IntN(40) == 0:
		w.Replace = true
	}
	return w
}

// fromScratch is a shard's history, worked out from nothing at each revision.
type fromScratch struct {
	writes []client.Write
	values []*engine.Value
}

func newFromScratch(acknowledged map[uint64]client.Write) *fromScratch {
	m := &fromScratch{writes: []client.Write{{}}, values: []*engine.Value{engine.New(engine.Options{})}}
	var all []engine.Write
	for revision := uint64(1); revision <= uint64(len(acknowledged)); revision++ {
		w := acknowledged[revision]
		all = append(all, must(w.Write()))
		value, _, err := engine.New(engine.Options{}).Record(all...)
		m.writes, m.values = append(m.writes, w), append(m.values, must(value, err))
	}
	return m
}

func spelled(s sentence.Expr, strength engine.Class, contested bool) string {
	return fmt.Sprint(s, " ", strength, " contested=", contested)
}

func (m *fromScratch) answers(context, query string, revision uint64) (texts []string, doubtful bool) {
	answers := must(must(m.values[revision].Reader(context)).Lenient().Query(must(sentence.Parse(query))))
	for i := range answers.Len() {
		a := answers.At(i)
		texts = append(texts, spelled(a.Sentence, a.Strength, a.Contested))
	}
	slices.Sort(texts)
	return texts, len(answers.Doubts()) > 0
}

// change lists the answers that go, and then those that come.
func (m *fromScratch) change(context, query string, from, to uint64) []string {
	before, _ := m.answers(context, query, from)
	after, _ := m.answers(context, query, to)
	return signed(slices.DeleteFunc(slices.Clone(before), func(a string) bool { return slices.Contains(after, a) }),
		slices.DeleteFunc(after, func(a string) bool { return slices.Contains(before, a) }))
}

func signed(removed, added []string) (lines []string) {
	for _, text := range slices.Sorted(slices.Values(removed)) {
		lines = append(lines, "- "+text)
	}
	for _, text := range slices.Sorted(slices.Values(added)) {
		lines = append(lines, "+ "+text)
	}
	return lines
}

func linesOf(c transport.AnswerChanges) []string {
	texts := func(answers []transport.ChangedAnswer) (texts []string) {
		for _, a := range answers {
			texts = append(texts, spelled(a.Sentence, a.Strength, a.Contested))
		}
		return texts
	}
	return signed(texts(c.Removed), texts(c.Added))
}

func (m *fromScratch) spans(context, query string) (spans []string) {
	began := map[string]int{}
	for revision := range len(m.values) + 1 {
		holds := map[string]bool{}
		if revision < len(m.values) {
			answers, _ := m.answers(context, query, uint64(revision))
			for _, a := range answers {
				holds[a[:strings.LastIndexByte(a, ')')+1]] = true
			}
		}
		for text, from := range began {
			if !holds[text] {
				spans = append(spans, fmt.Sprint(text, " ", from, " to ", revision, " by ", m.writes[from].Author))
				delete(began, text)
			}
		}
		for text := range holds {
			if _, open := began[text]; !open {
				began[text] = revision
			}
		}
	}
	return slices.Sorted(slices.Values(spans))
}

// watched is what a watch has told, by revision.
type watched struct {
	context, query string
	changes        map[uint64]transport.AnswerChanges
	order          []uint64
	reached        atomic.Uint64
}

func (w *watched) follow(ctx context.Context, t *testing.T, shard client.Shard, from transport.Follow) {
	w.changes = map[uint64]transport.AnswerChanges{}
	for reply, err := range shard.In(w.context).Changes(ctx, must(sentence.Parse(w.query)), from) {
		if err != nil {
			if ctx.Err() == nil {
				t.Errorf("the watch of %s: %v", w.query, err)
			}
			w.reached.Store(1 << 62)
			return
		}
		for _, c := range reply.Changes {
			w.changes[c.At.Revision], w.order = c.AnswerChanges, append(w.order, c.At.Revision)
		}
		w.reached.Store(reply.At.Revision)
	}
}

func (w *watched) check(t *testing.T, m *fromScratch) {
	same(t, "the order of the changes in "+w.query, slices.Sorted(maps.Keys(w.changes)), w.order)
	doubtful := false
	for revision := uint64(1); revision < uint64(len(m.values)); revision++ {
		what := fmt.Sprintf("the watch of %s in %q at %d, which retracts %s and asserts %s", w.query, w.context, revision, m.writes[revision].Retract, m.writes[revision].Assert)
		told, found := w.changes[revision]
		same(t, what, m.change(w.context, w.query, revision-1, revision), linesOf(told))
		if found {
			doubtful = told.Doubtful
		}
		_, want := m.answers(w.context, w.query, revision)
		same(t, "the doubt in "+what, want, doubtful)
	}
}

func TestHistoryAgreesWithAModelUnderFailures(t *testing.T) {
	t.Parallel()
	seeds := 1
	if os.Getenv("TENET_LARGE") == "true" {
		seeds = 25
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { historyAgrees(t, uint64(seed)) })
	}
}

func historyAgrees(t *testing.T, seed uint64) {
	const writers, writesEach, kills = 4, 60, 2
	c := newCluster(t, 3, func(c *Config) { c.ElectionTimeout = 200 * time.Millisecond })
	shard := must(client.New(c.nc, client.Options{RetryFor: patience})).Shard("main")
	ctx, stop := context.WithCancel(t.Context())
	var watchers, writing sync.WaitGroup
	defer watchers.Wait()
	defer stop()
	contextOf := func(i int) string { return []string{"", "", "CxZoo"}[i%3] }
	var watches []*watched
	watchAll := func() {
		for i, query := range watchedQueries {
			w := &watched{context: contextOf(i), query: query}
			watches = append(watches, w)
			watchers.Go(func() { w.follow(ctx, t, shard, transport.Follow{From: "0"}) })
		}
	}
	watchAll()

	var mu sync.Mutex
	acknowledged := map[uint64]client.Write{}
	for i := range writers {
		writing.Go(func() {
			r := rand.New(rand.NewPCG(seed, uint64(i)))
			for range writesEach {
				w := randomWrite(r)
				reply, err := shard.Write(ctx, w)
				if err != nil {
					t.Errorf("%+v: %v", w, err)
				}
				mu.Lock()
				acknowledged[reply.Revision] = w
				mu.Unlock()
			}
		})
	}
	for kill := range kills {
		eventually(t, "more has been written", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(acknowledged) >= (kill+1)*writers*writesEach/(kills+1)
		})
		leader, _ := c.leader()
		c.restart(leader)
	}
	writing.Wait()
	last := uint64(writers * writesEach)
	same(t, "the revisions that were given out", last, uint64(len(acknowledged)))
	watchAll() // These have all of it to catch up on.
	for _, w := range watches {
		eventually(t, "the watch of "+w.query+" has caught up", func() bool { return w.reached.Load() >= last })
	}
	stop()
	watchers.Wait()

	m, r := newFromScratch(acknowledged), rand.New(rand.NewPCG(seed, writers))
	for _, w := range watches {
		w.check(t, m)
	}
	for revision := range last + 1 {
		i := r.IntN(len(watchedQueries))
		checkMoment(t, m, shard.In(contextOf(i)), contextOf(i), watchedQueries[i], revision, r.Uint64N(last+1))
	}
	for i, query := range watchedQueries {
		var spans []string
		for page, err := range shard.In(contextOf(i)).History(t.Context(), transport.HistoryRequest{Query: must(sentence.Parse(query)), Paging: transport.Paging{Limit: 7}}) {
			check(t, err)
			for _, s := range page.Spans {
				to, author := last+1, ""
				if s.To != nil {
					to = s.To.Revision
				}
				if s.Began != nil {
					author = s.Began.Author
				}
				spans = append(spans, fmt.Sprint(s.Sentence, " ", s.From.Revision, " to ", to, " by ", author))
			}
		}
		same(t, "the history of "+query, m.spans(contextOf(i), query), slices.Sorted(slices.Values(spans)))
	}
}

func checkMoment(t *testing.T, m *fromScratch, reader client.Reader, context, query string, revision, other uint64) {
	moment := func(revision uint64) transport.Moment { return transport.Moment(fmt.Sprint(revision)) }
	want, doubtful := m.answers(context, query, revision)
	var answers []string
	var refusal error
	for a, err := range reader.At(moment(revision)).Query(t.Context(), must(sentence.Parse(query))) {
		answers, refusal = append(answers, spelled(a.Sentence, a.Strength, a.Contested)), err
	}
	same(t, fmt.Sprint(query, " is doubtful at ", revision), doubtful, transport.HasCode(refusal, transport.CodeDoubtful))
	if !doubtful {
		same(t, fmt.Sprint(query, " at ", revision), want, slices.Sorted(slices.Values(answers)))
	}

	var all transport.AnswerChanges
	request := transport.DiffRequest{From: moment(revision), To: moment(other), Query: must(sentence.Parse(query)), Paging: transport.Paging{Limit: 2}}
	for page, err := range reader.Diff(t.Context(), request) {
		check(t, err)
		all.Added, all.Removed = append(all.Added, page.Added...), append(all.Removed, page.Removed...)
	}
	same(t, fmt.Sprint(query, " from ", revision, " to ", other), m.change(context, query, revision, other), linesOf(all))
}
