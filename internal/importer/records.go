package importer

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// maxKeys is how many different keys the objects of one table may have.
const maxKeys = 4096

// record is a row as a document has it: an array, or an object.
type record struct {
	place
	isObject bool
	keys     []string
	cells    []value
}

// recordOf takes an object's keys in the order given, or else sorted.
func recordOf(content any, keys []string, numbers origin) (r record, isRow bool) {
	switch content := content.(type) {
	case []any:
		for _, item := range content {
			r.cells = append(r.cells, valueOf(item, numbers))
		}
	case map[string]any:
		if r.isObject, r.keys = true, keys; keys == nil {
			r.keys = slices.Sorted(maps.Keys(content))
		}
		for _, key := range r.keys {
			r.cells = append(r.cells, valueOf(content[key], numbers))
		}
	default:
		return r, false
	}
	return r, true
}

func valueOf(content any, numbers origin) value {
	switch content := content.(type) {
	case nil:
		return value{}
	case string:
		return value{content, quoted}
	case bool:
		return value{strconv.FormatBool(content), quoted}
	case json.Number:
		return value{withSignedExponent(string(content)), numbers}
	case int:
		return value{strconv.Itoa(content), jsonNumber}
	case *big.Int:
		return value{content.String(), jsonNumber}
	case float64:
		if math.IsNaN(content) || math.IsInf(content, 0) {
			return value{}
		}
		return value{strconv.FormatFloat(content, 'f', -1, 64), jsonNumber}
	}
	return value{origin: nested}
}

// withSignedExponent keeps JSON's 12e2 from being taken for a hash, as that cell would be.
func withSignedExponent(number string) string {
	for i := range len(number) - 1 {
		if number[i]|0x20 == 'e' && number[i+1] >= '0' {
			return number[:i+1] + "+" + number[i+1:]
		}
	}
	return number
}

// asColumn makes a row of each item.
func (r record) asColumn(yield func(record) error) error {
	for i := range r.cells {
		if err := yield(record{place: r.place, cells: r.cells[i : i+1]}); err != nil {
			return err
		}
	}
	return nil
}

// collector puts the records of documents into a grid. It spools them, since a table is read several times and a filter is dear.
type collector struct {
	grid
	spool spool
	// wanted are the folded keys to keep, or nil for all.
	wanted []string
	// hasNames says that the user has said which keys to take.
	hasNames bool
	// fixedKeys refuses a key that the first object lacks.
	fixedKeys bool

	count    int
	isObject bool
	places   map[string]int // of each spelling of a key; -1 if it is not wanted
	cells    []value
	encoded  []byte
}

func newCollector(t *table, inMemory bool) *collector {
	c := &collector{grid: t.grid, spool: spool{inMemory: inMemory}, places: map[string]int{}}
	wanted := t.options.Columns
	if wanted == nil {
		wanted = t.known.declaredNames()
	}
	c.hasNames, c.fixedKeys = wanted != nil, wanted == nil && t.options.Empty != keep
	if c.hasNames && !slices.ContainsFunc(wanted, func(name string) bool { _, err := strconv.Atoi(name); return err == nil }) {
		c.wanted = folded(slices.Concat(wanted, t.options.UntilColumn))
	}
	return c
}

func (c *collector) add(r record) error {
	if c.count++; c.count == 1 {
		c.isObject = r.isObject
	}
	if r.isObject != c.isObject {
		return c.errorf(r.place, "objects and arrays are mixed: make every row as the first is")
	}
	cells := r.cells
	if r.isObject {
		var err error
		if cells, err = c.arrange(r); err != nil {
			return err
		}
	}
	b := c.encoded[:0]
	for _, n := range []int{r.file, r.line, r.document, len(cells)} {
		b = binary.AppendVarint(b, int64(n))
	}
	for _, v := range cells {
		v.text = v.text[:min(len(v.text), sentence.MaxTermBytes+1)] // Enough to be refused, if its column is taken.
		b = append(binary.AppendVarint(append(b, byte(v.origin)), int64(len(v.text))), v.text...)
	}
	c.encoded = b
	_, err := c.spool.Write(b)
	return err
}

// arrange puts an object's values in the columns of their keys.
func (c *collector) arrange(r record) ([]value, error) {
	if c.names == nil {
		c.names = []string{}
	}
	c.cells = c.cells[:0]
	for i, key := range r.keys {
		at, seen := c.places[key]
		if !seen {
			var err error
			if at, err = c.placeOf(key, r); err != nil {
				return nil, err
			}
			if len(c.places) < 2*maxKeys {
				c.places[key] = at
			}
		}
		if at < 0 {
			continue
		}
		for len(c.cells) <= at {
			c.cells = append(c.cells, value{})
		}
		if c.cells[at].origin != absent {
			return nil, c.errorf(r.place, "the key %q comes twice, in different letter case: keep one", key)
		}
		c.cells[at] = r.cells[i]
	}
	return c.cells, nil
}

func (c *collector) placeOf(key string, r record) (int, error) {
	name := fold(key)
	// The first object's keys are all kept, to list in a message.
	if c.wanted != nil && c.count > 1 && !slices.Contains(c.wanted, name) {
		return -1, nil
	}
	if at := slices.IndexFunc(c.names, func(have string) bool { return len(have) == len(key) && fold(have) == name }); at >= 0 && !slices.Contains(r.keys, c.names[at]) {
		return at, nil
	}
	switch c.names = append(c.names, key); {
	case c.count > 1 && c.fixedKeys:
		return 0, c.errorf(r.place, "the key %q is not in the first object: name the keys to take with --columns, "+
			"or take them all with --empty keep", key)
	case len(c.names) > maxKeys:
		return 0, c.refuse(r.place, sentence.Limit, "the objects have more than %d keys: if the keys are data, make rows of them with --jq and to_entries", maxKeys)
	}
	return len(c.names) - 1, nil
}

func (c *collector) finish() grid {
	c.rows = func(yield func(*row, error) bool) {
		from := rowDecoder{Reader: bufio.NewReader(c.spool.reader())}
		r := new(row)
		for range c.count {
			r.place, r.cells = place{from.number(), from.number(), from.number()}, r.cells[:0]
			for range from.number() {
				r.cells = append(r.cells, from.value())
			}
			if from.err != nil {
				yield(nil, fmt.Errorf("read the load's temporary file: %w", from.err))
				return
			}
			if r.cells == nil {
				r.cells = []value{}
			}
			if !yield(r, nil) {
				return
			}
		}
	}
	return c.grid
}

// rowDecoder reads what a collector wrote, and keeps its errors.
type rowDecoder struct {
	*bufio.Reader
	text []byte
	err  error
}

func (d *rowDecoder) number() int {
	n, err := binary.ReadVarint(d)
	d.err = errors.Join(d.err, err)
	return int(n)
}

func (d *rowDecoder) value() value {
	from, err := d.ReadByte()
	length := d.number()
	d.text = slices.Grow(d.text[:0], length)[:length]
	_, failed := io.ReadFull(d, d.text)
	d.err = errors.Join(d.err, err, failed)
	return value{string(d.text), origin(from)}
}
