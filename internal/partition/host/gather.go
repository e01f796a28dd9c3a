package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// gathering is one shard's share of a need, as it is being listed.
type gathering struct {
	req *partition.GatherRequest
	partition.Gathered
}

// add reports whether there is room for more.
func (g *gathering) add(p engine.Premise, removed bool) bool {
	g.Edits.Add(p, removed)
	g.TooMany = g.Edits.Len > g.req.Most
	return !g.TooMany
}

func (h *Host) gather(ctx context.Context, req *partition.GatherRequest) (partition.Gathered, error) {
	since := req.At
	if since.Suppose = nil; req.Since != nil {
		since = *req.Since
		if err := h.within(since.Revision, req.Revision, max(req.Held, fewEdits)); err != nil {
			return partition.Gathered{}, err
		}
	}
	ctx, before, after, err := h.pair(ctx, since, req.At)
	if err != nil {
		return partition.Gathered{}, err
	}
	g := &gathering{req: req}
	if after.role.isMember() && len(req.Need.Inputs) > 0 {
		err = g.inputs(ctx, before, after)
	}
	if err == nil && !g.Unclean && !g.TooMany {
		g.premises(before, after)
	}
	if g.Unclean || g.TooMany {
		g.Edits = partition.Edits{}
	}
	return g.Gathered, err
}

// fewEdits are always worth undoing, to find a difference.
const fewEdits = 50_000

// within fails as not-found if one revision would have to be rebuilt from another through more than so many edits.
func (h *Host) within(a, b uint64, most int) error {
	if at, _ := h.config.Versions.InMemory(min(a, b)); at != nil {
		return nil
	}
	store, err := h.config.Store.View()
	if err != nil {
		return err
	}
	defer store.Close()
	err = store.Writes(min(a, b), max(a, b), func(w raftfsm.Logged) bool {
		most -= w.Added + w.Removed
		return most >= 0
	})
	if err == nil && most < 0 {
		return transport.Errorf(transport.CodeNotFound, "shard %s has changed too much since revision %d: ask for the whole", h.config.Shard, a)
	}
	return h.gone(err, min(a, b))
}

func (g *gathering) premises(before, after viewed) {
	r, need := after.role, g.req.Need
	slots := r.owned()
	if g.req.Slots != nil {
		slots = slots.Where(g.req.Slots.Has)
	}
	add := func(p engine.Premise, removed bool) bool {
		slot, keyed := r.keyed(p)
		own := keyed && slots.Has(slot) || !r.isMember() && p.Source != partition.Source
		return !own || !need.Wants(p.Sentence) || g.add(p, removed)
	}
	if g.req.Since != nil {
		for e := range after.value.Edits(before.value) {
			if !add(e.Premise, e.Removed) {
				return
			}
		}
		return
	}
	for _, filter := range r.filters(need) {
		for p := range after.value.Premises(filter) {
			if !add(p, false) {
				return
			}
		}
	}
}

// filters select all the premises that a need might want of the shard, each once.
func (r *role) filters(need placement.Need) (filters []engine.Filter) {
	// Each filter costs a look at every predicate.
	const worthNaming = 100
	names := slices.DeleteFunc(slices.Collect(maps.Keys(r.shape.Keys)), func(name string) bool { return !need.Wants(sentence.Literal(name)) })
	if !r.isMember() {
		if need.All || len(need.Predicates) > worthNaming {
			return []engine.Filter{{}}
		}
		names, filters = slices.Concat(need.Predicates, placement.Shaping()), []engine.Filter{{Kind: "rule"}, {Kind: "except"}}
	}
	for _, name := range names {
		filters = append(filters, engine.Filter{Kind: "fact", Predicate: name})
	}
	return filters
}

