package program

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// inputs records what a program was compiled from, so that it is compiled again only when that changes.
type inputs struct {
	// Unsettled says that it has shadows that it could not yet read, or has read some that it dropped.
	Unsettled bool

	shapers  map[intern.Relation]bool // the relations whose rows gave clauses
	watched  map[intern.Relation]bool // the same, or the shadows that were read in their place
	read     termSet                  // predicates whose place in the taxonomy mattered
	listed   map[intern.Term]bool     // those of which it also mattered what tables they have
	exposure map[intern.Term]bool     // what exposed said
	terms    termSet                  // constants
	anyTerm  bool                     // some clause computes symbols, so any could matter
	paths    intern.Relation          // the watched one of genl paths
	marks    []intern.Relation        // the watched ones that exposure was read from
}

// shaping returns the rows that clauses are made from: all that a relation could hold.
func (c *compiler) shaping(relation intern.Relation) *table.Table {
	read := c.shadowOf(relation)
	if relation == c.Dict.GenlPath {
		c.inputs.paths = read
	} else {
		c.watched[read] = true
	}
	return c.Tables.Get(read)
}

func (c *compiler) shadowOf(relation intern.Relation) intern.Relation {
	c.shapers[relation] = true
	if shadow := c.old.shadowed[relation]; shadow != 0 {
		return shadow
	}
	return relation
}

// exposed reports whether any declaration could convict the facts of a predicate.
func (c *compiler) exposed(predicate intern.Term) bool {
	if c.marks == nil {
		for _, relation := range c.host.Builtins() {
			if shape := c.Dict.Shape(relation); !shape.Denied && vocab.Marks.Has(c.Dict.Text(shape.Predicate)) {
				c.marks = append(c.marks, c.shadowOf(relation))
			}
		}
		c.marks = append(c.marks, c.inputs.paths)
	}
	c.exposure[predicate] = c.mentions(*c.Tables, predicate)
	return c.exposure[predicate]
}

// mentions looks only at the first two columns, since later ones are parts, which genl paths name too.
func (in *inputs) mentions(tables table.Set, predicate intern.Term) bool {
	for _, relation := range in.marks {
		rows := tables.Get(relation)
		for column := 0; rows.Len() > 0 && column < min(rows.Width(), 2); column++ {
			for range rows.With(column, predicate) {
				return true
			}
		}
	}
	return false
}

func (in *inputs) list(predicate intern.Term) {
	in.read.add(predicate)
	in.listed[predicate] = true
}

// Awaits reports whether a first table of a predicate that is not built in calls for another program.
// A goal reads its predicate's own table whether or not there is one yet, so mostly it does not.
func (p *Program) Awaits(tables table.Set, predicate intern.Term) bool {
	if p.listed[predicate] {
		return true
	}
	if paths := tables.Get(p.paths); paths.Len() > 0 {
		taxonomy := nogood.Taxonomy{Paths: paths}
		related := append(taxonomy.Above(predicate), taxonomy.Below(predicate)...)
		return slices.ContainsFunc(related, func(t intern.Term) bool { return t != predicate }) && slices.ContainsFunc(related, p.read.has)
	}
	return false
}

// Mentions reports whether a clause depends on how a symbol is read.
func (p *Program) Mentions(term intern.Term) bool {
	return p.anyTerm || p.terms.has(term) || p.read.has(term)
}

// Outdated reports whether a change to one table calls for another program.
func (p *Program) Outdated(dict *intern.Dictionary, relation intern.Relation, before, after table.Set) bool {
	outdated := false
	if relation == p.paths || p.watched[relation] {
		matters := func(t intern.Term) bool { return p.read.has(t) || len(dict.FactsOf(t)) > 0 }
		table.Diff(before.Get(relation), after.Get(relation), func(row []intern.Term, was, now table.Label) {
			outdated = outdated || (was < table.Defeated) != (now < table.Defeated) &&
				(p.watched[relation] || (p.read.has(row[0]) || p.read.has(row[1])) && matters(row[0]) && matters(row[1]))
		})
	}
	if !outdated && slices.Contains(p.marks, relation) {
		for predicate, exposed := range p.exposure {
			outdated = outdated || p.mentions(after, predicate) != exposed
		}
	}
	return outdated
}
