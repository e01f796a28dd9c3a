package composite

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The kinds of step that only a composition has.
const (
	// ByPin is a pinned literal.
	ByPin engine.StepKind = "pin"
	// ByClause is a clause of a prepared leaf: Rule spells it, and Bindings["clause"] numbers it from 1.
	ByClause engine.StepKind = "clause"
)

// OnBoundary is the place of a step that is drawn from the boundary names themselves, such as a reading.
const OnBoundary = "(boundary)"

// MaxProofSteps bounds the steps that one explanation gathers from the leaves.
const MaxProofSteps = 200_000

// Refutation returns the chain of clauses that reaches false, with false as step 0, or nil if s is not refuted.
func (s *State) Refutation(ctx context.Context) ([]engine.Step, error) {
	if !s.horn.failed {
		return nil, nil
	}
	t := s.tracer()
	proof := t.derivation().proof(atom{})
	err := t.complete(ctx, &proof)
	return proof, err
}

// tracer follows imports to those who offered them. Labels fall along the way, so it never goes round.
type tracer struct {
	state      *State
	derivation func() *derivation
	// proofs are by the name imported, and may end in imports themselves.
	proofs map[string][]engine.Step
	steps  int
}

func (s *State) tracer() *tracer {
	return &tracer{state: s, derivation: sync.OnceValue(s.derive), proofs: map[string][]engine.Step{}}
}

// offererOf says who vouches for a name. With nobody, it can still hold as a reading.
func (s *State) offererOf(text string) offerer {
	if s.net != nil {
		return s.entryOf([]byte(text)).from
	}
	if s.horn.given.Has(text) {
		return byPin
	}
	return byPrepared
}

// complete replaces each import in these proofs by the proof that its offerer gives.
func (t *tracer) complete(ctx context.Context, proofs ...*[]engine.Step) error {
	var level [][]engine.Step
	for _, proof := range proofs {
		level = append(level, *proof)
	}
	for len(level) > 0 {
		var err error
		if level, err = t.fetch(ctx, level); err != nil {
			return err
		}
	}
	for _, proof := range proofs {
		*proof = t.splice(*proof)
	}
	return nil
}

// fetch returns a proof of each new import of these proofs, with one call to each leaf concerned.
func (t *tracer) fetch(ctx context.Context, level [][]engine.Step) ([][]engine.Step, error) {
	wanted := map[offerer][]sentence.Expr{}
	for _, proof := range level {
		if t.steps += len(proof); t.steps > MaxProofSteps {
			return nil, refuse(sentence.Limit, "the proof has more than %d steps: ask about a fact that it rests on", MaxProofSteps)
		}
		for _, step := range proof {
			if step.By != engine.ByImport {
				continue
			}
			text := step.Sentence.String()
			if _, seen := t.proofs[text]; !seen {
				t.proofs[text] = nil
				from := t.state.offererOf(text)
				wanted[from] = append(wanted[from], step.Sentence)
			}
		}
	}
	var fetched [][]engine.Step
	var lock sync.Mutex
	calls, ctx := errgroup.WithContext(ctx)
	for from, names := range wanted {
		calls.Go(func() error {
			proofs, err := t.ask(ctx, from, names)
			lock.Lock()
			defer lock.Unlock()
			for i, proof := range proofs {
				t.proofs[names[i].String()] = proof
			}
			fetched = append(fetched, proofs...)
			return err
		})
	}
	err := calls.Wait()
	return fetched, err
}

func (t *tracer) ask(ctx context.Context, from offerer, names []sentence.Expr) ([][]engine.Step, error) {
	proofs := make([][]engine.Step, len(names))
	if from == byPin || from == byPrepared {
		for i, n := range names {
			if from == byPin {
				proofs[i] = []engine.Step{{Sentence: n, Strength: engine.Monotonic, By: ByPin}}
			} else if m := t.state.boundary.index.find(n.String()); m != nil {
				proofs[i] = t.derivation().proof(atom{name: m})
			}
		}
		return proofs, nil
	}
	leaf, err := t.state.leafOf(ctx, from)
	if err != nil {
		return nil, err
	}
	explanations, err := explainIn(ctx, leaf, names, 0)
	for i, e := range explanations {
		proofs[i] = e.Proof
	}
	return proofs, err
}

// leafOf returns a seat's leaf or, for nobody, the mirror as a leaf.
func (s *State) leafOf(ctx context.Context, at offerer) (Leaf, error) {
	if at >= 0 {
		return s.net.leaves[at].leaf, nil
	}
	if s.horn.failed {
		// The mirror is empty, and a refutation can rest on readings of the names that led to it.
		return s.boundary.load(ctx, (&State{net: s.net}).names())
	}
	return s.loaded(ctx)
}

// explainIn asks a leaf, and marks the steps of its answers as living there.
func explainIn(ctx context.Context, leaf Leaf, sentences []sentence.Expr, supports int) ([]engine.Explanation, error) {
	explanations, err := leaf.Why(ctx, sentences, supports)
	for i := range explanations {
		for _, proof := range explanations[i].Proofs() {
			for j := range *proof {
				(*proof)[j].Shard = leaf.Place()
			}
		}
	}
	return explanations, err
}

// splice joins a proof and the fetched proofs of its imports into one, with each step once.
func (t *tracer) splice(proof []engine.Step) []engine.Step {
	if len(proof) == 0 {
		return nil
	}
	// A source is a step of the fetched proof of a name or, with no name, of the proof itself.
	type source struct {
		name string
		step int
	}
	stepAt := func(s source) engine.Step {
		if s.name == "" {
			return proof[s.step]
		}
		return t.proofs[s.name][s.step]
	}
	var sources []source
	places := map[source]int{}
	place := func(s source) int {
		if step := stepAt(s); step.By == engine.ByImport && len(t.proofs[step.Sentence.String()]) > 0 {
			s = source{step.Sentence.String(), 0}
		}
		if _, seen := places[s]; !seen {
			places[s], sources = len(sources), append(sources, s)
		}
		return places[s]
	}
	var whole []engine.Step
	for place(source{}); len(whole) < len(sources); {
		at := sources[len(whole)]
		step := stepAt(at)
		step.From = slices.Clone(step.From)
		for i, from := range step.From {
			step.From[i] = place(source{at.name, from})
		}
		whole = append(whole, step)
	}
	return whole
}
