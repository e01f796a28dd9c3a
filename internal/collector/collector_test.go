package collector

import "testing"

func TestGrowthLeavesRoomBelowTheAllowance(t *testing.T) {
	const mib = 1 << 20
	for live, want := range map[int64]int{8: 400, 100: 100, 500: 60, 790: 10, 950: 10} {
		if got := growth(Service, live*mib, 1000*mib); got != want {
			t.Errorf("with %d of 1000 MiB live, the heap may grow by %d%%, want %d%%", live, got, want)
		}
	}
}
