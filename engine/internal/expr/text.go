package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// cell makes a term of text as a load does, so that the two join: a number if it is a plain whole one, else a symbol.
func cell(text string) Value {
	if n, ok := sentence.Number(text); ok && n.Text() == text && !strings.Contains(text, ".") {
		return Of(n)
	}
	symbol := sentence.Symbol(text)
	if len(symbol.Text()) > sentence.MaxTermBytes {
		return tooLong()
	}
	return Of(symbol)
}

func tooLong() Value {
	return bad(fault(TooLong, fmt.Sprintf("a result is longer than %d bytes", sentence.MaxTermBytes),
		"keep the parts in facts of their own, or cut them with (substring TEXT 1 LENGTH)"))
}

// composed is an operand's text with its accents as a symbol has them, so that a string matches a symbol that looks the same.
func (v Value) composed() string {
	if v.term.Kind() == sentence.KindString {
		return sentence.Symbol(v.text()).Text()
	}
	return v.text()
}

func mapText(change func(string) string) func([]Value) Value {
	return func(x []Value) Value { return cell(change(x[0].text())) }
}

func testText(holds func(text, other string) bool) func([]Value) Value {
	return func(x []Value) Value { return truth(holds(x[0].composed(), x[1].composed())) }
}

func concat(parts []Value) Value {
	var joined strings.Builder
	for _, part := range parts {
		if joined.Len()+len(part.text()) > sentence.MaxTermBytes {
			return tooLong()
		}
		joined.WriteString(part.text())
	}
	return cell(joined.String())
}

func replace(x []Value) Value {
	text, old, with := x[0].composed(), x[1].composed(), x[2].text()
	if old == "" {
		return cell(text)
	}
	if len(text)+strings.Count(text, old)*(len(with)-len(old)) > sentence.MaxTermBytes {
		return tooLong()
	}
	return cell(strings.ReplaceAll(text, old, with))
}

func length(x []Value) Value { return Of(sentence.Int(int64(utf8.RuneCountInString(x[0].composed())))) }

func substring(x []Value) Value {
	text := x[0].composed()
	text = text[offset(text, x[1].integer()-1):]
	if len(x) == 3 {
		text = text[:offset(text, x[2].integer())]
	}
	return cell(text)
}

// offset is how many bytes the first n characters take.
func offset(text string, n int) int {
	for i := range text {
		if n == 0 {
			return i
		}
		n--
	}
	return len(text)
}

func field(x []Value) Value {
	n := x[2].integer()
	for part := range strings.SplitSeq(x[0].composed(), x[1].composed()) {
		n--
		if n == 0 {
			return cell(part)
		}
	}
	return Value{}
}

// glob goes back only to the last star, since an earlier one could match nothing that this one cannot.
func glob(text, pattern string) bool {
	var afterStar, retry string
	starred := false
	for text != "" {
		_, size := utf8.DecodeRuneInString(text)
		switch {
		case strings.HasPrefix(pattern, "*"):
			pattern = pattern[1:]
			starred, afterStar, retry = true, pattern, text
		case strings.HasPrefix(pattern, "?"):
			text, pattern = text[size:], pattern[1:]
		case strings.HasPrefix(pattern, text[:size]):
			text, pattern = text[size:], pattern[size:]
		case starred:
			retry = retry[offset(retry, 1):]
			text, pattern = retry, afterStar
		default:
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}