// inputs lists believed facts in place of what they rest on, unless the coordinator would have to know more of them than that.
func (g *gathering) inputs(ctx context.Context, before, after viewed) error {
	is, err := after.reader(ctx, g.req.Context)
	if err != nil {
		return err
	}
	if g.Unclean = g.contested(is) || g.uneven(after.value); g.Unclean {
		return nil
	}
	var was *engine.Reader
	if g.req.Since != nil {
		if was, err = before.reader(ctx, g.req.Context); err != nil {
			return err
		}
	}
	for i, input := range g.req.Need.Inputs {
		err := g.input(after.role, was, is, input, partition.InputSource+after.role.Shard+":"+strconv.Itoa(i))
		if _, doubtful := errors.AsType[*engine.DoubtError](err); doubtful {
			g.Unclean = true
			return nil
		}
		if err != nil || g.TooMany {
			return err
		}
	}
	return nil
}

// contested reports whether a standing dilemma or conflict lies under the inputs.
func (g *gathering) contested(reader *engine.Reader) bool {
	if !reader.HasReports() {
		return false
	}
	report := reader.Clashes()
	return report.Truncated || slices.ContainsFunc(slices.Concat(report.Conflicts, report.Dilemmas), func(c engine.Clash) bool {
		return slices.ContainsFunc(c.Members, func(member sentence.Expr) bool { return slices.Contains(g.req.Under, placement.Bare(member).Head()) })
	})
}

// uneven reports whether an input's predicate is also used at another length, which a guard would doubt.
func (g *gathering) uneven(value *engine.Value) bool {
	return slices.ContainsFunc(value.Predicates(), func(use engine.PredicateUse) bool {
		return slices.ContainsFunc(g.req.Need.Inputs, func(input placement.Input) bool {
			literal := placement.Bare(input.Literal)
			return use.Name == literal.Head() && use.Length != len(literal.Items())-1
		})
	})
}

func (g *gathering) input(r *role, was, is *engine.Reader, input placement.Input, source string) error {
	owned := r.owned()
	add := func(a engine.Belief, removed bool) bool {
		return g.add(engine.Premise{Sentence: a.Sentence, Context: engine.Universe, Strength: a.Strength, Source: source}, removed)
	}
	mine := func(a engine.Answer) bool {
		_, slot := r.shape.Places.Fact(a.Sentence)
		return owned.Has(slot)
	}
	if was != nil {
		if doubts, err := is.Doubtful(input.Literal); err != nil || len(doubts) > 0 {
			g.Unclean = err == nil
			return err
		}
		added, removed, quick, err := is.AnswerChanges(was.Lenient(), input.Literal)
		if err != nil {
			return err
		}
		if quick && (len(added)+len(removed) == 0 || input.Whole) {
			for i, a := range slices.Concat(removed, added) {
				if mine(a) && !add(engine.Belief{Sentence: a.Sentence, Strength: a.Strength}, i < len(removed)) {
					break
				}
			}
			return nil
		}
	}
	had := map[string]engine.Belief{}
	most := partition.MaxGathered
	if was == nil {
		most = g.req.Most
	}
	has, err := witnesses(is, input, mine, most)
	if err == nil && was != nil {
		had, err = witnesses(was.Lenient(), input, mine, partition.MaxGathered)
	}
	same := func(a, b engine.Belief) bool { return a.Strength == b.Strength && a.Sentence.Equal(b.Sentence) }
	for group, fact := range had {
		if !same(fact, has[group]) && !add(fact, true) {
			return err
		}
	}
	for group, fact := range has {
		if !same(fact, had[group]) && !add(fact, false) {
			return err
		}
	}
	return err
}

// witnesses gives, for each set of values in the columns that are read, the first of the strongest facts. It stops past most.
func witnesses(reader *engine.Reader, input placement.Input, mine func(engine.Answer) bool, most int) (map[string]engine.Belief, error) {
	answers, err := reader.Query(input.Literal)
	if err != nil {
		return nil, err
	}
	found := map[string]engine.Belief{}
	var group []byte
	for i := 0; i < answers.Len() && len(found) <= most; i++ {
		a := answers.At(i)
		if !mine(a) {
			continue
		}
		group = group[:0]
		for _, name := range input.Read {
			group = append(a.Bindings[name].Append(group), ' ')
		}
		if first, seen := found[string(group)]; !seen || a.Strength > first.Strength {
			found[string(group)] = engine.Belief{Sentence: a.Sentence, Strength: a.Strength}
		}
	}
	return found, nil
}
