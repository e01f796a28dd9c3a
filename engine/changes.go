package engine

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Changes is the difference in belief from since, or from nothing if since is nil, at
// the cost of the difference. If most is above 0, it refuses to list more facts than that.
func (r *Reader) Changes(since *Reader, most int) (Delta, error) {
	before, after := model.Empty(r.model.Dict, 0), r.model
	if since != nil {
		before = since.model
	}
	delta := Delta{Added: []Belief{}, Removed: []Belief{}}
	was, now := newClashSet(before), newClashSet(after)
	var complete bool
	if before.Dict == after.Dict {
		complete = delta.diffFacts(was, now, most)
	} else {
		complete = delta.compareFacts(before, after, most)
	}
	if !complete {
		return Delta{}, sentence.Expr{}.Errorf(sentence.Limit, "more than %d facts change, which is too many to list; make the change in smaller parts", most)
	}
	if before.Dict != after.Dict || !after.SameGrounds(before) {
		was.addAll()
		now.addAll()
	}
	delta.Opened, delta.Closed = now.without(was), was.without(now)
	for _, beliefs := range [...][]Belief{delta.Added, delta.Removed} {
		slices.SortFunc(beliefs, func(a, b Belief) int { return sentence.Compare(a.Sentence, b.Sentence) })
	}
	return delta, nil
}

func (d *Delta) within(most int) bool { return most <= 0 || len(d.Added)+len(d.Removed) <= most }

// diffFacts also gathers the reports that the changed facts were, and are, members of.
func (d *Delta) diffFacts(was, now *clashSet, most int) bool {
	dict := now.model.Dict
	if grown := now.model.Facts - was.model.Facts; most > 0 && max(grown, -grown) > most {
		return false
	}
	idmap.Diff(was.model.Tables, now.model.Tables, func(relation intern.Relation, old, rows *table.Table) {
		if dict.Shape(relation).Kind != intern.Fact {
			return
		}
		table.Diff(old, rows, func(tuple []intern.Term, before, after table.Label) {
			before, after = min(table.Standing(before), table.Defeated), min(table.Standing(after), table.Defeated)
			if before == after || !d.within(most) {
				return
			}
			fact := dict.Sentence(relation, tuple)
			if before < table.Defeated {
				d.Removed = append(d.Removed, Belief{fact, classOf(before)})
				was.addStanding(relation, tuple)
			}
			if after < table.Defeated {
				d.Added = append(d.Added, Belief{fact, classOf(after)})
				now.addStanding(relation, tuple)
			}
		})
	})
	return d.within(most)
}

// compareFacts is for models that share no dictionary.
func (d *Delta) compareFacts(before, after *model.Model, most int) bool {
	for _, side := range [...]struct {
		has, lacks *model.Model
		list       *[]Belief
	}{{after, before, &d.Added}, {before, after, &d.Removed}} {
		for relation, rows := range side.has.Tables.All() {
			shape := side.has.Dict.Shape(relation)
			if shape.Kind != intern.Fact {
				continue
			}
			other := newTranslation(side.has.Dict, side.lacks.Dict, shape)
			for tuple, label := range rows.Prefixed() {
				if label < table.Defeated && d.within(most) &&
					table.Standing(side.lacks.Tables.Get(other.relation).Get(other.tuple(tuple))) != table.Standing(label) {
					*side.list = append(*side.list, Belief{side.has.Dict.Sentence(relation, tuple), classOf(label)})
				}
			}
		}
	}
	return d.within(most)
}

// translation finds one relation's rows in another dictionary.
type translation struct {
	from, to *intern.Dictionary
	relation intern.Relation
	room     []intern.Term
}

func newTranslation(from, to *intern.Dictionary, shape intern.Shape) *translation {
	shape.Predicate = to.Find(from.Expr(shape.Predicate))
	return &translation{from: from, to: to, relation: to.Lookup(shape)}
}

func (t *translation) tuple(tuple []intern.Term) []intern.Term {
	t.room = t.room[:0]
	for _, term := range tuple {
		t.room = append(t.room, t.to.Find(t.from.Expr(term)))
	}
	return t.room
}

func (c *clashSet) without(other *clashSet) []Clash {
	return orEmpty(slices.DeleteFunc(c.sorted(), func(clash Clash) bool {
		_, shared := other.clashes[clash.key()]
		return shared
	}))
}
