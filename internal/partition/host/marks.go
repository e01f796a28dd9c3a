package host

import (
	"cmp"
	"context"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/shard/writer"
)

// Each context makes its own merges, and may be the only one to see both facts. So every context that sees a mark is looked at.

// contextSet has names of contexts.
type contextSet map[string]bool

func (set contextSet) meets(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return set[name] })
}

// markedContexts are those that state a mark which can merge.
func markedContexts(value *engine.Value) contextSet {
	marked := contextSet{}
	for _, mark := range placement.MergingMarks() {
		for p := range value.Premises(engine.Filter{Kind: "fact", Predicate: mark}) {
			marked[p.Context] = true
		}
	}
	return marked
}

// newMerge describes one that a mark makes in a context that had none before, or is empty. With no value before, any is new.
// Touched, unless it is nil, are all the contexts whose premises differ. One that cannot be settled hides no other.
func newMerge(before, after *engine.Value, touched contextSet) (merge string, unsettled error) {
	marked := markedContexts(after)
	if len(marked) == 0 {
		return "", nil
	}
	for _, name := range after.Contexts() {
		if name == roleContext && !touched[name] {
			continue
		}
		// A context that has lost its last premise is not among those that are seen.
		seen := append(after.Seen(name), name)
		if !marked.meets(seen) || touched != nil && !touched.meets(seen) && !touched.meets(before.Seen(name)) {
			continue
		}
		reader, err := after.Reader(name)
		if unsettled = cmp.Or(unsettled, err); err != nil || !reader.MergedByMarks() {
			continue
		}
		if before != nil {
			if was, err := before.Reader(name); err == nil && was.MergedByMarks() {
				continue
			}
		}
		if merge = mergedByMark(reader); name != engine.Universe {
			merge += " in " + name
		}
		return merge, nil
	}
	return "", unsettled
}

// vetMarks refuses a write that makes a mark merge.
func (r *role) vetMarks(before, after *engine.Value, w *writer.Write) error {
	if r.isMember() && !r.shape.Merging {
		return nil
	}
	var touched contextSet
	if r.isMember() && !w.Sweeps() { // A common write can also change which contexts see each other.
		touched = contextSet{}
		for s := range w.Spelled {
			touched[placement.ContextOf(s, cmp.Or(w.Context, engine.Universe))] = true
		}
	} else if w.Follows() {
		return nil
	}
	merge, unsettled := newMerge(before, after, touched)
	switch {
	case merge != "":
		return merging(merge)
	case w.Asserts():
		return unsettled
	}
	return nil // A retraction may be what brings a context back within its limits.
}

// checkMerges refuses supposed writes that bring about a merge which the view cannot keep exact. Was is the role before them.
func (v viewed) checkMerges(ctx context.Context, was *role) error {
	r := v.role
	if r.shape.Equated != was.shape.Equated && v.equated.key(state{v.base, v.state.revision, was}, true).IsZero() {
		if fact := v.equated.key(v.state, true); !fact.IsZero() {
			return merging(mergedKey(fact))
		}
	}
	if !r.shape.Merging {
		return nil
	}
	after := v.value.Within(ctx, reads.Limits(ctx))
	// The member's next poll looks again at a context that cannot be settled now.
	if merge, _ := newMerge(after.Bind(v.base), after, nil); merge != "" {
		return merging(merge)
	}
	return context.Cause(ctx)
}

// mergedElsewhere describes a merge by a mark in any context of a member, or is empty.
func (h *Host) mergedElsewhere(now state) (string, error) {
	if shape := now.role.shape; shape == nil || !shape.Merging || h.unmerged.Load() == now.revision+1 {
		return "", nil
	}
	merge, err := newMerge(nil, now.value, nil)
	if merge == "" && err == nil {
		h.unmerged.Store(now.revision + 1)
	}
	return merge, err
}
