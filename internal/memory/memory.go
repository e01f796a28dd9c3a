// Package memory says how much memory the process may use, and how much of that is left.
// Limits on facts, uploads and caches are shares of the allowance, so that a process refuses
// work before it would be killed.
package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// heapShare of a hard limit is allowed. The rest is for the executable and for bursts.
const heapShare = 0.9

// unknown is the allowance on a system that reports no size.
const unknown = 4 << 30

var allowance = sync.OnceValue(func() int64 {
	bytes := debug.SetMemoryLimit(-1)
	if limit, err := memlimit.FromCgroup(); err == nil {
		bytes = min(bytes, int64(heapShare*float64(limit)))
	}
	if total, err := memlimit.FromSystem(); err == nil {
		bytes = min(bytes, int64(heapShare*float64(total)))
	}
	if bytes == math.MaxInt64 {
		return unknown
	}
	return bytes
})

// Allowance is the bytes that the process may use: the least of GOMEMLIMIT, nine tenths of
// its cgroup's limit, and nine tenths of the machine.
func Allowance() int64 { return allowance() }

// Adopt has the collector keep the process within its allowance. A program calls it as it starts.
func Adopt() { debug.SetMemoryLimit(Allowance()) }

// Live is the bytes that the last collection found in use.
func Live() int64 { return read("/gc/heap/live:bytes") }

// Heap is the bytes of all objects, those that are dead and not yet collected included.
func Heap() int64 { return read("/memory/classes/heap/objects:bytes") }

// Ceiling is the most that may be live. Above it the collector would do little else.
func Ceiling() int64 { return Allowance() / 4 * 3 }

// Room is how much more may become live.
func Room() int64 { return max(0, Ceiling()-Live()) }

// Full reports whether the last collection found next to nothing free.
func Full() bool { return Live() > Allowance()/16*15 }

// Crowded reports whether over seven eighths of the allowance are in use now. It collects, if need be, to find out.
func Crowded() bool {
	most := Allowance() / 8 * 7
	if Heap() <= most {
		return false
	}
	runtime.GC()
	return Live() > most
}

func read(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
