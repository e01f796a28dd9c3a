package sentence

import (
	"strings"
	"time"
)

// ParseTime reads an ISO 8601 date, or a date and a time to the minute or finer, as in 2026-03-01,
// 2026-03-01T10:00:00.5+01:00 or 20260301T100000Z. A space may stand for the T. With no zone it is UTC.
func ParseTime(text string) (time.Time, bool) {
	var date, minutes, seconds string
	switch digits := leadingDigits(text); {
	case digits == 4 && len(text) >= len(time.DateOnly) && text[4] == '-' && text[7] == '-':
		date, minutes, seconds = time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"
	case digits == 8 && len(text) > 8:
		date, minutes, seconds = "20060102", "20060102T1504", "20060102T150405"
	default:
		return time.Time{}, false
	}
	layout := date
	if len(text) > len(date) {
		text = strings.ToUpper(text)
		if text[len(date)] == ' ' {
			text = strings.Replace(text, " ", "T", 1)
		}
		zone := ""
		if i := strings.IndexAny(text[len(date):], "Z+-"); i >= 0 {
			zone = text[len(date)+i:]
		}
		if layout = seconds; len(text)-len(zone) == len(minutes) {
			layout = minutes
		}
		layout += zoneLayouts[min(len(zone), len(zoneLayouts)-1)]
	}
	t, err := time.ParseInLocation(layout, text, time.UTC)
	return t.UTC(), err == nil
}

// zoneLayouts are by the length of the zone as written.
var zoneLayouts = [...]string{1: "Z07", 3: "Z07", 5: "Z0700", 6: "Z07:00"}

// Time returns the symbol that spells t in UTC, such as 2026-03-01T00:00:00Z.
func Time(t time.Time) Expr { return Symbol(t.UTC().Format(time.RFC3339Nano)) }
