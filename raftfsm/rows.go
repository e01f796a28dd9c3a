package raftfsm

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Version is how a premise was stated for a while. The zero Version is of one that is not stated.
type Version struct {
	// Since is the revision that stated it so.
	Since     uint64
	Monotonic bool
	Spelling  string
	// Expires is when it is due, or was due when the version ended. It is 0 for a premise that lasts.
	Expires int64
}

// Edit is the one that states a premise as v does.
func (v Version) Edit(id ID) Edit {
	return Edit{Context: id.Context, Source: id.Source, Key: id.Key, Spelling: v.Spelling, Monotonic: v.Monotonic, Expires: v.Expires}
}

func (v Version) appendRow(b []byte) []byte {
	return appendText(append(appendNumbers(b, v.Since), flagIf(v.Monotonic, flagMonotonic)), v.Spelling)
}

func (d *decoder) row() Version {
	return Version{Since: d.number(), Monotonic: d.byte() == flagMonotonic, Spelling: d.text()}
}

// rows looks premises up, and sees what it has put in a batch that is not committed yet.
type rows struct {
	db         pebble.Reader
	generation generation
	// iterators are for the premises and the expiries. They see the store as it was when they were first used.
	iterators [2]*pebble.Iterator
	// recent is what has been put since then. A nil value is a deletion.
	recent map[string][]byte
	// partial says that recent has stopped growing. That does for the rest of one write, which
	// edits no premise twice, and it spares a large one from searching its own rows.
	partial bool

	// place is the digest of names, and named says that the store has been told them.
	names [2]string
	place digest
	named bool
	key   []byte
}

// reset is for when all that was put has been committed.
func (r *rows) reset() (err error) {
	for i, it := range r.iterators {
		if it != nil {
			if closeErr := it.Close(); closeErr != nil {
				err = closeErr
			}
			r.iterators[i] = nil
		}
	}
	r.recent, r.partial = nil, false
	return err
}

// keyOf is valid until it is called again.
func (r *rows) keyOf(section byte, id ID) []byte {
	if names := [2]string{id.Context, id.Source}; names != r.names || r.key == nil {
		r.names, r.place, r.named = names, digestOf(id.Context, id.Source), false
		r.key = append(r.generation.section(section), r.place[:]...)
	}
	const sectionAt = 5
	r.key[sectionAt] = section
	r.key = append(r.key[:sectionAt+1+digestSize], id.Key...)
	return r.key
}

func (r *rows) put(b batch, section byte, id ID, value []byte) {
	key := r.keyOf(section, id)
	if value == nil {
		b.delete(key)
	} else {
		b.set(key, value)
	}
	if value != nil && !r.named {
		b.setPlace(r.generation, id)
		r.named = true
	}
	if r.partial {
		return
	}
	if r.recent == nil {
		r.recent = map[string][]byte{}
	}
	r.recent[string(key)] = slices.Clone(value)
}

func (b batch) setPlace(g generation, id ID) {
	b.set(g.premise(sectionPlaces, ID{Context: id.Context, Source: id.Source}), append(appendText(nil, id.Context), id.Source...))
}

// find returns nil for a row that is not there. The value is valid until the next call.
func (r *rows) find(section byte, id ID) (value []byte, err error) {
	key := r.keyOf(section, id)
	if value, found := r.recent[string(key)]; found {
		return value, nil
	}
	it := &r.iterators[flagIf(section == sectionExpiries, 1)]
	if *it == nil {
		prefix := r.generation.section(section)
		if *it, err = r.db.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: prefixEnd(prefix), UseL6Filters: true}); err != nil {
			return nil, err
		}
	}
	if !(*it).SeekPrefixGE(key) {
		return nil, (*it).Error()
	}
	return (*it).ValueAndErr()
}

func (r *rows) version(id ID) (Version, error) {
	value, err := r.find(sectionPremises, id)
	if value == nil {
		return Version{}, err
	}
	d := &decoder{rest: value}
	v := d.row()
	if err := d.end("a premise"); err != nil {
		return v, err
	}
	value, err = r.find(sectionExpiries, id)
	if value != nil {
		v.Expires = int64((&decoder{rest: value}).number())
	}
	return v, err
}
