package expr

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/arith"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Reduce is an aggregate's value over one value for each distinct match. Those that are no match are left out.
// It may reorder values, and their order decides nothing, not even which fault is named.
func Reduce(aggregate string, values []Value) Value {
	values = slices.DeleteFunc(values, Value.missing)
	n := Of(sentence.Int(int64(len(values))))
	switch {
	case aggregate == vocab.Count, aggregate == vocab.Sum && len(values) == 0:
		return n
	case len(values) == 0:
		return Value{}
	}
	if slices.ContainsFunc(values, func(v Value) bool { return v.fault != nil || v.version != nil || !v.isNumber() }) {
		slices.SortFunc(values, byContent)
	}
	switch aggregate {
	case vocab.Min:
		return extreme(values, -1)
	case vocab.Max:
		return extreme(values, 1)
	case vocab.Sum:
		return Apply("+", values...)
	}
	return Apply("/", Apply("+", values...), n)
}

// byContent puts faults first.
func byContent(a, b Value) int {
	switch {
	case a.fault != nil && b.fault != nil:
		return cmp.Compare(a.fault.Cause, b.fault.Cause)
	case a.fault != nil:
		return -1
	case b.fault != nil:
		return 1
	case a.version != nil && b.version != nil && a.term.Equal(b.term):
		return cmp.Compare(a.version.name, b.version.name)
	}
	return sentence.Compare(a.term, b.term)
}

// extreme is bad if any two of the values have no sure order.
func extreme(values []Value, sign int) Value {
	if values[0].fault != nil {
		return bad(values[0].fault)
	}
	doubt := unordered(values)
	best := values[0]
	for _, v := range values[1:] {
		order, f := compare(v, best)
		if f != nil && !plainly(v, best) {
			return bad(f)
		}
		if doubt != nil {
			order, _ = arith.Order(v.term, best.term)
		}
		if order == 0 {
			order = byBytes(v.term, best.term)
		}
		if order*sign > 0 {
			best = v
		}
	}
	return Value{term: best.term, fault: doubt}
}

// unordered finds two symbols whose order is in doubt. If there are any, the first time, version, size or duration is one.
func unordered(values []Value) *Fault {
	isTime := func(text string) bool {
		_, ok := sentence.ParseTime(text)
		return ok
	}
	for _, suspect := range [...]func(string) bool{isTime, startsLikeVersion, isSize, isSpan} {
		i := slices.IndexFunc(values, func(v Value) bool {
			return v.version == nil && v.term.Kind() == sentence.KindSymbol && suspect(v.text())
		})
		if i < 0 {
			continue
		}
		for _, v := range values {
			if _, f := compare(values[i], v); f != nil {
				return f
			}
		}
	}
	return nil
}
