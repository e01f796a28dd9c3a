package engine

import (
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// whyNot gives the reason, of those that apply, that lies nearest to the literal itself.
func (q *question) whyNot(shape intern.Shape, tuple []intern.Term) (Reason, *Cause) {
	dict := q.model.Dict
	literal := q.terms.Literal(shape.Predicate, shape.Denied, tuple)
	label := func(kind intern.Kind) table.Label { return q.tables.Get(dict.Lookup(shape.As(kind))).Get(tuple) }
	attempts := q.attempts(shape, tuple)
	supported := label(intern.Stated) != table.Absent || slices.ContainsFunc(attempts, attempt.fires)
	switch {
	case shape.Denied && supported && nogood.OnRoster(dict, q.tables, shape.Predicate):
		return Inert, &Cause{Message: fmt.Sprintf("%s is on the roster, so a denial of it has no effect; retract the fact, or hide it with except", dict.Expr(shape.Predicate))}
	case label(intern.Hidden) != table.Absent:
		return hiddenBy(literal)
	case q.undecided(dict.Lookup(shape), tuple):
		return NotDerivable, &Cause{Message: undecidedMessage}
	case label(intern.Fact) == table.Defeated || label(intern.Concluded) == table.Defeated:
		return Defeated, q.defeat(dict.Lookup(shape), tuple)
	}
	if cause := q.undercut(shape, tuple); cause != nil {
		return Superseded, cause
	}
	if reason, cause := q.stopped(attempts); cause != nil {
		return reason, cause
	}
	if cause := q.withdrawal(shape, tuple); cause != nil {
		return Withdrawn, cause
	}
	return NotDerivable, notDerivable(literal.String()+" is not stated", attempts)
}

// undecided takes a literal that is not believed. If the grounds of its defeat are undecided, it has the label of a defeated one.
func (q *question) undecided(relation intern.Relation, tuple []intern.Term) bool {
	return q.model.Undecided.Get(relation).Get(tuple) < table.Defeated
}

// stopped says what kept a rule from concluding, if one has everything that it needs.
func (q *question) stopped(attempts []attempt) (Reason, *Cause) {
	for _, a := range attempts {
		written := a.rule.Rule.Written
		reason, cause := Excepted, &Cause{Rule: written, RuleName: a.rule.Rule.Name}
		switch {
		case a.blockers != nil && !a.hidden && a.rule.Mode <= form.Backward:
			cause.Message, cause.Guard, cause.Matched = fmt.Sprintf("the guard %s does not hold", a.failed), a.failed, a.blockers
			if len(a.blockers) > 0 {
				cause.Message += ", because of " + spellAll(a.blockers)
			}
			cause.Proofs = q.proveEach(a.blockers)
		case !a.fires():
			continue
		case a.hidden:
			cause.Guard = sentence.Literal(vocab.Except, written)
			cause.Message = fmt.Sprintf("a rule would conclude it, but %s hides that rule", cause.Guard)
		case a.rule.Mode == form.Inert:
			reason, cause.Message = Inert, "only an inert rule would conclude it"
		case a.void:
			reason, cause.Message, cause.Matched = Void, voidMessage, a.matched
		default:
			continue
		}
		return reason, cause
	}
	return "", nil
}

// proveEach gives a proof of each of some ground literals that holds.
func (q *question) proveEach(literals []sentence.Expr) (all [][]Step) {
	for _, e := range literals {
		if st, err := form.Sentence(e); err == nil { // a derived declaration can be ill shaped
			shape, tuple := q.literal(&st.Fact)
			proofs, _ := q.proofs(shape, tuple, 1)
			all = append(all, proofs...)
		}
	}
	return all
}

func notDerivable(unstated string, attempts []attempt) *Cause {
	nearest := nearMisses(attempts)
	if len(nearest) == 0 {
		return &Cause{Message: unstated + ", and no rule could conclude it"}
	}
	message := unstated + ", and every rule that could conclude it has a goal that fails"
	var unseen []sentence.Expr
	for _, a := range attempts {
		if a.missesBackward && slices.ContainsFunc(nearest, func(miss NearMiss) bool { return miss.Rule.Equal(a.shown()) }) {
			unseen = append(unseen, a.failed)
		}
	}
	for _, goal := range distinct(unseen) {
		message += fmt.Sprintf("; a forward rule matches %s without what backward rules conclude", goal)
	}
	return &Cause{Message: message, Nearest: nearest}
}

// nearMisses gives each rule one entry: its furthest attempt, and where its other branches failed.
func nearMisses(attempts []attempt) (nearest []NearMiss) {
	for _, a := range attempts {
		if a.fires() || a.hidden || a.rule.Mode > form.Backward {
			continue
		}
		i := slices.IndexFunc(nearest, func(miss NearMiss) bool { return miss.Rule.Equal(a.shown()) })
		switch {
		case i < 0 && len(nearest) < nearestRules:
			nearest = append(nearest, NearMiss{Rule: a.shown(), RuleName: a.rule.Rule.Name, Matched: a.matched, Failed: a.failed})
		case i >= 0 && len(nearest[i].Branches) < nearestBranches && !a.failed.Equal(nearest[i].Failed) && !slices.ContainsFunc(nearest[i].Branches, a.failed.Equal):
			nearest[i].Branches = append(nearest[i].Branches, a.failed)
		}
	}
	return nearest
}

// defeat explains the nogood, first in content order, in which a fact is the one member that is not firm.
func (q *question) defeat(relation intern.Relation, tuple []intern.Term) *Cause {
	loser, against := q.model.Dict.Sentence(relation, tuple), newClashSet(q.model)
	against.judge.Against(nogood.Fact{Relation: relation, Tuple: tuple, Label: table.Defeated}, against.add)
	if len(against.clashes) == 0 && q.undecided(relation, tuple) {
		return &Cause{Message: fmt.Sprintf("the grounds against %s are undecided: %s", loser, undecidedMessage)}
	}
	if len(against.clashes) == 0 {
		return &Cause{Message: fmt.Sprintf("%s is defeated on grounds that its own defeat undoes; of such defeats, the one whose loser prints first is put in force", loser)}
	}
	clash := against.sorted()[0]
	winners := slices.DeleteFunc(slices.Clone(clash.Members), loser.Equal)
	if len(winners) == 0 {
		winners = clash.Grounds
	}
	return &Cause{Message: fmt.Sprintf("%s is a default, and loses to %s", loser, spellAll(winners)), Nogood: q.explain(clash)}
}

func spellAll(list []sentence.Expr) string {
	if len(list) == 1 {
		return list[0].String()
	}
	return sentence.Literal(vocab.And, list...).String()
}

// undercut finds the facts that stop a default claim from being carried to this tuple.
func (q *question) undercut(shape intern.Shape, tuple []intern.Term) *Cause {
	dict, width := q.model.Dict, shape.Width
	pairs := func(kind intern.Kind) *table.Table {
		return q.tables.Get(dict.Lookup(intern.Shape{Kind: kind, Predicate: shape.Predicate, Denied: shape.Denied, Width: 2 * width}))
	}
	arriving := func(kind intern.Kind) (origins [][]intern.Term) {
		for row := range pairs(kind).Ending(tuple) {
			origins = append(origins, slices.Clone(row[:width]))
		}
		return origins
	}
	claims := arriving(intern.Carried)
	if len(claims) == 0 {
		return nil
	}
	var opposing []sentence.Expr
	for _, opposed := range arriving(intern.Opposed) {
		if !slices.ContainsFunc(claims, func(claim []intern.Term) bool {
			return pairs(intern.Opposed).Get(slices.Concat(opposed, claim)) == table.Absent || pairs(intern.Carried).Get(slices.Concat(claim, opposed)) != table.Absent
		}) {
			continue
		}
		for _, opposer := range q.model.Judge().Opposers(shape.Predicate, width) {
			if row, opposes := opposer.Turn(opposed); opposes && q.tables.Get(opposer.Relation).Get(row) < table.Defeated {
				opposing = append(opposing, dict.Sentence(opposer.Relation, row))
			}
		}
	}
	if opposing = distinct(opposing); len(opposing) == 0 {
		return nil
	}
	return &Cause{Message: fmt.Sprintf("it would be inherited by default, but %s undercuts that", spellAll(opposing)), Matched: opposing}
}

// withdrawal proves the literal as if nothing were defeated, and follows that proof down to a defeated fact.
func (q *question) withdrawal(shape intern.Shape, tuple []intern.Term) *Cause {
	actual := q.prover(true)
	p := q.supposing(shape)
	if p == nil {
		return nil
	}
	root := p.claim(shape.As(intern.Reading), tuple, true)
	reachedFrom := map[*claim]*claim{root: nil}
	for open := []*claim{root}; len(open) > 0; {
		c := open[len(open)-1]
		open = open[:len(open)-1]
		if c.isFact() && actual.claim(c.shape, c.tuple, false).label == table.Defeated {
			cause := q.defeat(p.Dict.Lookup(c.shape.As(intern.Fact)), c.tuple)
			cause.Message = "it rests on something defeated: " + cause.Message
			for ; c != nil; c = reachedFrom[c] {
				if c.isFact() {
					cause.RestsOn = append(cause.RestsOn, p.sentence(c))
				}
			}
			slices.Reverse(cause.RestsOn)
			return cause
		}
		if !c.explored {
			p.explore(c)
		}
		if len(c.supports) == 0 {
			continue
		}
		// A row can be missing only because its rule is, so a branch may lead to no defeat.
		for _, from := range slices.Backward(slices.MinFunc(c.supports, p.compareContent).from) {
			if _, reached := reachedFrom[from]; !reached && actual.claim(from.shape, from.tuple, from.backward).label >= table.Defeated {
				reachedFrom[from], open = c, append(open, from)
			}
		}
	}
	return nil
}

func (c *claim) isFact() bool { return c.shape.Kind == intern.Fact || c.shape.Kind == intern.Concluded }

// supposing returns a prover for which nothing that the literal could rest on is defeated, or nil if nothing is.
func (q *question) supposing(shape intern.Shape) *prover {
	p := q.prover(true)
	supposed, differs := q.model.Undefeated(func(taxonomy nogood.Taxonomy) (relations []intern.Relation) {
		for _, feed := range p.Feeds(taxonomy, shape, intern.Fact, intern.Inherited) {
			relations = append(relations, feed.Relation)
		}
		for _, clause := range q.backward.Clauses {
			for _, goal := range clause.Body.Goals {
				for _, source := range goal.Sources {
					relations = append(relations, source.Relation)
				}
			}
		}
		return relations
	})
	if !differs && len(q.backward.Clauses) == 0 {
		return nil
	}
	asked := &question{Reader: &Reader{model: supposed}, Query: q.Query, terms: q.terms}
	_ = asked.prepare(nil) // past a limit, what has been derived so far still stands
	guarded := *q.model
	guarded.Program = supposed.Program
	p.Tables, p.model, p.backward = &asked.tables, &guarded, asked.backward
	return p
}
