package composite_test

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/histories"
)

// In the random programs, variables 1 to shared are the boundary names and the next few are private.
const shared, private = 7, 3

func randomProgram(random *rand.Rand) *composite.Horn {
	program := &composite.Horn{Names: map[int]sentence.Expr{}}
	for range 1 + random.IntN(7) {
		var clause composite.Clause
		for range []int{0, 1, 1, 1, 1, 2, 2, 2, 3, 4}[random.IntN(10)] {
			clause.If = append(clause.If, 1+random.IntN(shared+private))
		}
		if len(clause.If) == 0 || random.IntN(12) > 0 {
			clause.Then = 1 + random.IntN(shared+private)
		}
		program.Clauses = append(program.Clauses, clause)
		for _, v := range append(slices.Clone(clause.If), clause.Then) {
			if v >= 1 && v <= shared {
				program.Names[v] = x(v)
			}
		}
	}
	return program
}

// models is the assignments of the boundary names that some assignment of the private variables completes.
type models [1 << shared]bool

func bruteForce(program *composite.Horn) (m models) {
	for assignment := range 1 << (shared + private) {
		isFalse := func(v int) bool { return v == composite.False || assignment>>(v-1)&1 == 0 }
		if !slices.ContainsFunc(program.Clauses, func(c composite.Clause) bool { return isFalse(c.Then) && !slices.ContainsFunc(c.If, isFalse) }) {
			m[assignment%len(m)] = true
		}
	}
	return m
}

type modelled struct {
	state  *composite.State
	models models
}

func (h modelled) check(t *testing.T, seed uint64) {
	t.Helper()
	entailed := len(h.models) - 1
	for assignment, isModel := range h.models {
		if isModel {
			entailed &= assignment
		}
	}
	satisfiable := slices.Contains(h.models[:], true)
	if h.state.Satisfiable() != satisfiable {
		t.Fatalf("seed %d: satisfiable is %t, and brute force says %t", seed, !satisfiable, satisfiable)
	}
	var want []string
	for v := 1; v <= shared; v++ {
		holds := satisfiable && entailed>>(v-1)&1 == 1
		if holds {
			want = append(want, x(v).String())
		}
		if must(h.state.Holds(x(v))) != holds {
			t.Fatalf("seed %d: Holds%s is %t", seed, x(v), !holds)
		}
	}
	var got []string
	for _, n := range h.state.Names() {
		got = append(got, n.Literal.String())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("seed %d: names are %v, and brute force says %v", seed, got, want)
	}
	if proof := must(h.state.Refutation(t.Context())); !satisfiable {
		if err := checkProof(proof); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// Every other history also joins an empty engine leaf, which sends the same work through rounds.
func TestJoinAndPinAgreeWithBruteForce(t *testing.T) {
	for seed := range histories.Seeds(200) {
		random, b := rand.New(rand.NewPCG(seed, 0)), must(composite.NewBoundary("x"))
		var all []modelled
		if seed%2 == 1 {
			all = append(all, modelled{leaf(b, "empty", ""), bruteForce(&composite.Horn{})})
		}
		for step := range 30 {
			var next modelled
			switch n := random.IntN(6); {
			case step < 3 || n == 0:
				program := randomProgram(random)
				next = modelled{must(b.Prepare("p", program)), bruteForce(program)}
			case n < 4:
				left, right := all[random.IntN(len(all))], all[random.IntN(len(all))]
				next.state = join(left.state, right.state)
				for i := range next.models {
					next.models[i] = left.models[i] && right.models[i]
				}
			default:
				from, v := all[random.IntN(len(all))], 1+random.IntN(shared)
				next.state = must(from.state.Pin(t.Context(), x(v)))
				for i := range next.models {
					next.models[i] = from.models[i] && i>>(v-1)&1 == 1
				}
			}
			all = append(all, next)
		}
		for _, h := range all {
			h.check(t, seed)
		}
	}
}

// sparseProgram has these many names, each implying one that is at most half its number, so that a pin reaches few.
func sparseProgram(random *rand.Rand, size int) *composite.Horn {
	program := &composite.Horn{Names: map[int]sentence.Expr{1: x(1)}}
	for v := 2; v <= size; v++ {
		program.Names[v] = x(v)
		program.Clauses = append(program.Clauses,
			composite.Clause{If: []int{v}, Then: 1 + random.IntN(v/2)},
			composite.Clause{If: []int{v, 1 + random.IntN(size), 1 + random.IntN(size)}, Then: 1 + random.IntN(size)})
	}
	return program
}

func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc) //nolint:gosec // It only grows.
}

