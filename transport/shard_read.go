package transport

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// ReadOptions are common to every read.
type ReadOptions struct {
	Context string `json:"context,omitempty"`
	// Stale lets a replica answer without hearing from a quorum.
	Stale bool `json:"stale,omitempty"`
	// After is the oldest revision that may answer.
	After uint64 `json:"after,omitempty"`
	// Budget is the longest that the read may run.
	Budget Duration `json:"budget,omitempty"`
	// Lenient answers, with warnings, where the answer could rest on a doubt.
	Lenient bool `json:"lenient,omitempty"`
	// Strict makes a warning an error.
	Strict bool `json:"strict,omitempty"`
}

// ReadBudget is Budget, for code that takes any read.
func (o ReadOptions) ReadBudget() Duration { return o.Budget }

// Paging asks for one page of a long answer.
type Paging struct {
	// Limit is the most items on the page. A page also ends where a message would be full.
	Limit int `json:"limit,omitempty"`
	// Cursor comes from the page before. Send the rest of the request again with it, or leave it out.
	Cursor string `json:"cursor,omitempty"`
}

// QueryRequest asks for the matches of a rule body.
type QueryRequest struct {
	Query sentence.Expr `json:"query,omitzero"`
	// Count asks only for Total.
	Count bool `json:"count,omitempty"`
	Shape
	Paging
	ReadOptions
}

// SetShorthand takes a bare body as the query.
func (q *QueryRequest) SetShorthand(text string) (err error) {
	q.Query, err = sentence.Parse(text)
	return err
}

// QueryReply is one page of answers, in content order unless another was asked for.
type QueryReply struct {
	Answers []engine.Answer `json:"answers"`
	// Variables are the keys of each answer's bindings.
	Variables []string `json:"variables,omitempty"`
	// Total counts the answers on all pages.
	Total    int              `json:"total"`
	Cursor   string           `json:"cursor,omitempty"`
	Warnings []engine.Warning `json:"warnings"`
	Revision uint64           `json:"revision"`
}

// WhyRequest asks why a sentence is believed, or why it is not. Of a pattern it explains the first answers.
type WhyRequest struct {
	Sentence sentence.Expr `json:"sentence,omitzero"`
	// Supports asks for up to this many other proofs.
	Supports int `json:"supports,omitempty"`
	// Depth, if it is set, cuts each proof that many steps down. A proof that is too large for a message is cut in any case.
	Depth  int    `json:"depth,omitempty"`
	Params Params `json:"params,omitempty"`
	ReadOptions
}

// SetShorthand takes a bare body as the sentence.
func (w *WhyRequest) SetShorthand(text string) (err error) {
	w.Sentence, err = sentence.Parse(text)
	return err
}

// WhyReply holds a proof, or a reason with its cause.
type WhyReply struct {
	engine.Explanation
	Warnings []engine.Warning `json:"warnings,omitempty"`
	Revision uint64           `json:"revision"`
}

// ClashesRequest asks what stands unsettled, in one context or in all.
type ClashesRequest struct {
	AllContexts bool `json:"all_contexts,omitempty"`
	// Paging runs through conflicts, dilemmas, merges and violations, in that order.
	Paging
	ReadOptions
}

// ClashesReply is one page of a report.
type ClashesReply struct {
	engine.Report
	Cursor   string           `json:"cursor,omitempty"`
	Warnings []engine.Warning `json:"warnings,omitempty"`
	Revision uint64           `json:"revision"`
}

// PremisesRequest asks what is stated. Here Context is a filter too, and an empty filter selects all.
type PremisesRequest struct {
	Source    string `json:"source,omitempty"`
	Predicate string `json:"predicate,omitempty"`
	// Kind is "fact", "rule" or "except".
	Kind string `json:"kind,omitempty"`
	Paging
	ReadOptions
}

// PremisesReply is one page of premises, ordered by context, sentence and source.
type PremisesReply struct {
	Premises []StatedPremise `json:"premises"`
	Total    int             `json:"total"`
	Cursor   string          `json:"cursor,omitempty"`
	Revision uint64          `json:"revision"`
}

// StatedPremise is a premise, with what its shard knows of it.
type StatedPremise = engine.StatedPremise

// ProfileRequest asks which rules and predicates cost a context the most.
type ProfileRequest struct {
	// Top is how many of each to name.
	Top int `json:"top,omitempty"`
	// Query or Rule, if one is given, is run for its Plan. Rule is a rule, or the name of one.
	Query sentence.Expr `json:"query,omitzero"`
	Rule  sentence.Expr `json:"rule,omitzero"`
	ReadOptions
}

// ProfileReply names the dearest rules and predicates, and says how each predicate is used.
type ProfileReply struct {
	engine.Profile
	Plan     *engine.Plan          `json:"plan,omitempty"`
	Facts    int                   `json:"facts"`
	Uses     []engine.PredicateUse `json:"uses"`
	Contexts []string              `json:"contexts"`
	// Columns are, by predicate, the names that set/table declares or, failing that, those that it was last loaded with.
	Columns  map[string][]string `json:"columns,omitempty"`
	Revision uint64              `json:"revision"`
}
