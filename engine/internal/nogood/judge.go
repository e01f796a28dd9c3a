// Package nogood finds the sets of facts that cannot all hold.
//
// Nogoods are never stored. Each family says how to find those that a given
// fact is a member of, and everything else is asked in those terms.
package nogood

import (
	"iter"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// Fact is a row of a fact relation.
type Fact struct {
	Relation intern.Relation
	Tuple    []intern.Term
	Label    table.Label
}

// Is reports whether two Facts are the same row.
func (f Fact) Is(other Fact) bool {
	return f.Relation == other.Relation && slices.Equal(f.Tuple, other.Tuple)
}

// Route says that a conviction needs Sub to be at or below Super.
type Route struct{ Sub, Super intern.Term }

// Grounds convict the members of a nogood.
type Grounds struct {
	Declarations []Fact
	Routes       []Route
}

func (g Grounds) via(routes ...Route) Grounds {
	return Grounds{Declarations: g.Declarations, Routes: slices.Concat(g.Routes, routes)}
}

// Nogood is valid only during the visit that it is passed to.
type Nogood struct {
	Kind string
	// Members begin with the fact that was asked about.
	Members []Fact
	Grounds
	// Differ are the two terms that the members would be one without, where the family merges.
	Differ [2]intern.Term
	// Enough, if the visit sets it, passes over the other rivals of the same fact under the same functional mark.
	Enough bool
}

// finder passes each nogood of one mark that holds f to the judge. It returns false if it was stopped.
type finder func(f Fact) bool

// Judge finds nogoods among some facts, on grounds and firm facts that must not change while it is in use.
// It serves one goroutine, and one search at a time.
type Judge struct {
	Taxonomy
	// Steps counts the rows and probes of its searches.
	Steps int
	// Looked, if set, is told of each lookup of other members.
	Looked func(relation intern.Relation, columns table.Columns, pattern []intern.Term)

	dict    *intern.Dictionary
	grounds table.Set
	facts   *table.Set
	marked  bool
	finders map[intern.Relation][]finder
	roster  map[intern.Relation]bool
	apart   map[[2]intern.Term]*Grounds

	visit     func(*Nogood) bool
	firmOnly  bool
	gathering bool
	found     Nogood
}

// NewJudge returns a judge. Unless marked, grounds hold no declaration that IsMark names.
func NewJudge(dict *intern.Dictionary, grounds table.Set, facts *table.Set, marked bool) *Judge {
	return &Judge{Taxonomy: Taxonomy{grounds.Get(dict.GenlPath)}, dict: dict, grounds: grounds, facts: facts, marked: marked}
}

// Exposed reports whether a row of the relation could be a member of a nogood.
func (j *Judge) Exposed(relation intern.Relation) bool { return len(j.findersOf(relation)) > 0 }

func (j *Judge) findersOf(relation intern.Relation) []finder {
	finders, known := j.finders[relation]
	if known {
		return finders
	}
	if shape := j.dict.Shape(relation); shape.Kind == intern.Fact {
		finders = j.negation(shape)
		if j.marked {
			finders = slices.Concat(finders, j.disjoint(shape), j.cover(shape), j.functional(shape),
				j.order(shape), j.arity(shape), j.inherited(shape), j.declaration(shape))
		}
	}
	if j.finders == nil {
		j.finders = map[intern.Relation][]finder{}
	}
	j.finders[relation] = finders
	return finders
}

// Rivals visits the members, defeated ones too, of the nogoods of f, which need not be among
// the facts. It may leave out those that an earlier call has visited, but never f itself.
func (j *Judge) Rivals(f Fact, visit func(Fact)) {
	j.gathering = true
	j.search(f, false, func(n *Nogood) bool {
		for _, member := range n.Members {
			visit(member)
		}
		return true
	})
	j.gathering = false
}

// Standing visits the nogoods of f whose other members are all believed, until visit returns false.
// The same members may be visited more than once.
func (j *Judge) Standing(f Fact, visit func(*Nogood) bool) {
	j.search(f, false, func(n *Nogood) bool {
		return slices.ContainsFunc(n.Members[1:], func(m Fact) bool { return m.Label >= table.Defeated }) || visit(n)
	})
}

// Against is Standing for the nogoods whose other members are all firm.
func (j *Judge) Against(f Fact, visit func(*Nogood) bool) { j.search(f, true, visit) }

// Defeats reports whether f, if it is not firm, is the only such member of some nogood.
func (j *Judge) Defeats(f Fact) bool { return !j.search(f, true, stop) }

func stop(*Nogood) bool { return false }

func (j *Judge) search(f Fact, firmOnly bool, visit func(*Nogood) bool) bool {
	j.visit, j.firmOnly = visit, firmOnly
	for _, find := range j.findersOf(f.Relation) {
		if !find(f) {
			return false
		}
	}
	return true
}

func (j *Judge) report(kind string, grounds Grounds, members ...Fact) bool {
	j.found = Nogood{Kind: kind, Grounds: grounds, Members: j.found.Members[:0], Differ: j.found.Differ}
	for _, member := range members {
		if !slices.ContainsFunc(j.found.Members, member.Is) {
			j.found.Members = append(j.found.Members, member)
		}
	}
	more := j.visit(&j.found)
	j.found.Differ = [2]intern.Term{}
	return more
}

// OnRoster reports whether the relation's facts leave belief only by retraction or except.
func (j *Judge) OnRoster(relation intern.Relation) bool {
	on, known := j.roster[relation]
	if !known {
		shape := j.dict.Shape(relation)
		on = shape.Kind == intern.Fact && !shape.Denied && OnRoster(j.dict, j.grounds, shape.Predicate)
		if j.roster == nil {
			j.roster = map[intern.Relation]bool{}
		}
		j.roster[relation] = on
	}
	return on
}

// Forced is the predicate that puts others on the roster.
const Forced = vocab.Forced

// OnRoster reports whether a predicate is on the roster that the premises among tables give.
func OnRoster(dict *intern.Dictionary, tables table.Set, predicate intern.Term) bool {
	if vocab.Roster.Has(dict.Text(predicate)) {
		return true
	}
	forced := dict.Named(Forced, 1)
	if forced == 0 {
		return false
	}
	tuple := []intern.Term{predicate}
	return tables.Get(dict.Twin(forced, intern.Stated)).Get(tuple) != table.Absent &&
		tables.Get(dict.Twin(forced, intern.Hidden)).Get(tuple) == table.Absent
}

// Firm reports whether f is believed, and monotonic or on the roster.
func (j *Judge) Firm(f Fact) bool {
	return f.Label < table.Default || f.Label < table.Defeated && j.OnRoster(f.Relation)
}

// member returns a row if it is one that the search at hand counts.
func (j *Judge) member(relation intern.Relation, tuple []intern.Term) (Fact, bool) {
	if j.Steps++; j.Looked != nil {
		j.Looked(relation, table.Column(len(tuple))-1, tuple)
	}
	f := Fact{Relation: relation, Tuple: tuple, Label: j.facts.Get(relation).Get(tuple)}
	return f, f.Label != table.Absent && (!j.firmOnly || j.Firm(f))
}

// members yields the rows that agree with pattern in columns and that the search counts.
// The fact asked about is among them if it agrees, whether or not it is in its table.
func (j *Judge) members(asked Fact, relations []intern.Relation, columns table.Columns, pattern []intern.Term) iter.Seq[Fact] {
	return func(yield func(Fact) bool) {
		for _, relation := range relations {
			if j.Looked != nil {
				j.Looked(relation, columns, pattern)
			}
			if relation == asked.Relation && agrees(asked.Tuple, columns, pattern) && !yield(asked) {
				return
			}
			rows := j.facts.Get(relation)
			if j.firmOnly && rows.Count(table.Monotonic) == 0 && !j.OnRoster(relation) {
				continue
			}
			for tuple, label := range rows.Matching(columns, pattern) {
				j.Steps++
				f := Fact{Relation: relation, Tuple: tuple, Label: label}
				if !f.Is(asked) && (!j.firmOnly || j.Firm(f)) && !yield(f) {
					return
				}
			}
		}
	}
}

func agrees(tuple []intern.Term, columns table.Columns, pattern []intern.Term) bool {
	for i, term := range tuple {
		if columns.Has(i) && term != pattern[i] {
			return false
		}
	}
	return true
}

// relations lists those that have a table, of these predicates at one length and polarity.
func (j *Judge) relations(predicates []intern.Term, width int, denied bool) []intern.Relation {
	var found []intern.Relation
	for _, p := range predicates {
		if relation := j.dict.Lookup(intern.Shape{Predicate: p, Width: width, Denied: denied}); j.facts.Get(relation) != nil {
			found = append(found, relation)
		}
	}
	return found
}

func (j *Judge) predicate(f Fact) intern.Term { return j.dict.Shape(f.Relation).Predicate }

// declared lists the believed declarations of one name and length that begin with these terms.
func (j *Judge) declared(name string, width int, prefix ...intern.Term) []Fact {
	relation := j.dict.Named(name, width)
	var found []Fact
	for tuple, label := range j.grounds.Get(relation).Prefixed(prefix...) {
		if label < table.Defeated {
			found = append(found, Fact{Relation: relation, Tuple: slices.Clone(tuple), Label: label})
		}
	}
	return found
}

// marks lists the believed declarations of one name and length on p or a predicate above it.
func (j *Judge) marks(name string, width int, p intern.Term) []Fact {
	if j.grounds.Get(j.dict.Named(name, width)).Len() == 0 {
		return nil
	}
	var found []Fact
	for _, above := range j.Above(p) {
		found = append(found, j.declared(name, width, above)...)
	}
	return found
}

// Deriving lists the believed declarations that derive from the facts of a shape, or carry them.
func (j *Judge) Deriving(shape intern.Shape) (found []Fact) {
	p := shape.Predicate
	if shape.Width == 2 {
		found = slices.Concat(j.declared(vocab.Symmetric, 1, p), j.declared(vocab.Transitive, 1, p))
		inverse := j.dict.Named(vocab.Inverse, 2)
		for tuple, label := range j.grounds.Get(inverse).Prefixed() {
			if label < table.Defeated && slices.Contains(tuple, p) {
				found = append(found, Fact{Relation: inverse, Tuple: tuple, Label: label})
			}
		}
	}
	if shape.Denied {
		return found
	}
	for _, name := range [...]string{vocab.Arg, vocab.GenlArg, vocab.TransitiveInArg, vocab.TransitiveInArgInverse} {
		found = append(found, j.declared(name, 3, p)...)
	}
	return append(found, j.declared(vocab.InterArg, 5, p)...)
}

// under returns the grounds of a mark that covers these members.
func (j *Judge) under(mark Fact, members ...Fact) Grounds {
	grounds := Grounds{Declarations: []Fact{mark}}
	for _, member := range members {
		if p := j.predicate(member); p != mark.Tuple[0] {
			grounds.Routes = append(grounds.Routes, Route{p, mark.Tuple[0]})
		}
	}
	return grounds
}