// Memory allocated is the measure of work, since the counts cannot vouch for themselves:
// copying any table of a leaf would pass the bound many times over.
func TestWorkStaysWithinTheCounts(t *testing.T) {
	const size, bytesPerStep = 30_000, 600
	random, b := rand.New(rand.NewPCG(1, 0)), must(composite.NewBoundary("x"))
	var all []*composite.State
	for range 3 {
		all = append(all, must(b.Prepare("p", sparseProgram(random, size))))
	}
	for step := range 400 {
		from, other, pinned := all[random.IntN(len(all))], all[random.IntN(len(all))], x(1+random.IntN(size))
		var next *composite.State
		spent := allocated(func() {
			if step%2 == 0 {
				next = must(from.Pin(t.Context(), pinned))
			} else {
				next = join(from, other)
			}
		})
		c := next.Cost()
		if steps := 1 + c.Z + c.K + c.D + c.A + c.E; spent > bytesPerStep*(steps+4) {
			t.Fatalf("step %d allocated %d bytes for %+v", step, spent, c)
		}
		// Nor may the counts be padded: each of three leaves marks a name once, and hears of it once or twice.
		grown, z := len(next.Names())-len(from.Names()), len(from.Names())+len(other.Names())
		if step%2 == 0 && (c.A < grown || c.A > 3*grown || c.Z != 0 || c.D > 3*(grown+1)) || c.Z > 2*z {
			t.Fatalf("step %d made %d names true for %+v", step, grown, c)
		}
		all = append(all, next)
	}
}

func TestCountsOfOnePin(t *testing.T) {
	b := must(composite.NewBoundary("a", "b", "c", "d"))
	both := join(horn(b, "one", "a -> hidden", "hidden -> b", "b d -> c"), horn(b, "two", "b -> c"))
	// a, hidden, b and c in one; b and c in two. a reaches one leaf, and b and c are offered to both.
	if got, want := pin(both, "(a K)").Cost(), (composite.Cost{K: 1, D: 5, A: 6, E: 4}); got != want {
		t.Errorf("cost is %+v, want %+v", got, want)
	}
}

func TestJoiningLargeLeavesVisitsNoClause(t *testing.T) {
	random, b := rand.New(rand.NewPCG(1, 0)), must(composite.NewBoundary("x"))
	left, right := must(b.Prepare("l", sparseProgram(random, 20_000))), must(b.Prepare("r", sparseProgram(random, 20_000)))
	if got, want := join(left, right).Cost(), (composite.Cost{Leaves: 1}); got != want {
		t.Errorf("cost is %+v, want %+v", got, want)
	}
}

func TestSixtyNestedSelfJoinsAreWorkedOnce(t *testing.T) {
	b := must(composite.NewBoundary("a", "b", "c"))
	for _, start := range []*composite.State{
		join(horn(b, "one", "a -> b"), horn(b, "two", "b -> c")),
		join(leaf(b, "one", "(implies (a ?x) (b ?x))"), horn(b, "two", "b -> c")),
	} {
		h := start
		for range 60 {
			h = join(h, h)
		}
		pinned := pin(h, "(a K)")
		wantNames(t, pinned, "(a K) (b K) (c K)")
		if got, want := pinned.Cost(), pin(start, "(a K)").Cost(); got != want {
			t.Errorf("the pin cost %+v, and %+v without the joins", got, want)
		}
	}
}

func link(b *composite.Boundary, from, to int) *composite.State {
	return must(b.Prepare("link", &composite.Horn{
		Names:   map[int]sentence.Expr{1: x(from), 2: x(to)},
		Clauses: []composite.Clause{{If: []int{1}, Then: 2}},
	}))
}

