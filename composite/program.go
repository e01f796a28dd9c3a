package composite

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/tenet-kb/tenet/composite/internal/pvec"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxLiterals bounds a Horn program: its names, antecedents and conclusions together.
const MaxLiterals = 1 << 24

// Horn is a propositional Horn program. Its variables are numbered from 1.
type Horn struct {
	// Names gives variables their literals. A variable is private unless its literal is on the boundary.
	// Variables with the same literal are one variable.
	Names   map[int]sentence.Expr
	Clauses []Clause
}

// Clause concludes Then once all of If are true.
type Clause struct {
	If   []int
	Then int
}

// False is the conclusion of a clause whose antecedents must not all be true.
const False = 0

// variable numbers a program's variables densely, those on the boundary first.
type variable = uint32

const absent variable = math.MaxUint32

// program is the immutable index of a prepared leaf, shared by every State that holds the leaf.
type program struct {
	id       programID
	place    string
	mentions []*mention // by variable, for those on the boundary
	falsum   variable
	plain    bool
	shapes   []sentence.Expr // a query for each predicate, length and polarity on the boundary
	initial  block           // the program alone, with its facts propagated

	// watches[firstWatch[v]:firstWatch[v+1]] are the clauses that wait on v.
	firstWatch []uint32
	watches    []watch
	needed     []uint32 // by counter: how many antecedents its clause has

	// The rest serves explanations only.
	watchClause []uint32
	clauses     []rule
	facts       []uint32 // the clauses with no antecedent
	private     []sentence.Expr
	numbers     []int // as the author numbered the variables
}

// watch is a clause as one of its antecedents sees it. Most clauses have one or two antecedents,
// and for those the truth bits say all that a counter would.
type watch struct {
	then variable
	// rest is absent, the one other antecedent, or counted plus the number of a counter.
	rest uint32
}

const counted = 1 << 31

type rule struct {
	antecedents []variable
	then        variable
}

// Prepare indexes a Horn program, in linear time, and returns it as a composition of one leaf.
// Proofs say that its steps live in place.
func (b *Boundary) Prepare(place string, horn *Horn) (*State, error) {
	size := len(horn.Names)
	for i, c := range horn.Clauses {
		if size += len(c.If) + 1; c.Then < 0 || slices.ContainsFunc(c.If, func(v int) bool { return v <= 0 }) {
			return nil, refuse(sentence.Malformed, "clause %d has a variable below 1: number variables from 1", i+1)
		}
	}
	if size > MaxLiterals {
		return nil, refuse(sentence.Limit, "the program has %d literals and the limit is %d: split it and join the parts", size, MaxLiterals)
	}
	p := &program{place: place}
	variables, names, err := p.number(b, horn)
	if err != nil {
		return nil, err
	}
	p.translate(horn, variables, size)
	p.index()
	p.plain = !slices.ContainsFunc(names, func(n name) bool { return !n.plain })
	p.shapes = shapesOf(names)
	b.index.register(p, names)

	start := &member{program: p, truth: pvec.Bits(len(p.numbers)), met: pvec.Counters(len(p.needed))}
	run := b.propagate(block{})
	run.members.Set(run.owner, p.id, start)
	leaf := run.cursorOn(start)
	for _, c := range p.facts {
		if v := p.clauses[c].then; !leaf.truth.Bit(v) {
			run.conclude(leaf, v)
		}
	}
	s := &State{boundary: b}
	s.horn, s.cost = run.finish()
	p.initial = s.horn
	if !p.plain {
		return s.withEngine()
	}
	return s, nil
}

