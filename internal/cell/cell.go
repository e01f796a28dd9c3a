// Package cell goes between terms and the text of one cell of a table.
//
// It knows how people spell numbers and dates, and how to write CSV that no spreadsheet runs.
// What depends on a cell's neighbours is package importer's.
package cell

import (
	"net"
	"net/netip"
	"regexp"
	"strings"
	"unicode"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Read returns the term for a cell that stands alone, as in a flag or a URL:
// a number if it is written as one in a sentence, and else a symbol. It is never parsed.
func Read(text string) sentence.Expr {
	text = Trim(text)
	if number, ok := sentence.Number(text); ok {
		return number
	}
	return sentence.Symbol(text)
}

// Whole reads a whole number as tenet prints it: 1001 or -3, but not 007.
func Whole(text string) (sentence.Expr, bool) {
	number, ok := sentence.Number(text)
	return number, ok && number.Text() == text && !strings.Contains(text, ".")
}

// Trim takes off the spaces round a cell, and the invisible marks that copying leaves there.
func Trim(text string) string {
	if text == "" || isGraphic(text[0]) && isGraphic(text[len(text)-1]) {
		return text
	}
	return trimEnds(text)
}

func trimEnds(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\u200b\u200e\u200f\u202a\u202c\u2060\ufeff", r)
	})
}

func isGraphic(b byte) bool { return b > ' ' && b <= '~' }

func isDigit(b byte) bool { return b-'0' <= 9 }

// IsPlainCode is a quick way to learn that a cell such as web01 is no number or date:
// it has a digit, starts with none, and has only ASCII letters and _ besides.
func IsPlainCode(text string) (hasDigit bool) {
	for i := range len(text) {
		switch b := text[i]; {
		case b|0x20 >= 'a' && b|0x20 <= 'z' || b == '_':
		case isDigit(b) && i > 0:
			hasDigit = true
		default:
			return false
		}
	}
	return hasDigit
}

// ScanName is a quick way to learn that a cell such as libc6-dev is no number, date or version: it is all
// visible ASCII, and starts with a small letter, though not as a month or v1 does.
func ScanName(text string) (isName, hasDigit bool) {
	if len(text) < 3 || text[0]-'a' > 'z'-'a' || text[0] == 'v' && isDigit(text[1]) || startsLikeMonth(text) {
		return false, false
	}
	var kinds byte
	for i := range len(text) {
		kinds |= byteKinds[text[i]]
	}
	return kinds&unusualByte == 0, kinds&digitByte != 0
}

const digitByte, unusualByte = 1, 2

var byteKinds = func() (kinds [256]byte) {
	for b := range kinds {
		if isDigit(byte(b)) {
			kinds[b] = digitByte
		} else if !isGraphic(byte(b)) {
			kinds[b] = unusualByte
		}
	}
	return kinds
}()

// HasDigit reports whether text holds a digit of any script.
func HasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

var (
	email   = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.\pL+$`)
	link    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://\S+$`)
	longID  = regexp.MustCompile(`^(?i:[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32,})$`)
	release = regexp.MustCompile(`^v?\d+(\.\d+)+(\S*)$`)
)

// IsAddress reports whether text is an IP address, with or without a port, or a network.
func IsAddress(text string) bool {
	_, address := netip.ParseAddr(text)
	_, network := netip.ParsePrefix(text)
	_, withPort := netip.ParseAddrPort(text)
	return address == nil || network == nil || withPort == nil
}

// IsVersion reports whether text starts as 1.2 or v1.2.3 does, and has no space.
func IsVersion(text string) bool {
	return len(text) > 2 && (isDigit(text[0]) || text[0] == 'v') && release.MatchString(text)
}

// Shape names the kind of data that text is shaped like, or is "" for what could be the name of a column.
func Shape(text string) string {
	_, isDate := ReadDate(text)
	_, isTime := sentence.ParseTime(text)
	figure, isFigure := ReadFigure(text)
	_, notHardware := net.ParseMAC(text)
	switch {
	case isDate || isTime:
		return "a date"
	case IsAddress(text) || notHardware == nil || link.MatchString(text):
		return "an address"
	case isFigure && !figure.IsMeasure():
		return "a number"
	case IsVersion(text):
		return "a version"
	case email.MatchString(text):
		return "an e-mail address"
	case longID.MatchString(text) || strings.HasPrefix(text, "arn:") || strings.HasPrefix(text, "urn:") || strings.HasPrefix(text, "pkg:") && strings.Contains(text, "/"):
		return "an id"
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		return "a truth value"
	case len(text) > 1 && text[0] == '/':
		return "a path"
	}
	return ""
}

// Alike reports whether two texts are names of one series: they differ only in their numbers, as web-1 and web-12 do,
// or are hosts of one domain.
func Alike(a, b string) bool {
	_, domain, _ := strings.Cut(a, ".")
	if _, other, _ := strings.Cut(b, "."); domain == other && strings.Contains(domain, ".") {
		return true
	}
	for a != "" && b != "" {
		switch {
		case isDigit(a[0]) && isDigit(b[0]):
			a, b = strings.TrimLeft(a, "0123456789"), strings.TrimLeft(b, "0123456789")
		case a[0] == b[0]:
			a, b = a[1:], b[1:]
		default:
			return false
		}
	}
	return a == b
}
