//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// dataset is a folder of graphs at one scale, under the names that they have in TENET_DATA.
type dataset struct {
	dir             string
	debian, wordnet graphFile
}

// graphFile is a table of edges, and the number of pairs in its closure.
type graphFile struct {
	name, path string
	pairs      int
}

// newDataset copies or generates the graphs, and works out their closures without the engine.
func (b *bench) newDataset(scale float64) (d dataset, err error) {
	if d.dir, err = os.MkdirTemp(b.dir, "data"); err != nil {
		return d, err
	}
	for _, source := range []struct {
		into       *graphFile
		name, file string
		generate   func(*rand.Rand) table
		pairs      int // in the closure of the real one
	}{
		{&d.debian, "Debian", "debian-depends.tsv", generateDepends, 2_835_849},
		{&d.wordnet, "WordNet", "wordnet-hypernyms.tsv", generateHypernyms, 663_508},
		{nil, "", "debian-conflicts.tsv", generateConflicts, 0},
	} {
		edges := source.generate(seeded())
		if b.realData != "" {
			if edges, err = readEdges(filepath.Join(b.realData, source.file)); err != nil {
				return d, fmt.Errorf("read the data in TENET_DATA: %w", err)
			}
		}
		edges = edges.scaled(scale)
		path := filepath.Join(d.dir, source.file)
		if err := edges.write(path); err != nil {
			return d, err
		}
		if source.into == nil {
			continue
		}
		*source.into = graphFile{source.name, path, closureSize(edges, nil, nil)}
		if b.realData != "" && scale == math.Trunc(scale) {
			if err := expect("the closure of "+source.file, source.into.pairs, int(scale)*source.pairs); err != nil {
				return d, err
			}
		}
	}
	return d, nil
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 0)) }

// table is rows of symbols.
type table [][]string

func readEdges(path string) (table, error) {
	text, err := os.ReadFile(path)
	var edges table
	for line := range strings.Lines(string(text)) {
		edge := strings.Fields(line)
		if len(edge) != 2 {
			return nil, fmt.Errorf("%s:%d: an edge has two columns", path, len(edges)+1)
		}
		edges = append(edges, edge)
	}
	return edges, err
}

func (t table) write(path string) error {
	var text bytes.Buffer
	for _, row := range t {
		text.WriteString(strings.Join(row, "\t") + "\n")
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}

// scaled repeats the edges over renamed nodes, so that ten times the edges have exactly ten times the closure.
func (t table) scaled(scale float64) table {
	edges := make(table, int(scale*float64(len(t))))
	for i := range edges {
		edges[i] = t[i%len(t)]
		if n := i / len(t); n > 0 {
			edges[i] = []string{fmt.Sprint(edges[i][0], "_", n), fmt.Sprint(edges[i][1], "_", n)}
		}
	}
	return edges
}

func node(prefix string, n int) string { return fmt.Sprint(prefix, n) }

const generatedPackages = 58_000

// generateDepends makes a few packages that nearly all others need, and some cycles.
func generateDepends(random *rand.Rand) (edges table) {
	for p := 1; p < generatedPackages; p++ {
		seen := map[int]bool{}
		for range 1 + int(random.ExpFloat64()*4.6) {
			on := int(float64(p) * math.Pow(random.Float64(), 8))
			if !seen[on] {
				seen[on], edges = true, append(edges, []string{node("package", p), node("package", on)})
			}
		}
		if p%500 == 1 {
			edges = append(edges, []string{node("package", p), node("package", p+1)}, []string{node("package", p+1), node("package", p)})
			p++
		}
	}
	return edges
}

func generateConflicts(random *rand.Rand) (edges table) {
	for range 839 {
		edges = append(edges, []string{node("package", random.IntN(generatedPackages)), node("package", random.IntN(generatedPackages))})
	}
	return edges
}

// generateHypernyms makes a tree in which one node in fifty has a second parent.
func generateHypernyms(random *rand.Rand) (edges table) {
	for s := 1; s < 74_400; s++ {
		parent := random.IntN(1 + s*3/4)
		edges = append(edges, []string{node("sense", s), node("sense", parent)})
		if s%50 == 0 && parent > 0 {
			edges = append(edges, []string{node("sense", s), node("sense", random.IntN(parent))})
		}
	}
	return edges
}

// closureSize counts the pairs joined by a path, by a search back from each node.
// No path goes through a held node, nor through a denied pair.
func closureSize(edges table, held map[string]bool, denied map[[2]string]bool) (pairs int) {
	numbers := map[string]int{}
	var names []string
	var sources [][]int
	for _, edge := range edges {
		for _, name := range edge {
			if _, known := numbers[name]; !known {
				numbers[name], names, sources = len(names), append(names, name), append(sources, nil)
			}
		}
		to := numbers[edge[1]]
		sources[to] = append(sources[to], numbers[edge[0]])
	}
	reached := make([]int, len(names)) // one more than the last goal that each node reached
	var queue []int
	for goal := range names {
		queue = append(queue[:0], goal)
		for i := 0; i < len(queue); i++ {
			if i > 0 && held[names[queue[i]]] {
				continue
			}
			for _, from := range sources[queue[i]] {
				if reached[from] != goal+1 && !denied[[2]string{names[from], names[goal]}] {
					reached[from], queue = goal+1, append(queue, from)
				}
			}
		}
		pairs += len(queue) - 1
	}
	return pairs
}
