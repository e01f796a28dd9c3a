package collector

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func awaitPercent(t *testing.T, what string, wanted func(percent uint64) bool) {
	t.Helper()
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); runtime.GC() {
		if metrics.Read(sample); wanted(sample[0].Value.Uint64()) {
			return
		}
	}
	t.Fatalf("%s may grow by %d%%", what, sample[0].Value.Uint64())
}

func TestThePaceFollowsTheHeapUpAndDown(t *testing.T) {
	t.Setenv("GOGC", "")
	Pace(Batch)
	awaitPercent(t, "a small heap", func(percent uint64) bool { return percent > 400 })
	large := make([]byte, 4*leastRoom)
	awaitPercent(t, "a large heap", func(percent uint64) bool { return percent == Batch })
	runtime.KeepAlive(large)
	awaitPercent(t, "a heap that is small again", func(percent uint64) bool { return percent > 400 })
}
