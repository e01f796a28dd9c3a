package partition_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first random history")
	seeds     = flag.Uint64("seeds", 0, "how many random histories to try")
)

// A partitioned view is held to one shard that takes the same writes, through real NATS, raft and stores.
func TestAViewAnswersAsOneShardWould(t *testing.T) {
	c := newCluster(t, "policy", "m1", "m2", "m3", "m4", "whole")
	count := uint64(12)
	if os.Getenv("TENET_LARGE") == "true" {
		count = 300
	}
	if *seeds > 0 {
		count = *seeds
	}
	met := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		tr := &trial{cluster: c, grammar: newGrammar(seed), ctx: t.Context(), seed: seed, whole: c.Shard("whole"), met: met}
		tr.run()
	}
	t.Log(met)
	for _, kind := range []string{"local", "global", "answers", "preview", "past", "history", "move"} {
		if met[kind] == 0 && count > 5 {
			t.Errorf("no history came to %s", kind)
		}
	}
}

// trial is one random history.
type trial struct {
	*cluster
	grammar
	ctx   context.Context
	seed  uint64
	whole client.Shard
	met   map[string]int

	log    []string
	stated []string
	// moments are the same states of the view and of the shard.
	moments [][2]transport.Moment
	failed  bool
}

func (tr *trial) members() []string {
	members := []string{"m1", "m2", "m3", "m4"}
	tr.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return members[:2+tr.IntN(2)]
}

func (tr *trial) run() {
	tr.create(tr.keys, tr.members()...)
	tr.log = []string{fmt.Sprint("keys ", tr.keys)}
	for step := 0; step < 16 && !tr.failed; step++ {
		if tr.IntN(12) == 0 {
			members := tr.members()
			tr.log = append(tr.log, fmt.Sprint("move to ", members))
			tr.moveTo(members...)
			tr.met["move"]++
		}
		w := tr.write(step)
		if tr.IntN(2) == 0 {
			tr.preview(w)
		}
		tr.apply(w)
		for range 3 {
			tr.read(tr.fleet.Reader, tr.whole.Reader, "now")
		}
	}
	for i := 0; i < 4 && !tr.failed; i++ {
		at := pick(tr.grammar, tr.moments...)
		tr.read(tr.fleet.At(at[0]), tr.whole.Reader.At(at[1]), string(at[0]))
		tr.met["past"]++
		tr.changes(at)
	}
	explained, err := tr.fleet.Explain(tr.ctx)
	tr.ok(err)
	for _, p := range explained.Predicates {
		if !p.Keyed {
			tr.met[string(p.Place)]++
		}
	}
	for _, source := range []string{"s1", "s2"} {
		tr.apply(client.Write{Source: source, Replace: true, Assert: []sentence.Expr{}})
	}
	tr.ok(tr.fleet.Delete(tr.ctx))
}

func (tr *trial) write(step int) client.Write {
	w := client.Write{Source: pick(tr.grammar, "s1", "s1", "s2")}
	facts := func(n int) string {
		var all []string
		for range n {
			all = append(all, tr.fact())
		}
		return strings.Join(all, " ")
	}
	switch kind := tr.IntN(14); {
	case step == 0:
		w.Text = facts(20)
	case step == 2 && tr.merges:
		w.Text = tr.merge()
	case kind < 5:
		w.Text = tr.rule()
	case kind < 7:
		w.Text = tr.declaration()
	case kind < 9:
		w.Text = facts(1 + tr.IntN(2)*tr.IntN(6))
	case kind < 12:
		w.Retract, _ = sentence.ParseAll(pick(tr.grammar, tr.stated...))
		w.Retract, w.Source = w.Retract[:min(len(w.Retract), 3)], pick(tr.grammar, "", w.Source)
	case kind < 13:
		w.Where = parse(tr.goal(pick(tr.grammar, "a", "b", "c"), "3"))
	default:
		w.Source, w.Replace, w.Text = "s2", true, facts(5)
	}
	return w
}

// same notes the first difference of a history.
func (tr *trial) same(what string, got, want any, gotErr, wantErr error) {
	tr.t.Helper()
	text := func(v any, err error) string {
		if err != nil {
			return "refused as " + string(transport.AsError(err).Code)
		}
		encoded, _ := json.Marshal(v)
		return strings.ReplaceAll(string(encoded), "null", "[]")
	}
	if g, w := text(got, gotErr), text(want, wantErr); g != w && !tr.failed {
		tr.failed = true
		tr.t.Errorf("seed %d: %s\n  view: %s %v\n shard: %s %v\nafter\n  %s", tr.seed, what, g, gotErr, w, wantErr, strings.Join(tr.log, "\n  "))
	}
}

func describe(w client.Write) string {
	encoded, _ := transport.Marshal(w)
	return string(encoded)
}

