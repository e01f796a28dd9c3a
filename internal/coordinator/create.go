package coordinator

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// draft is a handle being made.
type draft struct {
	term     *term
	boundary *composite.Boundary
	operands []operand
	// own is the term's own leaves and pins, and whole adds those of its operands.
	own, whole frozen
	// built are the states of the operands that were to hand.
	built []*composite.State
}

// operand is a handle or a view that a term names.
type operand struct {
	name string
	view *viewRecord // nil for a handle
	frozen
}

func (c *Coordinator) createHandle(ctx context.Context, req *transport.HandleCreateRequest, may authority) (reply transport.HandleCreateReply, err error) {
	ttl, err := lifetime(req.TTL)
	if err != nil {
		return reply, err
	}
	if ctx, err = reads.Allow(ctx, req.Budget); err != nil {
		return reply, err
	}
	d, err := c.draft(ctx, req, may)
	if err != nil {
		return reply, err
	}
	reply.Handle = newHandleID()
	held, err := c.freeze(ctx, d, reply.Handle, ttl+c.MaxBudget)
	defer func() {
		if err != nil {
			c.release(ctx, held)
		}
	}()
	if err != nil {
		return reply, err
	}
	var cost composite.Cost
	state, err := rebuilding(ctx, c, func(anew bool) (s *composite.State, err error) {
		s, cost, err = c.buildDraft(ctx, d, anew)
		return s, err
	})
	if err != nil {
		return reply, err
	}
	made := snapshot{state: state, revisions: d.whole.revisions(), private: d.whole.Private}
	reply.Standing, reply.Cost, reply.Warnings = made.standing(), transport.Cost(cost), []engine.Warning{}
	if len(d.own.Leaves) > 0 {
		reply.Warnings = compositionWarnings(ctx, made, len(d.whole.Programs) == 0 && len(d.whole.Pins) == 0)
	}
	if err := transport.Strictly(req.Strict, reply.Warnings); err != nil {
		return reply, err
	}
	if reply.Expires, err = c.storeHandle(ctx, reply.Handle, d.whole, 0, ttl); err == nil {
		c.states.PutSized(reply.Handle, state, weigh(state, d.built...))
	}
	return reply, err
}

// draft checks all that can be checked without asking a shard.
func (c *Coordinator) draft(ctx context.Context, req *transport.HandleCreateRequest, may authority) (*draft, error) {
	t, err := parseTerm(req.Term)
	if err != nil {
		return nil, err
	}
	if err := may.check(c.Subjects, t); err != nil {
		return nil, err
	}
	d := &draft{term: t}
	if d.operands, err = gather(ctx, t.names.list, c.operand); err != nil {
		return nil, err
	}
	predicates, from := req.Boundary, "the request"
	switch {
	case len(predicates) == 0 && len(d.operands) > 0:
		predicates, from = d.operands[0].Boundary, d.operands[0].name
	case predicates == nil && len(t.leaves.list)+len(t.programs.list) > 1:
		return nil, transport.Errorf(transport.CodeMalformed, "the request has no boundary: list the predicates that the leaves share")
	}
	if d.boundary, err = c.boundaries.of(predicates); err != nil {
		return nil, err
	}
	d.own.Boundary = d.boundary.Predicates()
	if d.own.Private, err = checkPrivate(req.Private, d.own.Boundary); err != nil {
		return nil, err
	}
	for _, o := range d.operands {
		if !slices.Equal(o.Boundary, d.own.Boundary) {
			return nil, transport.Errorf(transport.CodeMalformed, "%s has the boundary (%s) and %s has (%s): the parts of a composition must have one boundary",
				o.name, strings.Join(o.Boundary, " "), from, strings.Join(d.own.Boundary, " "))
		}
	}
	for _, literal := range t.pins {
		name, err := d.boundary.Name(literal)
		if err != nil {
			return nil, err
		}
		d.own.Pins = append(d.own.Pins, name)
	}
	return d, nil
}

func (c *Coordinator) operand(ctx context.Context, name string) (operand, error) {
	if transport.IsHandle(name) {
		record, _, err := c.handleRecord(ctx, name)
		return operand{name: name, frozen: record.frozen}, err
	}
	record, _, err := c.viewRecord(ctx, name)
	if transport.HasCode(err, transport.CodeNotFound) {
		err = transport.Errorf(transport.CodeNotFound, "there is no handle or view named %s: for a shard, write (leaf %[1]s)", name)
	}
	if record.Common != "" {
		err = transport.Errorf(transport.CodeMalformed, "view %s is partitioned, and has no boundary to freeze: read it at a moment instead", name)
	}
	return operand{name, &record, frozen{Boundary: record.Boundary, Private: record.Private}}, err
}

