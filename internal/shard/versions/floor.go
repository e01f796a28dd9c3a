package versions

import "time"

// feedPatience is how many times longer than Floor.History a revision is kept for a feed that lags.
const feedPatience = 12

// Floor decides, for a leader, which revisions are given up.
type Floor struct {
	Versions *Versions
	History  time.Duration
	// Slowest is the oldest revision that a feed may yet go on from.
	Slowest func() uint64

	passed []milestone
}

// milestone is the revision that was newest at a moment.
type milestone struct {
	at       time.Time
	revision uint64
}

// At returns the oldest revision that is still wanted, or 0 if that has not moved. Call it often.
func (f *Floor) At(now time.Time) (floor uint64) {
	if len(f.passed) == 0 || now.Sub(f.passed[len(f.passed)-1].at) > f.History/10 {
		f.passed = append(f.passed, milestone{now, f.Versions.Newest().Revision})
	}
	for len(f.passed) > 1 {
		m := f.passed[0]
		age := now.Sub(m.at)
		if age < f.History || age < feedPatience*f.History && m.revision > f.Slowest() {
			break
		}
		floor, f.passed = m.revision, f.passed[1:]
	}
	return floor
}
