package cell

import (
	"strconv"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// AnswerHeader is the first row of a query's answers as CSV. A query with no variable has one column, its sentence.
func AnswerHeader(variables []string) []string {
	cells := make([]string, 0, len(variables)+3)
	for _, name := range variables {
		cells = append(cells, Text(sentence.Symbol(name)))
	}
	if len(variables) == 0 {
		cells = append(cells, "sentence")
	}
	return append(cells, "strength", "contested")
}

// Answer is one row under AnswerHeader.
func Answer(variables []string, answer engine.Answer) []string {
	cells := make([]string, 0, len(variables)+3)
	for _, name := range variables {
		cells = append(cells, Text(answer.Bindings[name]))
	}
	if len(variables) == 0 {
		cells = append(cells, Text(sentence.String(answer.Sentence.String())))
	}
	return append(cells, answer.Strength.String(), strconv.FormatBool(answer.Contested))
}