// number gives the named variables their dense numbers, and returns the names on the boundary.
func (p *program) number(b *Boundary, horn *Horn) (map[int]variable, []name, error) {
	variables, byText := make(map[int]variable, len(horn.Names)), make(map[string]variable, len(horn.Names))
	assign := func(number int, text string) (isNew bool) {
		v, seen := byText[text]
		if !seen {
			v = p.newVariable(number)
			byText[text] = v
		}
		variables[number] = v
		return !seen
	}
	var names []name
	var private []int
	for _, number := range slices.Sorted(maps.Keys(horn.Names)) {
		n, err := b.canonical(horn.Names[number])
		if refusal, ok := errors.AsType[*sentence.Error](err); ok && refusal.Code == sentence.NotOnBoundary {
			private = append(private, number)
			continue
		}
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("variable %d: %w", number, err)
		case number <= 0:
			return nil, nil, refuse(sentence.Malformed, "%s names variable %d: number variables from 1", n.text, number)
		case assign(number, n.text):
			names = append(names, n)
		}
	}
	for _, number := range private {
		if number > 0 && assign(number, horn.Names[number].String()) {
			p.private = append(p.private, horn.Names[number])
		}
	}
	p.falsum = p.newVariable(False)
	variables[False] = p.falsum
	return variables, names, nil
}

func (p *program) newVariable(number int) variable {
	p.numbers = append(p.numbers, number)
	return count(p.numbers) - 1
}

// count is len for the tables of a program, which MaxLiterals keeps small.
func count[T any](table []T) uint32 { return uint32(len(table)) } //nolint:gosec // See above.

// translate stores the clauses over dense variables, each antecedent once.
func (p *program) translate(horn *Horn, variables map[int]variable, size int) {
	lastUse := make([]uint32, size+1) // by variable: the last clause that had it as an antecedent
	dense := func(number int) variable {
		v, ok := variables[number]
		if !ok {
			v = p.newVariable(number)
			variables[number] = v
		}
		return v
	}
	all := make([]variable, 0, size-len(horn.Names)-len(horn.Clauses))
	p.clauses = make([]rule, 0, len(horn.Clauses))
	for _, c := range horn.Clauses {
		from, use := len(all), count(p.clauses)+1
		for _, number := range c.If {
			if v := dense(number); lastUse[v] != use {
				lastUse[v], all = use, append(all, v)
			}
		}
		if len(c.If) == 0 {
			p.facts = append(p.facts, count(p.clauses))
		}
		p.clauses = append(p.clauses, rule{all[from:], dense(c.Then)})
	}
}

func (p *program) index() {
	p.firstWatch = make([]uint32, len(p.numbers)+1)
	for _, c := range p.clauses {
		for _, v := range c.antecedents {
			p.firstWatch[v+1]++
		}
	}
	for v := range p.numbers {
		p.firstWatch[v+1] += p.firstWatch[v]
	}
	total := p.firstWatch[len(p.numbers)]
	p.watches, p.watchClause = make([]watch, total), make([]uint32, total)
	next := slices.Clone(p.firstWatch)
	for i := range count(p.clauses) {
		c := p.clauses[i]
		w := watch{then: c.then, rest: absent}
		if len(c.antecedents) > 2 {
			w.rest = counted + count(p.needed)
			p.needed = append(p.needed, count(c.antecedents))
		}
		for j, v := range c.antecedents {
			if len(c.antecedents) == 2 {
				w.rest = c.antecedents[1-j]
			}
			p.watches[next[v]], p.watchClause[next[v]] = w, i
			next[v]++
		}
	}
}

func shapesOf(names []name) []sentence.Expr {
	type shape struct {
		predicate string
		length    int
		denied    bool
	}
	seen := map[shape]bool{}
	var queries []sentence.Expr
	for _, n := range names {
		atom, denied := atomOf(n.literal)
		if s := (shape{atom.Head(), len(atom.Items()), denied}); !seen[s] {
			seen[s] = true
			items := []sentence.Expr{atom.Items()[0]}
			for i := 1; i < s.length; i++ {
				items = append(items, sentence.Var(fmt.Sprint("x", i)))
			}
			query := sentence.List(items...)
			if denied {
				query = sentence.Not(query)
			}
			queries = append(queries, query)
		}
	}
	return queries
}

// atomOf takes the denial off a canonical literal.
func atomOf(literal sentence.Expr) (atom sentence.Expr, denied bool) {
	if literal.Head() == "not" {
		return literal.Items()[1], true
	}
	return literal, false
}

func refuse(code sentence.Code, format string, args ...any) error {
	return sentence.Expr{}.Errorf(code, format, args...)
}
