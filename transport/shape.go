package transport

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Params give values to variables, which are named without their question mark. A value is never parsed.
type Params map[string]sentence.Value

// Terms are the params as the engine takes them.
func (p Params) Terms() map[string]sentence.Expr {
	terms := make(map[string]sentence.Expr, len(p))
	for name, value := range p {
		terms[name] = value.Expr
	}
	return terms
}

// Shape says what is wanted of a query's answers.
type Shape struct {
	Params Params `json:"params,omitempty"`
	// Select keeps these variables and no other, and the distinct answers.
	Select []string `json:"select,omitempty"`
	// Order sorts by these variables, each descending if "-" is before it.
	Order []string `json:"order,omitempty"`
	// Typed adds Values to each answer.
	Typed bool `json:"typed,omitempty"`
}

// Options is the shape as the engine takes it.
func (s Shape) Options() engine.QueryOptions {
	return engine.QueryOptions{Params: s.Params.Terms(), Select: s.Select, Order: s.Order}
}

// Strictly refuses a request that has a warning, if it is strict.
func Strictly(strict bool, warnings []engine.Warning) error {
	switch {
	case !strict || len(warnings) == 0:
		return nil
	case warnings[0].Kind == "doubt":
		return Errorf(CodeDoubtful, "the request is strict, and is %s", warnings[0].Message)
	}
	return Errorf(CodeCondition, "the request is strict, and raises a warning: %s", warnings[0].Message)
}