func TestChainOfAHundredThousandJoins(t *testing.T) {
	const depth = 100_000
	b := must(composite.NewBoundary("x"))
	// Pinning first makes every join pass a name on, beside ever more true ones.
	chain := must(link(b, 0, 1).Pin(t.Context(), x(depth/2)))
	var total composite.Cost
	for i := 1; i < depth; i++ {
		if next := link(b, i, i+1); i%2 == 0 {
			chain = join(chain, next)
		} else {
			chain = join(next, chain)
		}
		total.Add(chain.Cost())
	}
	whole := must(chain.Pin(t.Context(), x(0)))
	total.Add(whole.Cost())
	if steps := total.Z + total.D + total.A + total.E + total.Leaves; steps > 15*depth {
		t.Errorf("the chain cost %+v", total)
	}
	if got := len(whole.Names()); got != depth+1 || must(chain.Holds(x(1))) || !must(chain.Holds(x(depth))) {
		t.Errorf("%d names are true after the pin, or the chain before it is wrong", got)
	}
	end := must(b.Prepare("end", &composite.Horn{Names: map[int]sentence.Expr{1: x(depth)}, Clauses: []composite.Clause{{If: []int{1}}}}))
	if got := len(must(join(whole, end).Refutation(t.Context()))); got != depth/2+2 {
		t.Errorf("the refutation has %d steps, want one for each link from the nearer pin", got)
	}
}

func TestRefutationIsTheChainOfClauses(t *testing.T) {
	b := must(composite.NewBoundary("a", "b", "c", "d"))
	bad := pin(join(horn(b, "depends", "a -> own", "own -> b", "a -> d"), horn(b, "conflicts", "-> c", "b c ->")), "(a K)")
	want := "false clause conflicts; (b K) clause depends; (c K) clause conflicts; (own K) clause depends; (a K) pin"
	if got := outline(must(bad.Refutation(t.Context()))); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, over := range []*composite.State{pin(bad, "(d K)"), join(bad, horn(b, "more", "-> d")), join(leaf(b, "shard", "(d K)"), bad)} {
		if over.Satisfiable() || len(over.Names()) > 0 || must(over.Reader()).Size() > 0 {
			t.Errorf("a composition over a refuted one is satisfiable, or has the facts %s", names(over))
		}
	}
}

func TestRefusals(t *testing.T) {
	b := must(composite.NewBoundary("a"))
	h := horn(b, "one", "a -> own")
	_, err := h.Pin(t.Context(), parse("(own K)"))
	wantRefusal(t, err, sentence.NotOnBoundary, "own")
	_, err = composite.Join(t.Context(), h, horn(must(composite.NewBoundary("b")), "two"))
	wantRefusal(t, err, sentence.NotOnBoundary, "different boundaries")
	_, err = b.Prepare("bad", &composite.Horn{Clauses: []composite.Clause{{If: []int{-1}}}})
	wantRefusal(t, err, sentence.Malformed, "clause 1")
}

func TestPreparedLeavesUnderDenialsAndDeclarations(t *testing.T) {
	b := must(composite.NewBoundary("pug", "dog", "barks"))
	h := horn(b, "rules", "dog -> barks")
	if quiet := pin(h, "(not (barks K))"); !quiet.Satisfiable() || pin(quiet, "(dog K)").Satisfiable() {
		t.Error("a pinned denial conflicts with its fact, and with nothing less")
	}
	read := pin(h, "(pug K) (genl pug dog)")
	wantNames(t, read, "(barks K) (genl pug dog) (pug K)")
	e := must(read.Why(t.Context(), nil, parse("(barks K)"), 0))
	if got, want := outline(e.Proof), "(barks K) clause rules; (dog K) reading (boundary); (pug K) pin; (genl pug dog) pin"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestStatesAreSharedSafely(t *testing.T) {
	random, b := rand.New(rand.NewPCG(1, 0)), must(composite.NewBoundary("x"))
	root := join(must(b.Prepare("l", sparseProgram(random, 500))), must(b.Prepare("r", sparseProgram(random, 500))))
	results := make([]map[int]string, 4)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() {
			results[i] = map[int]string{}
			for v := 1; v <= 500; v++ {
				results[i][v] = names(join(must(root.Pin(t.Context(), x(v))), link(b, v, 501)))
				if v%100 == 0 {
					runtime.GC() // The links leave the boundary's index meanwhile.
				}
			}
		})
	}
	group.Wait()
	for _, result := range results[1:] {
		if !maps.Equal(result, results[0]) {
			t.Fatal("the same operations gave different names")
		}
	}
}