func (tr *trial) apply(w client.Write) {
	got, gotErr := tr.fleet.Write(tr.ctx, w)
	want, wantErr := tr.whole.Write(tr.ctx, w)
	if gotErr == nil {
		tr.log = append(tr.log, describe(w))
	}
	tr.same("write "+describe(w), []int{got.Absent, got.Replaced, got.Retracted}, []int{want.Absent, want.Replaced, want.Retracted}, gotErr, wantErr)
	if gotErr != nil || wantErr != nil {
		return
	}
	if _, only := got.Revisions["policy"]; only && len(got.Revisions) == 1 && !strings.Contains(w.Text+fmt.Sprint(w.Retract), "Cx") {
		tr.same("whether "+describe(w)+" opens a doubt", len(got.Doubts) > 0, len(want.Doubts) > 0, nil, nil)
	}
	if w.Text != "" {
		tr.stated = append(tr.stated, w.Text)
	}
	report, err := tr.fleet.Clashes(tr.ctx, false)
	tr.ok(err)
	tr.moments = append(tr.moments, [2]transport.Moment{
		transport.MomentOf(transport.Position{Revisions: report.Revisions}), transport.MomentOf(transport.Position{Revision: want.Revision}),
	})
}

func (tr *trial) preview(w client.Write) {
	got, gotErr := tr.fleet.Preview(tr.ctx, map[string]client.Write{"fleet": w})
	want, wantErr := tr.whole.Preview(tr.ctx, w)
	if want.BeliefChanges == nil {
		want.BeliefChanges = new(transport.BeliefChanges)
	}
	brief := func(c transport.BeliefChanges) any {
		return []any{c.Added, c.Removed, c.AddedCount, c.RemovedCount, members(c.Clashes.Opened), members(c.Clashes.Closed)}
	}
	tr.same("preview "+describe(w), brief(got.BeliefChanges), brief(*want.BeliefChanges), gotErr, wantErr)
	if gotErr == nil && !strings.Contains(describe(w), "Cx") {
		tr.same("whether the preview of "+describe(w)+" opens a doubt", len(got.Doubts) > 0, len(want.DoubtsOpened) > 0, nil, nil)
	}
	tr.met["preview"]++
}

func members(clashes []engine.Clash) (all [][]sentence.Expr) {
	for _, c := range clashes {
		all = append(all, c.Members)
	}
	return all
}

// both compares what a read makes of the view and of the shard.
func both[T any](tr *trial, what string, view, shard client.Reader, read func(client.Reader) (T, error)) (T, error) {
	tr.t.Helper()
	got, gotErr := read(view)
	want, wantErr := read(shard)
	tr.same(what, got, want, gotErr, wantErr)
	if transport.HasCode(wantErr, transport.CodeDoubtful) {
		tr.met["doubtful"]++
	}
	return want, wantErr
}

func (tr *trial) read(view, shard client.Reader, when string) {
	query, in := parse(tr.query()), pick(tr.grammar, "", "", "", "CxOther")
	var selected, order []string
	if variable := pick(tr.grammar, "v1", "v2", "x", "y"); strings.Contains(query.String(), "?"+variable) {
		selected, order = pick(tr.grammar, nil, nil, []string{variable}), pick(tr.grammar, nil, []string{"-" + variable})
	}
	lenient, size := tr.IntN(4) == 0, pick(tr.grammar, 0, 0, 2)
	adjust := func(r client.Reader) client.Reader {
		if lenient {
			r = r.Lenient()
		}
		return r.In(in)
	}
	view, shard = adjust(view), adjust(shard)
	what := fmt.Sprintf("%s in %q at %s, lenient %v", query, in, when, lenient)
	answers, _ := both(tr, fmt.Sprint("query ", what, " select ", selected, " order ", order), view, shard, func(r client.Reader) (all []engine.Answer, err error) {
		total := 0
		for page, err := range r.Select(selected...).Order(order...).Pages(tr.ctx, query, size) {
			if err != nil {
				return nil, err
			}
			all, total = append(all, page.Answers...), page.Total
		}
		if total != len(all) {
			err = fmt.Errorf("the total is %d, of %d answers", total, len(all))
		}
		return all, err
	})
	if len(answers) > 0 {
		tr.met["answers"]++
	}
	if slices.ContainsFunc(answers, func(a engine.Answer) bool { return a.Contested }) {
		tr.met["contested"]++
	}
	asked := parse(tr.ground(pick(tr.grammar, derived...)))
	if len(answers) > 0 && answers[0].Sentence.IsGround() && answers[0].Sentence.Head() != "and" {
		asked = answers[0].Sentence
	}
	switch other := parse(tr.query()); tr.IntN(6) {
	case 0:
		_, _ = both(tr, fmt.Sprint("decide ", what, " ", asked, other), view, shard, func(r client.Reader) ([]engine.Decision, error) {
			verdicts, err := r.Decide(tr.ctx, query, asked, other)
			return verdicts.Verdicts, err
		})
	case 1, 2:
		_, _ = both(tr, fmt.Sprint("why ", asked, " after ", what), view, shard, func(r client.Reader) (any, error) {
			e, err := r.Why(tr.ctx, asked, 0)
			var steps []string
			for _, step := range e.Proof {
				steps = append(steps, fmt.Sprint(step.Sentence, step.By, step.Rule, step.From))
				for _, p := range step.Stated {
					steps = append(steps, fmt.Sprint(p.Premise, p.Revision > 0))
				}
			}
			if !e.Believed {
				return withoutOrigins(e.Explanation), err
			}
			return []any{e.Believed, e.Strength, e.Reason, e.Contested, steps}, err
		})
	case 3:
		everywhere := tr.IntN(3) == 0
		_, _ = both(tr, fmt.Sprint("clashes ", everywhere, " after ", what), view, shard, func(r client.Reader) (any, error) {
			report, err := r.Clashes(tr.ctx, everywhere)
			return []any{report.Report, report.Satisfiable()}, err
		})
	case 5:
		_, _ = both(tr, "resolve after "+what, view, shard, func(r client.Reader) (any, error) {
			resolved, err := r.Resolve(tr.ctx)
			doubtful := len(resolved.Doubts) > 0
			resolved.Doubts = nil
			return []any{resolved.Resolution, doubtful}, err
		})
	case 4:
		filter := transport.PremisesRequest{Source: pick(tr.grammar, "", "s1"), Predicate: pick(tr.grammar, "", "a")}
		got, gotErr := premises(tr.fleet.Premises(tr.ctx, filter))
		want, wantErr := premises(tr.whole.Premises(tr.ctx, filter))
		tr.same("premises", got, want, gotErr, wantErr)
	}
}

