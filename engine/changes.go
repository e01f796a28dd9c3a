package engine

import (
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Difference is a Delta whose facts are held compactly, for a change that may be large.
type Difference struct {
	Added, Removed *Beliefs
	Opened, Closed []Clash
	// DoubtsOpened and DoubtsClosed list up to MaxChangedDoubts each.
	DoubtsOpened, DoubtsClosed []Violation
}

// Changes is Difference, spelled out.
func (r *Reader) Changes(since *Reader, most int) (Delta, error) {
	d, err := r.Difference(since, most)
	if err != nil {
		return Delta{}, err
	}
	return Delta{
		Added: d.Added.Slice(0, d.Added.Len()), Removed: d.Removed.Slice(0, d.Removed.Len()), Opened: d.Opened, Closed: d.Closed,
		DoubtsOpened: d.DoubtsOpened, DoubtsClosed: d.DoubtsClosed,
	}, nil
}

// Difference is the change in belief from since, or from nothing if since is nil, at the
// cost of that change. If most is above 0, it refuses to list more facts than that.
func (r *Reader) Difference(since *Reader, most int) (Difference, error) {
	return metered(r, func(r *Reader) (Difference, error) {
		if most <= 0 {
			most = math.MaxInt
		}
		c, bound := r.compare(since), r.model.Meter()
		grown := c.now.model.Facts - c.was.model.Facts
		room := most
		if max(grown, -grown) > most {
			room = -1
		}
		for _, s := range [...]*side{&c.was, &c.now} {
			if room < 0 {
				break
			}
			c.eachOnlyIn(s, func(relation intern.Relation, tuple []intern.Term, label table.Label) {
				room--
				if room >= 0 {
					bound.Tick(1)
					bound.Hold(sortingFactor * table.Footprint(1, len(tuple)))
					s.add(relation, tuple, label)
				}
			})
		}
		if room < 0 {
			return Difference{}, limitf("more than %d facts change, which is too many to list; make the change in smaller parts", most)
		}
		return c.finish(), nil
	})
}

// sortingFactor is how many times its own size a list of facts takes while it grows and is sorted.
const sortingFactor = 3

type comparison struct {
	since, reader *Reader
	was, now      side
}

// side is the facts that only one model believes at their class, and the reports that they are in.
type side struct {
	*clashSet
	facts table.Batches

	last      intern.Relation
	rows      *table.Rows
	contested *table.Table
}

func (r *Reader) compare(since *Reader) *comparison {
	before := &model.Model{Dict: r.model.Dict}
	if since != nil {
		before = since.model
	}
	return &comparison{since: since, reader: r, was: side{clashSet: newClashSet(before)}, now: side{clashSet: newClashSet(r.model)}}
}

func (s *side) add(relation intern.Relation, tuple []intern.Term, label table.Label) {
	if relation != s.last {
		s.last, s.rows, s.contested = relation, s.facts.For(relation, len(tuple)), s.model.Table(relation, intern.Contested)
	}
	s.rows.Add(tuple, label)
	if s.contested.Get(tuple) != table.Absent {
		s.addStanding(relation, tuple)
	}
}

func (s *side) takeFacts() *Beliefs {
	facts := s.facts
	s.facts, s.last = nil, 0
	return newBeliefs(s.model.Dict, facts)
}

// takeFacts returns the facts that have been added to the sides, and empties them.
func (c *comparison) takeFacts() Difference {
	return Difference{Added: c.now.takeFacts(), Removed: c.was.takeFacts(), Opened: []Clash{}, Closed: []Clash{}}
}

// finish is takeFacts with the reports, once every changed fact has been added.
func (c *comparison) finish() Difference {
	if before, after := c.was.model, c.now.model; before.Dict != after.Dict || !after.SameGrounds(before) {
		c.was.addAll()
		c.now.addAll()
	}
	d := c.takeFacts()
	d.Opened, d.Closed = c.now.without(c.was.clashSet), c.was.without(c.now.clashSet)
	d.DoubtsOpened, d.DoubtsClosed = c.reader.DoubtChanges(c.since, MaxChangedDoubts)
	return d
}

// eachOnlyIn visits the facts that one side believes, and the other does not at that class.
func (c *comparison) eachOnlyIn(s *side, visit func(intern.Relation, []intern.Term, table.Label)) {
	own, other := s.model, c.was.model
	if s == &c.was {
		other = c.now.model
	}
	if own.Dict != other.Dict {
		eachOnlyAcross(own, other, visit)
		return
	}
	idmap.Diff(other.Tables, own.Tables, func(relation intern.Relation, theirs, ours *table.Table) {
		if ours.Len() == 0 || own.Dict.Shape(relation).Kind != intern.Fact {
			return
		}
		table.Diff(theirs, ours, func(tuple []intern.Term, there, label table.Label) {
			if label < table.Defeated && table.Standing(there) != table.Standing(label) {
				visit(relation, tuple, label)
			}
		})
	})
}

// eachOnlyAcross is for models that share no dictionary.
func eachOnlyAcross(own, other *model.Model, visit func(intern.Relation, []intern.Term, table.Label)) {
	for relation, rows := range own.Tables.All() {
		shape := own.Dict.Shape(relation)
		if shape.Kind != intern.Fact {
			continue
		}
		there := newTranslation(own.Dict, other.Dict, shape)
		for tuple, label := range rows.Prefixed() {
			if label < table.Defeated && table.Standing(other.Tables.Get(there.relation).Get(there.tuple(tuple))) != table.Standing(label) {
				visit(relation, tuple, label)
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
