package cell

import (
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Order is the order of day, month and year in a date.
type Order int

// The orders in which people write dates.
const (
	DayFirst Order = iota
	MonthFirst
	YearFirst
)

// Date is a cell that is shaped like a date, perhaps with a time of day.
type Date struct {
	// Readings are its ISO 8601 spellings under each Order, or "" where it has none.
	// If its spelling shows its order, all three are the same.
	Readings [3]string
	// Spelling is the same for dates that are written alike.
	Spelling string
	// ShortYear says that the century is not written. The readings take 69 to 99 for the 1900s.
	ShortYear bool
}

const (
	// ISO is the Spelling of a date that starts as 2025-12-31 does.
	ISO = "ymd-"
	// Month is the Spelling of Dec 2025 and 12/2025, which read as 2025-12.
	Month = "month year"
)

var (
	weekday     = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +`)
	clock       = regexp.MustCompile(`(?i)(?:,? +(?:at )?|[T:])(\d{1,2}:\d\d(?::\d\d)?)([.,]\d+)?(?:[` + spaces + `]?([ap]m))?\b`)
	zonePattern = regexp.MustCompile(`^ *(?:(Z|UTC?|GMT)|(?:UTC|GMT)?([-+]\d\d):?(\d\d)?(?: [A-Z]{3,4})?|([A-Z]{3,4}))$`)
	lateYear    = regexp.MustCompile(`^(.*?) (\d{4})\b(.*)$`)

	inDigits  = regexp.MustCompile(`^(\d{1,2}|\d{4})([/.-]) ?(\d{1,2})([/.-]) ?(\d{1,2}|\d{4})\.?$`)
	inHan     = regexp.MustCompile(`^(\d{4})[年년] ?(\d{1,2})[月월] ?(\d{1,2})[日일]$`)
	dayMonth  = regexp.MustCompile(`(?i)^(\d{1,2})(?:st|nd|rd|th|\.)?([ /-]?)(?:of |de )?(\pL{3,10})\.?,?[ /-]?(?:de )?(\d\d|\d{4})$`)
	monthDay  = regexp.MustCompile(`(?i)^(\pL{3,9})\.?[ /-] ?(\d{1,2})(?:st|nd|rd|th)?(?:, ?|[ /-])(\d\d|\d{4})$`)
	monthYear = regexp.MustCompile(`^(?:(\d\d)/|(\pL{3,9})\.?,? )(\d{4})$`)
	yearMonth = regexp.MustCompile(`^(\d{4})[ /-](\pL{3,9})[ /-](\d{1,2})$`)
)

// ReadDate reports whether text is shaped like a date, and gives its readings. It may have none,
// as with 31/02/2025, a month's name in another language, or a zone such as EST.
func ReadDate(text string) (Date, bool) {
	const shortest, longest = len("1/2/25"), 64
	if len(text) < shortest || len(text) > longest || !isDigit(text[0]) && (!strings.ContainsAny(text, " /-") || !startsLikeMonth(text)) {
		return Date{}, false
	}
	if _, ok := sentence.ParseTime(text); ok && !strings.Contains(text, " ") {
		return Date{Readings: [3]string{text, text, text}, Spelling: ISO}, true
	}
	if _, ok := sentence.Number(text); ok {
		return Date{}, false
	}
	if !isDigit(text[0]) {
		text = weekday.ReplaceAllString(text, "")
	}
	day, timeOfDay, readable := cutClock(text)
	date, ok := readDay(day)
	for order, reading := range date.Readings {
		if date.Readings[order] = ""; reading != "" && readable {
			date.Readings[order] = reading + timeOfDay
		}
	}
	return date, ok
}

// startsLikeMonth takes a day of the week too.
func startsLikeMonth(text string) bool {
	const small = 0x20
	switch string([]byte{text[0] | small, text[1] | small, text[2] | small}) {
	case "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "mon", "tue", "wed", "thu", "fri", "sat", "sun":
		return true
	}
	return false
}

// cutClock takes the time of day and its zone out of text, and spells them as ISO 8601 does.
func cutClock(text string) (day, timeOfDay string, readable bool) {
	var m []string
	if strings.Contains(text, ":") {
		m = clock.FindStringSubmatch(text)
	}
	if m == nil {
		return text, "", true
	}
	at := clock.FindStringIndex(text)
	day, rest := text[:at[0]], text[at[1]:]
	if late := lateYear.FindStringSubmatch(rest); late != nil { // As date(1) and OpenSSL print it.
		day, rest = day+" "+late[2], late[1]+late[3]
	}
	written, iso := "15:04", "T15:04"
	if m[3] != "" {
		written = "3:04"
	}
	if strings.Count(m[1], ":") == 2 {
		written, iso = written+":05", iso+":05"
	}
	if m[3] != "" {
		written += "PM"
	}
	t, err := time.Parse(written, m[1]+strings.ToUpper(m[3]))
	timeOfDay = t.Format(iso) + strings.Replace(m[2], ",", ".", 1)
	switch zone := zonePattern.FindStringSubmatch(rest); {
	case rest == "":
	case zone == nil:
		return text, "", false
	case zone[1] != "":
		timeOfDay += "Z"
	case zone[2] != "":
		timeOfDay += zone[2] + ":" + (zone[3] + "00")[:2]
	default: // CST is three zones.
		return day, "", false
	}
	return day, timeOfDay, err == nil
}

func readDay(text string) (Date, bool) {
	certain := func(spelling, year, month, day string) (Date, bool) {
		iso := isoDay(year, month, day)
		return Date{Readings: [3]string{iso, iso, iso}, Spelling: spelling, ShortYear: len(year) == 2}, true
	}
	if m := inDigits.FindStringSubmatch(text); m != nil {
		first, separator, second, third := m[1], m[2], m[3], m[5]
		switch {
		case separator != m[4] || len(third) == 1 && len(first) != 4:
			return Date{}, false
		case separator == "." && len(third) != 4 && len(second+third) != 4, separator == "." && len(first+third) == 3:
			return Date{}, false // 1.2.25 and 2024.7.4 are versions.
		case len(first) == 4:
			date, _ := certain("ymd"+separator, first, second, third)
			return date, date.Readings[YearFirst] != "" || separator != "." && len(third) <= 2
		}
		date := Date{Spelling: "digits" + separator, ShortYear: len(third) == 2}
		date.Readings = [3]string{isoDay(third, second, first), isoDay(third, first, second)}
		if date.ShortYear {
			date.Readings[YearFirst] = isoDay(first, second, third)
		}
		return date, date.Readings != [3]string{} || !date.ShortYear && separator == "/"
	}
	if m := monthYear.FindStringSubmatch(text); m != nil {
		month := strings.TrimSuffix(isoDay(m[3], m[1]+m[2], "1"), "-01")
		return Date{Readings: [3]string{month, month, month}, Spelling: Month}, month != ""
	}
	if !strings.ContainsFunc(text, unicode.IsLetter) {
		return Date{}, false
	}
	if m := inHan.FindStringSubmatch(text); m != nil {
		return certain("han", m[1], m[2], m[3])
	}
	if m := dayMonth.FindStringSubmatch(text); m != nil {
		date, _ := certain("day month", m[4], m[3], m[1])
		if date.ShortYear {
			date.Readings[YearFirst] = isoDay(m[1], m[3], m[4])
		}
		return date, date.Readings[DayFirst] != "" || !date.ShortYear && m[2] != ""
	}
	if m := monthDay.FindStringSubmatch(text); m != nil {
		date, _ := certain("month day", m[3], m[1], m[2])
		return date, date.Readings[MonthFirst] != ""
	}
	if m := yearMonth.FindStringSubmatch(text); m != nil {
		date, _ := certain("year month", m[1], m[2], m[3])
		return date, date.Readings[YearFirst] != ""
	}
	return Date{}, false
}

// isoDay returns "" for a day that no calendar has.
func isoDay(year, month, day string) string {
	yearLayout, monthLayout := "2006", "January"
	if len(year) == 2 {
		yearLayout = "06"
	}
	if strings.EqualFold(month, "Sept") {
		month = "Sep"
	}
	switch {
	case isDigit(month[0]):
		monthLayout = "1"
	case len(month) == len("Jan"):
		monthLayout = "Jan"
	}
	t, err := time.Parse(yearLayout+" "+monthLayout+" 2", year+" "+month+" "+day)
	// 10.0.1776 and 1.2.7601 are builds.
	if err != nil || t.Year() < 1800 || t.Year() > 2999 && t.Year() != 9999 {
		return ""
	}
	return t.Format(time.DateOnly)
}
