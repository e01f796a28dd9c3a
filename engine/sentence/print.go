package sentence

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// String prints e on one line that is safe for a terminal and reads back as e.
func (e Expr) String() string {
	if e.kind == KindNumber && !e.pointed || (e.kind == KindSymbol && readsAsSymbol(e.text)) {
		return e.text
	}
	var buffer [128]byte
	return string(e.Append(buffer[:0]))
}

// Brief prints e for a message, cut short if it is long.
func (e Expr) Brief() string {
	const most = 80
	text := e.String()
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	if text == "" {
		return "nothing"
	}
	return text
}

// AppendText implements encoding.TextAppender. It never fails.
func (e Expr) AppendText(b []byte) ([]byte, error) { return e.Append(b), nil }

// Append appends to b what String returns.
func (e Expr) Append(b []byte) []byte {
	switch e.kind {
	case KindSymbol:
		if e.blank || readsAsSymbol(e.text) {
			return append(b, e.text...)
		}
		return appendQuoted(b, e.text, '|')
	case KindString:
		return appendQuoted(b, e.text, '"')
	case KindNumber:
		if b = append(b, e.text...); e.pointed {
			return append(b, ".0"...)
		}
		return b
	case KindVariable:
		if b = append(b, '?'); isBare(e.text) {
			return append(b, e.text...)
		}
		return appendQuoted(b, e.text, '|')
	case KindList, KindVector:
		brackets := "()"
		if e.kind == KindVector {
			brackets = "[]"
		}
		b = append(b, brackets[0])
		for i := range e.items {
			if i > 0 {
				b = append(b, ' ')
			}
			b = e.items[i].Append(b)
		}
		return append(b, brackets[1])
	case None:
	}
	return b
}

func isBare(name string) bool {
	n, _ := bareLength(name)
	return n > 0 && n == len(name)
}

func readsAsSymbol(name string) bool {
	return isBare(name) && name[0] != '?' && name != "_" && !numeric(name)
}

func appendQuoted(b []byte, text string, quote byte) []byte {
	b = append(b, quote)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == rune(quote) || r == '\\':
			b = append(b, '\\', text[0])
		case r == '\n':
			b = append(b, `\n`...)
		case r == '\r':
			b = append(b, `\r`...)
		case r == '\t':
			b = append(b, `\t`...)
		case isInvalid(r, size):
			b = fmt.Appendf(b, `\x%02x`, text[0])
		case !isHidden(r):
			b = append(b, text[:size]...)
		case r > 0xffff:
			b = fmt.Appendf(b, `\U%08x`, r)
		default:
			b = fmt.Appendf(b, `\u%04x`, r)
		}
		text = text[size:]
	}
	return append(b, quote)
}
