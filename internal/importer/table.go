package importer

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cell"
)

const (
	// mostCompared is how many rows are looked at for repeats, at 8 bytes each.
	mostCompared = 1 << 23
	// rowsPerLook is how often a long table looks whether its reader has gone.
	rowsPerLook = 4096
)

// table makes one fact of each row of a grid. Types depend on whole columns, so the rows are read more than once.
type table struct {
	grid
	predicate sentence.Expr
	options   Options
	known     Known
	// flagPrefix is "predicate:" if a flag must say which table it is for.
	flagPrefix string
	mark       cell.Mark

	width   int // cells in a row, less the empty ones at the end
	last    int // the number of the last row above the footer, or -1 for all
	columns []*column
	until   *column
	// named says that the header's names were expected, so it is no row of data.
	named bool

	count, repeats  int // rows that make a fact, and those whose fact an earlier row made
	warnings, notes []string
}

func (t *table) warnf(at place, format string, args ...any) {
	t.warnings = append(t.warnings, t.remark(at, format, args...))
}

// open checks every row, and settles the columns.
func (t *table) open(ctx context.Context) error {
	t.mark = marks[t.options.Decimal]
	first, err := t.measure()
	if err != nil {
		return err
	}
	if first.cells == nil {
		t.last = 0
		if t.filter == "" {
			t.warnf(place{}, "the table has no rows")
		} else if t.known.Declared == nil {
			t.notes = append(t.notes, fmt.Sprintf("the filter %s gave no rows", brief(t.filter)))
		}
		return t.checkHeaderShape()
	}
	if t.headerLine > 0 {
		first.line = t.headerLine
	}
	if err := t.pickColumns(); err != nil {
		return t.errorf(first.place, "%v", err)
	}
	for _, c := range t.allColumns() {
		c.asType = c.Type != typeAuto
	}
	if err := t.checkHeaderShape(); err != nil {
		return err
	}
	return t.survey(ctx)
}

func (t *table) allColumns() []*column {
	if t.until == nil {
		return t.columns
	}
	return append(slices.Clone(t.columns), t.until)
}

// measure takes the table's width from its header or else its first row, which it returns.
// It reads on only if empty cells at the end, or a footer, leave that open.
func (t *table) measure() (first row, err error) {
	t.width, t.last = len(t.names), -1
	for t.width > 0 && t.names[t.width-1] == "" {
		t.width--
	}
	room, count := len(t.names), 0
	ragged := t.names == nil && (t.options.Empty == keep || t.options.Columns != nil)
	for r, err := range t.rows {
		if err != nil {
			return row{}, err
		}
		if count++; count == 1 {
			first = row{r.place, slices.Clone(r.cells)}
		}
		if t.names == nil && (count == 1 || ragged) {
			room = max(room, len(r.cells))
		}
		if t.width = max(t.width, min(r.used(), room)); !t.isDelimited() {
			t.width = room
		}
		if t.width == room && !ragged && orZero(t.options.Footer) == 0 {
			return first, nil
		}
	}
	if t.last = count - orZero(t.options.Footer); t.last <= 0 {
		return row{}, nil
	}
	return first, nil
}

// body yields the rows between the header and the footer, with their numbers from 1.
func (t *table) body(yield func(number int, r *row) error) error {
	count, number := 0, 0
	for r, err := range t.rows {
		if count++; t.last >= 0 && count > t.last {
			return nil
		}
		if err != nil {
			return err
		}
		if count <= orZero(t.options.SkipRows) || t.options.RepeatedHeader == skip && t.isHeaderAgain(r) {
			continue
		}
		number++
		if err := yield(number, r); err != nil {
			return err
		}
	}
	return nil
}

// value is a column's cell in a row. What stands for an empty cell is absent.
func (t *table) value(c *column, number int, r *row) value {
	if uint(c.place) < uint(len(r.cells)) && r.cells[c.place].origin == untyped && t.options.Missing == nil {
		return r.cells[c.place]
	}
	return t.unusualValue(c, number, r)
}

func (t *table) unusualValue(c *column, number int, r *row) value {
	if c.place == rowNumberPlace {
		return value{strconv.Itoa(number), jsonNumber}
	}
	v := r.at(c.place)
	// A document's "" is a symbol, unless the column cannot have one or the user wants such rows left out.
	noText := c.asType && (c.Type == typeNumber || c.Type == typeTime) || t.options.Empty == skip
	if v.origin == quoted && noText && cell.Trim(v.text) == "" || v.origin != nested && slices.Contains(t.options.Missing, v.text) {
		return value{}
	}
	return v
}