// freeze fixes the version of every leaf, and holds them all for the new handle.
func (c *Coordinator) freeze(ctx context.Context, d *draft, id string, ttl time.Duration) (holds, error) {
	parts := make([]frozen, len(d.operands))
	live := set[transport.ViewLeaf]{}
	live.add(d.term.leaves.list...)
	for i, o := range d.operands {
		if parts[i] = o.frozen; o.view != nil {
			live.add(o.view.Shards...)
		}
	}
	inherited := union(parts...)
	if err := checkSize(len(inherited.Leaves)+len(live.list), len(inherited.Programs)+len(d.term.programs.list), 0); err != nil {
		return holds{}, err
	}
	h := holdsOf(id, inherited)
	for _, part := range parts {
		h.after(part)
	}
	for _, l := range live.list {
		h.on(l.Shard).Current = true
	}
	for _, p := range d.term.programs.list {
		h.on(p.shard).Programs = append(h.on(p.shard).Programs, p.name)
	}
	held, err := c.place(ctx, h, ttl)
	if err != nil {
		return h, err
	}
	revisions := map[string]uint64{}
	d.own.holder, d.own.hosts = id, map[string]string{}
	for shard, now := range held {
		revisions[shard], d.own.hosts[shard] = now.Revision, now.Host
	}
	d.own.Leaves = leavesAt(d.term.leaves.list, revisions)
	for _, p := range d.term.programs.list {
		d.own.Programs = append(d.own.Programs, frozenProgram{p.shard, p.name, held[p.shard].Digests[p.name]})
	}
	for i, o := range d.operands {
		if o.view != nil {
			d.operands[i].Leaves = leavesAt(o.view.Shards, revisions)
		}
	}
	d.whole = union(d.own, inherited, frozen{Leaves: leavesAt(live.list, revisions)})
	d.whole.Boundary = d.own.Boundary
	return h, nil
}

func leavesAt(leaves []transport.ViewLeaf, revisions map[string]uint64) []frozenLeaf {
	at := make([]frozenLeaf, len(leaves))
	for i, l := range leaves {
		at[i] = frozenLeaf{l.Shard, l.Context, revisions[l.Shard]}
	}
	return at
}

// union has each leaf, pin and private predicate of the parts once, and no boundary.
func union(parts ...frozen) frozen {
	var leaves set[frozenLeaf]
	var programs set[frozenProgram]
	var pins []sentence.Expr
	var private set[string]
	for _, f := range parts {
		leaves.add(f.Leaves...)
		programs.add(f.Programs...)
		private.add(f.Private...)
		pins = append(pins, f.Pins...)
	}
	slices.SortFunc(pins, sentence.Compare)
	return frozen{Leaves: leaves.list, Programs: programs.list, Pins: slices.CompactFunc(pins, sentence.Expr.Equal), Private: private.list}
}

// buildDraft starts from the operands' states, so that a pin on a handle costs only what it changes.
func (c *Coordinator) buildDraft(ctx context.Context, d *draft, anew bool) (*composite.State, composite.Cost, error) {
	var states []*composite.State
	rest := []frozen{d.own}
	for _, o := range d.operands {
		if o.view == nil {
			s, err := c.handleState(ctx, o.name, o.frozen, anew)
			if err != nil {
				return nil, composite.Cost{}, err
			}
			states = append(states, s)
		} else if s := c.viewStateAt(ctx, o); s != nil && !anew {
			states = append(states, s)
		} else {
			rest = append(rest, o.frozen)
		}
	}
	for _, s := range states {
		// The handles made from a state load only their difference, once it has a reader.
		if len(s.Leaves()) > 0 {
			if _, err := s.Judge(composite.Terms{Private: d.whole.Private}).Outline(ctx); err != nil {
				return nil, composite.Cost{}, err
			}
		}
	}
	f := union(rest...)
	f.Boundary, f.holder, f.hosts = d.own.Boundary, d.own.holder, d.own.hosts
	d.built = states
	return c.build(ctx, f, states, anew)
}

// viewStateAt returns a view's own state, if it runs here and stands at just the operand's revisions.
func (c *Coordinator) viewStateAt(ctx context.Context, o operand) *composite.State {
	v := c.runningView(o.name)
	if v == nil || !v.record.defines(o.view.ViewCreateRequest) {
		return nil
	}
	at, _ := v.fresh(ctx) // If it fails, so will building from the leaves.
	if at == nil || !maps.Equal(at.revisions, o.revisions()) {
		return nil
	}
	return at.state
}
