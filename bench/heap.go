//go:build linux

package main

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/internal/loopback"
)

// sampleBytes is the mean gap between a process's samples of its heap. It finds the store's caches to within about 1 MiB.
const sampleBytes = 32 << 10

// liveHeap tells the store's caches from the rest: Pebble's blocks, memtables and batches, and raft's latest entries.
// They have fixed bounds, and how full they are depends on when the last flush was, not on how much is stored.
func liveHeap(ctx context.Context, p *loopback.Process) (rest, caches float64, err error) {
	page, err := p.Get(ctx, profilePort, "/debug/pprof/heap?gc=1&debug=1")
	if err != nil {
		return 0, 0, err
	}
	found := heapInUse.FindStringSubmatch(page)
	if found == nil {
		return 0, 0, fmt.Errorf("the heap profile of %s has no total", p.Name)
	}
	_, records, _ := strings.Cut(page, "\n")
	for record := range strings.SplitSeq(records, "\n\n") {
		var objects, bytes float64
		if _, err := fmt.Sscanf(record, "%g: %g", &objects, &bytes); err != nil || objects == 0 {
			continue
		}
		if strings.Contains(record, "cockroachdb/pebble") || strings.Contains(record, "raftfsm.(*Entry).EachCommand.func1") {
			caches += bytes / -math.Expm1(-bytes/objects/sampleBytes) // By the chance that one of that size is sampled.
		}
	}
	total, err := strconv.ParseFloat(found[1], 64)
	return total - caches, caches, err
}
