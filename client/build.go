package client

import "github.com/tenet-kb/tenet/engine/sentence"

// Fact returns (predicate symbols…). Each string is one symbol and is never parsed, so users' text
// cannot become a variable, a rule or a second sentence. For numbers, strings and variables, use
// sentence.Literal, which is as safe.
func Fact(predicate string, symbols ...string) sentence.Expr {
	terms := make([]sentence.Expr, len(symbols))
	for i, symbol := range symbols {
		terms[i] = sentence.Symbol(symbol)
	}
	return sentence.Literal(predicate, terms...)
}

// Monotonic marks a sentence as known to be true.
func Monotonic(s sentence.Expr) sentence.Expr { return sentence.Literal("set/monotonic", s) }

// And is the query that matches where all its goals do.
func And(goals ...sentence.Expr) sentence.Expr { return sentence.Literal("and", goals...) }

// Leaf is the term for what one context of a shard states. An empty context means CxUniverse.
func Leaf(shard, context string) sentence.Expr {
	if context == "" {
		return Fact("leaf", shard)
	}
	return Fact("leaf", shard, context)
}

// Horn is the term for a program that Shard.Prepare stored.
func Horn(shard, name string) sentence.Expr { return Fact("horn", shard, name) }

// Join is the term that holds all of these, each with its own private predicates.
func Join(terms ...sentence.Expr) sentence.Expr { return sentence.Literal("join", terms...) }

// Pin is the term with these boundary literals known to be true.
func Pin(term sentence.Expr, literals ...sentence.Expr) sentence.Expr {
	return sentence.Literal("pin", append([]sentence.Expr{term}, literals...)...)
}
