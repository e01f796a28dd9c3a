package writer

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// maxPlannedRules bounds each list of rules in a plan, and its contexts.
const maxPlannedRules = 1000

// Drafts is what a plan needs besides a value.
type Drafts struct {
	Store *raftfsm.Store
	// Keep gives a plan's edits a name.
	Keep func(raftfsm.Edits) string
}

// plan says how the premises differ, and gives the edits for a draft.
func (wr *Write) plan(before, after *engine.Value) (*transport.Plan, raftfsm.Edits) {
	plan := &transport.Plan{}
	facts, contexts := reads.Summary{}, map[string]bool{}
	for e := range after.Edits(before) {
		contexts[e.Context] = true
		if versions.Stored(e).IsRule() {
			countPremise(&plan.Rules, e)
		} else {
			facts.Add(reads.PredicateOf(e.Sentence), engine.Belief{Sentence: inContext(e.Context, e.Sentence), Strength: e.Strength}, e.Removed)
		}
	}
	slices.SortFunc(plan.Rules.Added, engine.ComparePremises)
	slices.SortFunc(plan.Rules.Removed, engine.ComparePremises)
	plan.Facts, plan.Contexts = facts.List(), first(affected(after, contexts), maxPlannedRules)
	if wr.Replace {
		plan.IfSource = sourceDigest(before, wr.Source)
	}
	return plan, versions.Packed(after.Edits(before))
}

// affected lists the contexts that have changed, and then those that may see them.
func affected(value *engine.Value, changed map[string]bool) []string {
	var seeing []string
	if changed[engine.Universe] {
		seeing = value.Contexts()
	} else if len(changed) > 0 {
		for edge := range value.Premises(engine.Filter{Predicate: "genlCx"}) {
			if terms := edge.Sentence.Items(); edge.Sentence.Head() == "genlCx" {
				seeing = append(seeing, terms[1].Text())
			}
		}
		slices.Sort(seeing)
	}
	seeing = slices.DeleteFunc(slices.Compact(seeing), func(name string) bool { return changed[name] })
	return append(slices.Sorted(maps.Keys(changed)), seeing...)
}

func countPremise(rules *transport.PremiseChanges, e engine.Edit) {
	list, count := &rules.Added, &rules.AddedCount
	if e.Removed {
		list, count = &rules.Removed, &rules.RemovedCount
	}
	*count++
	if len(*list) < maxPlannedRules {
		*list = append(*list, e.Premise)
	}
}

// planExpiries lists the premises that are stated already, and that the write gives another expiry or none.
func (wr *Write) planExpiries(store *raftfsm.Store) (changes transport.PremiseChanges, err error) {
	view, err := store.View()
	if err != nil {
		return changes, err
	}
	defer view.Close()
	expiring := false
	source := sentence.Symbol(wr.Source).Text()
	err = view.Expiries(func(e raftfsm.Edit) bool {
		expiring = e.Source == source
		return !expiring
	})
	var batch []engine.Edit
	var dues []int64
	compare := func() {
		ids := make([]raftfsm.ID, len(batch))
		for i, e := range batch {
			ids[i] = versions.Stored(e).ID()
		}
		var stated []raftfsm.Version
		stated, err = view.Versions(view.State().Revision, ids)
		for i, was := range stated {
			if was.Since > 0 && raftfsm.Retimed(was.Expires, dues[i], wr.request.TTL > 0) {
				countPremise(&changes, engine.Edit{Premise: until(batch[i].Premise, was.Expires), Removed: true})
				countPremise(&changes, engine.Edit{Premise: until(batch[i].Premise, dues[i])})
			}
		}
		batch, dues = batch[:0], dues[:0]
	}
	one := wr.Write
	for s, due := range wr.stated(time.Now()) {
		if err != nil || !expiring && wr.timed == 0 && wr.request.TTL == 0 {
			return changes, err
		}
		var asserted []engine.Edit
		one.Assert = []sentence.Expr{s}
		if asserted, err = one.Asserted(); err == nil {
			batch, dues = append(batch, asserted[0]), append(dues, due)
		}
		if len(batch) == maxPlannedRules {
			compare()
		}
	}
	if err == nil {
		compare()
	}
	return changes, err
}

func until(p engine.Premise, due int64) engine.Premise {
	if due != 0 {
		p.Sentence = engine.WithUntil(p.Sentence, time.Unix(0, due).UTC())
	}
	return p
}

// cutPlan keeps up to n of each list.
func cutPlan(whole *transport.Plan, n int) *transport.Plan {
	if whole == nil {
		return nil
	}
	cut := *whole
	cut.Rules.Added, cut.Rules.Removed = first(whole.Rules.Added, n), first(whole.Rules.Removed, n)
	cut.Expiries.Added, cut.Expiries.Removed = first(whole.Expiries.Added, n), first(whole.Expiries.Removed, n)
	cut.Facts, cut.Contexts = first(whole.Facts, n), first(whole.Contexts, n)
	return &cut
}

// sourceDigest is the same for the same premises, in whatever order they are met.
func sourceDigest(value *engine.Value, source string) string {
	var sum uint64
	var text []byte
	count := 0
	for p := range value.Premises(engine.Filter{Source: source}) {
		text = binary.AppendUvarint(append(text[:0], byte(p.Strength)), uint64(len(p.Context)))
		text = p.Sentence.Append(append(text, p.Context...))
		sum, count = sum+xxhash.Sum64(text), count+1
	}
	return fmt.Sprintf("%d-%016x", count, sum)
}

func (wr *Write) checkSource(value *engine.Value) error {
	if want := wr.request.IfSource; want != "" && want != sourceDigest(value, wr.Source) {
		return transport.Errorf(transport.CodeCondition, "what %s states has changed since the plan was made: plan again", wr.Source)
	}
	return nil
}
