//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// A job is a batch computation: rules over tables, and a goal whose answers are counted.
type job struct {
	rules  string
	tables map[string]string // paths by predicate
	goal   string
	// want is the right count, or 0 if only clingo can tell.
	want int
}

// usage is what a whole process took, and the count that it printed.
type usage struct {
	cpu, wall time.Duration
	peak      int64 // bytes resident
	count     int
}

// execute runs a program to its end, and returns what it printed.
func execute(ctx context.Context, program string, args ...string) (string, usage, error) {
	// A child's peak starts at this process's, so bring that down.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return "", usage{}, fmt.Errorf("reset the peak of memory: %w", err)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	var complaints bytes.Buffer
	// Nothing is inherited, so that GOGC or NATS settings do not change what is measured.
	cmd.Env, cmd.Stderr = []string{}, &complaints
	began := time.Now()
	out, err := cmd.Output()
	if err != nil {
		return "", usage{}, fmt.Errorf("%s: %w: %s", program, err, complaints.Bytes())
	}
	state := cmd.ProcessState
	return string(out), usage{cpu: state.UserTime() + state.SystemTime(), wall: time.Since(began), peak: state.SysUsage().(*syscall.Rusage).Maxrss << 10}, nil
}

func (b *bench) writeScratch(pattern, text string) (string, error) {
	file, err := os.CreateTemp(b.dir, pattern)
	if err != nil {
		return "", err
	}
	defer file.Close()
	_, err = file.WriteString(text)
	return file.Name(), err
}

// sources spells a job's input as the arguments of `tenet run` or `tenet load`.
func (b *bench) sources(j job) ([]string, error) {
	rules, err := b.writeScratch("*.kb", j.rules)
	args := []string{rules}
	for predicate, path := range j.tables {
		args = append(args, predicate+"="+path)
	}
	return args, err
}

func (b *bench) runProgram(ctx context.Context, tenet string, j job) (usage, error) {
	sources, err := b.sources(j)
	if err != nil {
		return usage{}, err
	}
	out, u, err := execute(ctx, tenet, append([]string{"run", "--count", "--query", j.goal}, sources...)...)
	if err != nil {
		return u, err
	}
	if u.count, err = strconv.Atoi(strings.TrimSpace(out)); err != nil || j.want == 0 {
		return u, err
	}
	return u, expect("tenet's count of "+j.goal, u.count, j.want)
}

func findClingo() string {
	for _, name := range []string{"clingo", ".tools/bin/clingo"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

var clingoTotal = regexp.MustCompile(`total\((\d+)\)`)

func (b *bench) runClingo(ctx context.Context, j job) (usage, error) {
	text, err := clingoProgram(j)
	if err != nil {
		return usage{}, err
	}
	path, err := b.writeScratch("*.lp", text)
	if err != nil {
		return usage{}, err
	}
	// Grounding alone computes the model of such a program, and as gringo it exits with 0.
	out, u, err := execute(ctx, b.clingo, "--mode=gringo", "--warn=none", "--output=smodels", path)
	if err != nil {
		return u, err
	}
	total := clingoTotal.FindStringSubmatch(out)
	if total == nil {
		return u, fmt.Errorf("clingo printed no count: %.200s", out)
	}
	u.count, err = strconv.Atoi(total[1])
	return u, err
}

// clingoProgram spells a job, whose rules must be conjunctions of literals, in clingo's language.
func clingoProgram(j job) (string, error) {
	parsed, err := sentence.ParseAll(j.goal + j.rules)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	goal := parsed[0]
	fmt.Fprintf(&text, "total(N) :- N = #count { %s : %s }.\n#show total/1.\n", clingoTerms(goal), clingoGoal(goal))
	for _, rule := range parsed[1:] {
		fmt.Fprintf(&text, "%s :- %s.\n", clingoGoal(rule.Items()[2]), clingoGoal(rule.Items()[1]))
	}
	for predicate, path := range j.tables {
		rows, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(rows)) {
			fmt.Fprintf(&text, "%s(\"%s\").\n", predicate, strings.Join(strings.Fields(line), `","`))
		}
	}
	return text.String(), nil
}

func clingoGoal(goal sentence.Expr) string {
	if goal.Head() != "and" {
		return goal.Head() + "(" + clingoTerms(goal) + ")"
	}
	var goals []string
	for _, g := range goal.Items()[1:] {
		goals = append(goals, clingoGoal(g))
	}
	return strings.Join(goals, ", ")
}

func clingoTerms(literal sentence.Expr) string {
	var terms []string
	for _, term := range literal.Items()[1:] {
		if name, variable := strings.CutPrefix(term.String(), "?"); variable {
			terms = append(terms, "V"+name)
		} else {
			terms = append(terms, strconv.Quote(name))
		}
	}
	return strings.Join(terms, ",")
}

// inTurns repeats some runs in turn, so that the machine's other work weighs on all alike, and returns the medians of each.
func (b *bench) inTurns(runs ...func() (usage, error)) ([]usage, error) {
	type samples struct {
		cpu, wall []time.Duration
		peak      []int64
	}
	all, medians := make([]samples, len(runs)), make([]usage, len(runs))
	for range b.repeat {
		for i, run := range runs {
			u, err := run()
			if err != nil {
				return nil, err
			}
			s := &all[i]
			s.cpu, s.wall, s.peak = append(s.cpu, u.cpu), append(s.wall, u.wall), append(s.peak, u.peak)
			medians[i] = usage{median(s.cpu), median(s.wall), median(s.peak), u.count}
		}
	}
	return medians, nil
}

func (b *bench) tenetRun(ctx context.Context, j job) func() (usage, error) {
	return func() (usage, error) { return b.runProgram(ctx, filepath.Join(b.bin, "tenet"), j) }
}

// againstClingo compares the CPU time of the two whole programs, and their counts.
func (b *bench) againstClingo(ctx context.Context, work string, j job, t target) (result, error) {
	runs := []func() (usage, error){b.tenetRun(ctx, j)}
	if b.clingo != "" {
		runs = append(runs, func() (usage, error) { return b.runClingo(ctx, j) })
	}
	used, err := b.inTurns(runs...)
	if err != nil {
		return result{}, err
	}
	tenet := used[0]
	work = fmt.Sprintf("%s, %s answers: CPU of `tenet run`", work, grouped(tenet.count))
	if b.clingo == "" {
		if j.want == 0 {
			work += " (count not checked)"
		}
		return result{work, duration(tenet.cpu), "clingo: not run", math.NaN(), t}, nil
	}
	return timed(work, tenet.cpu, "clingo", used[1].cpu, t), expect("tenet's count, by clingo's,", tenet.count, used[1].count)
}
