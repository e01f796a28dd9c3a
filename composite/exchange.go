package composite

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/composite/internal/pmap"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

const (
	// MaxRounds bounds the rounds of one operation. Past it the composition is refused as not coming to rest.
	MaxRounds = 10_000
	// MaxNames bounds the names that cross in a composition whose leaves are not all prepared ones.
	MaxNames = 10_000_000

	// A cycle through a guard shows as withdrawals that keep coming back. Dependencies can pass
	// through a false cycle on the way to rest, so they are trusted only at rest or after this many.
	suspectReversals = 64
)

const tracerName = "tenet/composite"

// exchange is one operation on a network: rounds of withdrawing and delivering names until none is left.
type exchange struct {
	network
	base  *State
	horn  block
	owner pmap.Owner
	cost  Cost

	shaken, offered Packed   // queues of names
	outboxes        []Packed // by seat
	hornOutbox      Packed
	lostMonotonic   bool
	rewired         bool // some leaf's dependencies changed
	mayWiden        bool // some leaf may have to hear more

	// Room for the entry that is being changed.
	entry   entry
	encoded []byte
}

func (s *State) exchange() *exchange {
	x := &exchange{network: *s.net, base: s, horn: s.horn, owner: pmap.NewOwner()}
	x.leaves, x.ledger, x.outboxes = slices.Clone(x.leaves), slices.Clone(x.ledger), make([]Packed, len(x.leaves))
	return x
}

func (x *exchange) seat(l seat) offerer {
	if l.hears == nil {
		l.wants, l.hears = x.base.boundary.noTopics(), x.base.boundary.noTopics()
	}
	x.leaves, x.outboxes = append(x.leaves, l), append(x.outboxes, nil)
	x.rewired, x.mayWiden = true, true
	return offerer(len(x.leaves) - 1)
}

// record notes a leaf's step, and counts its changes.
func (x *exchange) record(at offerer, step Step) (changes int) {
	l := &x.leaves[at]
	x.rewired = x.rewired || !slices.Equal(l.dependencies, step.Dependencies)
	x.mayWiden = x.mayWiden || step.Merged != l.merged
	l.leaf, l.dependencies, l.satisfiable, l.merged = step.Leaf, step.Dependencies, step.Satisfiable, step.Merged
	l.reports, l.signs = step.Reports, cmp.Or(step.Signs, noSigns)
	x.want(at, !step.Thin, step.Touched)
	for _, names := range [...]Packed{Pack(slices.Values(step.Changes)), step.Packed} {
		for text, held := range names.texts() {
			x.offer(at, text, held)
			changes++
		}
	}
	return changes
}

func (x *exchange) post(to offerer, text []byte, held holding) {
	switch {
	case to >= 0:
		x.outboxes[to] = x.outboxes[to].with(text, held)
	case to == byPrepared && x.horn.members.Len() > 0:
		x.hornOutbox = x.hornOutbox.with(text, held)
	}
}

func (x *exchange) broadcast(t topic, except offerer, text []byte, held holding) {
	for to := range offerer(len(x.leaves)) {
		if to != except && x.leaves[to].hears[t] {
			x.post(to, text, held)
		}
	}
	if except != byPrepared {
		x.post(byPrepared, text, held)
	}
}

// settle brings the exchange to rest and returns the composition.
func (x *exchange) settle(ctx context.Context) (*State, error) {
	for {
		if err := x.rest(ctx); err != nil {
			return nil, err
		}
		s, err := x.state(ctx)
		if err != nil {
			return nil, err
		}
		next := s.exchange()
		if more, err := next.giveReadings(ctx); err != nil || !more {
			return s, err
		}
		next.cost.Add(x.cost)
		x = next
	}
}

