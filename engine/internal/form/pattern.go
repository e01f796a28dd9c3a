package form

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Pattern checks a literal that may hold variables, under an ist or none. It returns it as the Fact.
func Pattern(e sentence.Expr) (Statement, error) {
	var s Statement
	if items := e.Items(); e.Head() == vocab.Ist && len(items) == 3 && items[1].Kind() == sentence.KindSymbol {
		s.Context, e = items[1].Text(), items[2]
	}
	if literal, _ := stripNots(e); vocab.Reserved(literal.Head()) || IsTest(literal) || e.Kind() == sentence.KindVector {
		return Statement{}, malformed(e, "%s is no pattern of facts: write one literal, with variables for the terms that may vary, as in (runs web1 ?_)", e.Brief())
	}
	q, err := Ask(e)
	s.Fact = q.Body.Literal
	return s, err
}

// Predicates lists those that a written goal reads and that are not built in, each once. The goal need not be a valid one.
func Predicates(goal sentence.Expr) []string {
	var names []string
	var visit func(e sentence.Expr)
	visit = func(e sentence.Expr) {
		if word := e.Head(); word != "" && !vocab.Reserved(word) && !IsTest(e) {
			if !vocab.Builtin(word) && !slices.Contains(names, word) {
				names = append(names, word)
			}
			return
		}
		for i, item := range e.Items() {
			if !IsOperand(e, i) {
				visit(item)
			}
		}
	}
	visit(goal)
	return names
}
