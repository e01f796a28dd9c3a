// Package collector paces Go's garbage collector for a whole process.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/tenet-kb/tenet/internal/memory"
)

// How far a heap may grow between collections, in percent of what is live.
const (
	// Service suits a heap that mostly holds requests and versions, which are costly to mark.
	Service = 100
	// Batch suits a heap that mostly holds the pages of tables, which are cheap to mark.
	Batch = 40
)

const (
	// leastRoom spares a small heap from being collected many times a second.
	leastRoom = 32 << 20
	// smallestHeap is the size below which the runtime takes every heap to be that large.
	smallestHeap = 4 << 20
)

// Pace lets the heap grow by that percentage between collections, or by 32 MiB if that is more.
// GOGC overrides that. Either way the heap stays within the process's allowance.
func Pace(percent int) {
	memory.Adopt()
	if os.Getenv("GOGC") == "" {
		repace(percent)
	}
}

func repace(percent int) {
	debug.SetGCPercent(growth(percent, max(memory.Live(), smallestHeap), memory.Allowance()))
	// The next collection finds this object dead. It holds a pointer, or it could share a block with live ones.
	runtime.AddCleanup(new(*byte), repace, percent)
}

// growth aims at four fifths of the allowance at most. The runtime would use all of it, and a large allocation would then overshoot.
func growth(percent int, live, allowance int64) int {
	const least = 10
	wanted := max(int64(percent), 100*leastRoom/live)
	return int(max(least, min(wanted, 100*(allowance/5*4-live)/live)))
}
