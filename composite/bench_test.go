package composite_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// counters is the baseline: unit propagation on mutable counters, with a trail to undo it.
type counters struct {
	first, waiting []int32 // waiting[first[v]:first[v+1]] are the clauses that wait on v
	unmet, then    []int32
	truth          []bool
	trail          []int32
}

//nolint:gosec // The programs here are small.
func newCounters(program *composite.Horn) *counters {
	size := len(program.Names) + 1
	c, waiting := &counters{truth: make([]bool, size), first: []int32{0}}, make([][]int32, size)
	for i, clause := range program.Clauses {
		c.unmet, c.then = append(c.unmet, int32(len(clause.If))), append(c.then, int32(clause.Then))
		for _, v := range clause.If {
			waiting[v] = append(waiting[v], int32(i))
		}
	}
	for _, clauses := range waiting {
		c.waiting = append(c.waiting, clauses...)
		c.first = append(c.first, int32(len(c.waiting)))
	}
	return c
}

// try assumes v, propagates, and undoes it all. It returns how many variables were true.
func (c *counters) try(v int32) (marked int, satisfiable bool) {
	c.truth[v], c.trail = true, append(c.trail[:0], v)
	done := 0
	for ; done < len(c.trail) && !c.truth[composite.False]; done++ {
		for _, clause := range c.waiting[c.first[c.trail[done]]:c.first[c.trail[done]+1]] {
			if c.unmet[clause]--; c.unmet[clause] == 0 && !c.truth[c.then[clause]] {
				c.truth[c.then[clause]], c.trail = true, append(c.trail, c.then[clause])
			}
		}
	}
	satisfiable = !c.truth[composite.False]
	for i, v := range c.trail {
		if c.truth[v] = false; i < done {
			for _, clause := range c.waiting[c.first[v]:c.first[v+1]] {
				c.unmet[clause]++
			}
		}
	}
	return len(c.trail), satisfiable
}

// debian returns the dependencies and the conflicts as clauses over one numbering of the packages.
func debian(tb testing.TB) (depends, conflicts *composite.Horn) {
	tb.Helper()
	folder := os.Getenv("TENET_DATA")
	if folder == "" {
		tb.Skip("TENET_DATA does not name the folder of large data")
	}
	installed, numbers := map[int]sentence.Expr{}, map[string]int{}
	read := func(file string, clause func(a, b int) composite.Clause) *composite.Horn {
		program := &composite.Horn{Names: installed}
		for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(folder, file))))) { //nolint:gosec // The tester names the folder.
			pair := strings.Fields(line)
			for _, name := range pair {
				if numbers[name] == 0 {
					numbers[name] = len(numbers) + 1
					installed[numbers[name]] = sentence.Literal("installed", sentence.Symbol(name))
				}
			}
			program.Clauses = append(program.Clauses, clause(numbers[pair[0]], numbers[pair[1]]))
		}
		return program
	}
	return read("debian-depends.tsv", func(a, b int) composite.Clause { return composite.Clause{If: []int{a}, Then: b} }),
		read("debian-conflicts.tsv", func(a, b int) composite.Clause { return composite.Clause{If: []int{a, b}} })
}

func TestExactlyFourDebianPackagesAreUnsatisfiable(t *testing.T) {
	depends, conflicts := debian(t)
	b := must(composite.NewBoundary("installed"))
	archive := join(must(b.Prepare("depends", depends)), must(b.Prepare("conflicts", conflicts)))
	var got []string
	for _, name := range depends.Names {
		if !must(archive.Pin(t.Context(), name)).Satisfiable() {
			got = append(got, name.Items()[1].Text())
		}
	}
	slices.Sort(got)
	if want := []string{"dvd-slideshow", "elogind", "libpam-elogind", "zephyr-server-krb5"}; !slices.Equal(got, want) {
		t.Errorf("unsatisfiable: %v, want %v", got, want)
	}
}

