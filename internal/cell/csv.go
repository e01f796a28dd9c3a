package cell

import (
	"regexp"
	"strings"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// A spreadsheet runs a cell that starts with one of these, spaces and quotes aside.
const formulaStart = `[ "]*[=+\-@＝＋－＠]`

var (
	formula = regexp.MustCompile(`^(` + formulaStart + `| *[\t\r\n])`)
	// Where ; separates cells, a spreadsheet ignores our quotes, and starts a cell after each of these.
	innerFormula = regexp.MustCompile(`([;\t\r\n])('*` + formulaStart + `)`)
	innerGuard   = regexp.MustCompile(`([;\t\r\n])'('*` + formulaStart + `)`)
)

// Text returns a term as a cell. An apostrophe goes before text that a spreadsheet would run as a
// formula, or that would load as a number or another date. Text that a load would trim goes between bars as well. Unguard takes them off again.
func Text(term sentence.Expr) string {
	text := term.Text()
	if term.Kind() == sentence.KindNumber {
		return text
	}
	guarded := text
	if strings.ContainsAny(text, ";\t\r\n") {
		guarded = innerFormula.ReplaceAllString(text, "$1'$2")
	}
	if Trim(text) != text {
		return "'|" + guarded + "|"
	}
	if needsGuard(text) {
		return "'" + guarded
	}
	return guarded
}

// Unguard undoes Text. It reports whether the cell was marked as text.
func Unguard(cell string) (text string, marked bool) {
	if !strings.Contains(cell, "'") {
		return cell, false
	}
	text = innerGuard.ReplaceAllString(cell, "$1$2")
	if text[0] == '\'' && isBarred(text[1:]) {
		return text[2 : len(text)-1], true
	}
	if text[0] == '\'' && needsGuard(text) {
		return text[1:], true
	}
	return text, false
}

// needsGuard looks past apostrophes, so that text which starts with its own is told from guarded text.
func needsGuard(text string) bool {
	quoted := strings.HasPrefix(text, "'")
	text = strings.TrimLeft(text, "'")
	if figure, ok := ReadFigure(text); ok && !figure.IsCode() && figure.Unit == "" && !figure.Odd && bare.MatchString(figure.Digits) {
		return true
	}
	if date, ok := ReadDate(text); ok && date.Readings != [3]string{} && date.Readings[DayFirst] != text {
		return true
	}
	return formula.MatchString(text) || quoted && isBarred(text)
}

// isBarred reports whether text is padded text between bars.
func isBarred(text string) bool {
	last := len(text) - 1
	return last > 1 && text[0] == '|' && text[last] == '|' && Trim(text[1:last]) != text[1:last]
}

// AppendRow appends one line of CSV. The cells are made by Text, or are the program's own words.
// It quotes more than encoding/csv would, so that no reader takes a cell's ; or | for the delimiter.
func AppendRow(b []byte, cells ...string) []byte {
	for i, cell := range cells {
		if i > 0 {
			b = append(b, ',')
		}
		if strings.ContainsAny(cell, ",;|\"\t\r\n") || strings.HasPrefix(cell, " ") || cell == "" && len(cells) == 1 {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		b = append(b, cell...)
	}
	return append(b, '\n')
}
