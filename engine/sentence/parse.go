package sentence

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits of what is read. Past one, the refusal has the code Limit.
const (
	MaxDepth         = 100      // lists inside lists
	MaxDigits        = 100      // digits in a number
	MaxTermBytes     = 64 << 10 // a symbol, a string or a variable's name
	MaxSentenceBytes = 4 << 20  // one top-level expression
)

// Parse reads the one expression in text. The result shares text's memory.
func Parse(text string) (Expr, error) {
	p := parser{text: text, line: 1}
	e, err := p.next()
	if errors.Is(err, io.EOF) {
		return Expr{}, p.here().Errorf(Syntax, "there is no sentence here: write one such as (down Db)")
	}
	if err != nil {
		return Expr{}, err
	}
	switch extra, err := p.next(); {
	case err == nil:
		return Expr{}, extra.Errorf(Syntax, "only one sentence is wanted here, and a second follows: check the parentheses, or join goals with (and …)")
	case !errors.Is(err, io.EOF):
		return Expr{}, err
	}
	return e, nil
}

// ParseAll reads every expression in text. The results share text's memory.
func ParseAll(text string) ([]Expr, error) {
	p := parser{text: text, line: 1}
	var all []Expr
	for {
		e, err := p.next()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
}

// errShort says that the text stops partway and that more of it is to come.
var errShort = errors.New("more text is needed")

type parser struct {
	text    string
	partial bool // more text follows
	at      int
	line    int
	margin  int  // at - margin is the number of characters before at on its line
	start   Expr // the place of the top-level expression being read
	limit   int  // the offset that it must end by
	pointed bool // it has a number such as 2.0
}

func (p *parser) here() Expr {
	return Expr{line: int32(p.line), column: int32(p.at - p.margin + 1)}
}

// next reads a top-level expression. After errShort the parser stands where it can resume.
func (p *parser) next() (Expr, error) {
	if err := p.skipSpace(); err != nil {
		return Expr{}, err
	}
	if p.at == len(p.text) {
		return Expr{}, io.EOF
	}
	at, line, margin := p.at, p.line, p.margin
	p.start, p.limit, p.pointed = p.here(), p.at+MaxSentenceBytes, false
	e, err := p.expr(0)
	if p.pointed {
		e.dropPoints(false)
	}
	if err != nil {
		p.at, p.line, p.margin = at, line, margin
	}
	return e, err
}

func (p *parser) tooLong() error {
	return p.start.Errorf(Limit, "this sentence is longer than %d bytes: look for a missing ) or quote, or split it", MaxSentenceBytes)
}

// skipSpace stops at a token, or at the end of the last text.
func (p *parser) skipSpace() error {
	for p.at < len(p.text) {
		switch c := p.text[p.at]; {
		case c == ' ':
			p.at++
		case plain[c] || c == '(' || c == ')':
			return nil
		case c == ';':
			n := strings.IndexAny(p.text[p.at:], "\r\n")
			if n < 0 && p.partial {
				return errShort
			}
			if n < 0 {
				n = len(p.text) - p.at
			}
			p.at += n
		default:
			r, size := utf8.DecodeRuneInString(p.text[p.at:])
			if !isSpace(r) {
				return nil
			}
			if r == '\r' && p.partial && p.at+1 == len(p.text) {
				return errShort
			}
			p.step(r, size)
		}
	}
	if p.partial {
		return errShort
	}
	return nil
}

// step passes one character, counting LF, CRLF and a lone CR as one line break each.
func (p *parser) step(r rune, size int) {
	p.at += size
	p.margin += size - 1
	if r == '\n' || (r == '\r' && !strings.HasPrefix(p.text[p.at:], "\n")) {
		p.line++
		p.margin = p.at
	}
}

func (p *parser) expr(depth int) (Expr, error) {
	switch c := p.text[p.at]; c {
	case '(':
		return p.list(KindList, ')', depth)
	case '[':
		return p.list(KindVector, ']', depth)
	case ')', ']':
		return Expr{}, p.here().Errorf(Syntax, "this %c closes nothing: remove it, or look for a missing opening bracket before it", c)
	}
	e, err := p.term()
	if err != nil {
		return Expr{}, err
	}
	if len(e.text) > MaxTermBytes {
		return Expr{}, e.termTooLong()
	}
	return e, p.endOfTerm()
}

func (e Expr) termTooLong() error {
	return e.Errorf(Limit, "this term is %d bytes long and the limit is %d: look for a missing quote, or state a name for the text instead", len(e.text), MaxTermBytes)
}

func (e Expr) tooDeep() error {
	return e.Errorf(Limit, "lists are nested more than %d deep: look for missing closing parentheses, or split the rule", MaxDepth)
}

func (p *parser) list(kind Kind, closer byte, depth int) (Expr, error) {
	e, opener := p.here(), p.text[p.at]
	items := make([]Expr, 0, 4) // on the stack
	if depth >= MaxDepth {
		return Expr{}, e.tooDeep()
	}
	for p.at++; ; {
		if err := p.skipSpace(); err != nil {
			return Expr{}, err
		}
		switch {
		case p.at >= p.limit:
			return Expr{}, p.tooLong()
		case p.at == len(p.text):
			return Expr{}, e.Errorf(Syntax, "this %c is never closed: add the missing %c", opener, closer)
		case p.text[p.at] == closer:
			p.at++
			e.kind, e.items = kind, make([]Expr, len(items))
			copy(e.items, items)
			return e, nil
		case p.text[p.at] == ')' || p.text[p.at] == ']':
			return Expr{}, p.here().Errorf(Syntax, "found %c, but the %c at %d:%d is still open: close it with %c", p.text[p.at], opener, e.line, e.column, closer)
		}
		item, err := p.expr(depth + 1)
		if err != nil {
			return Expr{}, err
		}
		items = append(items, item)
	}
}

func (p *parser) term() (Expr, error) {
	e, rest := p.here(), p.text[p.at:]
	switch {
	case rest[0] == '"':
		return p.quoted(e, KindString)
	case rest[0] == '|':
		return p.quoted(e, KindSymbol)
	case strings.HasPrefix(rest, "?|"):
		p.at++
		return p.quoted(e, KindVariable)
	}
	n, continuing := bareLength(rest)
	if n == len(rest) && p.partial {
		return Expr{}, errShort
	}
	p.at += n
	p.margin += continuing
	e.kind, e.text = KindSymbol, rest[:n]
	switch {
	case e.text == "?":
		return Expr{}, e.Errorf(Syntax, "a variable needs a name, as in ?x; for the symbol write |?|")
	case rest[0] == '?':
		e.kind, e.text = KindVariable, e.text[1:]
	case numeric(e.text):
		number, ok := Number(e.text)
		if !ok {
			return Expr{}, e.Errorf(Limit, "this number has more than %d digits: round it, or put it between bars to make it a symbol", MaxDigits)
		}
		e.pointed = strings.Contains(e.text, ".") && !strings.Contains(number.text, ".")
		e.kind, e.text, p.pointed = KindNumber, number.text, p.pointed || e.pointed
	case continuing > 0:
		e.text = compose(e.text)
	default:
		e.blank = e.text == "_"
	}
	return e, nil
}

// endOfTerm refuses whatever touches a term, other than space, a bracket or a comment.
func (p *parser) endOfTerm() error {
	if p.at == len(p.text) {
		if p.partial {
			return errShort
		}
		return nil
	}
	switch p.text[p.at] {
	case ' ', '(', ')', '[', ']', ';':
		return nil
	}
	switch r, size := utf8.DecodeRuneInString(p.text[p.at:]); {
	case isSpace(r):
		return nil
	case isInvalid(r, size):
		return p.notUTF8()
	case r == 0:
		return p.here().Errorf(Syntax, "found a NUL byte, so this is binary data or UTF-16 without a byte order mark: save it as UTF-8 text")
	case isCurlyQuote(r):
		return p.here().Errorf(Syntax, `found the curly quote %c, which word processors put in: write a straight " round a string, or | round a symbol`, r)
	case isHidden(r):
		return p.here().Errorf(Syntax, "found the invisible character %U: delete it, or put the symbol between bars", r)
	default:
		return p.here().Errorf(Syntax, `%q touches the term before it: add a space, or put the whole symbol between bars, writing \| for a bar inside`, r)
	}
}

func (p *parser) notUTF8() error {
	return p.here().Errorf(Syntax, "the byte 0x%02X is not valid UTF-8: save the text with the UTF-8 encoding", p.text[p.at])
}

// closingQuote is the offset of the quote that ends what text[0] opens, or -1.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case text[0]:
			return i
		case '\\':
			i++
		}
	}
	return -1
}

