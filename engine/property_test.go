package engine_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/reference"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The properties run on seeds TENET_SEED, TENET_SEED+1 and so on, TENET_SEEDS of them for each mix.
const usualSeeds = 4

// Shrinking is slow, and one fault can break nearly every seed.
const maxFailures = 5

func setting(t *testing.T, name string, otherwise uint64) uint64 {
	t.Helper()
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(name), strconv.FormatUint(otherwise, 10)), 10, 64)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", name, err)
	}
	return n
}

// forAll checks a property of random histories, and shrinks those that break it, up to maxFailures in each mix.
func forAll(t *testing.T, property func(history) error) {
	t.Helper()
	check := func(h history) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		err = property(h)
		// A derived edge can close a cycle through a backward rule's guard. A read of that is refused, and has no answers to compare.
		cyclic := codeOf(err) == sentence.NotStratified && !errors.Is(err, errRefusals) && strings.Contains(h.String(), "set/backwardRule")
		if cyclic || errors.Is(err, reference.ErrTooLarge) {
			return nil
		}
		return err
	}
	first, count := setting(t, "TENET_SEED", 1), setting(t, "TENET_SEEDS", usualSeeds)
	for _, m := range mixes {
		t.Run(m.name, func(t *testing.T) {
			failures := 0
			for seed := first; seed < first+count && failures < maxFailures; seed++ {
				if h := m.history(seed); check(h) != nil {
					failures++
					h = h.shrink(func(h history) bool { return check(h) != nil })
					t.Errorf("TENET_SEED=%d shrinks to\n%s%v", seed, h, check(h))
				}
			}
		})
	}
}

// state is the engine and the reference after the same writes.
type state struct {
	value    *engine.Value
	premises reference.Premises
}

func newState() state { return state{value: engine.New(engine.Options{MaxFacts: 100_000})} }

func codeOf(err error) sentence.Code {
	if refusal, ok := errors.AsType[*sentence.Error](err); ok {
		return refusal.Code
	}
	return ""
}

var errRefusals = errors.New("the refusals of a write differ")

// apply fails only if the two disagree about refusing w.
func (s state) apply(w engine.Write) (state, error) {
	premises, want := write(s.premises, w)
	value, _, got := s.value.Apply(w)
	if codeOf(got) != codeOf(want) || (got == nil) != (want == nil) {
		return s, fmt.Errorf("%w: the engine's is %w, and the reference's %w", errRefusals, got, want)
	}
	if got != nil {
		return s, nil
	}
	return state{value, premises}, nil
}

// play calls read for each reader of each step, and at the end for every context.
func (h history) play(read func(s state, context string) error) (state, error) {
	s := newState()
	for i, step := range append(slices.Clone(h.steps), step{readers: h.contexts()}) {
		var err error
		if i < len(h.steps) {
			if s, err = s.apply(step.Write); err != nil {
				return s, fmt.Errorf("step %d: %w", i, err)
			}
		}
		for _, context := range step.readers {
			if err = read(s, context); err != nil {
				return s, fmt.Errorf("step %d, in %s: %w", i, context, err)
			}
		}
	}
	return s, nil
}

func settleOnly(s state, context string) error {
	_, err := s.value.Reader(context)
	return err
}

func TestTheEngineBelievesWhatTheReferenceDoes(t *testing.T) { forAll(t, believesAsTheReference) }

func believesAsTheReference(h history) error {
	questions, last := h.questions(), map[string]*engine.Reader{}
	var again []func() error
	_, err := h.play(func(s state, context string) error {
		m, err := s.premises.Read(context)
		if err != nil {
			return err
		}
		want, err := expected(m, questions)
		if err != nil {
			return err
		}
		compare := func(what string) error {
			r, err := s.value.Reader(context)
			if err != nil {
				return err
			}
			got, err := observed(r, m, questions)
			if err = cmp.Or(err, differ(what, want, got)); err == nil && last[context] != nil {
				err = checkChanges(last[context], r)
			}
			last[context] = r
			return err
		}
		again = append(again, func() error { return compare("an earlier value, read again in " + context) })
		return compare("the engine differs from the reference")
	})
	for _, i := range rand.New(rand.NewPCG(h.seed, 1)).Perm(len(again))[:min(len(again), 4)] {
		if err == nil {
			err = again[i]()
		}
	}
	return err
}

// restate returns writes that state what s holds, shuffled and in random batches.
func (s state) restate(random *rand.Rand) [][]engine.Write {
	var writes []engine.Write
	for p := range s.value.Premises(engine.Filter{}) {
		writes = append(writes, engine.Write{Assert: []sentence.Expr{p.Sentence}, Context: p.Context, Strength: p.Strength, Source: p.Source})
	}
	slices.SortFunc(writes, func(a, b engine.Write) int { return strings.Compare(asJSON(a), asJSON(b)) })
	random.Shuffle(len(writes), func(i, j int) { writes[i], writes[j] = writes[j], writes[i] })
	return slices.Collect(slices.Chunk(writes, pick(random, []int{1, 1, 3, 100})))
}

func (h history) sameAs(what string, want, got *engine.Value) error {
	wanted, wantErr := transcript(want, h.contexts(), h.questions())
	found, gotErr := transcript(got, h.contexts(), h.questions())
	return cmp.Or(wantErr, gotErr, differ(what, wanted, found))
}

func TestOrderAndBatchingNeverMatter(t *testing.T) { forAll(t, ignoresOrder) }