// gap returns the first column that is empty in r, or nil.
func (t *table) gap(number int, r *row) *column {
	for _, c := range t.columns {
		if t.value(c, number, r).origin == absent {
			return c
		}
	}
	return nil
}

// errStopped ends a walk over the rows that its reader has left.
var errStopped = errors.New("stopped")

func (t *table) facts(yield func(sentence.Expr, error) bool) {
	var room []sentence.Expr // Many facts share one allocation.
	err := t.body(func(number int, r *row) error {
		if t.options.Empty == skip && t.gap(number, r) != nil {
			return nil
		}
		length := 1 + len(t.columns)
		if len(room) < length {
			room = make([]sentence.Expr, 64*length)
		}
		items := room[:length:length]
		room = room[length:]
		items[0] = t.predicate
		for i, c := range t.columns {
			items[1+i] = c.term(t.value(c, number, r))
		}
		fact := sentence.List(items...)
		if t.until != nil {
			if v := t.value(t.until, number, r); v.origin != absent {
				fact = sentence.Literal("set/until", t.until.term(v), fact)
			}
		}
		if !yield(fact, nil) {
			return errStopped
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStopped) {
		yield(sentence.Expr{}, err)
	}
}

// blockTerms is about how many terms a block of facts has.
const blockTerms = 4096

// blocks is facts without a sentence for each. The blocks take turns in that many buffers.
func (t *table) blocks(buffers int, yield func(engine.Facts, error) bool) {
	width, ring, turn, used := len(t.columns), make([][]sentence.Expr, buffers), 0, 0
	flush := func() bool {
		block := engine.Facts{Predicate: t.predicate, Width: width, Terms: ring[turn][:used]}
		turn, used = (turn+1)%buffers, 0
		return len(block.Terms) == 0 || yield(block, nil)
	}
	err := t.body(func(number int, r *row) error {
		if t.options.Empty == skip && t.gap(number, r) != nil {
			return nil
		}
		if ring[turn] == nil {
			ring[turn] = make([]sentence.Expr, max(min(blockTerms/width, t.count), 1)*width)
		}
		terms := ring[turn][used:]
		for i, c := range t.columns {
			if v := t.value(c, number, r); c.isSymbol(v) { // Most are, and an Expr is slow to return.
				terms[i] = sentence.Symbol(v.text)
			} else {
				terms[i] = c.term(v)
			}
		}
		if used += width; len(terms) == width && !flush() {
			return errStopped
		}
		return nil
	})
	if !errors.Is(err, errStopped) && flush() && err != nil {
		yield(engine.Facts{}, err)
	}
}

// countRepeats counts the rows whose fact an earlier row made.
func (t *table) countRepeats(ctx context.Context) (int, error) {
	seed, hashes := maphash.MakeSeed(), make([]uint64, 0, min(t.count, mostCompared))
	var text []byte
	for fact, err := range t.facts {
		if err == nil && len(hashes)%rowsPerLook == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return 0, err
		}
		if len(hashes) == cap(hashes) {
			break
		}
		text = fact.Append(text[:0])
		hashes = append(hashes, maphash.Bytes(seed, text))
	}
	slices.Sort(hashes)
	return len(hashes) - len(slices.Compact(hashes)), nil
}

// repeatsNote is worth saying, since a sum or a count would miss those rows.
func (t *table) repeatsNote() string {
	remedy := "give each row a column of its own, such as an id"
	if t.known.Declared == nil {
		var labels []string
		for _, c := range t.columns {
			labels = append(labels, c.label)
		}
		remedy = "take a column that tells them apart, or their row numbers with --columns " +
			shellWord(t.flagPrefix+strings.Join(append(labels, rowNumber), ","))
	}
	facts := "facts"
	if t.count-t.repeats == 1 {
		facts = "fact"
	}
	return fmt.Sprintf("%d rows made %d %s of %s, since rows that are alike make one fact: to count or sum them all, %s",
		t.count, t.count-t.repeats, facts, t.predicate, remedy)
}

// flattening is the remedy for a nested value.
func (t *table) flattening() string {
	if t.filter != "" {
		return "spread it in the filter, as in .tags[] as $tag | [.name, $tag]"
	}
	return fmt.Sprintf("leave it out with --columns, or make rows of it with a filter, as in --jq %s", shellWord(t.predicate.Text()+":.[] | [.name, .tags[0]]"))
}