func (p *parser) quoted(e Expr, kind Kind) (Expr, error) {
	quote, n := p.text[p.at], closingQuote(p.text[p.at:])
	if n < 0 && p.partial {
		return Expr{}, errShort
	}
	if n < 0 {
		return Expr{}, e.Errorf(Syntax, "this %c is never closed: add a straight %c where the text ends", quote, quote)
	}
	end := p.at + n
	p.at++
	var decoded []byte // what comes before from, once it differs from the text
	from := p.at
	for p.at < end {
		switch r, size := utf8.DecodeRuneInString(p.text[p.at:]); {
		case isInvalid(r, size):
			return Expr{}, p.notUTF8()
		case r == '\\':
			var err error
			if decoded, err = p.escape(append(decoded, p.text[from:p.at]...), end); err != nil {
				return Expr{}, err
			}
			from = p.at
		case r == '\r':
			// A line break is one LF, however the file was saved.
			decoded = append(decoded, p.text[from:p.at]...)
			if p.text[p.at+1] != '\n' {
				decoded = append(decoded, '\n')
			}
			p.step(r, size)
			from = p.at
		default:
			p.step(r, size)
		}
	}
	p.at++
	e.kind, e.text = kind, p.text[from:end]
	if decoded != nil {
		e.text = string(decoded) + e.text
	}
	if kind == KindSymbol {
		e.text = compose(e.text)
	}
	return e, nil
}

func (p *parser) escape(decoded []byte, end int) ([]byte, error) {
	switch c := p.text[p.at+1]; c {
	case '"', '|':
		p.at += 2
		return append(decoded, c), nil
	case '\\', 'n', 'r', 't', 'x', 'u', 'U':
		if r, multibyte, tail, err := strconv.UnquoteChar(p.text[p.at:end], 0); err == nil {
			p.at = end - len(tail)
			if multibyte {
				return utf8.AppendRune(decoded, r), nil
			}
			return append(decoded, byte(r)), nil
		}
	}
	return nil, p.here().Errorf(Syntax, `this backslash starts no escape: write \\ for a backslash, or one of \" \| \n \r \t \xHH \uHHHH \UHHHHHHHH`)
}
