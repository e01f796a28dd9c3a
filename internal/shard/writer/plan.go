package writer

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// maxPlannedRules bounds each list of rules in a plan, and its contexts.
const maxPlannedRules = 1000

// plan says how the premises differ, and gives the edits for a draft.
func (wr *Write) plan(before, after *engine.Value) (*transport.Plan, raftfsm.Edits) {
	plan := &transport.Plan{}
	facts, contexts := reads.Summary{}, map[string]bool{}
	for e := range after.Edits(before) {
		contexts[e.Context] = true
		if versions.Stored(e).IsRule() {
			countRule(&plan.Rules, e)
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

func countRule(rules *transport.PremiseChanges, e engine.Edit) {
	list, count := &rules.Added, &rules.AddedCount
	if e.Removed {
		list, count = &rules.Removed, &rules.RemovedCount
	}
	*count++
	if len(*list) < maxPlannedRules {
		*list = append(*list, e.Premise)
	}
}

// cutPlan keeps up to n of each list.
func cutPlan(whole *transport.Plan, n int) *transport.Plan {
	if whole == nil {
		return nil
	}
	cut := *whole
	cut.Rules.Added, cut.Rules.Removed = first(whole.Rules.Added, n), first(whole.Rules.Removed, n)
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
