//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const tableHead = "| Row | Work | tenet | Baseline | Figure | Required | Aim | Meets |\n|---|---|--:|---|--:|--:|--:|---|\n"

// A result is one line of the table.
type result struct {
	work, measured, baseline string
	// figure is what the target bounds: mostly measured over baseline. NaN means that the baseline is missing.
	figure float64
	target
}

// A target bounds a figure from above or, if atLeast, from below. Zero is no bound.
type target struct {
	required, aim float64
	atLeast       bool
	unit          string // of a figure that is not a ratio
}

// timed compares two durations.
func timed(work string, took time.Duration, baseline string, base time.Duration, t target) result {
	return result{work, duration(took), baseline + ": " + duration(base), float64(took) / float64(base), t}
}

func (r result) line(row string) string {
	cells := []string{row, r.work, r.measured, r.baseline, r.spell(r.figure), r.spell(r.required), r.spell(r.aim), r.verdict()}
	return "| " + strings.Join(cells, " | ") + " |"
}

func (r result) verdict() string {
	meets := func(bound float64) bool {
		return bound != 0 && (r.atLeast && r.figure >= bound || !r.atLeast && r.figure <= bound)
	}
	switch {
	case math.IsNaN(r.figure):
		return "no baseline"
	case r.required == 0:
		return ""
	case meets(r.aim):
		return "the aim"
	case meets(r.required):
		return "required"
	}
	return "**short**"
}

func (t target) spell(figure float64) string {
	switch {
	case figure == 0 || math.IsNaN(figure):
		return ""
	case t.unit != "":
		return digits(figure) + " " + t.unit
	case figure < 0.01:
		return "1/" + grouped(int(math.Round(1/figure)))
	}
	return digits(figure) + "x"
}

// digits spells a number to three figures, or whole if it has more.
func digits(x float64) string {
	if x >= 100 {
		return grouped(int(math.Round(x)))
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func duration(d time.Duration) string {
	switch {
	case d >= time.Second:
		return digits(d.Seconds()) + " s"
	case d >= time.Millisecond:
		return digits(d.Seconds()*1e3) + " ms"
	}
	return digits(d.Seconds()*1e6) + " µs"
}

func mebibytes(bytes int64) float64 { return float64(bytes) / (1 << 20) }

// quantile returns the sample that this share of them lie below.
func quantile[T cmp.Ordered](samples []T, share float64) T {
	return slices.Sorted(slices.Values(samples))[int(share*float64(len(samples)))]
}

func median[T cmp.Ordered](samples []T) T { return quantile(samples, 0.5) }

// heading says what the figures were measured on.
func (b *bench) heading(ctx context.Context) string {
	data := "the real Debian and WordNet graphs"
	if b.realData == "" {
		data = "GENERATED graphs shaped like Debian's and WordNet's, since TENET_DATA names no folder of the real ones"
	}
	solver := "clingo was not run (`make tools` installs it)"
	if b.clingo != "" {
		version, _ := exec.CommandContext(ctx, b.clingo, "--version").Output() // A broken one fails its rows.
		solver, _, _ = strings.Cut(string(version), "\n")
	}
	return fmt.Sprintf("%d cores of %s, load average %s at the start; %s; %s.\nData: %s. Scale %g, medians of %d.\n\n",
		runtime.NumCPU(), systemFact("/proc/cpuinfo", `model name\s*: (.*)`), systemFact("/proc/loadavg", `^(\S+)`),
		runtime.Version(), solver, data, b.scale, b.repeat)
}

func systemFact(path, pattern string) string {
	text, _ := os.ReadFile(path) // Then it is unknown.
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "unknown"
}
