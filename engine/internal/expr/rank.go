package expr

import (
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Rank is a value's place among those of its Scale. Any two of one scale compare as their places do, and with no fault.
type Rank struct {
	Place float64
	Scale Scale
}

// Scale is a family of values with one sure order.
type Scale uint8

// The scales. A value that a float64 cannot tell from its neighbours is on none.
const (
	NoScale Scale = iota
	numberScale
	timeScale
	dottedScale  // symbols such as 6.1.20
	addressScale // see AddressRanks
)

// Rank is zero for a value that only Apply can compare.
func (v Value) Rank() Rank {
	const exactDigits, exactMicroseconds = 15, 1 << 53
	switch text := v.text(); {
	case v.fault != nil || v.version != nil || text == "" || text[0] > '9':
	case v.isNumber() && len(text) <= exactDigits:
		if place, err := strconv.ParseFloat(text, 64); err == nil {
			return Rank{place, numberScale}
		}
	case v.term.Kind() == sentence.KindSymbol:
		t, isTime := sentence.ParseTime(text)
		if !isTime {
			return dottedRank(text)
		}
		if micro := t.UnixMicro(); t.Nanosecond()%1000 == 0 && -exactMicroseconds < micro && micro < exactMicroseconds {
			return Rank{float64(micro), timeScale}
		}
	}
	return Rank{}
}

func dottedRank(text string) Rank {
	const parts, bits = 4, 13
	var place, count uint64
	for part := range strings.SplitSeq(text, ".") {
		n, err := strconv.ParseUint(part, 10, bits)
		if count++; err != nil || n+1 == 1<<bits || count > parts {
			return Rank{}
		}
		place |= (n + 1) << (bits * (parts - count)) // a missing part is less than 0
	}
	return Rank{float64(place), dottedScale}
}

// Direction says what a comparison wants of each operand and the next. The zero Direction is that of any other function.
type Direction struct{ Less, Equal, Greater bool }

// DirectionOf is for the name of a function.
func DirectionOf(name string) Direction {
	return Direction{
		Less:    name == vocab.LessThan || name == vocab.LessThanOrEqualTo,
		Equal:   name == vocab.LessThanOrEqualTo || name == vocab.GreaterThanOrEqualTo,
		Greater: name == vocab.GreaterThan || name == vocab.GreaterThanOrEqualTo,
	}
}

// Holds compares two places.
func (d Direction) Holds(a, b float64) bool {
	return d.Less && a < b || d.Greater && a > b || d.Equal && a == b
}
