package raftfsm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// Premise says how a premise is stated now.
func (v *View) Premise(context, source, key string) (Version, error) {
	versions, err := v.Versions(v.at.Revision, []ID{{context, source, key}})
	return versions[0], err
}

// Versions says how some premises were stated at a revision. Below the floor, it knows only those that still stand.
func (v *View) Versions(revision uint64, ids []ID) ([]Version, error) {
	versions, changed := make([]Version, len(ids)), map[ID][]int{}
	r := rows{db: v.snapshot, generation: v.at.generation}
	var err error
	for i := 0; i < len(ids) && err == nil; i++ {
		versions[i], err = r.version(ids[i])
		if since := versions[i].Since; since == 0 || since > revision {
			versions[i], changed[ids[i]] = Version{}, append(changed[ids[i]], i)
		}
	}
	if err := errors.Join(err, r.reset()); err != nil || len(changed) == 0 || revision < v.at.Floor {
		return versions, v.store.check(err)
	}
	return versions, v.Changes(revision, v.at.Revision, func(_ uint64, c Change) bool {
		for _, i := range changed[c.ID()] {
			versions[i] = c.Was
		}
		delete(changed, c.ID())
		return len(changed) > 0
	})
}

// Expiries visits the premises that are due to go, until visit returns false. The edits give no strength.
func (v *View) Expiries(visit func(Edit) bool) error {
	return v.store.check(v.eachRow(sectionExpiries, func(id ID, d *decoder) bool {
		due := int64(d.number())
		spelling := string(d.rest)
		d.rest = nil
		return visit(Version{Spelling: spelling, Expires: due}.Edit(id))
	}))
}

// eachRow visits a section whose keys begin with a place. It returns errStop if visit returns false.
func (v *View) eachRow(section byte, visit func(ID, *decoder) bool) error {
	var place digest
	var id ID
	d := &decoder{}
	return scan(v.snapshot, v.at.generation.section(section), func(key, value []byte) error {
		if len(key) < digestSize {
			return fmt.Errorf("a premise is cut short: %w", ErrDamaged)
		}
		if digest(key) != place {
			place = digest(key)
			names, found, err := get(v.snapshot, append(v.at.generation.section(sectionPlaces), place[:]...))
			if !found {
				return errors.Join(err, fmt.Errorf("a premise has no source: %w", ErrDamaged))
			}
			d.rest = names
			id.Context = d.text()
			id.Source = string(d.rest)
		}
		id.Key, d.rest = string(key[digestSize:]), value
		if !visit(id, d) {
			return errStop
		}
		return d.end("a premise")
	})
}

// Between gives visit edits that, in order, turn the premises of one revision into those of another, earlier
// or later. A premise may have several. It stops when visit returns false. From the floor on it costs the
// writes between the two; from revision 0, or to a held one below the floor, it reads the whole store.
func (v *View) Between(from, to uint64, visit func(Edit) bool) error {
	if err := errors.Join(v.Retains(from), v.Retains(to)); err != nil || from == to {
		return err
	}
	switch {
	case from == 0 || to == 0 || min(from, to) < v.at.Floor:
		return v.store.check(v.compare(from, to, visit))
	case from < to:
		return v.Changes(from, to, func(_ uint64, c Change) bool { return visit(c.Edit) })
	}
	return v.store.check(v.undo(from, to, visit))
}

// undo goes back through the writes. The first change after a revision says how its premise
// was then, so the reader is told of no other version, and need never learn their terms.
func (v *View) undo(from, to uint64, visit func(Edit) bool) error {
	const mostAbsent = 1 << 18
	// absent spares the reader the removal of a premise that came and went.
	absent := map[ID]bool{}
	return v.eachChunk(to, from, backward, func(_ uint64, changes []Change) error {
		for _, c := range slices.Backward(changes) {
			e, id := c.Edit, c.ID()
			switch {
			case c.Was.Since > 0 && c.Was.Since <= to:
				e = c.Was.Edit(id)
			case c.Removed:
				if len(absent) < mostAbsent {
					absent[id] = true
				}
				continue
			case absent[id]:
				delete(absent, id)
				continue
			default:
				e.Removed = true
			}
			if !visit(e) {
				return errStop
			}
		}
		return nil
	})
}

// compare removes the versions that only from sees, and then states those that only to sees.
func (v *View) compare(from, to uint64, visit func(Edit) bool) error {
	only := func(seen, unseen uint64, removed bool) error {
		if seen == 0 {
			return nil
		}
		return v.eachVersion(seen, func(id ID, version Version, until uint64) bool {
			if version.Since > seen || until <= seen || version.Since <= unseen && unseen < until {
				return true
			}
			e := version.Edit(id)
			e.Removed = removed
			return visit(e)
		})
	}
	if err := only(from, to, true); err != nil {
		return err
	}
	return only(to, from, false)
}

// eachVersion visits at least the kept versions that ended after a revision, or have not ended.
func (v *View) eachVersion(after uint64, visit func(id ID, version Version, until uint64) bool) error {
	err := v.eachRow(sectionPremises, func(id ID, d *decoder) bool { return visit(id, d.row(), math.MaxUint64) })
	if err == nil && after < v.at.Floor {
		err = v.eachRow(sectionHeld, func(id ID, d *decoder) bool {
			id.Key = id.Key[:max(len(id.Key)-revisionSize, 0)]
			return visit(id, d.row(), d.number())
		})
	}
	if err != nil {
		return err
	}
	return v.eachChunk(after, v.at.Revision, forward, func(revision uint64, changes []Change) error {
		for _, c := range changes {
			if c.Was.Since > 0 && !visit(c.ID(), c.Was, revision) {
				return errStop
			}
		}
		return nil
	})
}

func (g generation) held(id ID, since uint64) []byte {
	return binary.BigEndian.AppendUint64(g.premise(sectionHeld, id), since)
}
