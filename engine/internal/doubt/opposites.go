package doubt

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/fixpoint"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The members of a nogood, or an except and its fact, meet in a join that no rule spells out: (not (allowed |1001|)) leaves
// (allowed 1001) standing. So they are watched as the body of a rule. For a nogood it would conclude each member under the
// others' terms, which taints whichever could lose. For an except it would conclude the fact, which is tainted whatever supports it.

// opposites adds a watch wherever facts that could clash, or facts and their excepts, hold kinds of term that could look alike.
func (s *Set) opposites(now *Beliefs, watches []watch) []watch {
	named := map[string]bool{}
	add := func(p nogood.Pattern) {
		if !s.mixes(p, now.merged()) {
			return
		}
		w := now.watchOf(p)
		if named[w.name] {
			return
		}
		named[w.name] = true
		if i, known := slices.BinarySearchFunc(s.watches, w, compareWatches); known {
			w = s.watches[i]
		} else {
			w.rules = now.joining(p)
		}
		watches = append(watches, w)
	}
	byWidth, types := map[int]classes{}, map[classes][]intern.Relation{}
	for relation, columns := range s.classes.All() {
		shape := now.Dict.Shape(relation)
		if shape.Kind == intern.Hidden {
			same := nogood.Columns(shape.Width)
			add(nogood.Pattern{Members: []nogood.Literal{{Relation: now.Dict.Twin(relation, intern.Fact), Variables: same}, {Relation: relation, Variables: same}}})
		}
		for i := 0; shape.Kind == intern.Fact && i < len(*columns); i++ {
			byWidth[shape.Width] |= (*columns)[i]
		}
		if fixpoint.IsType(shape) {
			types[(*columns)[0]] = append(types[(*columns)[0]], relation)
		}
	}
	s.mixed = false
	judge := nogood.NewJudge(now.Dict, now.Tables, &now.Tables, now.Marked)
	for relation, columns := range s.classes.All() {
		shape := now.Dict.Shape(relation)
		// Facts of any length meet links, which are pairs.
		if all := byWidth[shape.Width] | byWidth[2]; shape.Kind != intern.Fact || !all.mayResemble(all, now.merged()) {
			continue
		}
		s.mixed = true
		var resembling []intern.Relation
		for class, some := range types {
			if now.Marked && shape.Width == 1 && class.mayResemble((*columns)[0], now.merged()) {
				resembling = append(resembling, some...)
			}
		}
		for _, p := range judge.Patterns(relation, resembling) {
			add(p)
		}
	}
	return watches
}

// bearsOnNogoods reports whether a change to a table could change which relations clash.
func (b *Beliefs) bearsOnNogoods(relation intern.Relation) bool {
	shape := b.Dict.Shape(relation)
	return relation == b.Dict.GenlPath || shape.Kind == intern.Fact && vocab.Marks.Has(b.Dict.Text(shape.Predicate)) ||
		fixpoint.IsType(shape) && b.Marked && b.Tables.Get(b.Dict.Named(vocab.DisjointMetatype, 1)).Len() > 0
}

// mixes reports whether some variable of a pattern could meet two lookalikes.
func (s *Set) mixes(p nogood.Pattern, merged bool) (found bool) {
	met := map[int]classes{}
	for _, member := range p.Members {
		for i, column := range s.columnsOf(member.Relation) {
			found = found || met[member.Variables[i]].mayResemble(column, merged)
			met[member.Variables[i]] |= column
		}
	}
	return found
}

// watchOf leaves out the rules.
func (b *Beliefs) watchOf(p nogood.Pattern) watch {
	w := watch{name: "against "}
	if p.Mark.Relation != 0 {
		w.mark = b.Dict.Sentence(p.Mark.Relation, p.Mark.Tuple)
		w.name += w.mark.String()
	}
	for _, member := range p.Members {
		shape := b.Dict.Shape(member.Relation)
		w.name += fmt.Sprintln(b.Dict.Expr(shape.Predicate), member.Variables, shape.Denied, shape.Kind == intern.Hidden)
		w.width += shape.Width
	}
	return w
}

// joining returns the rules that match a pattern: one to conclude each member that is a fact.
func (b *Beliefs) joining(p nogood.Pattern) (rules []*rule) {
	variable := func(i int) sentence.Expr { return sentence.Var(strconv.Itoa(i)) }
	var goals []*form.Goal
	for _, member := range p.Members {
		shape := b.Dict.Shape(member.Relation)
		literal := form.Literal{Denied: shape.Denied, Predicate: b.Dict.Expr(shape.Predicate)}
		for _, i := range member.Variables {
			literal.Args = append(literal.Args, variable(i))
		}
		goals = append(goals, &form.Goal{Literal: literal})
	}
	if p.Differ != nil { // an order takes each pair once, and never takes two lookalikes for different values
		texts := []sentence.Expr{sentence.Literal("string", variable(p.Differ[0])), sentence.Literal("string", variable(p.Differ[1]))}
		goals = append(goals, &form.Goal{Kind: form.Compare, Operator: vocab.LessThan, Terms: texts, Written: sentence.Literal(vocab.LessThan, texts...)})
	}
	in, unrouted := program.Instance{Rule: &form.Rule{}}, func(intern.Shape, bool) []join.Source { return nil }
	for i, head := range p.Members {
		if b.Dict.Shape(head.Relation).Kind == intern.Hidden {
			rules[0].except = rules[0].literals[i]
			continue
		}
		clause := in.Clause(program.Vocabulary{Dict: b.Dict, Terms: &b.Dict.Terms, Tables: &table.Set{}}, unrouted, goals, goals[i].Literal.Args)
		for i, member := range p.Members {
			clause.Body.Goals[i].Sources = []join.Source{{Relation: member.Relation}}
		}
		clause.Head = head.Relation
		rules = append(rules, newRule(clause.Seal(), nil, true))
	}
	return rules
}
