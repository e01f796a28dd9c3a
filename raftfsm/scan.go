package raftfsm

import (
	"bytes"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// get returns a copy of the value at key.
func get(r pebble.Reader, key []byte) (value []byte, found bool, err error) {
	value, closer, err := r.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	value = slices.Clone(value)
	return value, true, closer.Close()
}

// scan visits the keys that start with prefix, in order, without the prefix.
// The slices are valid only during the call.
func scan(r pebble.Reader, prefix []byte, visit func(key, value []byte) error) error {
	return span{prefix, prefixEnd(prefix), len(prefix)}.scan(r, forward, visit)
}

// span is the keys from one up to, but without, another. A scan cuts their first skip bytes.
type span struct {
	from, to []byte
	skip     int
}

type direction struct{ first, next func(*pebble.Iterator) bool }

var (
	forward  = direction{(*pebble.Iterator).First, (*pebble.Iterator).Next}
	backward = direction{(*pebble.Iterator).Last, (*pebble.Iterator).Prev}
)

func (s span) scan(r pebble.Reader, way direction, visit func(key, value []byte) error) (err error) {
	if bytes.Compare(s.from, s.to) >= 0 {
		return nil
	}
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: s.from, UpperBound: s.to})
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := it.Close(); unlessStopped(err) == nil && closeErr != nil {
			err = closeErr
		}
	}()
	for way.first(it); it.Valid(); way.next(it) {
		value, err := it.ValueAndErr()
		if err != nil {
			return err
		}
		if err := visit(it.Key()[s.skip:], value); err != nil {
			return err
		}
	}
	return nil
}

// prefixEnd is the least key above all that start with prefix.
func prefixEnd(prefix []byte) []byte {
	end := slices.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