// rest withdraws shaken names until none is left, then delivers offers, and again. Offers wait
// during withdrawal: until it ends, one may rest on a name that is about to go.
func (x *exchange) rest(ctx context.Context) error {
	x.widen()
	if err := x.round(ctx, "join"); err != nil {
		return err
	}
	phase, reversals := "join", 0
	for turn := 0; ; turn++ {
		switch {
		case x.widen():
		case x.withdraw() > 0:
			if phase != "withdraw" {
				reversals++
			}
			phase = "withdraw"
		case x.deliver() > 0:
			phase = "deliver"
			x.widen()
		default:
			return x.checkStratified()
		}
		if reversals > suspectReversals {
			if err := x.checkStratified(); err != nil {
				return err
			}
		}
		if turn >= MaxRounds {
			return refuse(sentence.NotStratified, "the composition did not come to rest in %d rounds: look for rules in different leaves that feed or undo each other without end", MaxRounds)
		}
		if x.ledger.len() > MaxNames {
			return refuse(sentence.Limit, "more than %d names are on the boundary: keep the largest predicates private", MaxNames)
		}
		if err := x.round(ctx, phase); err != nil {
			return err
		}
	}
}

func (x *exchange) checkStratified() error {
	if !x.rewired {
		return nil
	}
	x.rewired = false
	var all []engine.Dependency
	for _, l := range x.leaves {
		all = append(all, l.dependencies...)
	}
	return engine.CheckStratified(all)
}

// round sends every leaf its frontier, all at once, and records the replies.
func (x *exchange) round(ctx context.Context, phase string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := checkRoom(ctx, x.ledger.bytes()-x.base.net.ledger.bytes()); err != nil {
		return err
	}
	x.hornHears()
	sent := 0
	for _, names := range x.outboxes {
		sent += names.Len()
	}
	if sent == 0 {
		return nil
	}
	x.cost.Rounds++
	x.cost.D += sent
	ctx, span := otel.Tracer(tracerName).Start(ctx, "composite.round", trace.WithAttributes(
		attribute.Int("tenet.composite.round", x.cost.Rounds),
		attribute.String("tenet.composite.phase", phase),
		attribute.Int("tenet.composite.sent", sent)))
	defer span.End()

	steps, err := x.send(ctx)
	if err != nil {
		span.SetStatus(codes.Error, "a leaf failed")
		return err
	}
	returned := 0
	for i, step := range steps {
		if step.Leaf != nil {
			x.outboxes[i] = nil
			returned += x.record(offerer(i), step)
		}
	}
	span.SetAttributes(attribute.Int("tenet.composite.returned", returned))
	return nil
}

// send returns the step of each leaf that had names waiting.
func (x *exchange) send(ctx context.Context) (steps []Step, err error) {
	steps = make([]Step, len(x.leaves))
	var waiting []int
	for i, names := range x.outboxes {
		if len(names) > 0 {
			waiting = append(waiting, i)
		}
	}
	// Between two leaves every round has one call, and a goroutine for it would cost as much as a local leaf does.
	if i := waiting[0]; len(waiting) == 1 {
		steps[i], err = extend(ctx, x.leaves[i].leaf, x.outboxes[i])
		return steps, err
	}
	calls, ctx := errgroup.WithContext(ctx)
	for _, i := range waiting {
		calls.Go(func() (err error) {
			steps[i], err = extend(ctx, x.leaves[i].leaf, x.outboxes[i])
			return err
		})
	}
	return steps, calls.Wait()
}

func extend(ctx context.Context, leaf Leaf, names Packed) (Step, error) {
	if importer, ok := leaf.(Importer); ok {
		return importer.Import(ctx, names)
	}
	return leaf.Extend(ctx, slices.Collect(names.All()))
}

// state ends an exchange that is at rest.
func (x *exchange) state(ctx context.Context) (*State, error) {
	s := &State{boundary: x.base.boundary, horn: x.horn, net: new(x.network), cost: x.cost}
	if x.horn.failed || x.base.horn.failed {
		return s, nil
	}
	return s, s.mirrorAfter(ctx, x.base)
}
