package composite

import (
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

	touched         []touched
	shaken, offered []*entry
	outboxes        [][]engine.Name // by seat
	hornOutbox      []engine.Name
	lostMonotonic   bool
	rewired         bool // some leaf's dependencies changed
}

type touched struct {
	text  string
	entry *entry
}

func (s *State) exchange() *exchange {
	x := &exchange{network: *s.net, base: s, horn: s.horn, owner: pmap.NewOwner()}
	x.leaves, x.outboxes = slices.Clone(x.leaves), make([][]engine.Name, len(x.leaves))
	return x
}

func (x *exchange) seat(l seat) offerer {
	x.leaves, x.outboxes = append(x.leaves, l), append(x.outboxes, nil)
	x.rewired = true
	return offerer(len(x.leaves) - 1)
}

func (x *exchange) record(at offerer, step Step) {
	x.rewired = x.rewired || !slices.Equal(x.leaves[at].dependencies, step.Dependencies)
	x.leaves[at] = seat{step.Leaf, step.Dependencies, step.Satisfiable}
	for _, n := range step.Changes {
		x.offer(at, n.Literal.String(), n)
	}
}

func (x *exchange) post(to offerer, n engine.Name) {
	switch {
	case to >= 0:
		x.outboxes[to] = append(x.outboxes[to], n)
	case to == byPrepared && x.horn.members.Len() > 0:
		x.hornOutbox = append(x.hornOutbox, n)
	}
}

func (x *exchange) broadcast(except offerer, n engine.Name) {
	for to := range offerer(len(x.leaves)) {
		if to != except {
			x.post(to, n)
		}
	}
	if except != byPrepared {
		x.post(byPrepared, n)
	}
}

// adopt adds another composition's pins, and those of its leaves that are not here yet.
func (x *exchange) adopt(other *State) {
	for _, leaf := range other.horn.members.All() {
		x.addProgram(leaf.program)
	}
	if other.net == nil {
		for text, in := range other.horn.given.All() {
			x.cost.Z++
			x.offer(byPin, text, engine.Name{Literal: in.literal, Label: engine.Pinned})
		}
		return
	}
	moved := map[offerer]offerer{byPin: byPin}
	for was, l := range other.net.leaves {
		if key := l.leaf.Key(); key != bareKey && !slices.ContainsFunc(x.leaves, func(have seat) bool { return have.leaf.Key() == key }) {
			moved[offerer(was)] = x.seat(l)
			x.cost.Leaves++
		}
	}
	x.cost.Z += other.net.ledger.Len()
	for text, e := range other.net.ledger.All() {
		for _, o := range e.offers {
			if now, ok := moved[o.from]; ok {
				x.offer(now, text, engine.Name{Literal: e.literal, Label: o.label})
			}
		}
	}
	for was, now := range moved {
		if was >= 0 {
			x.swapImports(now, was, other.net)
		}
	}
}

// swapImports has an adopted leaf drop what it imported in its old composition, and import what is true in this one.
func (x *exchange) swapImports(now, was offerer, old *network) {
	here := x.base.net.ledger
	for text, e := range old.ledger.All() {
		if e.from != was && !here.Has(text) {
			x.post(now, engine.Name{Literal: e.literal, Gone: true})
		}
	}
	x.cost.Z += here.Len()
	for _, e := range here.All() {
		x.post(now, engine.Name{Literal: e.literal, Label: e.label})
	}
}

// settle brings the exchange to rest and returns the composition.
func (x *exchange) settle(ctx context.Context) (*State, error) {
	for {
		if err := x.rest(ctx); err != nil {
			return nil, err
		}
		s, err := x.state()
		if err != nil {
			return nil, err
		}
		next := s.exchange()
		if more, err := next.giveReadings(); err != nil || !more {
			return s, err
		}
		next.cost.Add(x.cost)
		x = next
	}
}

// rest withdraws shaken names until none is left, then delivers offers, and again. Offers wait
// during withdrawal: until it ends, one may rest on a name that is about to go.
func (x *exchange) rest(ctx context.Context) error {
	if err := x.round(ctx, "join"); err != nil {
		return err
	}
	phase, reversals := "", 0
	for turn := 0; ; turn++ {
		switch {
		case x.withdraw() > 0:
			if phase != "withdraw" {
				reversals++
			}
			phase = "withdraw"
		case x.deliver() > 0:
			phase = "deliver"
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
		if x.ledger.Len() > MaxNames {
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
	if err := ctx.Err(); err != nil {
		return err
	}
	x.hornHears()
	sent := 0
	for _, names := range x.outboxes {
		sent += len(names)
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

	steps, err := x.send(ctx, sent)
	if err != nil {
		span.SetStatus(codes.Error, "a leaf failed")
		return err
	}
	returned := 0
	for i, step := range steps {
		if step.Leaf != nil {
			x.outboxes[i] = nil
			x.record(offerer(i), step)
			returned += len(step.Changes)
		}
	}
	span.SetAttributes(attribute.Int("tenet.composite.returned", returned))
	return nil
}

// send returns the step of each leaf that had names waiting.
func (x *exchange) send(ctx context.Context, total int) (steps []Step, err error) {
	steps = make([]Step, len(x.leaves))
	// Between two leaves every round has one call, and a goroutine for it would cost as much as a local leaf does.
	if i := slices.IndexFunc(x.outboxes, func(names []engine.Name) bool { return len(names) == total }); i >= 0 {
		steps[i], err = x.leaves[i].leaf.Extend(ctx, x.outboxes[i])
		return steps, err
	}
	calls, ctx := errgroup.WithContext(ctx)
	for i, names := range x.outboxes {
		if len(names) > 0 {
			calls.Go(func() (err error) {
				steps[i], err = x.leaves[i].leaf.Extend(ctx, names)
				return err
			})
		}
	}
	return steps, calls.Wait()
}

// state ends an exchange that is at rest.
func (x *exchange) state() (*State, error) {
	var changes []engine.Name
	for _, t := range x.touched {
		before, was := x.base.net.ledger.Get(t.text)
		switch e := t.entry; {
		case e.from == nobody:
			x.ledger.Delete(x.owner, t.text)
			if was {
				changes = append(changes, engine.Name{Literal: e.literal, Gone: true})
			}
		case !was || before.label.Class() != e.label.Class():
			changes = append(changes, engine.Name{Literal: e.literal, Label: e.label})
		}
	}
	s := &State{boundary: x.base.boundary, horn: x.horn, net: new(x.network), cost: x.cost}
	mirror := x.base.mirror.Load()
	if mirror == nil || x.horn.failed || x.base.horn.failed {
		return s, nil
	}
	if len(changes) > 0 {
		var err error
		if mirror, err = mirrorOf(mirror.leaf, changes); err != nil {
			return nil, err
		}
	}
	s.mirror.Store(mirror)
	return s, nil
}
