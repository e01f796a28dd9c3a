// Package pair does the two halves of some bulk work side by side.
//
// Work is halved in the same way however many cores there are, so its result never depends on them.
package pair

import "runtime"

// Do calls both functions, and returns when both have. If one panics, so does Do.
func Do(first, second func()) {
	if runtime.GOMAXPROCS(0) == 1 {
		first()
		second()
		return
	}
	ended := make(chan any, 1)
	go func() {
		defer func() { ended <- recover() }()
		second()
	}()
	defer func() {
		if cause := <-ended; cause != nil {
			panic(cause)
		}
	}()
	first()
}
