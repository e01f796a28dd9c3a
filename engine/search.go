package engine

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// No justification is stored, so a proof is searched for. The search goes back from
// the sentence, breadth first, and takes the shallowest proof, first in content order,
// which is the same whatever the history. Past a budget it follows the labels instead,
// which always leads to a proof at once, though one that can differ between replicas.
const (
	searchBudget = 100_000 // supports, in all
	guidedBudget = 256     // supports of one row, when following labels
	supportBytes = 512     // about what one takes, with its claims
	unproved     = math.MaxInt
)

// claim is a row that a proof may need or, with Kind Reading, whatever matches a goal.
type claim struct {
	shape    intern.Shape
	tuple    []intern.Term
	label    table.Label
	backward bool // of a reading: conclusions of backward rules match it too

	supports []*support
	explored bool
	height   int
	usedBy   []*support
}

// support is one way to a claim: its premises, a firing, or, for a reading, one row and its route.
type support struct {
	of      *claim
	clause  *program.Clause
	values  []intern.Term
	from    []*claim
	waiting int
}

type prover struct {
	program.Vocabulary
	model    *model.Model
	backward *program.Program
	guided   bool
	// anyLeg lets a step of transitivity begin with a fact that rests on transitivity itself.
	anyLeg bool
	merged map[intern.Term][]sentence.Expr
	claims map[string]*claim
	spent  int
}

func (q *question) prover(guided bool) *prover {
	v := q.model.Vocabulary(q.terms)
	v.Tables = &q.tables
	return &prover{
		Vocabulary: v, model: q.model, backward: q.backward, guided: guided, claims: map[string]*claim{}, merged: map[intern.Term][]sentence.Expr{},
	}
}

func (p *prover) claim(shape intern.Shape, tuple []intern.Term, backward bool) *claim {
	if shape.Kind == intern.Edge && !p.guided {
		shape = shape.As(intern.Fact)
	}
	key := []byte{byte(shape.Kind), flag(shape.Denied), flag(backward)}
	for _, word := range append([]uint32{shape.Predicate, shape.Extra}, tuple...) {
		key = binary.LittleEndian.AppendUint32(key, word)
	}
	c := p.claims[string(key)]
	if c != nil {
		return c
	}
	c = &claim{shape: shape, tuple: slices.Clone(tuple), backward: backward, height: unproved}
	p.claims[string(key)] = c
	if shape.Kind == intern.Reading {
		p.exploreReading(c)
	} else {
		c.label = p.Tables.Get(p.Dict.Lookup(shape)).Get(tuple)
	}
	return c
}

