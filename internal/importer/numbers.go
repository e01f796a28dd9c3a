package importer

import (
	"regexp"
	"strings"

	"github.com/tenet-kb/tenet/internal/cell"
)

// scaledUnit leaves out durations and Kubernetes's quantities, which people match as they are written.
var scaledUnit = regexp.MustCompile(`^([kKMGTP]i?B|B|bytes|[mk]?g|[mck]m)$`)

// numberSurvey is what a column's figures have in common.
type numberSurvey struct {
	tally
	// unread have separators that need --decimal, or too many digits.
	unread tally
	// dressed have a currency, a percent sign or an odd spelling; measures have letters for a unit.
	dressed, measures tally
	unit              string
	otherUnit         tally
	plain             tally // with no unit
	scaled            int   // in a unit such as MB or kg

	fractions      tally
	fractionLength int
	lengthsDiffer  bool
	padded         tally // such as 3.10
	// grouped could be thousands, as 1.250 could, and roundGroup says that one ends in 0.
	grouped    tally
	roundGroup bool
	negatives  bool
	longWholes bool

	// areVersions says that YAML's numbers keep their spelling.
	areVersions bool
}

func (s *numberSurvey) add(at sample, figure cell.Figure, mark cell.Mark) {
	s.tally.add(at)
	if _, ok := figure.Value(mark); !ok {
		s.unread.add(at)
	}
	switch {
	case figure.IsMeasure():
		s.measures.add(at)
	case figure.Unit != "" || figure.Odd:
		s.dressed.add(at)
	}
	if figure.IsMeasure() && scaledUnit.MatchString(figure.Unit) {
		s.scaled++
	}
	switch {
	case figure.Unit == "":
		s.plain.add(at)
	case s.unit == "":
		s.unit = figure.Unit
	case s.unit != figure.Unit:
		s.otherUnit.add(at)
	}
	s.negatives = s.negatives || figure.Negative
	fraction := figure.Fraction(mark)
	if fraction == "" || figure.Exponent != "" {
		s.longWholes = s.longWholes || len(figure.Digits) > 3
		return
	}
	if s.fractions.add(at); s.fractions.count > 1 && len(fraction) != s.fractionLength {
		s.lengthsDiffer = true
	}
	s.fractionLength = len(fraction)
	endsInZero := len(fraction) > 1 && strings.HasSuffix(fraction, "0")
	if endsInZero && mark != cell.Comma {
		s.padded.add(at)
	}
	if whole := len(figure.Digits) - len(".000"); len(fraction) == 3 && whole >= 1 && whole <= 3 && figure.Digits[0] != '0' {
		s.grouped.add(at)
		s.roundGroup = s.roundGroup || endsInZero
	}
}

// markOf is the decimal mark of a cell. A document's own numbers have a point, whatever its text has.
func (t *table) markOf(v value) cell.Mark {
	if v.origin == jsonNumber || v.origin == yamlNumber {
		return cell.NoMark
	}
	return t.mark
}

// checkSeparators refuses figures whose points and commas can be read in two ways, or in none.
func (c *column) checkSeparators() error {
	s, t := &c.numbers, c.table
	at := s.unread.first
	if s.unread.count > 0 {
		figure, _ := cell.ReadFigure(at.text)
		_, withPoint := figure.Value(cell.Point)
		if _, withComma := figure.Value(cell.Comma); !withPoint && !withComma {
			return c.refuse(at, "has too many digits for a number: keep it as text with %s", c.remedy(typeSymbol))
		}
		if t.mark != cell.NoMark {
			return c.refuse(at, "does not suit --decimal %s: mend the cell, give the other mark, or keep it as text with %s", t.options.Decimal, c.remedy(typeSymbol))
		}
	} else {
		// Files with semicolons come from where 1.250 is a whole number. Elsewhere 1.250 beside 800 gives it away,
		// since a writer that pads fractions would have put 800.000.
		padsOnlySome := s.roundGroup && s.fractions.count < s.count && !s.longWholes
		if t.mark != cell.NoMark || !t.isDelimited() || s.grouped.count == 0 || s.grouped.count < s.fractions.count || t.delimiter != ';' && !padsOnlySome {
			return nil
		}
		at = s.grouped.first
	}
	return c.refuse(at, "is a number with separators, which can be read in two ways: "+
		"give --decimal point (1,234.5) or --decimal comma (1.234,5), or keep it as text with %s", c.remedy(typeSymbol))
}

// checkGivenNumbers is for a column that is said to hold numbers, so any spelling of one will do.
func (c *column) checkGivenNumbers() error {
	s := &c.numbers
	other := s.otherUnit
	if s.unit == "%" && other.count == 0 {
		other = s.plain // 0.5 could be half, or half a percent.
	}
	if other.count > 0 {
		return c.refuse(other.first, "is not in %s, as other cells are: use one unit, or keep it as text with %s", s.unit, c.remedy(typeSymbol))
	}
	return c.checkSeparators()
}

// guessNumbers settles a column of no given type that has some figures. A whole number is always a number.
func (c *column) guessNumbers() error {
	s := &c.numbers
	if c.Type == typeSymbol {
		c.Type = typeMixed
	}
	s.areVersions = s.padded.count > 0 || c.hasVersions
	if !c.mostly(s.count) {
		return nil
	}
	if s.measures.count > 0 {
		oneUnit := s.otherUnit.count == 0
		if oneUnit && s.measures.count == s.count && (s.lengthsDiffer || s.negatives || s.unread.count > 0) || !oneUnit && s.scaled == s.count {
			return c.refuse(s.measures.first, "is a number with a unit, and such text would not compare by size: "+
				"take the unit out of the cells, or keep it as text with %s", c.remedy(typeSymbol))
		}
		return nil
	}
	if s.dressed.count > 0 {
		return c.refuse(s.dressed.first, "could be a number or text, which would not compare by size: give %s to read the number alone, or %s",
			c.remedy(typeNumber), c.remedy(typeSymbol))
	}
	if figure, _ := cell.ReadFigure(s.unread.first.text); s.unread.count > 0 && !strings.ContainsFunc(figure.Digits, isSeparator) {
		return nil // It is too long for a number, so it is an id.
	}
	if err := c.checkSeparators(); err != nil {
		return err
	}
	if stray := c.stray(); stray.text != "" {
		if s.fractions.count > 0 && c.table.isDelimited() {
			c.table.warnf(stray.place, "%s in column %s is not a number, so cells such as %s are read as symbols: "+
				"mend the cell, give --missing %s with --empty, or give %s",
				brief(stray.text), c.label, s.fractions.first.text, shellWord(stray.text), c.remedy(typeSymbol))
		}
		return nil
	}
	if s.padded.count > 0 && s.lengthsDiffer {
		return c.refuse(s.padded.first, "is ambiguous, since as a number it loses its last zero: give %s if these are versions, or %s",
			c.remedy(typeSymbol), c.remedy(typeNumber))
	}
	c.Type = typeNumber
	return nil
}

func isSeparator(r rune) bool { return r < '0' || r > '9' }

// stray is a cell with no digit, if there is one.
func (c *column) stray() sample {
	if c.words.count > 0 {
		return c.words.first
	}
	return c.blanks.first
}
