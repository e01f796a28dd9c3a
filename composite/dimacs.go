package composite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxDIMACSBytes bounds the text of a Horn program.
const MaxDIMACSBytes = 64 << 20

// ReadDIMACS reads a Horn program in DIMACS CNF, where a comment such as
//
//	c var 12 (installed libc6)
//
// names a variable. A refusal is a *sentence.Error that gives the line.
func ReadDIMACS(r io.Reader) (*Horn, error) {
	limited := &io.LimitedReader{R: r, N: MaxDIMACSBytes + 1}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 2*MaxDIMACSBytes)
	d := dimacs{horn: &Horn{Names: map[int]sentence.Expr{}}, named: map[int]int{}}
	var err error
	// A line holding "%" ends the files of the SATLIB collection.
	for err == nil && lines.Scan() && strings.TrimSpace(lines.Text()) != "%" {
		d.line++
		err = d.readLine(strings.TrimSpace(lines.Text()))
	}
	switch {
	case limited.N == 0:
		return nil, refuse(sentence.Limit, "the program is longer than %d MiB: split it and join the parts", MaxDIMACSBytes>>20)
	case err != nil:
		return nil, err
	case lines.Err() != nil:
		return nil, fmt.Errorf("read DIMACS: %w", lines.Err())
	}
	if err := d.finish(); err != nil {
		return nil, err
	}
	return d.horn, nil
}

type dimacs struct {
	horn *Horn
	line int
	// From the problem line, once it has been read.
	header, variables, clauses int
	named                      map[int]int // the line that named each variable
	literals                   int
	// The clause being read, which may span lines.
	clause Clause
	open   bool
}

func (d *dimacs) refuse(code sentence.Code, format string, args ...any) error {
	return &sentence.Error{Code: code, Message: fmt.Sprintf(format, args...), Line: max(d.line, 1), Column: 1}
}

func (d *dimacs) readLine(line string) error {
	switch {
	case line == "":
		return nil
	case line[0] == 'c':
		return d.readComment(line)
	case line[0] == 'p':
		return d.readHeader(line)
	case d.header == 0:
		return d.refuse(sentence.Syntax, `found %.40q before the problem line: begin with "p cnf VARIABLES CLAUSES", and start comments with "c"`, line)
	}
	for field := range strings.FieldsSeq(line) {
		if err := d.readLiteral(field); err != nil {
			return err
		}
	}
	return nil
}

func (d *dimacs) readHeader(line string) error {
	if d.header != 0 {
		return d.refuse(sentence.Syntax, "a second problem line, after the one on line %d: keep one program in a file", d.header)
	}
	if fields := strings.Fields(line); len(fields) == 4 && fields[0] == "p" && fields[1] == "cnf" {
		variables, err1 := strconv.Atoi(fields[2])
		clauses, err2 := strconv.Atoi(fields[3])
		if err1 == nil && err2 == nil && variables >= 0 && clauses >= 0 {
			d.header, d.variables, d.clauses = d.line, variables, clauses
			return nil
		}
	}
	return d.refuse(sentence.Syntax, `found %.40q: the problem line must be "p cnf VARIABLES CLAUSES"`, line)
}

func (d *dimacs) readComment(line string) error {
	c, rest := cutField(line)
	keyword, rest := cutField(rest)
	digits, text := cutField(rest)
	number, notNumber := strconv.Atoi(digits)
	if isName := c == "c" && keyword == "var" && notNumber == nil; !isName {
		return nil
	}
	literal, err := sentence.Parse(text)
	if refusal, ok := errors.AsType[*sentence.Error](err); ok {
		return d.refuse(refusal.Code, "the name of variable %d: %s", number, refusal.Message)
	}
	switch earlier, again := d.horn.Names[number]; {
	case number < 1:
		return d.refuse(sentence.Malformed, "variable %d cannot be named: variables are numbered from 1", number)
	case !isGroundLiteral(literal):
		return d.refuse(sentence.Malformed, "variable %d is named %.60s: a name is a literal with no variables, such as (installed libc6)", number, text)
	case again && !earlier.Equal(literal):
		return d.refuse(sentence.Malformed, "variable %d is already named %s on line %d: give it one name", number, earlier, d.named[number])
	}
	d.horn.Names[number], d.named[number] = literal, d.line
	return d.grow()
}

func cutField(s string) (field, rest string) {
	if i := strings.IndexAny(s, " \t"); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

func isGroundLiteral(e sentence.Expr) bool {
	for e.Head() == "not" && len(e.Items()) == 2 {
		e = e.Items()[1]
	}
	return e.Head() != "" && e.Head() != "not" && e.IsGround() && !slices.ContainsFunc(e.Items(), func(term sentence.Expr) bool {
		return term.Kind() == sentence.KindList || term.Kind() == sentence.KindVector
	})
}

func (d *dimacs) readLiteral(field string) error {
	literal, err := strconv.Atoi(field)
	switch {
	case err != nil:
		return d.refuse(sentence.Syntax, `found %.40q in a clause: a clause is whole numbers ending in 0, and a comment has a line of its own that starts with "c"`, field)
	case literal > d.variables || literal < -d.variables:
		return d.refuse(sentence.Malformed, "literal %d is beyond the %d variables that line %d declares: correct one of them", literal, d.variables, d.header)
	case literal == 0:
		d.horn.Clauses, d.clause = append(d.horn.Clauses, d.clause), Clause{}
	case literal < 0:
		d.clause.If = append(d.clause.If, -literal)
	case d.clause.Then != False && d.clause.Then != literal:
		return d.refuse(sentence.NotHorn, "clause %d has two positive literals, %s and %s: a Horn clause has at most one",
			len(d.horn.Clauses)+1, d.describe(d.clause.Then), d.describe(literal))
	default:
		d.clause.Then = literal
	}
	if d.open = literal != 0; literal > 0 {
		return nil
	}
	return d.grow()
}

func (d *dimacs) grow() error {
	if d.literals++; d.literals > MaxLiterals {
		return d.refuse(sentence.Limit, "the program has more than %d literals: split it and join the parts", MaxLiterals)
	}
	return nil
}

func (d *dimacs) describe(number int) string {
	if literal, ok := d.horn.Names[number]; ok {
		return fmt.Sprintf("%d %s", number, literal)
	}
	return strconv.Itoa(number)
}

// finish holds the text to its problem line, which is how a file that was cut short shows.
func (d *dimacs) finish() error {
	switch {
	case d.header == 0:
		return d.refuse(sentence.Syntax, `there is no problem line: begin with "p cnf VARIABLES CLAUSES"`)
	case d.open:
		return d.refuse(sentence.Syntax, "the last clause does not end in 0: is the file cut short?")
	case len(d.horn.Clauses) != d.clauses:
		return d.refuse(sentence.Malformed, "line %d declares %d clauses and there are %d: correct it, unless the file is cut short", d.header, d.clauses, len(d.horn.Clauses))
	}
	beyond := 0
	for number := range d.named {
		beyond = max(beyond, number)
	}
	if beyond > d.variables {
		d.line = d.named[beyond]
		return d.refuse(sentence.Malformed, "variable %d is beyond the %d that line %d declares: correct one of them", beyond, d.variables, d.header)
	}
	return nil
}