func flag(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func (p *prover) add(s *support) {
	p.spent++
	p.model.Meter().Hold(supportBytes)
	s.of.supports = append(s.of.supports, s)
	for _, from := range s.from {
		from.usedBy = append(from.usedBy, s)
	}
}

func (p *prover) exploreReading(c *claim) {
	kinds := []intern.Kind{intern.Fact, intern.Inherited, intern.Concluded}
	if !c.backward {
		kinds = kinds[:2]
	}
	c.label, c.explored = table.Absent, true
	var found []*support
	for _, feed := range p.Feeds(p.Taxonomy(), c.shape.As(intern.Fact), kinds...) {
		if p.Tables.Get(feed.Relation).Get(c.tuple) >= table.Defeated {
			continue
		}
		s := &support{of: c, from: []*claim{p.claim(p.Dict.Shape(feed.Relation), c.tuple, false)}}
		if feed.Route.Sub != feed.Route.Super {
			s.from = append(s.from, p.claim(p.Dict.Shape(p.Dict.GenlPath), []intern.Term{feed.Route.Sub, feed.Route.Super}, false))
		}
		c.label, found = min(c.label, s.label()), append(found, s)
	}
	for _, s := range found {
		if s.label() == c.label || !p.guided && table.Standing(s.label()) == table.Standing(c.label) {
			p.add(s)
		}
	}
}

func (s *support) label() (worst table.Label) {
	for _, from := range s.from {
		worst = max(worst, from.label)
	}
	return worst
}

// explore finds the supports of a row, at its own class.
func (p *prover) explore(c *claim) {
	c.explored = true
	bound, budget := table.Standing(c.label)+table.Default, searchBudget
	if p.guided {
		bound, budget = c.label, p.spent+guidedBudget
	}
	if c.shape.Kind == intern.Fact || c.shape.Kind == intern.Edge {
		if stated := p.Tables.Get(p.Dict.Lookup(c.shape.As(intern.Stated))).Get(c.tuple); stated < bound || stated == c.label {
			p.add(&support{of: c})
		}
	}
	rules := p.model.Program
	if c.shape.Kind == intern.Concluded {
		rules = p.backward
	}
	node := rules.Node(p.Dict.Lookup(c.shape))
	if node == nil {
		return
	}
	for _, clause := range node.Clauses {
		run := p.runner(clause, bound)
		edgeFirst := clause.Origin.Transitivity() && !p.guided && !p.anyLeg
		run.Emit = func(table.Label) bool {
			if edgeFirst && !p.isEdge(clause, run, bound) {
				return true
			}
			p.model.Meter().Earn(run.Account, meter.StepsPerRecursiveResult)
			p.add(&support{of: c, clause: clause, values: slices.Clone(run.Values), from: p.matched(clause, run)})
			return p.spent <= budget
		}
		run.Run(clause.Backward(), c.tuple, table.Monotonic)
	}
}

func (p *prover) runner(clause *program.Clause, bound table.Label) *join.Runner {
	run := p.model.Runner(clause.Clause, p.Tables, p.Terms)
	run.Bound = bound
	if clause.Origin == nil || clause.Origin.Mode != form.Backward {
		run.Guards = &p.model.Tables
	}
	if clause.MonotonicOnly {
		run.Bound = min(bound, table.Default)
	}
	return run
}

// isEdge reports whether the first leg of a match of transitivity holds without it. Whether a model keeps
// such edges in a table of their own depends on its history, so the proof asks this either way.
func (p *prover) isEdge(transitivity *program.Clause, run *join.Runner, bound table.Label) bool {
	first, _, _ := transitivity.Origin.Legs()
	leg := transitivity.Body.Goals[first]
	return p.holdsAsEdge(p.Dict.Shape(transitivity.Head), run.Tuple(leg.Args), bound, nil)
}

// holdsAsEdge follows symmetric and inverse declarations to a fact that rests on neither them nor transitivity.
func (p *prover) holdsAsEdge(shape intern.Shape, tuple []intern.Term, bound table.Label, through []*program.Clause) bool {
	relation := p.Dict.Lookup(shape)
	if p.Tables.Get(p.Dict.Lookup(shape.As(intern.Stated))).Get(tuple) < bound {
		return true
	}
	for _, feed := range p.Feeds(p.Taxonomy(), shape, intern.Fact, intern.Inherited) {
		if feed.Relation != relation && p.Tables.Get(feed.Relation).Get(tuple) < bound {
			return true
		}
	}
	node := p.model.Program.Node(relation)
	return node != nil && slices.ContainsFunc(node.Clauses, func(other *program.Clause) bool {
		if other.Origin.Transitivity() || slices.Contains(through, other) {
			return false
		}
		run := p.runner(other, bound)
		run.Emit = func(table.Label) bool { return false }
		if run.Run(other.Backward(), tuple, table.Monotonic) {
			return false
		}
		turned := other.Origin.Turned()
		return turned == nil || p.holdsAsEdge(p.Shape(turned), []intern.Term{tuple[1], tuple[0]}, bound, append(slices.Clip(through), other))
	})
}

func (p *prover) matched(clause *program.Clause, run *join.Runner) []*claim {
	var claims []*claim
	for _, goal := range clause.Body.Goals {
		if goal.Kind != join.Match {
			continue
		}
		shape, backward := p.Dict.Shape(run.Matched(goal).Relation), false
		if clause.Origin != nil && clause.Origin.Mode == form.Backward && goal.Form != nil {
			shape, backward = clause.Origin.Shape(p.Vocabulary, &goal.Form.Literal).As(intern.Reading), true
		}
		if shape.Kind != intern.Demanded {
			claims = append(claims, p.claim(shape, run.Tuple(goal.Args), backward))
		}
	}
	return claims
}

// lastSteps lists the supports that could end a proof of a reading, and the claims that are that very sentence.
func (p *prover) lastSteps(root *claim) (steps []*support, same []*claim) {
	same = []*claim{root}
	for _, s := range root.supports {
		if own := s.from[0]; len(s.from) > 1 {
			steps = append(steps, s)
		} else {
			p.explore(own)
			steps, same = append(steps, own.supports...), append(same, own)
		}
	}
	return steps, same
}

// search returns the last steps of up to wanted proofs of a reading, shallowest first. It fails past the budget.
func (p *prover) search(root *claim, wanted int) ([]*support, bool) {
	steps, same := p.lastSteps(root)
	frontier, measured := steps, 0
	for depth := 1; ; depth++ {
		frontier = p.deepen(frontier)
		if !p.guided && p.spent > searchBudget {
			return nil, false
		}
		// Heights are measured only each time the search has doubled, which keeps a long chain linear.
		if len(frontier) > 0 && p.spent < 2*measured {
			continue
		}
		measured = p.spent
		p.measure(same)
		proved := slices.DeleteFunc(slices.Clone(steps), func(s *support) bool {
			return s.height() == unproved || len(frontier) > 0 && s.height() > depth
		})
		if len(proved) >= min(wanted, len(steps)) || len(frontier) == 0 {
			slices.SortFunc(proved, p.compare)
			return proved[:min(wanted, len(proved))], true
		}
	}
}

// deepen explores what some supports rest on, and returns the supports that it finds.
func (p *prover) deepen(frontier []*support) (next []*support) {
	var visit func(s *support)
	visit = func(s *support) {
		for _, from := range s.from {
			if from.shape.Kind == intern.Reading {
				for _, feed := range from.supports {
					visit(feed)
				}
			} else if !from.explored && (p.guided || p.spent <= searchBudget) {
				if p.explore(from); p.guided && len(from.supports) > 1 {
					from.supports = []*support{slices.MinFunc(from.supports, p.compareContent)}
				}
				next = append(next, from.supports...)
			}
		}
	}
	for _, s := range frontier {
		visit(s)
	}
	return next
}
