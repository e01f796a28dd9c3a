package versions

import "testing"

func TestACheckpointIsDueOnlyForALargeModelThatHasDrifted(t *testing.T) {
	const large = 10 * checkpointFrom
	for _, tc := range []struct {
		name              string
		had, facts, edits int64
		stale, want       bool
	}{
		{"a small model", 0, checkpointFrom - 1, 1000, true, false},
		{"a first large one", 0, large, 1, false, true},
		{"a few edits", large, large + 10, 10, false, false},
		{"a few edits, long ago", large, large + 10, 10, true, true},
		{"many edits", large, large, 100, false, true},
		{"one edit that took most facts away", large, 5, 1, false, true},
	} {
		var c checkpoints
		c.facts.Store(tc.had)
		if got := c.due(tc.facts, tc.edits, 1000, tc.stale); got != tc.want {
			t.Errorf("%s: due is %t", tc.name, got)
		}
	}
}
