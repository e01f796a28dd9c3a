package raftfsm

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/cockroachdb/pebble/v2"
)

// sweep runs work that writes to a generation from outside the log, and keeps a snapshot from replacing it meanwhile.
func (s *Store) sweep(work func(*View) error) error {
	s.sweeping.Lock()
	defer s.sweeping.Unlock()
	v, err := s.View()
	if err != nil {
		return err
	}
	defer v.Close()
	return s.check(work(v))
}

// Trim deletes the changes that lie below the floor, at the cost of those changes.
// What can be read depends neither on it nor on Reclaim, so each replica runs them when it likes.
func (s *Store) Trim() error { return s.sweep((*View).trim) }

// trim first sets aside the versions that a hold can see.
func (v *View) trim() error {
	g, floor := v.at.generation, v.at.Floor
	below := g.revisions(sectionChanges, 0, floor)
	if err := below.scan(v.snapshot, forward, func(_, _ []byte) error { return errStop }); !errors.Is(err, errStop) {
		return err
	}
	held, err := v.held()
	if err != nil {
		return err
	}
	b := v.store.newBatch()
	if len(held) > 0 {
		var named ID
		err = v.eachChunk(held[0], floor, forward, func(until uint64, changes []Change) error {
			for _, c := range changes {
				if c.Was.Since > 0 && sees(held, c.Was.Since, until) {
					if place := (ID{Context: c.Context, Source: c.Source, Key: "place"}); place != named {
						b.setPlace(g, place)
						named = place
					}
					b.set(g.held(c.ID(), c.Was.Since), appendNumbers(c.Was.appendRow(nil), until))
					b = b.spill()
				}
			}
			return nil
		})
	}
	if err == nil {
		b.deleteRange(below.from, below.to)
	}
	b.commit(pebble.NoSync)
	return err
}

// sees reports whether one of some sorted revisions lies from since up to, but without, until.
func sees(revisions []uint64, since, until uint64) bool {
	first, _ := slices.BinarySearch(revisions, since)
	return first < len(revisions) && revisions[first] < until
}

// Reclaim trims, and then deletes all else that no retained revision needs, and the replies that have expired.
// It reads the whole state machine, beside the log's writes.
func (s *Store) Reclaim(ctx context.Context) (deleted int, err error) {
	r := reclaimer{ctx: ctx}
	for _, step := range []func(*View) error{(*View).trim, r.heldVersions, r.writes, r.index, r.places, r.replies} {
		if err = s.sweep(step); err != nil || ctx.Err() != nil {
			break
		}
	}
	return r.deleted, err
}

type reclaimer struct {
	ctx     context.Context
	deleted int
}

// deleteWhere deletes those of some keys that are unwanted.
func (r *reclaimer) deleteWhere(v *View, keys span, unwanted func(key, value []byte) (bool, error)) error {
	b, skip := v.store.newBatch(), keys.skip
	keys.skip = 0
	err := keys.scan(v.snapshot, forward, func(key, value []byte) error {
		if r.ctx.Err() != nil {
			return errStop
		}
		gone, err := unwanted(key[skip:], value)
		if gone && err == nil {
			b.delete(key)
			b = b.spill()
			r.deleted++
		}
		return err
	})
	b.commit(pebble.NoSync)
	return err
}

func (g generation) whole(section byte) span {
	prefix := g.section(section)
	return span{prefix, prefixEnd(prefix), len(prefix)}
}

func (r *reclaimer) heldVersions(v *View) error {
	held, err := v.held()
	if err != nil {
		return err
	}
	return r.deleteWhere(v, v.at.generation.whole(sectionHeld), func(_, value []byte) (bool, error) {
		d := &decoder{rest: value}
		return !sees(held, d.row().Since, d.number()), d.end("a held premise")
	})
}

