package ground

import (
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// constraint is what a relation's rows stand for: the markers of a hard or soft constraint or,
// for a bound, the matches of its pattern with the counted value last.
type constraint struct {
	*form.Rule
	// marker has the variables in args.
	marker sentence.Expr
	args   []sentence.Expr
}

// requirement is one nogood, or one marker or group of a constraint.
type requirement struct {
	broken     *atom
	constraint *constraint // nil for a nogood
	tuple      []intern.Term
	members    []row
}

// addForm adds a rule if it is one that only a solve reads.
func (g *Grounder) addForm(rule *form.Rule) {
	constrain := func(body *form.Goal, marker sentence.Expr, args []sentence.Expr) {
		r := g.newRelation(len(args))
		r.constraint = &constraint{rule, marker, args}
		g.addRule(r, body, args, g.forward)
	}
	for i := range rule.Heads {
		switch head := &rule.Heads[i]; rule.Mode {
		case form.Assumption:
			r := g.relation(g.Dict.Relation(g.Shape(head)))
			for _, c := range g.addRule(r, &rule.Body, head.Args, g.forward) {
				r.grows, c.choice = true, true
			}
		case form.HardConstraint, form.SoftConstraint:
			constrain(&rule.Body, head.Expr(), head.Args)
		default:
		}
	}
	if rule.Mode == form.AtMost || rule.Mode == form.AtLeast {
		var args []sentence.Expr
		for _, name := range rule.Variables {
			if name != rule.Counted.Text() {
				args = append(args, sentence.Var(name))
			}
		}
		constrain(&rule.Body, rule.Body.Written, append(args, rule.Counted))
	}
}

// include finds all that bears on some atoms: the decisions that they rest on, the requirements
// that those could break or meet, the decisions that these rest on, and so on.
func (g *Grounder) include(atoms []*atom) {
	for done := 0; g.step(); {
		switch {
		case len(atoms) > 0:
			atoms = g.includeLast(atoms)
		case done < len(g.requirements):
			atoms, done = append(atoms, g.requirements[done].broken), done+1
		default:
			return
		}
	}
}

// includeLast replaces the last atom with those that it rests on.
func (g *Grounder) includeLast(atoms []*atom) []*atom {
	a, rest := atoms[len(atoms)-1], atoms[:len(atoms)-1]
	if a.state != open || a.included {
		return rest
	}
	if a.included = true; a.decision != derived {
		g.follow(a.row)
	}
	for _, body := range a.rules {
		for _, l := range body {
			rest = append(rest, l.atom)
		}
	}
	return rest
}

// follow goes forward from a row to the requirements that it could bear on. It makes no atoms of the rows
// on the way, since most lead to none, and their other supports could be the whole model.
func (g *Grounder) follow(start row) {
	for rows := []row{start}; len(rows) > 0 && g.step(); rows = rows[1:] {
		r := rows[0]
		if g.steady(r) || !first(g.reached, r.key()) || !g.checkDecided(r.relation) {
			continue
		}
		if r.constraint != nil {
			g.constrain(r)
		} else if g.rivals.Exposed(r.id) {
			g.convict(r)
		}
		for _, read := range r.readers {
			if read.head.matters {
				rows = append(rows, g.conclusions(read, r.tuple)...)
			}
		}
	}
}

// conclusions lists those of the firings in which a goal could read a tuple.
func (g *Grounder) conclusions(read reader, tuple []intern.Term) (found []row) {
	m := g.matcher(read.clause)
	fire := func(m *matcher) bool {
		return m.match(m.Body.Goals, func() bool {
			if head := m.conclusion(); g.admit(head) {
				found = append(found, head)
			}
			return true
		})
	}
	m.with(read.goal.Args, tuple, func() bool {
		if read.guard == nil {
			return fire(m)
		}
		scope, seen := read.guard.Needs(), map[string]bool{}
		return m.match(read.beside, func() bool {
			outer, values := g.matcher(read.clause), m.tuple(scope)
			return !first(seen, key(0, values)) || outer.with(scope, values, func() bool { return fire(outer) })
		})
	})
	return found
}

// convict requires that no nogood of a row stand.
func (g *Grounder) convict(r row) {
	var nogoods [][]row
	var wanted []row
	if len(r.tuple) == 1 { // disjoint types are found through an index, which knows only the rows sought so far
		for _, other := range g.types() {
			g.seek(row{other, r.tuple})
		}
	}
	g.rivals.Looked = func(id intern.Relation, columns table.Columns, pattern []intern.Term) {
		if other := g.relation(id); other.grows {
			tuple := make([]intern.Term, other.shape.Width)
			for i := range tuple {
				if columns.Has(i) {
					tuple[i] = pattern[i]
				}
			}
			wanted = append(wanted, row{other, tuple})
		}
	}
	for again := true; again; {
		nogoods, again = g.nogoods(r), false
		for ; len(wanted) > 0; wanted = wanted[1:] {
			again = g.seek(wanted[0]) || again
		}
	}
	for _, members := range nogoods {
		g.forbid(members)
	}
}

// types lists the unary fact relations that could gain a member of a nogood.
func (g *Grounder) types() []*relation {
	if g.growingTypes == nil {
		g.growingTypes = slices.DeleteFunc(slices.Clone(g.ordered), func(r *relation) bool {
			return !r.grows || r.shape.Width != 1 || r.shape.Denied || !g.rivals.Exposed(r.id)
		})
	}
	return g.growingTypes
}

func (g *Grounder) nogoods(r row) (found [][]row) {
	covers := 0
	g.rivals.Standing(nogood.Fact{Relation: r.id, Tuple: r.tuple, Label: table.Default}, func(n *nogood.Nogood) bool {
		members := make([]row, len(n.Members))
		for i, member := range n.Members {
			members[i] = row{g.relation(member.Relation), slices.Clone(member.Tuple)}
		}
		if found = append(found, members); n.Kind == "cover" {
			covers++
		}
		return g.step()
	})
	if covers >= nogood.MaxCombinations {
		g.refuse("%s is a member of %d cover nogoods or more; deny each part once", g.spell(r), covers)
	}
	return found
}

func (g *Grounder) forbid(members []row) {
	keys := make([]string, len(members))
	for i, member := range members {
		keys[i] = member.key()
	}
	if slices.Sort(keys); !first(g.required, "nogood"+strings.Join(keys, "")) {
		return
	}
	body := make([]literal, len(members))
	for i, member := range members {
		body[i].atom = g.atom(member)
	}
	g.require(&requirement{broken: either(body), members: members})
}

// constrain requires what a row of a constraint's relation stands for. An atLeast binds the groups
// that could have a value or, if it has no other variable, its one group.
func (g *Grounder) constrain(r row) {
	c, bounds := r.constraint, r.constraint.Mode >= form.AtMost
	if r.tuple = slices.Clone(r.tuple); bounds {
		r.tuple[len(r.tuple)-1] = 0
	}
	if !first(g.required, r.key()) {
		return
	}
	var atoms []*atom
	for _, found := range g.matching(r) {
		atoms = append(atoms, g.atom(found))
	}
	t := tallyOf(atoms)
	broken := t.atLeast(1)
	switch {
	case c.Mode == form.AtMost:
		broken = t.atLeast(min(c.Bound, len(atoms)) + 1)
	case c.Mode == form.AtLeast && (len(r.tuple) == 1 || g.achievable(broken)):
		broken = either([]literal{{t.atLeast(c.Bound), true}})
	case c.Mode == form.AtLeast:
		return
	}
	g.require(&requirement{broken: broken, constraint: c, tuple: r.tuple})
}

func (g *Grounder) require(r *requirement) {
	if r.broken.state == sure {
		r.broken = &atom{state: open, rules: [][]literal{nil}}
	}
	if r.broken.state == open {
		g.requirements = append(g.requirements, r)
	}
}

// provedBackward reports whether backward rules make a row monotonic, so that nothing defeats it.
func (g *Grounder) provedBackward(r row) bool {
	asked := &join.Clause{}
	for _, term := range r.tuple {
		asked.HeadArgs = append(asked.HeadArgs, asked.Constant(term))
	}
	asked.Body.Goals = []*join.Goal{join.Matching(r.id, asked.HeadArgs...)}
	answer, err := g.model.Ask(g.Terms, []*join.Clause{asked.Seal()})
	if g.err == nil {
		g.err = err
	}
	return answer.Tables.Get(r.id).Get(r.tuple) < table.Default
}
