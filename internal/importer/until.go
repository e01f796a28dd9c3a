package importer

import (
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// AsOf takes the set/until off a sentence, for an engine with no clock, and reports whether it still stands.
// One that has passed is checked all the same, so that a file is not right on one day and wrong on another.
func AsOf(now time.Time, s sentence.Expr) (rest sentence.Expr, stands bool, err error) {
	rest, until, err := engine.Until(s)
	if err != nil || until.IsZero() || until.After(now) {
		return rest, err == nil, err
	}
	_, err = engine.Write{Assert: []sentence.Expr{rest}}.Asserted()
	return rest, false, err
}
