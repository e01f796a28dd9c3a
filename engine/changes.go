package engine

import (
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Difference is a Delta whose facts are held compactly, for a change that may be large.
type Difference struct {
	Added, Removed *Beliefs
	Opened, Closed []Clash
}

// Changes is Difference, spelled out.
func (r *Reader) Changes(since *Reader, most int) (Delta, error) {
	d, err := r.Difference(since, most)
	if err != nil {
		return Delta{}, err
	}
	return Delta{Added: d.Added.Slice(0, d.Added.Len()), Removed: d.Removed.Slice(0, d.Removed.Len()), Opened: d.Opened, Closed: d.Closed}, nil
}

// Difference is the change in belief from since, or from nothing if since is nil, at the
// cost of that change. If most is above 0, it refuses to list more facts than that.
func (r *Reader) Difference(since *Reader, most int) (Difference, error) {
	before, after := &model.Model{Dict: r.model.Dict}, r.model
	if since != nil {
		before = since.model
	}
	c := comparison{was: side{clashSet: newClashSet(before)}, now: side{clashSet: newClashSet(after)}, room: math.MaxInt}
	if most > 0 {
		c.room = most
	}
	switch grown := after.Facts - before.Facts; {
	case max(grown, -grown) > c.room:
		c.room = -1
	case before.Dict == after.Dict:
		c.diff()
	default:
		c.search(&c.was, after)
		c.search(&c.now, before)
	}
	if c.room < 0 {
		return Difference{}, sentence.Expr{}.Errorf(sentence.Limit, "more than %d facts change, which is too many to list; make the change in smaller parts", most)
	}
	if before.Dict != after.Dict || !after.SameGrounds(before) {
		c.was.addAll()
		c.now.addAll()
	}
	return Difference{
		Added: newBeliefs(after.Dict, c.now.facts), Removed: newBeliefs(before.Dict, c.was.facts),
		Opened: c.now.without(c.was.clashSet), Closed: c.was.without(c.now.clashSet),
	}, nil
}

type comparison struct {
	was, now side
	room     int // for more facts; below 0 once there were too many
}

// side is the facts that only one model believes at their class, and the reports that they are in.
type side struct {
	*clashSet
	facts table.Batches
}

// lister returns the function that lists a relation's rows on one side.
func (c *comparison) lister(s *side, relation intern.Relation) func([]intern.Term, table.Label) {
	contested := s.model.Table(relation, intern.Contested)
	var rows *table.Rows
	return func(tuple []intern.Term, label table.Label) {
		if label >= table.Defeated || c.room < 0 {
			return
		}
		if c.room--; rows == nil {
			rows = s.facts.For(relation, len(tuple))
		}
		if rows.Add(tuple, label); contested.Get(tuple) != table.Absent {
			s.addStanding(relation, tuple)
		}
	}
}

func (c *comparison) diff() {
	idmap.Diff(c.was.model.Tables, c.now.model.Tables, func(relation intern.Relation, old, rows *table.Table) {
		if c.now.model.Dict.Shape(relation).Kind != intern.Fact {
			return
		}
		removed, added := c.lister(&c.was, relation), c.lister(&c.now, relation)
		table.Diff(old, rows, func(tuple []intern.Term, before, after table.Label) {
			if table.Standing(before) != table.Standing(after) {
				removed(tuple, before)
				added(tuple, after)
			}
		})
	})
}

// search is for models that share no dictionary.
func (c *comparison) search(s *side, other *model.Model) {
	for relation, rows := range s.model.Tables.All() {
		shape := s.model.Dict.Shape(relation)
		if shape.Kind != intern.Fact {
			continue
		}
		list, there := c.lister(s, relation), newTranslation(s.model.Dict, other.Dict, shape)
		for tuple, label := range rows.Prefixed() {
			if table.Standing(other.Tables.Get(there.relation).Get(there.tuple(tuple))) != table.Standing(label) {
				list(tuple, label)
			}
		}
	}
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