// withoutOrigins leaves out what differs between stores: revisions, and which of several facts is given as an example.
func withoutOrigins(e engine.Explanation) engine.Explanation {
	for i, doubt := range e.Doubts {
		e.Doubts[i] = engine.Violation{Kind: doubt.Kind}
	}
	if e.Cause != nil {
		for i, miss := range e.Cause.Nearest {
			e.Cause.Nearest[i] = engine.NearMiss{Rule: miss.Rule}
		}
	}
	for _, proof := range e.Proofs() {
		for i := range *proof {
			step := &(*proof)[i]
			step.Shard = ""
			for j, p := range step.Stated {
				step.Stated[j] = engine.StatedPremise{Premise: p.Premise}
			}
		}
	}
	return e
}

func premises(all func(func(transport.StatedPremise, error) bool)) (list []engine.Premise, err error) {
	for p, err := range all {
		if err != nil {
			return nil, err
		}
		list = append(list, p.Premise)
	}
	return list, nil
}

// changes compares a diff and a history from a moment. A write that spans shards is several commits of the view, so
// its history can have more spans than the shard's. It must have each answer that ever held, and the same ones open.
func (tr *trial) changes(since [2]transport.Moment) {
	query := parse(tr.query())
	diffed := pick(tr.grammar, query, sentence.Expr{})
	diff := func(r client.Reader, from transport.Moment) (added, removed []transport.ChangedAnswer, err error) {
		for page, err := range r.Diff(tr.ctx, transport.DiffRequest{From: from, Query: diffed}) {
			if err != nil {
				return nil, nil, err
			}
			added, removed = append(added, page.Added...), append(removed, page.Removed...)
		}
		return added, removed, nil
	}
	gotAdded, gotRemoved, gotErr := diff(tr.fleet.Reader, since[0])
	wantAdded, wantRemoved, wantErr := diff(tr.whole.Reader, since[1])
	tr.same(fmt.Sprint("diff of ", diffed, " from ", since[0]), []any{gotAdded, gotRemoved}, []any{wantAdded, wantRemoved}, gotErr, wantErr)

	history := func(r client.Reader, from transport.Moment) (open map[string]bool, err error) {
		open = map[string]bool{}
		for page, err := range r.History(tr.ctx, transport.HistoryRequest{Since: from, Query: query}) {
			if err != nil {
				return nil, err
			}
			for _, span := range page.Spans {
				open[span.Sentence.String()] = span.To == nil
			}
		}
		return open, nil
	}
	got, gotErr := history(tr.fleet.Reader, since[0])
	want, wantErr := history(tr.whole.Reader, since[1])
	maps.DeleteFunc(got, func(answer string, open bool) bool {
		_, held := want[answer]
		return !held && !open
	})
	tr.same(fmt.Sprint("history of ", query, " since ", since[0]), got, want, gotErr, wantErr)
	tr.met["history"] += len(want)
}