func ignoresOrder(h history) error {
	s, err := h.play(settleOnly)
	random := rand.New(rand.NewPCG(h.seed, 2))
	for i := 0; i < 2 && err == nil; i++ {
		v := newState().value
		for _, batch := range s.restate(random) {
			if v, _, err = pick(random, []func(...engine.Write) (*engine.Value, []engine.Outcome, error){v.Apply, v.Apply, v.Record})(batch...); err != nil {
				return err
			}
		}
		err = h.sameAs("the same premises in another order", s.value, v)
	}
	return err
}

func TestRetractingIsNeverHavingAsserted(t *testing.T) {
	forAll(t, func(h history) error {
		before, err := history{steps: h.steps[:len(h.steps)/2]}.play(settleOnly)
		s := before
		var undo []engine.Write
		for _, step := range h.steps[len(h.steps)/2:] {
			undo = append(undo, engine.Write{Retract: step.Assert, Context: step.Context, Source: "passing"})
			if err == nil {
				s, err = s.apply(engine.Write{Assert: step.Assert, Context: step.Context, Source: "passing"})
			}
		}
		for _, i := range rand.New(rand.NewPCG(h.seed, 3)).Perm(len(undo)) {
			if err == nil {
				s, err = s.apply(undo[i])
			}
		}
		if err != nil {
			return err
		}
		return cmp.Or(h.sameAs("after retracting", before.value, s.value), h.sameAs("after compacting", before.value, s.value.Compact()))
	})
}

// A checkpoint is taken after each step, and resumed with the premises of that step or of a later one.
func TestResumingFromACheckpointIsNeverHavingStopped(t *testing.T) {
	forAll(t, func(h history) error {
		random := rand.New(rand.NewPCG(h.seed, 4))
		s, resumed := newState(), newState().value
		for i, step := range h.steps {
			var checkpoint bytes.Buffer
			err := resumed.Checkpoint(&checkpoint, "this")
			if err == nil {
				s, err = s.apply(step.Write)
			}
			if err != nil {
				return fmt.Errorf("step %d: %w", i, err)
			}
			if random.IntN(3) == 0 {
				continue
			}
			if resumed, err = engine.Resume(&checkpoint, "this", engine.Options{MaxFacts: 100_000}); err == nil {
				resumed, err = resumed.Replay(s.value.Edits(nil))
			}
			if err == nil && (i%4 == 0 || i == len(h.steps)-1) {
				err = h.sameAs("the resumed value", s.value, resumed)
			}
			if err != nil {
				return fmt.Errorf("step %d: %w", i, err)
			}
		}
		return nil
	})
}

func TestAReplicaFollowsTheEdits(t *testing.T) {
	forAll(t, func(h history) error {
		var followed *engine.Value
		replica := newState().value
		s, err := h.play(func(s state, _ string) (err error) {
			replica, err = replica.Replay(s.value.Edits(followed))
			if followed = s.value; err != nil {
				return err
			}
			return cmp.Or(s.checkPremises(s.value), s.checkPremises(replica))
		})
		if err != nil {
			return err
		}
		return h.sameAs("the replica", s.value, replica)
	})
}

func (s state) checkPremises(v *engine.Value) error {
	want, got := lines{}, lines{}
	for _, p := range s.premises.All() {
		want.add("%s %s %q %s", identify(p.Expr()), p.Context, p.Source, class(p.Monotonic))
	}
	for p := range v.Premises(engine.Filter{}) {
		got.add("%s %s %q %s", identify(p.Sentence), p.Context, p.Source, p.Strength)
	}
	return differ("the premises", want, got)
}

// The other properties would pass on histories in which nothing happens.
func TestEachMixBringsItsFeaturesAbout(t *testing.T) {
	for _, m := range mixes {
		reached := map[string]int{}
		missing := strings.Fields(m.reaches)
		for seed := uint64(0); seed < 30 && len(missing) > 0; seed++ {
			var p reference.Premises
			for _, step := range m.history(seed + 1).steps {
				var err error
				if p, err = write(p, step.Write); err != nil {
					reached["refusal"]++
				}
				if err = tally(reached, p, step.Context); err != nil {
					t.Fatalf("%s, seed %d: %v", m.name, seed+1, err)
				}
			}
			missing = slices.DeleteFunc(missing, func(feature string) bool { return reached[feature] > 0 })
		}
		if len(missing) > 0 {
			t.Errorf("%s never reaches %v", m.name, missing)
		}
	}
}

func tally(reached map[string]int, p reference.Premises, context string) error {
	m, err := p.Read(context)
	if err != nil {
		return err
	}
	reached["defeat"] += len(m.Defeated())
	reached["merge"] += len(m.Merges())
	reached["void"] += len(m.Void())
	reached["undecided"] += len(m.Undecided())
	reached["forced"] += m.Forced()
	reached["doubt"] += len(m.Doubts())
	reached["misread"] += len(m.Misread())
	for _, query := range []string{"(a A)", "(b ?x)", "(c ?x)", "(p ?x ?y)"} {
		if len(m.Doubts())+len(m.Misread()) > 0 {
			doubtful, _ := m.Doubtful(mustParse(query)) // one that is too large shows nothing
			reached[map[bool]string{true: "doubtful", false: "spared"}[doubtful]]++
		}
	}
	for _, c := range m.Clashes() {
		if reached[c.Kind]++; c.Conflict {
			reached["conflict"]++
		}
	}
	for _, stated := range p.All() {
		if m.Hidden(stated.Expr()) {
			reached["hidden"]++
		}
	}
	return nil
}
