package importer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/itchyny/gojq"
)

// What a filter may take on one document: so much at the least, and so much more for each of its bytes.
const (
	filterSteps, stepsPerByte   = 30_000_000, 100
	filterMemory, memoryPerByte = 256 << 20, 16
	filterOutput, outputPerByte = 64 << 20, 16
	filterTime, timePerByte     = 10 * time.Second, 5 * time.Microsecond

	watchEvery = 5 * time.Millisecond
)

// runaway is the error of a filter that has passed a limit.
type runaway struct{ limit string }

func (r runaway) Error() string {
	return fmt.Sprintf("it takes more than %s, so it may never end: look for a recursion, repeat or range with no bound", r.limit)
}

// filter is a jq program. It has no way to load a module, read another input or see the environment.
type filter struct {
	code *gojq.Code
	// file is the answer to input_filename.
	file string
}

func compileFilter(text string) (*filter, error) {
	query, err := gojq.Parse(text)
	if broken, ok := errors.AsType[*gojq.ParseError](err); ok {
		err = fmt.Errorf("%w, at character %d", err, broken.Offset)
	}
	f := &filter{}
	if err == nil {
		f.code, err = gojq.Compile(query, gojq.WithFunction("input_filename", 0, 0, func(any, []any) any { return f.file }))
	}
	if err != nil {
		return nil, fmt.Errorf("the filter %s is not jq that can be run here: %w", brief(text), err)
	}
	return f, nil
}

// job is one run of a filter on one document. As the run's context it counts the steps, since jq asks Done before each.
type job struct {
	context.Context
	watch *watchdog
	steps int
	size  int
	// refuse places an error.
	refuse func(error) error
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (j *job) Done() <-chan struct{} {
	if j.steps++; j.Err() != nil {
		return closed
	}
	return nil
}

func (j *job) Err() error {
	if most := filterSteps + stepsPerByte*j.size; j.steps > most {
		return runaway{humanize.Comma(int64(most)) + " steps"}
	}
	if j.watch.stopped.Load() {
		return context.Canceled
	}
	return nil
}

// watchdog holds filters to their limits of time and memory. One step of jq can take any amount of either,
// and cannot be interrupted, so the work runs in a goroutine that the caller does not wait for once it has run away.
type watchdog struct {
	running atomic.Pointer[job]
	stopped atomic.Bool
}

// run yields the filter's outputs for one document.
func (w *watchdog) run(f *filter, d document, refuse func(error) error, yield func(any) error) error {
	j := &job{Context: context.Background(), watch: w, size: d.size, refuse: refuse}
	w.running.Store(j)
	defer w.running.Store(nil)
	for outputs := f.code.RunWithContext(j, d.content); ; {
		output, ok := outputs.Next()
		err, failed := output.(error)
		if halt, halted := errors.AsType[*gojq.HaltError](err); !ok || halted && halt.Value() == nil {
			return nil
		}
		if !failed {
			err = yield(output)
		}
		if err != nil {
			return refuse(err)
		}
	}
}

func watch(ctx context.Context, work func(*watchdog) error) error {
	w, done := &watchdog{}, make(chan error, 1)
	defer w.stopped.Store(true)
	before := heapBytes()
	go func() { done <- work(w) }()
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	var last *job
	var since time.Time
	for {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		j := w.running.Load()
		switch {
		case j == nil:
			before = heapBytes()
			continue
		case j != last:
			if last != nil { // Short jobs come and go between two looks. This one gets the benefit of the doubt once.
				before = min(heapBytes(), before+filterMemory/2)
			}
			last, since = j, time.Now()
		}
		if most := filterTime + timePerByte*time.Duration(j.size); time.Since(since) > most {
			return j.refuse(runaway{most.Round(time.Second).String()})
		}
		most := uint64(filterMemory + memoryPerByte*j.size) //nolint:gosec // It is positive.
		if grown := heapBytes(); grown > before+most {
			if grown < before+3*most { // It may be garbage.
				runtime.GC()
			}
			if heapBytes() > before+most && w.running.Load() == j {
				return j.refuse(runaway{humanize.IBytes(most) + " of memory"})
			}
		}
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
