package form

import (
	"time"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Until takes each set/until off a sentence, from among its ist and set/monotonic wrappers,
// and returns the earliest of their times. That is zero if there is none.
func Until(e sentence.Expr) (rest sentence.Expr, until time.Time, err error) {
	word, items := e.Head(), e.Items()
	if word == vocab.Until {
		return untilOf(e)
	}
	if word != vocab.Ist && word != vocab.Monotonic || len(items) < 2 {
		return e, time.Time{}, nil
	}
	last := len(items) - 1
	inner, until, err := Until(items[last])
	if until.IsZero() {
		return e, until, err
	}
	return sentence.List(append(items[:last:last], inner)...).At(e), until, nil
}

func untilOf(e sentence.Expr) (sentence.Expr, time.Time, error) {
	items := e.Items()
	if len(items) != 3 || items[2].Kind() != sentence.KindList {
		return e, time.Time{}, usage(e, "(set/until TIME SENTENCE)")
	}
	until, ok := sentence.ParseTime(items[1].Text())
	if !ok || isVariable(items[1]) {
		return e, time.Time{}, malformed(items[1], "%s is no ISO 8601 date or time: write one such as 2026-03-01 or 2026-03-01T10:00:00Z", items[1].Brief())
	}
	// Some systems write the first instant of year 1 for "no date". It has passed, and must not read as no expiry.
	if first := time.Unix(1, 0).UTC(); until.Before(first) {
		until = first
	}
	rest, inner, err := Until(items[2])
	if err != nil {
		return e, time.Time{}, err
	}
	if !inner.IsZero() && inner.Before(until) {
		until = inner
	}
	return rest, until, nil
}
