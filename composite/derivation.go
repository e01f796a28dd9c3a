package composite

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// derivation is a block's propagation run again, noting what made each variable true.
// Keeping that during a pin would tax every pin for the few that are explained.
type derivation struct {
	block   *block
	reasons map[atom]reason
	met     map[clauseAt]int
	queue   []atom
}

// atom is a boundary name, or else a private variable. The zero atom is false.
type atom struct {
	name     *mention
	program  *program
	variable variable
}

type clauseAt struct {
	program *program
	clause  uint32
}

// reason is the clause that concluded an atom. With no program, the atom was given.
type reason = clauseAt

func (p *program) atom(v variable) atom {
	switch {
	case v < count(p.mentions):
		return atom{name: p.mentions[v]}
	case v == p.falsum:
		return atom{}
	}
	return atom{program: p, variable: v}
}

var falseSentence = sentence.Symbol("false")

func (a atom) sentence() sentence.Expr {
	switch p := a.program; {
	case a.name != nil:
		return a.name.literal
	case p == nil:
		return falseSentence
	case a.variable < p.falsum:
		return p.private[a.variable-count(p.mentions)]
	default:
		return sentence.List(sentence.Symbol("variable"), sentence.Int(int64(p.numbers[a.variable])))
	}
}

// derive takes the given names in order of label, so that a conclusion's proof uses
// none that came after it and might rest on it.
func (s *State) derive() *derivation {
	d := &derivation{block: &s.horn, reasons: map[atom]reason{}, met: map[clauseAt]int{}}
	index := s.boundary.index
	index.RLock()
	defer index.RUnlock()
	var programs []*program
	for _, leaf := range s.horn.members.All() {
		programs = append(programs, leaf.program)
	}
	slices.SortFunc(programs, byPlace)
	for _, p := range programs {
		for _, c := range p.facts {
			d.note(p.atom(p.clauses[c].then), reason{p, c})
		}
	}
	given := maps.Collect(s.horn.given.All())
	order := slices.SortedFunc(maps.Keys(given), func(a, b string) int {
		return cmp.Or(cmp.Compare(given[a].label, given[b].label), cmp.Compare(a, b))
	})
	label := engine.Pinned
	for _, text := range order {
		if given[text].label != label {
			label = given[text].label
			d.run()
		}
		if m := index.mentions[text]; m != nil {
			d.note(atom{name: m}, reason{})
		}
	}
	d.run()
	return d
}

func byPlace(a, b *program) int {
	return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.id, b.id))
}

func (d *derivation) note(a atom, why reason) {
	if _, known := d.reasons[a]; !known {
		d.reasons[a] = why
		d.queue = append(d.queue, a)
	}
}

func (d *derivation) run() {
	for ; len(d.queue) > 0; d.queue = d.queue[1:] {
		switch a := d.queue[0]; {
		case a.program != nil:
			d.visit(a.program, a.variable)
		case a.name != nil:
			var sites []atom
			for leaf, v := range d.block.sites(a.name, new(Cost)) {
				sites = append(sites, atom{program: leaf.program, variable: v})
			}
			slices.SortFunc(sites, func(a, b atom) int { return byPlace(a.program, b.program) })
			for _, at := range sites {
				d.visit(at.program, at.variable)
			}
		}
	}
}

func (d *derivation) visit(p *program, v variable) {
	for _, c := range p.watchClause[p.firstWatch[v]:p.firstWatch[v+1]] {
		at := clauseAt{p, c}
		if d.met[at]++; d.met[at] == len(p.clauses[c].antecedents) {
			d.note(p.atom(p.clauses[c].then), at)
		}
	}
}

// proof returns the chain of clauses that reaches goal, with each given name as an import.
func (d *derivation) proof(goal atom) []engine.Step {
	if _, ok := d.reasons[goal]; !ok {
		return nil
	}
	atoms, places := []atom{goal}, map[atom]int{goal: 0}
	var steps []engine.Step
	for i := 0; i < len(atoms); i++ {
		step := engine.Step{Sentence: atoms[i].sentence(), Strength: engine.Monotonic, By: engine.ByImport}
		if why := d.reasons[atoms[i]]; why.program != nil {
			step.By, step.Shard, step.Rule = ByClause, why.program.place, why.sentence()
			step.Bindings = map[string]sentence.Expr{"clause": sentence.Int(int64(why.clause) + 1)}
			for _, v := range why.program.clauses[why.clause].antecedents {
				a := why.program.atom(v)
				if _, seen := places[a]; !seen {
					places[a], atoms = len(atoms), append(atoms, a)
				}
				step.From = append(step.From, places[a])
			}
		}
		steps = append(steps, step)
	}
	return steps
}

// sentence spells a clause as a rule.
func (c clauseAt) sentence() sentence.Expr {
	clause := c.program.clauses[c.clause]
	then := c.program.atom(clause.then).sentence()
	goals := []sentence.Expr{sentence.Symbol("and")}
	for _, v := range clause.antecedents {
		goals = append(goals, c.program.atom(v).sentence())
	}
	switch len(clause.antecedents) {
	case 0:
		return then
	case 1:
		return sentence.List(sentence.Symbol("implies"), goals[1], then)
	}
	return sentence.List(sentence.Symbol("implies"), sentence.List(goals...), then)
}
