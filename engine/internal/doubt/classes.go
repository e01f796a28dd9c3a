package doubt

import (
	"math/bits"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// classes is a set of the sorts of term that a column has ever held. Most columns hold one
// sort, so this rules out lookalikes in most joins without a look at their rows.
type classes uint8

const (
	numbers classes = 1 << iota
	numericSymbols
	numericStrings
	otherSymbols
	otherStrings

	numeric   = numbers | numericSymbols | numericStrings
	textual   = otherSymbols | otherStrings
	anySymbol = numericSymbols | otherSymbols
	anyString = numericStrings | otherStrings
	anyClass  = numeric | textual
)

func classOf(e sentence.Expr) classes {
	_, number := sentence.Number(e.Text())
	switch kind := e.Kind(); {
	case kind == sentence.KindNumber:
		return numbers
	case kind == sentence.KindSymbol && number:
		return numericSymbols
	case kind == sentence.KindSymbol:
		return otherSymbols
	case number:
		return numericStrings
	}
	return otherStrings
}

// mayResemble takes any symbol for one of either sort, if some are merged.
func (c classes) mayResemble(other classes, merged bool) bool {
	if merged && c&anySymbol != 0 {
		c |= anySymbol
	}
	if merged && other&anySymbol != 0 {
		other |= anySymbol
	}
	within := func(family classes) bool {
		return c&family != 0 && other&family != 0 && bits.OnesCount8(uint8((c|other)&family)) > 1
	}
	return within(numeric) || within(textual)
}

// classify returns the classes of a table's columns, given those of an earlier version, and whether they grew.
func classify(terms *intern.Terms, known []classes, was, now *table.Table) (columns []classes, grew bool) {
	if now.Len() == 0 {
		return known, false
	}
	columns = make([]classes, now.Width())
	copy(columns, known)
	// Rows repeat their terms, and spelling one is the cost here.
	recent := make([]struct {
		term  intern.Term
		class classes
	}, 1<<min(bits.Len(uint(max(now.Len()-was.Len(), 0))), 18))
	table.Diff(was, now, func(tuple []intern.Term, before, _ table.Label) {
		if before != table.Absent {
			return
		}
		for i, term := range tuple {
			at := &recent[int(term)&(len(recent)-1)]
			if at.term != term {
				at.term, at.class = term, classOf(terms.Expr(term))
			}
			columns[i] |= at.class
		}
	})
	return columns, !slices.Equal(columns, known)
}

// confusable reports whether a join, a guard, a constant or a different of the clause could meet two lookalikes.
func confusable(clause *join.Clause, terms *intern.Terms, merged bool, columnsOf func(intern.Relation) []classes) bool {
	slots, found := make([]classes, len(clause.Constants)), false
	for slot, term := range clause.Constants {
		if term != 0 {
			slots[slot] = classOf(terms.Expr(term))
		}
	}
	meet := func(slot join.Slot, c classes) {
		found = found || slots[slot].mayResemble(c, merged)
		if clause.Constants[slot] == 0 {
			slots[slot] |= c
		}
	}
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		if goal.Kind == join.Evaluate || goal.Kind == join.Aggregate {
			meet(goal.Result, results(goal))
		}
		if goal.Kind != join.Match {
			return
		}
		for i, slot := range goal.Args {
			var column classes
			for _, source := range goal.Sources {
				if columns := columnsOf(source.Relation); columns != nil {
					column |= columns[i]
				}
			}
			meet(slot, column)
		}
	})
	clause.Body.Walk(func(goal *join.Goal, _ bool) {
		var earlier classes
		for i := 0; goal.Kind == join.Different && i < len(goal.Args); i++ {
			found, earlier = found || earlier.mayResemble(slots[goal.Args[i]], merged), earlier|slots[goal.Args[i]]
		}
	})
	return found
}

// results are the classes that an evaluate or an aggregate can give.
func results(goal *join.Goal) classes {
	if goal.Kind == join.Aggregate && goal.Operator != vocab.Min && goal.Operator != vocab.Max {
		return numbers
	}
	switch f := goal.Formula; {
	case f == nil || f.Operator == "" || f.Operator == "version":
		return anyClass
	case expr.GivesNumber(f.Operator):
		return numbers
	case f.Operator == "string":
		return anyString
	}
	return anyClass &^ anyString
}
