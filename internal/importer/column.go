package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cell"
)

// The types of a column. No column is left as auto once it is settled.
const (
	typeAuto   = "auto"
	typeSymbol = "symbol"
	typeString = "string"
	typeNumber = "number"
	typeTime   = "time"
	typeOneOf  = "oneOf"
	typeMixed  = "mixed"
)

const mostKnownCodes, longestKnownCode = 4096, 64

// plainName needs no quotes in a flag, and cannot be taken for a column's number.
var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_./-]*$`)

// blanks are what people write where they have no value. They say nothing of their column's type.
var blanks = []string{"n/a", "na", "#n/a", "nan", "null", "nil", "none", "never", "unknown", "tbd", "-", "--", "–", "—", "?", `\n`}

func isBlank(text string) bool {
	return len(text) <= len("unknown") && slices.ContainsFunc(blanks, func(blank string) bool { return strings.EqualFold(blank, text) })
}

// sample is one cell, kept to show in a message.
type sample struct {
	place
	text string
}

// tally counts cells of one sort, and keeps the first.
type tally struct {
	count int
	first sample
}

func (t *tally) add(at sample) {
	if t.count++; t.count == 1 {
		t.first = at
	}
}

// column is one place of the facts, and what has been seen in it.
type column struct {
	Column
	table    *table
	place    int    // in a row
	label    string // as --types would name it
	declared bool   // by set/table

	numbers numberSurvey
	dates   dateSurvey
	// amounts are a document's strings such as "9.5%" and "$900", which stay text.
	amounts numberSurvey
	// The cells that are neither: blanks, other text with no digit, and the rest.
	blanks, words, codes tally
	hasVersions          bool
	// knownCodes have proved to be neither, which is slow to learn of a version, and versions recur.
	knownCodes map[value]bool
	hardSpaces tally

	// asType says that the type was given, so every cell has it.
	asType bool
}

// remedy says how to give the column a type.
func (c *column) remedy(kind string) string {
	switch {
	case c == c.table.until:
		return "another --until-column"
	case c.declared:
		return fmt.Sprintf("[%s %s] in its set/table", sentence.Symbol(c.Name), kind)
	}
	return fmt.Sprintf("--types %s%s=%s", c.table.flagPrefix, c.label, kind)
}

func (c *column) refuse(at sample, format string, args ...any) error {
	return c.table.errorf(at.place, "%s in column %s %s", brief(at.text), c.label, fmt.Sprintf(format, args...))
}

// observe notes a cell that is not empty, and refuses one that does not fit the type given.
func (c *column) observe(where place, v value) error {
	if v.origin == nested {
		return c.table.errorf(where, "column %s holds an object or an array, and terms do not nest: %s", c.label, c.table.flattening())
	}
	if len(v.text) > sentence.MaxTermBytes {
		return c.table.refuse(where, sentence.Limit, "a cell in column %s is longer than %s: leave the column out with --columns",
			c.label, humanize.IBytes(sentence.MaxTermBytes))
	}
	if c.Type == typeAuto && c.countName(v.text) {
		return nil
	}
	at := sample{where, cell.Trim(v.text)}
	switch c.Type {
	case typeSymbol, typeString:
	case typeOneOf:
		if _, ok := c.member(at.text); !ok {
			return c.refuse(at, "is not one of %s: mend the cell, or add it to the set/table of %s", sentence.Vector(c.OneOf...), c.table.predicate)
		}
	case typeNumber:
		figure, ok := cell.ReadFigure(at.text)
		if !ok || figure.IsMeasure() {
			return c.refuse(at, "is not a number: %s", c.misfitRemedy(at))
		}
		c.numbers.add(at, figure, c.table.markOf(v))
	case typeTime:
		date, ok := cell.ReadDate(at.text)
		if !ok || date.Spelling == cell.Month {
			return c.refuse(at, "is not a date or a time, such as 2025-12-31: %s", c.misfitRemedy(at))
		}
		c.dates.add(at, date)
	default:
		c.classify(at, v)
	}
	return nil
}

func (c *column) misfitRemedy(at sample) string {
	if c == c.table.until {
		return fmt.Sprintf("mend the cell, or give --missing %s to say that its fact never expires", shellWord(at.text))
	}
	return fmt.Sprintf("mend the cell, leave out such rows with --missing %s --empty skip, or keep it as text with %s", shellWord(at.text), c.remedy(typeSymbol))
}

// countName is a quick classify for the commonest cells, once their sort has its sample. It reports whether this was one.
func (c *column) countName(text string) bool {
	switch isName, hasDigit := cell.ScanName(text); {
	case c.codes.count > 0 && (isName && hasDigit || !isName && cell.IsPlainCode(text)):
		c.codes.count++
	case c.words.count > 0 && isName && !hasDigit && !isBlank(text):
		c.words.count++
	default:
		return false
	}
	return true
}

func (c *column) classify(at sample, v value) {
	if cell.IsPlainCode(at.text) {
		c.codes.add(at)
		return
	}
	if strings.Contains(at.text, "\u00a0") {
		c.hardSpaces.add(at)
	}
	if !cell.HasDigit(at.text) {
		if at.text == "" || isBlank(at.text) {
			c.blanks.add(at)
		} else {
			c.words.add(at)
		}
		return
	}
	if v.origin != marked && !c.knownCodes[v] {
		if date, ok := cell.ReadDate(at.text); ok {
			c.dates.add(at, date)
			return
		}
		_, whole := cell.Whole(at.text)
		switch figure, ok := cell.ReadFigure(at.text); {
		case !ok || figure.IsCode() || c.isName(at.text, figure):
		case whole || v.origin != quoted:
			c.numbers.add(at, figure, c.table.markOf(v))
			return
		case figure.Unit != "" && !figure.IsMeasure():
			c.amounts.add(at, figure, c.table.mark)
			c.codes.add(at)
			return
		}
		if isDigit(at.text[0]) && len(c.knownCodes) < mostKnownCodes && len(v.text) < longestKnownCode {
			c.knownCodes[value{strings.Clone(v.text), v.origin}] = true
		}
	}
	c.hasVersions = c.hasVersions || cell.IsVersion(at.text)
	c.codes.add(at)
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// isName tells an address or a telephone number from a figure of the same shape.
func (c *column) isName(text string, figure cell.Figure) bool {
	const shortestPhone = len("+1234567")
	return strings.Count(text, ".") == 3 && cell.IsAddress(text) && c.table.mark != cell.Comma ||
		text[0] == '+' && len(text) >= shortestPhone && figure.Unit == "" && !strings.ContainsAny(text, ".,")
}

// mostly reports whether count cells make the column what it is: the others are blanks, or fewer and only words.
func (c *column) mostly(count int) bool {
	return count > 0 && c.numbers.count+c.dates.count+c.codes.count == count && c.words.count <= count
}

// settle fixes the column's type once every cell has been observed.
func (c *column) settle() error {
	switch c.Type {
	case typeNumber:
		return c.checkGivenNumbers()
	case typeTime:
		return c.settleDates()
	case typeAuto:
	default:
		return nil
	}
	if c.Type = typeSymbol; c.dates.count > 0 {
		if err := c.guessDates(); err != nil {
			return err
		}
	}
	if c.numbers.count > 0 {
		if err := c.guessNumbers(); err != nil {
			return err
		}
	}
	if s := &c.amounts; s.count == c.codes.count && s.otherUnit.count == 0 && (s.lengthsDiffer || s.negatives || s.unread.count > 0) {
		return c.refuse(s.first, "could be a number or text, which would not compare by size: give %s to read the number alone, or %s",
			c.remedy(typeNumber), c.remedy(typeSymbol))
	}
	if at := c.hardSpaces.first; c.hardSpaces.count > 0 && c.Type != typeNumber && c.Type != typeTime {
		c.table.warnf(at.place, "%s in column %s has a no-break space, so it will not match the same words with a plain one: "+
			"mend the cell, or keep it with %s", brief(at.text), c.label, c.remedy(typeSymbol))
	}
	return nil
}

// isSymbol is a quick way to learn that a cell in a settled column is the symbol of its very text.
func (c *column) isSymbol(v value) bool {
	return v.origin == untyped && (c.Type == typeSymbol || c.Type == typeMixed && v.text != "" && v.text[0] > '9')
}

// term is the value of a cell in a settled column.
func (c *column) term(v value) sentence.Expr {
	text := cell.Trim(v.text)
	if v.origin != marked && c.Type != typeString { // a marked cell keeps its padding
		v.text = text
	}
	switch c.Type {
	case typeSymbol:
		return sentence.Symbol(v.text)
	case typeString:
		return sentence.String(v.text)
	}
	switch {
	case text == "" && c.Type != typeOneOf:
	case c.Type == typeOneOf:
		member, _ := c.member(text)
		return member
	case c.Type == typeNumber, c.Type == typeMixed && (v.origin == jsonNumber || v.origin == yamlNumber && !c.numbers.areVersions):
		if figure, ok := cell.ReadFigure(text); ok {
			if number, ok := figure.Value(c.table.markOf(v)); ok {
				return number
			}
		}
	case v.origin == marked && !c.asType:
	case c.Type == typeTime:
		if date, ok := cell.ReadDate(text); ok {
			return sentence.Symbol(date.Readings[c.dates.order])
		}
	case c.Type == typeMixed:
		if number, ok := cell.Whole(text); ok {
			return number
		}
	}
	return sentence.Symbol(v.text)
}

// member finds a cell among a oneOf's terms: by its spelling, or else by its value.
func (c *column) member(text string) (sentence.Expr, bool) {
	composed := sentence.Symbol(text).Text()
	i := slices.IndexFunc(c.OneOf, func(e sentence.Expr) bool { return e.Text() == composed })
	if number, ok := sentence.Number(text); i < 0 && ok {
		i = slices.IndexFunc(c.OneOf, number.Equal)
	}
	if i < 0 {
		return sentence.Expr{}, false
	}
	return c.OneOf[i], true
}

// brief quotes the start of some text for a message.
func brief(text string) string {
	const most = 80
	if runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\n' }), " ")); len(runes) > most {
		text = string(runes[:most]) + "…"
	} else if strings.Contains(text, "\n") {
		text = string(runes)
	}
	if strings.Contains(text, `"`) {
		return "`" + text + "`"
	}
	return `"` + text + `"`
}

var safeInShell = regexp.MustCompile(`^[\pL\pN_./,:=-][\pL\pN_./,:=#-]*$`)

// shellWord spells text as an argument.
func shellWord(text string) string {
	if safeInShell.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
