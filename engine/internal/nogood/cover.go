package nogood

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// MaxCombinations bounds the nogoods that one search finds of one cover. Each
// choice of a denial for each part is a nogood, so there can be exponentially many.
const MaxCombinations = 4096

// cover finds a fact at or below a whole with, for each part, a denial at or above it.
func (j *Judge) cover(shape intern.Shape) []finder {
	var finders []finder
	for _, mark := range j.covers(shape) {
		// Role 0 is the fact under the whole, and role i the denial of part i.
		roles := make([][]intern.Relation, len(mark.Tuple))
		for i, t := range mark.Tuple {
			roles[i] = j.relations(j.byName(j.Feeding(t, i > 0)), shape.Width, i > 0)
		}
		if slices.ContainsFunc(roles, func(role []intern.Relation) bool { return len(role) == 0 }) {
			continue
		}
		finders = append(finders, func(f Fact) bool { return j.findCovers(mark, roles, f) })
	}
	return finders
}

func (j *Judge) covers(shape intern.Shape) []Fact {
	var found []Fact
	for _, name := range [...]string{vocab.Covering, vocab.Partition} {
		relations := j.dict.FactsOf(j.dict.FindSymbol(name))
		if len(relations) == 0 {
			continue
		}
		for _, t := range j.Feeding(shape.Predicate, !shape.Denied) {
			if shape.Denied {
				found = append(found, j.wholes(t, name)...)
				continue
			}
			for _, relation := range relations {
				if declared := j.dict.Shape(relation); !declared.Denied && declared.Width > 1 {
					found = append(found, j.declared(name, declared.Width, t)...)
				}
			}
		}
	}
	return found
}

func (j *Judge) findCovers(mark Fact, roles [][]intern.Relation, f Fact) bool {
	every := table.Column(len(f.Tuple)) - 1
	if j.Looked != nil && slices.Contains(f.Tuple, 0) {
		j.lookAtRoles(roles, every, f)
		return true
	}
	players := make([][]Fact, len(roles))
	for i := len(roles) - 1; i >= 0; i-- {
		for member := range j.members(f, roles[i], every, f.Tuple) {
			member.Tuple = f.Tuple
			players[i] = append(players[i], member)
		}
		if len(players[i]) == 0 {
			return true
		}
		// Firm members come first and defeated ones last, so that the bound cuts off what matters least.
		slices.SortStableFunc(players[i], func(a, b Fact) int { return int(table.Standing(a.Label)>>1) - int(table.Standing(b.Label)>>1) })
	}
	for i := range players {
		if !slices.ContainsFunc(players[i], f.Is) {
			continue
		}
		cast := slices.Clone(players)
		cast[i] = []Fact{f}
		budget := MaxCombinations
		if !j.combine(mark, cast, []Fact{f}, &budget) {
			return false
		}
	}
	return true
}

// lookAtRoles tells where the other members would be, for a fact with a term that is not known and so matches none.
func (j *Judge) lookAtRoles(roles [][]intern.Relation, every table.Columns, f Fact) {
	var played []intern.Relation
	for _, role := range roles {
		role = slices.DeleteFunc(slices.Clone(role), func(r intern.Relation) bool { return r != f.Relation && j.facts.Get(r).Len() == 0 })
		if len(role) == 0 {
			return
		}
		played = append(played, role...)
	}
	for _, relation := range played {
		j.Looked(relation, every, f.Tuple)
	}
}

// combine extends members, which are the fact asked about and one for each role so far.
func (j *Judge) combine(mark Fact, cast [][]Fact, members []Fact, budget *int) bool {
	role := len(members) - 1
	if role == len(cast) {
		*budget--
		grounds := j.under(mark, members[1])
		for i, denial := range members[2:] {
			grounds.Routes = append(grounds.Routes, Route{mark.Tuple[i+1], j.predicate(denial)})
		}
		return j.report("cover", grounds, members...)
	}
	for _, player := range cast[role] {
		if *budget > 0 && !j.combine(mark, cast, append(members, player), budget) {
			return false
		}
	}
	return true
}