// writes keeps, below the floor, those that stated a premise that can still be read. That is how it has an author.
func (r *reclaimer) writes(v *View) error {
	if v.at.Floor == 0 {
		return nil
	}
	cited := roaring64.New()
	if v.at.Forgotten < v.at.Floor {
		err := v.eachVersion(0, func(_ ID, version Version, _ uint64) bool {
			if v.at.Forgotten < version.Since && version.Since < v.at.Floor {
				cited.Add(version.Since)
			}
			return r.ctx.Err() == nil
		})
		if err != nil {
			return err
		}
	}
	floor, err := v.nearest(0, v.at.Floor, backward)
	if err != nil || floor.Revision == 0 {
		return err
	}
	if floor.Revision <= v.at.Forgotten { // Its time and offset are still needed.
		blank := Logged{Write: Write{Revision: floor.Revision, Time: floor.Time}, offset: floor.offset}
		b := v.store.newBatch()
		b.set(v.at.generation.revision(sectionWrites, floor.Revision), blank.append(nil))
		b.commit(pebble.NoSync)
	}
	return r.deleteWhere(v, v.at.generation.revisions(sectionWrites, 0, floor.Revision-1), func(key, _ []byte) (bool, error) {
		return len(key) != revisionSize || !cited.Contains(binary.BigEndian.Uint64(key)), nil
	})
}

func (r *reclaimer) index(v *View) error {
	return r.deleteWhere(v, v.at.generation.whole(sectionIndex), func(key, _ []byte) (bool, error) {
		return len(key) < digestSize+revisionSize || binary.BigEndian.Uint64(key[digestSize:]) <= v.at.Floor, nil
	})
}

// places drops the names under which nothing is stored.
func (r *reclaimer) places(v *View) error {
	g := v.at.generation
	return r.deleteUnlessRevived(v, sectionPlaces, func(from pebble.Reader, place []byte) (bool, error) {
		for _, section := range []byte{sectionPremises, sectionExpiries, sectionHeld} {
			if err := scan(from, append(g.section(section), place...), func(_, _ []byte) error { return errStop }); err != nil {
				return false, unlessStopped(err)
			}
		}
		return true, nil
	}, nil)
}

func (r *reclaimer) replies(v *View) error {
	expired := func(value []byte) bool {
		reply, err := decodeRecord(Replies, "", value)
		return err == nil && reply.Expires < v.at.Time
	}
	return r.deleteUnlessRevived(v, byte(Replies), func(from pebble.Reader, id []byte) (bool, error) {
		value, found, err := get(from, v.at.generation.record(Replies, string(id)))
		return found && expired(value), err
	}, expired)
}

// deleteUnlessRevived is for keys that the log can write again at any time: it looks at each a second time, with
// the log held off. If likely is given, it makes the first choice from the value.
func (r *reclaimer) deleteUnlessRevived(v *View, section byte, unwanted func(pebble.Reader, []byte) (bool, error), likely func(value []byte) bool) error {
	const atOnce = 1000
	s, prefix := v.store, v.at.generation.section(section)
	var candidates [][]byte
	drop := func() error {
		s.applying.Lock()
		defer s.applying.Unlock()
		b := s.newBatch()
		defer b.commit(pebble.NoSync)
		for _, key := range candidates {
			gone, err := unwanted(s.db, key)
			if err != nil {
				return err
			}
			if gone {
				b.delete(append(prefix, key...))
				r.deleted++
			}
		}
		candidates = candidates[:0]
		return nil
	}
	err := scan(v.snapshot, slices.Clone(prefix), func(key, value []byte) (err error) {
		gone := likely != nil && likely(value)
		if likely == nil {
			gone, err = unwanted(v.snapshot, key)
		}
		if gone {
			candidates = append(candidates, slices.Clone(key))
		}
		switch {
		case r.ctx.Err() != nil:
			return errStop
		case err == nil && len(candidates) == atOnce:
			return drop()
		}
		return err
	})
	if err != nil || len(candidates) == 0 {
		return err
	}
	return drop()
}
