package raftfsm

import (
	"errors"
	"slices"
)

// ChangesOf is Changes, up to the newest revision, for only the writes that touched one of some topics.
// It may visit changes that have none of them.
func (v *View) ChangesOf(after uint64, topics []Topic, visit func(revision uint64, c Change) bool) error {
	if after < v.at.Floor {
		return notRetained(after)
	}
	touching, err := v.Touching(after, topics...)
	if err != nil {
		return err
	}
	for revisions := touching.Iterator(); revisions.HasNext() && err == nil; {
		revision := revisions.Next()
		err = v.Changes(revision-1, revision, visit)
	}
	return err
}

// StatedBy visits what a source stated at a revision, each with its expiry, at the cost of that source alone.
func (v *View) StatedBy(source string, revision uint64, visit func(Edit)) error {
	then := map[ID]Version{}
	err := v.ChangesOf(revision, []Topic{OfSource(source)}, func(_ uint64, c Change) bool {
		if _, seen := then[c.ID()]; !seen && c.Source == source {
			then[c.ID()] = c.Was
		}
		return true
	})
	if err != nil {
		return err
	}
	for id, version := range then {
		if version.Since > 0 {
			visit(version.Edit(id))
		}
	}
	g := v.at.generation
	r := rows{db: v.snapshot, generation: g}
	err = scan(v.snapshot, g.section(sectionPlaces), func(place, names []byte) error {
		d := &decoder{rest: names}
		id := ID{Context: d.text(), Source: source}
		if string(d.rest) != source {
			return nil
		}
		return scan(v.snapshot, slices.Concat(g.section(sectionPremises), place), func(key, _ []byte) error {
			id.Key = string(key)
			if _, changed := then[id]; changed {
				return nil
			}
			version, err := r.version(id)
			visit(version.Edit(id))
			return err
		})
	})
	return v.store.check(errors.Join(err, r.reset()))
}
