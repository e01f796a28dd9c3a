package program

import (
	"errors"
	"maps"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Outline is what a model's tables follow from in its program, and is all that a checkpoint keeps of it.
type Outline struct {
	Clauses           map[string]Cost // by key
	Shadows, Mirrored map[intern.Relation]intern.Relation
	InLoops           map[intern.Relation]bool
}

// Cost is the work that a clause has done, and whether it has met a bad operand.
type Cost struct {
	Steps, Firings int64
	Faulted        bool
}

// Outline describes p.
func (p *Program) Outline() Outline {
	o := Outline{
		Clauses: map[string]Cost{}, Shadows: p.shadowed,
		Mirrored: map[intern.Relation]intern.Relation{}, InLoops: map[intern.Relation]bool{},
	}
	for _, clause := range p.Clauses {
		o.Clauses[clause.key] = Cost{clause.Steps.Load(), clause.Firings.Load(), clause.Faulted.Load()}
	}
	for relation, n := range p.nodes.All() {
		if n.Mirroring != 0 {
			o.Mirrored[relation] = n.Mirroring
		}
		if p.IsLoop(n.Stratum) {
			o.InLoops[relation] = true
		}
	}
	return o
}

var errAnother = errors.New("its rules compile to another program than the one that it follows")

// Compile returns the program that o describes, given the tables that it was settled on.
func (o Outline) Compile(v Vocabulary, host Host, rules *table.Table) (*Program, error) {
	p, err := Compile(v, host, &Program{shadowed: o.Shadows}, rules, nil)
	if err != nil {
		return nil, err
	}
	got := p.Outline()
	if p.Unsettled || !maps.EqualFunc(got.Clauses, o.Clauses, func(_, _ Cost) bool { return true }) ||
		!maps.Equal(got.Mirrored, o.Mirrored) || !maps.Equal(got.InLoops, o.InLoops) {
		return nil, errAnother
	}
	for _, clause := range p.Clauses {
		cost := o.Clauses[clause.key]
		clause.Steps.Store(cost.Steps)
		clause.Firings.Store(cost.Firings)
		clause.Faulted.Store(cost.Faulted)
	}
	return p, nil
}
