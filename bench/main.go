//go:build linux

// Command bench measures tenet beside baselines from the same run, and prints a Markdown table.
// It runs from the top of the repository, on the programs that `make build` wrote.
// docs/performance.md gives the method of each row.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// A row measures one kind of work. It fails if an answer is wrong, and never for being slow.
type row struct {
	name    string
	measure func(*bench, context.Context) ([]result, error)
}

var rows = []row{
	{"closure", (*bench).closure},
	{"memory", (*bench).memory},
	{"edit", (*bench).edit},
	{"defeats", (*bench).defeats},
	{"pin", (*bench).pin},
	{"small-write", (*bench).smallWrite},
	{"writes", (*bench).writes},
	{"load-restart", (*bench).loadAndRestart},
	{"small-write-nats", (*bench).smallWriteOverNATS},
	{"view", (*bench).view},
	{"thin-view", (*bench).thinView},
	{"shards", (*bench).shards},
	{"answering", (*bench).answering},
	{"partitions", (*bench).partitions},
	{"keyed-requests", (*bench).keyedRequests},
	{"history-cost", (*bench).historyCost},
	{"history", (*bench).history},
	{"tracing", (*bench).tracing},
	{"points-to", (*bench).pointsTo},
	{"same-generation", (*bench).sameGeneration},
	{"many-rules", (*bench).manyRules},
	{"independent-parts", (*bench).independentParts},
	{"long-body", (*bench).longBody},
	{"backward-order", (*bench).backwardOrder},
	{"one-more-rule", (*bench).oneMoreRule},
	{"aggregates", (*bench).aggregates},
	{"retractions", (*bench).retractions},
	{"five-tables", (*bench).fiveTables},
	{"path-path", (*bench).pathWithPath},
	{"triangles", (*bench).triangles},
	{"live-variables", (*bench).liveVariables},
	{"cores", (*bench).cores},
}

var tenfoldRow = row{"tenfold", (*bench).tenfold}

// bench holds the settings of a run.
type bench struct {
	scale    float64
	repeat   int
	bin      string
	released string
	profiles string

	realData string // the folder of real data, or ""
	clingo   string // its path, or ""
	dir      string // scratch space
	data     dataset
}

func main() {
	log.SetFlags(0)
	playRole()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	b := &bench{realData: os.Getenv("TENET_DATA")}
	chosen, err := b.parse(args)
	if err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "tenet-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.data, err = b.newDataset(b.scale); err != nil {
		return err
	}
	fmt.Fprint(out, b.heading(ctx), tableHead)
	var failures []error
	for _, r := range chosen {
		results, err := b.measure(ctx, r)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
			fmt.Fprintf(out, "| %s | | | | | | | FAILED |\n", r.name)
			continue
		}
		for _, result := range results {
			fmt.Fprintln(out, result.line(r.name))
		}
	}
	return errors.Join(failures...)
}

// parse reads the flags, and returns the rows that they choose.
func (b *bench) parse(args []string) ([]row, error) {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	only := flags.StringSlice("rows", nil, "measure only these: "+strings.Join(names, ", "))
	tenfold := flags.Bool("tenfold", false, "measure how the main rows grow at ten times the size, and no other row unless --rows names it")
	noClingo := flags.Bool("no-clingo", false, "leave clingo's runs out, which are the slowest")
	flags.Float64Var(&b.scale, "scale", 1, "size of the data: a fraction of it, or that many copies")
	flags.IntVar(&b.repeat, "repeat", 3, "take the median of this many runs")
	flags.StringVar(&b.bin, "bin", "bin", "`folder` of tenet's programs")
	flags.StringVar(&b.released, "released", "", "`folder` of the last release's programs, which some rows have as their baseline")
	flags.StringVar(&b.profiles, "profiles", "", "write CPU profiles of this process and of the services to this `folder`")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("%q is not a flag: choose rows with --rows", flags.Arg(0))
	case b.repeat < 1 || !(b.scale >= 0.01 && b.scale <= 100):
		return nil, errors.New("--repeat must be at least 1, and --scale from 0.01 to 100")
	case *tenfold && b.scale != math.Trunc(b.scale):
		return nil, errors.New("--tenfold needs a whole --scale: a closure does not grow in step with a fraction of its graph")
	}
	if !*noClingo {
		b.clingo = findClingo()
	}
	var chosen []row
	for _, name := range *only {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, fmt.Errorf("there is no row %q: choose among %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, rows[at])
	}
	if *tenfold {
		chosen = append(chosen, tenfoldRow)
	}
	if chosen == nil {
		return rows, nil
	}
	return chosen, nil
}

func (b *bench) measure(ctx context.Context, r row) ([]result, error) {
	if b.profiles != "" {
		file, err := b.createProfile(r.name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return nil, err
		}
		defer pprof.StopCPUProfile()
	}
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	return r.measure(b, ctx)
}

func (b *bench) createProfile(name string) (*os.File, error) {
	if err := os.MkdirAll(b.profiles, 0o750); err != nil {
		return nil, err
	}
	return os.Create(filepath.Join(b.profiles, name+".prof"))
}

// sized scales a count.
func (b *bench) sized(n int) int { return max(1, int(float64(n)*b.scale)) }

// expect fails a row whose answer is wrong.
func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("wrong answer: %s is %d, and should be %d", what, got, want)
	}
	return nil
}
