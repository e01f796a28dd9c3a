// Package form turns S-expressions into checked facts, rules and queries.
// Every refusal that reads one sentence alone is made here.
package form

import "github.com/tenet-kb/tenet/engine/sentence"

// Statement is one checked sentence, with its ist, set/monotonic and except wrappers taken off.
type Statement struct {
	Context   string // from ist; empty if it has none
	Monotonic bool
	Excepts   int     // how many excepts wrap the fact or rule
	Fact      Literal // ground; meaningful when Rule is nil
	Rule      *Rule
}

// Literal is (p t…) or its denial. Predicate is a symbol, or, inside a
// generator's rule, a variable that an outer body binds.
type Literal struct {
	Denied    bool
	Predicate sentence.Expr
	Args      []sentence.Expr
}

// Mode says when a rule runs.
type Mode uint8

// The modes of a rule. Those after Inert are read only by a solve.
const (
	Forward Mode = iota
	Backward
	Inert
	Assumption
	HardConstraint
	SoftConstraint
	AtMost
	AtLeast
)

// Rule is a checked rule. An exceptWhen has become one more goal of its Body.
//
// Local variables are renamed apart, so within a Rule and its Inner rules one
// name always means one variable.
type Rule struct {
	Name    string // from set/named
	Mode    Mode
	Default bool
	Body    Goal
	Heads   []Literal // empty for a generator
	Inner   *Rule     // the rule that a generator concludes

	// Table is set for a set/table, which is stored as an inert rule with no goals and no heads.
	Table *Table

	Bound     int           // a soft constraint's priority, or the k of atMost and atLeast
	Counted   sentence.Expr // the variable whose values atMost and atLeast bound
	Variables []string      // those that every match of Body binds, as for a Query; not set in an Inner rule

	Written sentence.Expr // as its author spelled it, rule wrappers included
	Key     string        // the same for rules that differ only in variable names or goal order

	// Slip is why a write would refuse the rule. A store may hold it all the same, from before that was refused.
	Slip *sentence.Error

	exceptions int // how many of Body's last goals came from exceptWhen
}

// GoalKind says which fields of a Goal are meaningful.
type GoalKind uint8

// The kinds of goal.
const (
	Match      GoalKind = iota // Literal
	And                        // Goals
	Or                         // Goals
	Unknown                    // Goals[0]
	Exists                     // Goals[0]; Terms are its local variables
	Different                  // Terms
	Compare                    // Operator; Terms are expressions
	Evaluate                   // Result; Terms[0] is the expression
	Aggregate                  // Operator, Result, Goals[0]; Terms are the value, which for min and max is an expression, then its keys
	Cautiously                 // Literal; in queries only
	Bravely                    // Literal; in queries only
	Test                       // Terms[0] is the expression
)

// Goal is a rule body or a part of one.
type Goal struct {
	Kind     GoalKind
	Literal  Literal
	Goals    []Goal
	Terms    []sentence.Expr
	Operator string // as written: vocab.LessThan, vocab.Count
	Result   sentence.Expr
	Written  sentence.Expr
}

// Query is a checked rule body asked as a question.
type Query struct {
	Body Goal
	// Variables are those that every answer binds, in order of first appearance.
	Variables []string
}
