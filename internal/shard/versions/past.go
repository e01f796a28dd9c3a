package versions

import (
	"math"
	"time"

	"github.com/tenet-kb/tenet/raftfsm"
)

// Recent is how long a revision that has been superseded can still be reached by a cursor or a watch,
// and so by a reader who has no right to the past.
const Recent = 5 * time.Minute

// Lapsed reports whether a revision was superseded more than age ago, or has been given up.
func Lapsed(store *raftfsm.View, revision uint64, age time.Duration) (bool, error) {
	if revision < store.State().Floor {
		return true, nil
	}
	lapsed := false
	err := store.Writes(revision, math.MaxUint64, func(next raftfsm.Logged) bool {
		lapsed = time.Since(time.Unix(0, next.Time)) > age
		return false
	})
	return lapsed, err
}

// Lapsed is the function of that name, on the store as it stands.
func (h *Versions) Lapsed(revision uint64, age time.Duration) (bool, error) {
	store, err := h.store.View()
	if err != nil {
		return false, err
	}
	defer store.Close()
	return Lapsed(store, revision, age)
}
