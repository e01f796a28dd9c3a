package host

import (
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// guard keeps a shard to its share of a view, whichever way a write comes. It lets all pass on a shard that is in none.
type guard struct {
	roles *roles
	// asker, if set, has the members try a declaration that their facts could break.
	asker *Host

	// These are set for a write that came by way of the view.
	view   string
	layout transport.LayoutID
	done   *transport.SlotSet
	// gate is a refuse_if, which must see only the keys that the member owns.
	gate sentence.Expr
}

func malformed(format string, args ...any) error {
	return transport.Errorf(transport.CodeMalformed, format, args...)
}

// Vet implements writer.Guard.
func (g guard) Vet(before, after *engine.Value, w *writer.Write) (kept *engine.Value, spared int, err error) {
	if partition.Reserved(w.Source) {
		return nil, 0, malformed("the source %.100s is kept for partitioned views: choose another", w.Source)
	}
	r, err := g.roles.of(before)
	switch {
	case err != nil:
		return nil, 0, err
	case g.view != "" && (!r.isCommon() && !r.isMember() || r.View != g.view):
		return nil, 0, notIn(g.roles.shard, g.view)
	case g.view != "" && r.shape != nil && g.layout != r.shape.LayoutFor(r.Shard):
		return nil, 0, partition.Misrouted("the slots of view %s have moved", r.View)
	case r.isCommon():
		kept, spared, err = g.vetCommon(r, before, after, w)
	case r.isMember():
		kept, spared, err = g.vetMember(r, before, after, w)
	default:
		return after, 0, nil
	}
	if w.Ingested != nil && partition.IsMisrouted(err) { // Nobody would send it again.
		err = conflict("%s", bare{err})
	}
	if err != nil {
		return nil, 0, err
	}
	return kept, spared, g.vetBeliefs(r, before, kept, w)
}

func (g guard) vetCommon(r *role, before, after *engine.Value, w *writer.Write) (kept *engine.Value, spared int, err error) {
	check := func(s sentence.Expr) error {
		if name := placement.Bare(s).Head(); r.shape.Keys[name] > 0 {
			return s.Errorf(sentence.Malformed, "the facts of %s live on the members of view %s, not on its common shard: write %s to the view", name, r.View, s.Brief())
		}
		return nil
	}
	sweeps, shapes := w.Sweeps(), false
	for s := range w.Spelled {
		if err := check(s); err != nil {
			return nil, 0, err
		}
		shapes, sweeps = shapes || placement.Shapes(s), sweeps || placement.Bare(s).Head() == rolePredicate
	}
	if sweeps {
		after, spared, err = confine(before, after, func(e engine.Edit) (bool, error) {
			shapes = shapes || placement.Shapes(e.Sentence)
			return e.Source != partition.Source, check(e.Sentence)
		})
	}
	// Where a mark merges, any common fact could be what a member's rule was waiting for.
	if err != nil || !shapes && (g.asker == nil || w.Follows() || len(markedContexts(after)) == 0) {
		return after, spared, err
	}
	p, err := analyse(r.shape.Keys, after)
	if err == nil && g.asker != nil {
		err = g.asker.tryOnMembers(r, p, before, after)
	}
	return after, spared, err
}

func (g guard) vetMember(r *role, before, after *engine.Value, w *writer.Write) (*engine.Value, int, error) {
	if r.shape == nil || r.Leaving {
		return nil, 0, partition.Misrouted("shard %s is joining or leaving view %s", r.Shard, r.View)
	}
	owned, equated := r.owned(), g.roles.equated.in(r, before)
	vetKey := func(s sentence.Expr) error {
		if len(equated) == 0 {
			return nil
		}
		if key, _, _ := r.shape.Keys.Of(s); equated[key.Text()] {
			return s.Errorf(sentence.Malformed, "the key of %s is named by a sameAs, equals or rewriteOf, and view %s cannot keep a merge of keys exact: retract that merge, and use one spelling", s.Brief(), r.View)
		}
		return nil
	}
	retractions := len(w.Retract)
	for s := range w.Spelled {
		switch slot, keyed, err := r.shape.Keys.Home(s); {
		case err != nil:
			return nil, 0, err
		case !keyed:
			return nil, 0, s.Errorf(sentence.Malformed, "shard %s is a member of view %s, and takes only keyed facts: write %s to the view, or to %s", r.Shard, r.View, s.Brief(), r.Common)
		case !owned.Has(slot):
			return nil, 0, s.Errorf(sentence.Malformed, "the key of %s belongs to %s, not to %s: write it to view %s", s.Brief(), r.shape.Slots.Of(slot), r.Shard, r.View)
		case r.frozen(slot):
			return nil, 0, r.moving()
		case retractions > 0:
			retractions--
		default:
			if err := vetKey(s); err != nil {
				return nil, 0, err
			}
		}
	}
	if !w.Sweeps() && g.done == nil {
		return after, 0, nil
	}
	return confine(before, after, func(e engine.Edit) (bool, error) {
		slot, keyed := r.keyed(e.Premise)
		own := keyed && owned.Has(slot) && !g.done.Has(slot)
		if own && r.frozen(slot) {
			return false, r.moving()
		}
		if own && e.Removed { // The edits lead back from the write, so it has stated this.
			return true, vetKey(e.Sentence)
		}
		return own, nil
	})
}

func (r *role) moving() error {
	return partition.Misrouted("some keys of shard %s are moving to another member of view %s", r.Shard, r.View)
}

// confine undoes the edits that a write had no right to make, and counts the premises that it puts back.
func confine(before, after *engine.Value, allowed func(engine.Edit) (bool, error)) (kept *engine.Value, spared int, err error) {
	var undo []engine.Edit
	for e := range before.Edits(after) {
		ok, err := allowed(e)
		if err != nil {
			return nil, 0, err
		}
		if !ok {
			undo = append(undo, e)
		}
		if !ok && !e.Removed {
			spared++
		}
	}
	if len(undo) == 0 {
		return after, 0, nil
	}
	kept, err = after.Replay(slices.Values(undo))
	return kept, spared, err
}

// vetBeliefs refuses a merge, and judges the gate.
func (g guard) vetBeliefs(r *role, before, after *engine.Value, w *writer.Write) error {
	if err := r.vetGate(after, w.Gate()); err != nil {
		return err
	}
	if err := r.vetMarks(before, after, w); err != nil || g.gate.IsZero() {
		return err
	}
	reader, err := after.Reader(w.Context)
	if err != nil {
		return err
	}
	if reader, err = r.answering(reader, g.gate, nil); err != nil {
		return err
	}
	answers, err := reader.Query(g.gate)
	if err != nil || answers.Len() == 0 {
		return err
	}
	return partition.Gated(answers.Len(), answers.Sentence(0))
}

// vetGate refuses a refuse_if that would pass only because the shard cannot see what it asks about.
func (r *role) vetGate(after *engine.Value, gate sentence.Expr) error {
	if gate.IsZero() {
		return nil
	}
	places := r.shape.Places
	if r.isCommon() {
		p, err := analyse(r.shape.Keys, after)
		if err != nil {
			return err
		}
		places = p.Places
	}
	route, err := places.Route(gate, nil)
	if err == nil && route.Place != placement.Common && (r.isCommon() || route.Place == placement.Global || route.Keyed() && !r.owned().Has(placement.Slot(route.Key))) {
		return malformed("shard %s cannot judge the refuse_if %s, which rests on facts of other shards of view %s: ask it of the view, as tenet plan --view does", r.Shard, gate.Brief(), r.View)
	}
	return err
}

// Warnings implements writer.Guard. What one shard of a view has not met, another may hold.
func (g guard) Warnings(value *engine.Value, all []engine.Warning) []engine.Warning {
	if len(all) == 0 {
		return all
	}
	r, _ := g.roles.of(value) // Warnings are only advice.
	if !r.isCommon() && !r.isMember() || r.shape == nil {
		return all
	}
	return partition.Warranted(r.shape.Keys, all)
}

func analyse(keys placement.Keys, value *engine.Value) (*placement.Plan, error) {
	filters := []engine.Filter{{Kind: "rule"}}
	for _, name := range placement.Shaping() {
		filters = append(filters, engine.Filter{Kind: "fact", Predicate: name})
	}
	return placement.Analyse(keys, func(yield func(sentence.Expr) bool) {
		for _, filter := range filters {
			for p := range value.Premises(filter) {
				if !yield(p.Sentence) {
					return
				}
			}
		}
	})
}