// benchmarkPin pins the same random variables in the baseline and in a prepared leaf.
func benchmarkPin(b *testing.B, predicate string, program *composite.Horn) {
	b.Helper()
	baseline, prepared := newCounters(program), must(must(composite.NewBoundary(predicate)).Prepare("leaf", program))
	random := rand.New(rand.NewPCG(1, 0))
	const sample = 1 << 14
	variables, literals := make([]int32, sample), make([]sentence.Expr, sample)
	marked := 0
	for i := range sample {
		v := 1 + random.IntN(len(program.Names))
		variables[i], literals[i] = int32(v), parse(program.Names[v].String()) //nolint:gosec // The programs here are small.
		want, satisfiable := baseline.try(variables[i])
		if got := must(prepared.Pin(b.Context(), literals[i])); got.Satisfiable() != satisfiable || satisfiable && got.Cost().A != want {
			b.Fatalf("pinning %s marked %d variables, and the baseline %d", literals[i], got.Cost().A, want)
		}
		marked += want
	}
	b.Run("counters", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			baseline.try(variables[i%sample])
		}
		b.ReportMetric(float64(marked)/sample, "marked/op")
	})
	b.Run("composite", func(b *testing.B) {
		ctx := b.Context()
		for i := 0; b.Loop(); i++ {
			must(prepared.Pin(ctx, literals[i%sample]))
		}
	})
}

func BenchmarkPinDebian(b *testing.B) {
	program, conflicts := debian(b)
	program.Clauses = append(program.Clauses, conflicts.Clauses...)
	benchmarkPin(b, "installed", program)
}

// Three clauses in four have three literals. The rest let a single pin start them off: a variable
// implies a partner, and the two together imply a third.
func BenchmarkPinThreeLiteral(b *testing.B) {
	const size = 100_000
	random := rand.New(rand.NewPCG(1, 0))
	program := &composite.Horn{Names: map[int]sentence.Expr{}}
	for v := 1; v <= size; v++ {
		if program.Names[v] = x(v); v < 16 {
			continue
		}
		partner := v - 1 - random.IntN(v/2)
		program.Clauses = append(program.Clauses,
			composite.Clause{If: []int{v}, Then: partner},
			composite.Clause{If: []int{v, partner}, Then: 1 + random.IntN(v/16)},
			composite.Clause{If: []int{v, 1 + random.IntN(size)}, Then: 1 + random.IntN(size)},
			composite.Clause{If: []int{v, 1 + random.IntN(size)}, Then: 1 + random.IntN(size)})
	}
	benchmarkPin(b, "x", program)
}

// Each leaf is a chain of ten names of its own, and each pin starts the chain of a random leaf.
func BenchmarkPinAmongLeaves(b *testing.B) {
	const each = 10
	for _, leaves := range []int{10, 10_000} {
		b.Run(fmt.Sprint(leaves), func(b *testing.B) {
			boundary := must(composite.NewBoundary("x"))
			var chain *composite.State
			var literals []sentence.Expr
			for i := range leaves {
				program := &composite.Horn{Names: map[int]sentence.Expr{}}
				for v := 1; v <= each; v++ {
					program.Names[v] = x(i*each + v)
					program.Clauses = append(program.Clauses, composite.Clause{If: []int{v}, Then: v%each + 1})
				}
				if next := must(boundary.Prepare("leaf", program)); chain == nil {
					chain = next
				} else {
					chain = join(chain, next)
				}
				literals = append(literals, x(i*each+1))
			}
			rand.New(rand.NewPCG(1, 0)).Shuffle(leaves, func(i, j int) { literals[i], literals[j] = literals[j], literals[i] })
			ctx := b.Context()
			for i := 0; b.Loop(); i++ {
				if marked := must(chain.Pin(ctx, literals[i%leaves])).Cost().A; marked != each {
					b.Fatalf("the pin marked %d variables", marked)
				}
			}
		})
	}
}
