package router

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

// A write does not need every member, so its reply waits only so long to hear of their doubts.
const (
	pinForDoubts  = time.Second
	waitForDoubts = 5 * time.Second
)

// pinBriefly returns nil if some shard does not answer at once.
func (v View) pinBriefly(ctx context.Context) *pins {
	ctx, cancel := context.WithTimeout(ctx, pinForDoubts)
	defer cancel()
	p, err := v.pin(ctx, moment{}, everyShard)
	if err != nil {
		return nil
	}
	return p
}

// addDoubts adds to a reply those that have opened since before the write on the members and in global rules, which the
// common shard does not see. They are only advice, so any that cannot be found are left out.
func (v View) addDoubts(ctx context.Context, before *pins, req *transport.WriteRequest, reply *transport.ViewWriteReply) {
	in := req.Context
	after := v.pinBriefly(ctx)
	if after == nil || after.shape.Epoch != before.shape.Epoch {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, waitForDoubts)
	defer cancel()
	local, _ := partition.Each(ctx, after.shape.Slots.Members(), func(ctx context.Context, member string) ([]engine.Violation, error) {
		opened, _ := call(ctx, v, partition.Doubts, member, partition.ChangesRequest{At: after.at(ctx, member), Since: before.at(ctx, member), Context: in})
		return opened, nil
	})
	opened := slices.Concat(local...)
	if after.premises <= few || statesRule(req) { // Gathering from a large view would cost far more than a write of facts does.
		opened = append(opened, globalDoubts(ctx, before, after, in)...)
	}
	reply.Doubts = first(distinct(append(reply.Doubts, opened...)), maxListed)
	reply.Warnings = first(union(reply.Warnings, engine.DoubtWarnings(reply.Doubts)), 2*maxListed)
}

// statesRule looks only at the last message of an upload.
func statesRule(req *transport.WriteRequest) bool {
	whole, err := req.Write()
	return err == nil && slices.ContainsFunc(whole.Assert, placement.Shapes)
}

func globalDoubts(ctx context.Context, before, after *pins, in string) []engine.Violation {
	from, to := before.shape.Places, after.shape.Places
	globals := union(to.Globals(), from.Globals())
	if len(globals) == 0 {
		return nil
	}
	read := func(p *pins) (*engine.Reader, error) {
		g, err := p.gather(ctx, subject{context: in, predicates: globals, most: few})
		if err != nil {
			return nil, err
		}
		return g.reader(ctx, in)
	}
	is, err := read(after)
	if err != nil || is.DoubtCount() == 0 {
		return nil
	}
	was, err := read(before)
	if err != nil {
		return nil
	}
	opened, _ := is.DoubtChanges(was, maxListed)
	return partition.EverGlobal(from, to).Violations(opened)
}

// maxContexts bounds those in which a preview seeks doubts, since the shards try the write again for each.
const maxContexts = 16

// doubtsInContexts adds to those that a preview found in one context the doubts of the others that it changes, and says where each is.
func doubtsInContexts(ctx context.Context, before, after *pins, in string, changed partition.Changed, thorough bool) (all []engine.Violation, err error) {
	in = cmp.Or(in, engine.Universe)
	others := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(changed.Contexts))), func(name string) bool { return name == in })
	if thorough && len(others) > maxContexts {
		needs, err := after.needs(ctx, subject{})
		if err != nil {
			return nil, err
		}
		if len(needs.Shape.Places.Globals()) > 0 {
			return nil, transport.Errorf(transport.CodeLimit, "a strict write to a view with global rules can change %d contexts besides its own, and this changes %d: split it", maxContexts, len(others))
		}
	}
	found := map[string]int{}
	for _, name := range append([]string{in}, first(others, maxContexts)...) {
		if name != in {
			if changed, err = compare(ctx, before, after, name); err != nil {
				return nil, err
			}
		}
		for _, doubt := range changed.Doubts {
			digest := partition.Digest(doubt)
			if _, known := found[digest]; !known {
				found[digest], all = len(all), append(all, doubt)
			}
			// Every context sees CxUniverse.
			if contexts := &all[found[digest]].Contexts; name == engine.Universe {
				*contexts = []string{name}
			} else if !slices.Contains(*contexts, engine.Universe) {
				*contexts = append(*contexts, name)
			}
		}
	}
	return first(all, maxListed), nil
}
