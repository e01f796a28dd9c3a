package form

import (
	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// IsTest reports whether e is the goal (test EXPR), and not a literal of a predicate named test.
func IsTest(e sentence.Expr) bool {
	return e.Head() == vocab.Test && len(e.Items()) == 2 && e.Items()[1].Kind() == sentence.KindList
}

// IsOperand reports whether item i of a written goal is an expression, and so holds no predicate.
func IsOperand(goal sentence.Expr, i int) bool {
	return vocab.IsOperand(goal.Head(), len(goal.Items()), i) && (goal.Head() != vocab.Test || IsTest(goal))
}

// expression checks e's shape, and notes a slip if it can never have a value.
func (p *parser) expression(e sentence.Expr, hopeless func(sentence.Expr) *sentence.Error) error {
	err := expr.Check(e)
	if err == nil && p.slip == nil {
		p.slip = hopeless(e)
	}
	return err
}

// reduced reads what an aggregate reduces: a value, alone or before its keys. It is nil for anything else.
func reduced(word string, e sentence.Expr) []sentence.Expr {
	terms := []sentence.Expr{e}
	if e.Kind() == sentence.KindVector {
		terms = e.Items()
	}
	for i, term := range terms {
		computed := i == 0 && (word == vocab.Min || word == vocab.Max) && term.Kind() == sentence.KindList && !term.IsGround()
		if !isVariable(term) && !computed {
			return nil
		}
	}
	return terms
}
