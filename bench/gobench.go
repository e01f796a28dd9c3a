//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// metrics are what Go benchmarks reported, by "name unit", such as "PinDebian/counters ns/op".
type metrics map[string][]float64

var benchmarkLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$`)

// goBenchmarks runs benchmarks that live beside the code that they measure, and requires these metrics of them.
func (b *bench) goBenchmarks(ctx context.Context, pkg, pattern, benchtime string, runs int, needed ...string) (metrics, error) {
	found := metrics{}
	for range runs {
		cmd := exec.CommandContext(ctx, "go", "test", "-run=^$", "-bench="+pattern, "-benchtime="+benchtime, "github.com/tenet-kb/tenet/"+pkg)
		cmd.Env = append(os.Environ(), "TENET_DATA="+b.data.dir)
		out, err := cmd.CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("the benchmarks of %s: %w\n%s", pkg, err, out)
		}
		for _, line := range benchmarkLine.FindAllStringSubmatch(string(out), -1) {
			for fields := strings.Fields(line[2]); len(fields) >= 2; fields = fields[2:] {
				value, err := strconv.ParseFloat(fields[0], 64)
				if err != nil {
					return nil, err
				}
				key := line[1] + " " + fields[1]
				found[key] = append(found[key], value)
			}
		}
	}
	for _, key := range needed {
		if found[key] == nil {
			return nil, fmt.Errorf("the benchmarks of %s did not report %s", pkg, key)
		}
	}
	return found, nil
}

func (b *bench) pin(ctx context.Context) (results []result, err error) {
	comparisons := []struct {
		work, measured, baseline, base string
		target
	}{
		{"Pin one package on the prepared Debian leaf", "PinDebian/composite ns/op", "mutable counters", "PinDebian/counters ns/op", target{required: 5, aim: 2}},
		{"Pin one variable of three-literal clauses", "PinThreeLiteral/composite ns/op", "mutable counters", "PinThreeLiteral/counters ns/op", target{required: 5, aim: 2}},
		{"A pin that one of 10,000 chained leaves mentions", "PinAmongLeaves/10000 ns/op", "among 10", "PinAmongLeaves/10 ns/op", target{required: 20, aim: 5}},
	}
	var needed []string
	for _, c := range comparisons {
		needed = append(needed, c.measured, c.base)
	}
	found, err := b.goBenchmarks(ctx, "composite", "^BenchmarkPin", "500ms", b.repeat, needed...)
	if err != nil {
		return nil, err
	}
	for _, c := range comparisons {
		results = append(results, timed(c.work, time.Duration(median(found[c.measured])), c.baseline, time.Duration(median(found[c.base])), c.target))
	}
	return results, nil
}
