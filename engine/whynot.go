package engine

import (
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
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
	case label(intern.Fact) == table.Defeated || label(intern.Concluded) == table.Defeated:
		return Defeated, q.defeat(dict.Lookup(shape), tuple)
	case q.model.Undecided.Get(dict.Lookup(shape)).Get(tuple) < table.Defeated:
		return NotDerivable, &Cause{Message: undecidedMessage}
	}
	if cause := q.undercut(shape, tuple); cause != nil {
		return Superseded, cause
	}
	for _, a := range attempts {
		if reason, cause := a.stopped(); cause != nil {
			return reason, cause
		}
	}
	if cause := q.withdrawal(shape, tuple); cause != nil {
		return Withdrawn, cause
	}
	return NotDerivable, nearMisses(literal, attempts)
}

// defeat explains the nogood, first in content order, in which a fact is the one member that is not firm.
func (q *question) defeat(relation intern.Relation, tuple []intern.Term) *Cause {
	loser, against := q.model.Dict.Sentence(relation, tuple), newClashSet(q.model)
	against.judge.Against(nogood.Fact{Relation: relation, Tuple: tuple, Label: table.Defeated}, against.add)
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
	return sentence.Literal("and", list...).String()
}

// undercut finds the facts that stop a default claim from being carried to this tuple.
func (q *question) undercut(shape intern.Shape, tuple []intern.Term) *Cause {
	dict, width := q.model.Dict, shape.Width
	pairs := func(kind intern.Kind) *table.Table {
		return q.tables.Get(dict.Lookup(intern.Shape{Kind: kind, Predicate: shape.Predicate, Denied: shape.Denied, Width: 2 * width}))
	}
	arriving := func(kind intern.Kind) (origins [][]intern.Term) {
		for row := range pairs(kind).Matching((table.Column(width)-1)<<width, slices.Concat(tuple, tuple)) {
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
	relations := []intern.Relation{actual.Dict.Genl}
	for _, feed := range actual.Feeds(actual.Taxonomy(), shape, intern.Fact, intern.Inherited) {
		relations = append(relations, feed.Relation)
	}
	supposed := q.model.Undefeated(relations)
	if supposed == nil {
		return nil
	}
	p := q.prover(true)
	p.Tables = &supposed.Tables
	cause := &Cause{}
	for c := p.claim(shape.As(intern.Reading), tuple, false); c != nil && c.label < table.Defeated; {
		if c.shape.Kind == intern.Fact {
			cause.RestsOn = append(cause.RestsOn, p.sentence(c))
			if actual.claim(c.shape, c.tuple, false).label == table.Defeated {
				defeat := q.defeat(p.Dict.Lookup(c.shape), c.tuple)
				cause.Message, cause.Nogood = "it rests on something defeated: "+defeat.Message, defeat.Nogood
				return cause
			}
		}
		if !c.explored {
			p.explore(c)
		}
		if len(c.supports) == 0 {
			break
		}
		from := slices.MinFunc(c.supports, p.compareContent).from
		c = nil
		if i := slices.IndexFunc(from, func(f *claim) bool { return actual.claim(f.shape, f.tuple, false).label >= table.Defeated }); i >= 0 {
			c = from[i]
		}
	}
	return nil
}
