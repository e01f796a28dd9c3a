package importer

import (
	"regexp"
	"strings"

	"github.com/tenet-kb/tenet/internal/cell"
)

// What a column is called settles whether 2023.11.17 is a date.
var (
	dateName    = regexp.MustCompile(`(^|[^A-Za-z])(?i:date|day|when|since|until|expires|expiry|due|created|at|on)$|[a-z](Date|Day|At|On)$`)
	versionName = regexp.MustCompile(`(?i)(version|release|tag|build)s?$`)
)

// dateSurvey is what a column's dates have in common.
type dateSurvey struct {
	tally
	// unfit are those with no reading in each order.
	unfit [3]tally
	// twoWays read differently day first and month first.
	twoWays, shortYears tally
	spelling            string
	otherSpelling       tally
	respelled           bool // some are not ISO 8601 as they stand
	dotted              int  // such as 1.2.2025, which could be versions
	calendar            int  // such as 2023.11.17, as many packages number their releases

	order cell.Order
}

func (s *dateSurvey) add(at sample, date cell.Date) {
	if s.tally.add(at); s.count == 1 {
		s.spelling = date.Spelling
	}
	if date.Spelling != s.spelling {
		s.otherSpelling.add(at)
	}
	for order, reading := range date.Readings {
		if reading == "" {
			s.unfit[order].add(at)
		}
	}
	if date.Readings[cell.DayFirst] != date.Readings[cell.MonthFirst] {
		s.twoWays.add(at)
	}
	if date.ShortYear {
		s.shortYears.add(at)
	}
	if strings.HasSuffix(date.Spelling, ".") {
		s.dotted++
	}
	if date.Spelling == "ymd." && !strings.ContainsAny(at.text, ": ") {
		s.calendar++
	}
	first := date.Readings[cell.DayFirst]
	s.respelled = s.respelled || date.Spelling != cell.ISO || first != "" && first != at.text
}

// guessDates settles a column of no given type that has some dates.
func (c *column) guessDates() error {
	s, others := &c.dates, c.codes
	if others.count == 0 {
		others = c.numbers.tally
	}
	switch {
	case !s.respelled:
		if c.mostly(s.count) && s.unfit[cell.DayFirst].count == 0 {
			c.Type = typeTime
		}
		return nil
	case c.mostly(s.count) && s.calendar == s.count && c.table.options.Dates == nil && !dateName.MatchString(c.Name):
		if versionName.MatchString(c.Name) {
			return nil
		}
		return c.refuse(s.first, "could be a date or a version: give %s to read it as a date, or %s to keep its spelling", c.remedy(typeTime), c.remedy(typeSymbol))
	case c.mostly(s.count):
		c.Type = typeTime
		return c.settleDates()
	case s.count > c.numbers.count+c.codes.count+c.words.count && (s.dotted < s.count || !c.hasVersions):
		return c.refuse(others.first, "is not a date, though most of its column is: mend the cell, or keep them all as text with %s", c.remedy(typeSymbol))
	}
	return nil
}

// settleDates finds the one order in which every date of the column can be read.
func (c *column) settleDates() error {
	s, asText := &c.dates, c.remedy(typeSymbol)
	flag := "--dates " + c.table.flagPrefix
	if given := c.table.options.Dates; given != nil {
		if s.order = orders[given[0]]; s.unfit[s.order].count > 0 {
			return c.refuse(s.unfit[s.order].first, "is no date under --dates %s: mend the cell, give another order, or keep it as text with %s", given[0], asText)
		}
		return nil
	}
	dayFirst, monthFirst := s.unfit[cell.DayFirst], s.unfit[cell.MonthFirst]
	switch {
	case s.shortYears.count > 0:
		return c.refuse(s.shortYears.first, "is a date with a year of two digits, so its order is unclear: "+
			"give %sdmy, %smdy or %symd, or keep it as text with %s", flag, flag, flag, asText)
	case dayFirst.count > 0 && monthFirst.count > 0:
		if monthFirst.count < dayFirst.count {
			dayFirst = monthFirst
		}
		return c.refuse(dayFirst.first, "is no date in English and in the order of the others, or names its zone by letters: "+
			"write it as in 2025-12-31T10:00+01:00, or keep it as text with %s", asText)
	case s.otherSpelling.count > 0:
		return c.refuse(s.otherSpelling.first, "is not spelled like the date %s: give %sdmy or %smdy to read them all, or keep them as text with %s",
			brief(s.first.text), flag, flag, asText)
	case dayFirst.count == 0 && monthFirst.count == 0 && s.twoWays.count > 0:
		return c.refuse(s.twoWays.first, "is a date that can be read in two ways: give %sdmy (day first) or %smdy (month first), or keep it as text with %s",
			flag, flag, asText)
	case dayFirst.count > 0:
		s.order = cell.MonthFirst
	}
	return nil
}
