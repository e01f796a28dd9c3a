package router

import (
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
