package expr

import (
	"strconv"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/xhit/go-str2duration/v2"

	"github.com/tenet-kb/tenet/engine/internal/arith"
	"github.com/tenet-kb/tenet/engine/sentence"
)

var nanosPerSecond = sentence.Int(int64(time.Second))

// timeOrMonth also reads 2026-03, as its first instant. Alone that could as well be a
// serial number, so it is a time only where one is asked for, or beside another.
func timeOrMonth(text string) (time.Time, bool) {
	const month = "2006-01"
	if len(text) == len(month) {
		text += "-01"
	}
	return sentence.ParseTime(text)
}

func toSeconds(x []Value) Value {
	t, ok := timeOrMonth(x[0].text())
	if !ok {
		return bad(fault(BadTime, "%s is no ISO 8601 date or time, such as 2026-03-01 or 2026-03-01T10:00:00Z", skipOrMend, x[0]))
	}
	return seconds(t.Unix(), int64(t.Nanosecond()))
}

func duration(x []Value) Value {
	d, err := str2duration.ParseDuration(x[0].text())
	if err != nil {
		return bad(fault(BadTime, "%s is no duration, such as 90s, 15m, 12h, 30d or 2w", skipOrMend, x[0]))
	}
	return seconds(0, d.Nanoseconds())
}

func seconds(whole, nanos int64) Value {
	if nanos == 0 {
		return Of(sentence.Int(whole))
	}
	return compute("+", []Value{Of(sentence.Int(whole)), compute("/", []Value{Of(sentence.Int(nanos)), Of(nanosPerSecond)})})
}

func formatTime(x []Value) Value {
	const year0, year10000 = -62167219200, 253402300800
	floored, _ := arith.Round(x[0].term, 0, apd.RoundFloor)
	whole, err := strconv.ParseInt(floored.Text(), 10, 64)
	if err != nil || whole < year0 || whole >= year10000 {
		return bad(fault(BadTime, "%s seconds after 1970 is not in the years 0 to 9999", "if these are milliseconds, divide them by 1000", x[0]))
	}
	fraction := compute("-", []Value{x[0], Of(floored)})
	nanos := floor([]Value{compute("*", []Value{fraction, Of(nanosPerSecond)})})
	return Of(sentence.Time(time.Unix(whole, int64(nanos.integer()))))
}
