// Package ground turns the part of a model that a resolution could change into problems for a solver.
//
// A resolution removes contested facts and takes choices. Every row that could hold under some
// of those decisions is an atom, which is sure, never true, or open; an open atom has the rules that say
// when it holds. Atoms are found on demand: backward from what is asked to the decisions
// that it rests on, then forward from those to the nogoods and constraints that they bear on, and so on.
//
// This is exact while no decision changes a defeat or the program itself. Whatever could is refused.
package ground

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/problem"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxSteps bounds the rows and rules that one solve looks at, and so its memory.
const MaxSteps = 10_000_000

// Grounder serves one solve, on one goroutine.
type Grounder struct {
	program.Vocabulary
	// Steps counts rows and rules.
	Steps int

	ctx    context.Context //nolint:containedctx // a Grounder lasts for one call
	solver problem.Solver
	model  *model.Model
	err    error
	// possible starts as the model's tables, and gains each row that a decision could bring in.
	possible        table.Draft
	defeats, rivals *nogood.Judge
	relations       map[intern.Relation]*relation
	ordered         []*relation
	growingTypes    []*relation
	made            int // relations of the solve's own

	atoms        map[string]*atom
	sought       map[string]bool
	reached      map[string]bool
	required     map[string]bool
	requirements []*requirement
	solved       map[string]problem.Solution
}

func newGrounder(ctx context.Context, solver problem.Solver, m *model.Model, terms *intern.Terms) *Grounder {
	g := &Grounder{
		Vocabulary: m.Vocabulary(terms), ctx: ctx, solver: solver, model: m, possible: table.Draft{Set: m.Tables}, defeats: m.Judge(),
		relations: map[intern.Relation]*relation{}, atoms: map[string]*atom{}, solved: map[string]problem.Solution{},
		sought: map[string]bool{}, reached: map[string]bool{}, required: map[string]bool{},
	}
	g.rivals = m.JudgeAmong(&g.possible.Set)
	if m.Boundary != nil {
		g.err = sentence.Expr{}.Errorf(sentence.Malformed, "a leaf does not know what its imports rest on, so it cannot be solved alone")
	}
	return g
}

// step counts work, and reports whether to go on.
func (g *Grounder) step() bool {
	const checkEvery = 1 << 10
	if g.Steps++; g.err == nil && g.Steps%checkEvery == 0 {
		if err := g.ctx.Err(); err != nil {
			g.err = stopped(err)
		} else if g.Steps > MaxSteps {
			g.err = stopped(fmt.Errorf("stating the problem takes more than %d steps", MaxSteps))
		}
	}
	return g.err == nil
}

func stopped(cause error) error {
	return sentence.Expr{}.Errorf(sentence.Limit, "%s; ask about fewer facts, or settle some dilemmas with a monotonic fact", stoppedEarly(cause))
}

// refuse ends a solve that could not be exact.
func (g *Grounder) refuse(format string, args ...any) {
	if g.err == nil {
		g.err = sentence.Expr{}.Errorf(sentence.Limit, "no exact solve is possible: "+format, args...)
	}
}

func key(relation intern.Relation, tuple []intern.Term) string {
	bytes := binary.LittleEndian.AppendUint32(make([]byte, 0, 4+4*len(tuple)), uint32(relation))
	for _, term := range tuple {
		bytes = binary.LittleEndian.AppendUint32(bytes, term)
	}
	return string(bytes)
}

// first marks a key, and reports whether it was new.
func first(seen map[string]bool, key string) bool {
	known := seen[key]
	seen[key] = true
	return !known
}

// row is a tuple of a relation. As a pattern, it has 0 where any term will do.
type row struct {
	*relation
	tuple []intern.Term
}

func (r row) key() string { return key(r.id, r.tuple) }

func (g *Grounder) spell(r row) sentence.Expr {
	return g.Terms.Literal(r.shape.Predicate, r.shape.Denied, r.tuple)
}
