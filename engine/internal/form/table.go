package form

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/nearest"
)

// Table is what a set/table declares.
type Table struct {
	Predicate string   `json:"predicate"`
	Columns   []Column `json:"columns"`
}

// Column names and types one position of a Table.
type Column struct {
	Name string `json:"name"`
	// Type is "symbol", "string", "number", "time" or "oneOf".
	Type  string          `json:"type"`
	OneOf []sentence.Expr `json:"one_of,omitempty"`
}

const (
	symbolColumn = "symbol"
	stringColumn = "string"
	numberColumn = "number"
	timeColumn   = "time"
	oneOfColumn  = "oneOf"
)

func checkedTable(e sentence.Expr) (*Rule, error) {
	args := e.Items()[1:]
	if len(args) < 2 || args[0].Kind() != sentence.KindSymbol || args[0].Text() == "" {
		return nil, usage(e, "(set/table PREDICATE [NAME TYPE]…)")
	}
	t := &Table{Predicate: args[0].Text()}
	if vocab.Reserved(t.Predicate) || vocab.Builtin(t.Predicate) {
		return nil, malformed(args[0], "%s is built in, and cannot be a table: give your own predicate another name", args[0].Brief())
	}
	if len(args)-1 > MaxTerms {
		return nil, e.Errorf(sentence.Limit, "this table has %d columns and the limit is %d: split it into tables that share a key", len(args)-1, MaxTerms)
	}
	for _, arg := range args[1:] {
		c, err := column(arg)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(t.Columns, func(other Column) bool { return strings.EqualFold(c.Name, other.Name) }) {
			return nil, malformed(arg, "two columns are named %s, if letter case is left aside: rename one", arg.Items()[0].Brief())
		}
		t.Columns = append(t.Columns, c)
	}
	return &Rule{Mode: Inert, Body: Goal{Kind: And}, Table: t, Written: e, Key: e.String()}, nil
}

func column(e sentence.Expr) (Column, error) {
	items := e.Items()
	if e.Kind() != sentence.KindVector || len(items) != 2 || !isConstant(items[0]) {
		return Column{}, usage(e, "[NAME TYPE] for a column, as in [id symbol]")
	}
	c, kind := Column{Name: sentence.Symbol(items[0].Text()).Text()}, items[1]
	switch {
	case kind.Head() == oneOfColumn:
		c.Type, c.OneOf = oneOfColumn, barred(kind).Items()[1:]
		if len(c.OneOf) == 0 || slices.ContainsFunc(c.OneOf, func(term sentence.Expr) bool { return !isConstant(term) }) {
			return Column{}, usage(kind, "(oneOf TERM…), with one term or more")
		}
	case kind.Kind() == sentence.KindSymbol && slices.Contains([]string{symbolColumn, stringColumn, numberColumn, timeColumn}, kind.Text()):
		c.Type = kind.Text()
	default:
		return Column{}, malformed(kind, "%s is no type of column: write symbol, string, number, time or (oneOf TERM…)", kind.Brief())
	}
	return c, nil
}

func isConstant(e sentence.Expr) bool {
	return e.Kind() == sentence.KindSymbol || e.Kind() == sentence.KindString || e.Kind() == sentence.KindNumber
}

// Misfit says why a literal of the table's predicate with these terms does not fit, and what to write. It is "" if it fits.
// A variable fits any column.
func (t *Table) Misfit(args []sentence.Expr) string {
	if len(args) != len(t.Columns) {
		names := make([]sentence.Expr, len(t.Columns))
		for i, c := range t.Columns {
			names[i] = sentence.Symbol(c.Name)
		}
		return fmt.Sprintf("it has %d terms, and the table has the columns %s: give a term for each, or in a goal ?_ for any term", len(args), sentence.Vector(names...))
	}
	for i := range t.Columns {
		if c := &t.Columns[i]; !isVariable(args[i]) && !c.Fits(args[i]) {
			return fmt.Sprintf("its column %s takes %s", sentence.Symbol(c.Name), c.advice(args[i]))
		}
	}
	return ""
}

// Excluded lists the literals that a rule rules out by a different with a constant: for
// (and (staff ?u ?s) (different ?s suspended)), it is (staff ?u suspended). They too must fit their tables.
func (r *Rule) Excluded() (all []Literal) {
	for ; r != nil; r = r.Inner {
		all = r.Body.excluded(all)
	}
	return all
}

func (g *Goal) excluded(all []Literal) []Literal {
	for i := range g.Goals {
		all = g.Goals[i].excluded(all)
		terms := g.Goals[i].Terms
		if g.Kind != And || g.Goals[i].Kind != Different {
			continue
		}
		for _, other := range g.Goals {
			for column, arg := range other.Literal.Args {
				for _, term := range terms {
					if isConstant(term) && isVariable(arg) && slices.ContainsFunc(terms, arg.Equal) {
						l := other.Literal
						l.Args = slices.Replace(slices.Clone(l.Args), column, column+1, term)
						all = append(all, l)
					}
				}
			}
		}
	}
	return all
}

// Fits reports whether the column takes a term.
func (c *Column) Fits(term sentence.Expr) bool {
	switch c.Type {
	case symbolColumn:
		return term.Kind() == sentence.KindSymbol
	case stringColumn:
		return term.Kind() == sentence.KindString
	case numberColumn:
		return term.Kind() == sentence.KindNumber
	case timeColumn:
		_, isTime := sentence.ParseTime(term.Text())
		return isTime && term.Kind() == sentence.KindSymbol
	}
	return slices.ContainsFunc(c.OneOf, term.Equal)
}

func (c *Column) advice(term sentence.Expr) string {
	wanted, remedy := "a "+c.Type, "correct it, or change the declaration"
	switch c.Type {
	case timeColumn:
		wanted = "an ISO 8601 time, such as 2026-03-01 or 2026-03-01T10:00:00Z"
	case oneOfColumn:
		wanted = "one of " + sentence.Vector(c.OneOf...).Brief()
		texts := make([]string, len(c.OneOf))
		for i, allowed := range c.OneOf {
			texts[i] = allowed.String()
		}
		remedy += nearest.Hint(nearest.Name(term.String(), texts))
	}
	number, _ := sentence.Number(term.Text())
	for _, lookalike := range [...]sentence.Expr{sentence.Symbol(term.Text()), sentence.String(term.Text()), number} {
		if c.Fits(lookalike) {
			remedy = "write " + lookalike.Brief()
		}
	}
	if term.Kind() == sentence.KindNumber && strings.Contains(term.Text(), ".") && c.Type != timeColumn && c.Type != oneOfColumn {
		remedy += ", with any final 0 that the number has lost"
	}
	return fmt.Sprintf("%s, not %s: %s", wanted, term.Brief(), remedy)
}
