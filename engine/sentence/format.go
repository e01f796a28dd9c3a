package sentence

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// FormatWidth is the column past which Format breaks a line, where it can.
const FormatWidth = 120

// Format lays out the text of a file. It sets the spaces and the indentation, and breaks long lines. It keeps
// the comments, the line breaks and their style, and the spelling of each term. It fails with an *Error.
func Format(text string) (string, error) {
	firstLine, _, _ := strings.Cut(text, "\n")
	windows := strings.HasSuffix(firstLine, "\r") && firstLine != text
	p := parser{text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), line: 1}
	var f formatter
	for p.at < len(p.text) {
		// Each sentence is parsed first, so the scanner need not look for errors.
		s := scanner{text: p.text, at: p.at}
		e, err := p.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		if err == nil && e.kind != KindList { // a table would parse, and be spoilt
			return "", e.Errorf(Syntax, "%s stands outside any sentence: put it in parentheses, or start a comment with ;", e.Brief())
		}
		s.text = p.text[:p.at]
		for _, piece := range s.pieces() {
			f.place(piece, 0, len(f.out) > 0)
		}
	}
	if len(f.out) > 0 {
		f.out = append(f.out, '\n')
	}
	if windows {
		return string(bytes.ReplaceAll(f.out, []byte("\n"), []byte("\r\n"))), nil
	}
	return string(f.out), nil
}

// piece is a term, a comment or a list, as it was written.
type piece struct {
	text   string // for a list, its opening bracket
	inside []piece
	gap    string // the space before it
	width  int    // on one line; 0 if it has a line break or a comment inside
}

func (p *piece) isComment() bool { return p.text[0] == ';' }
func (p *piece) isList() bool    { return p.text == "(" || p.text == "[" }

// scanner reads text that has been parsed without an error.
type scanner struct {
	text string
	at   int
}

// pieces reads up to and past a closing bracket, or to the end.
func (s *scanner) pieces() []piece {
	var all []piece
	for {
		rest := strings.TrimLeftFunc(s.text[s.at:], isSpace)
		gap := s.text[s.at : len(s.text)-len(rest)]
		s.at += len(gap)
		if rest == "" {
			return all
		}
		if rest[0] == ')' || rest[0] == ']' {
			s.at++
			return all
		}
		all = append(all, s.piece(gap, rest))
	}
}

func (s *scanner) piece(gap, rest string) piece {
	n, _ := bareLength(rest)
	switch {
	case rest[0] == '(' || rest[0] == '[':
		s.at++
		p := piece{text: rest[:1], gap: gap, inside: s.pieces()}
		p.width = max(len(p.inside), 1) + 1
		for i, item := range p.inside {
			if item.width == 0 || i > 0 && strings.Contains(item.gap, "\n") {
				p.width = 0
				break
			}
			p.width += item.width
		}
		return p
	case rest[0] == ';':
		comment, _, _ := strings.Cut(rest, "\n")
		s.at += len(comment)
		return piece{text: strings.TrimRight(comment, " \t"), gap: gap}
	case rest[0] == '"' || rest[0] == '|':
		n = closingQuote(rest) + 1
	case strings.HasPrefix(rest, "?|"):
		n = closingQuote(rest[1:]) + 2
	}
	s.at += n
	if strings.Contains(rest[:n], "\n") {
		return piece{text: rest[:n], gap: gap}
	}
	return piece{text: rest[:n], gap: gap, width: utf8.RuneCountInString(rest[:n])}
}

type formatter struct {
	out    []byte
	column int
}

func (f *formatter) write(text string) {
	f.out = append(f.out, text...)
	if i := strings.LastIndexByte(text, '\n'); i >= 0 {
		f.column, text = 0, text[i+1:]
	}
	f.column += utf8.RuneCountInString(text)
}

// place writes the gap before a piece, then the piece. A new line starts at indent.
func (f *formatter) place(p piece, indent int, mayBreak bool) {
	breaks := min(strings.Count(p.gap, "\n"), 2)
	if breaks == 0 && mayBreak && p.width > 0 && f.column+1+p.width > FormatWidth {
		breaks = 1
	}
	switch {
	case len(f.out) == 0:
	case breaks > 0:
		f.write(strings.Repeat("\n", breaks) + strings.Repeat(" ", indent))
	case p.isComment(): // its author may have lined it up with others
		f.write(strings.Repeat(" ", max(1, strings.Count(p.gap, " "))))
	default:
		f.write(" ")
	}
	f.piece(p)
}

func (f *formatter) piece(p piece) {
	start := f.column
	f.write(p.text)
	if !p.isList() {
		return
	}
	// A list that is too long for its line gives a line to each list inside it.
	spread := p.width > 0 && start+p.width > FormatWidth
	indent, word := start+1, ""
	for i, item := range p.inside {
		if i == 0 && !item.isComment() {
			if p.text == "(" && !item.isList() {
				indent, word = start+2, item.text
			}
			f.piece(item)
			continue
		}
		wraps, first := wrapsSentence(word), i == 1 && word != ""
		if spread && item.isList() && (!first || wraps && len(p.inside) == 2) {
			item.gap = "\n"
		}
		if first && !wraps && !item.isComment() && !strings.Contains(item.gap, "\n") {
			indent = f.column + 1
		}
		f.place(item, indent, !first)
	}
	if n := len(p.inside); n > 0 && p.inside[n-1].isComment() {
		f.write("\n" + strings.Repeat(" ", start))
	}
	if p.text == "(" {
		f.write(")")
	} else {
		f.write("]")
	}
}

// wrapsSentence is true of the forms whose contents are indented a little, and not lined up under the first.
func wrapsSentence(word string) bool {
	return word == "exceptWhen" || word == "ist" || strings.Contains(word, "/") && word != "/"
}
