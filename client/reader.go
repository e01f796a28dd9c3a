package client

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// Reader asks questions of a shard, a view or a handle. The methods that adjust it return a copy.
type Reader struct {
	to      service
	subject func(verb string) string
	options transport.ReadOptions
	scope   transport.Scope
	view    string
	shape   transport.Shape
	depth   int
}

// Page is some of a query's answers. Standing is nil from a shard.
type Page struct {
	transport.QueryReply
	*transport.Standing
}

// Explanation is a proof, or a reason with its cause. Standing is nil from a shard.
type Explanation struct {
	transport.WhyReply
	*transport.Standing
}

// Verdicts are those of Decide. Standing is nil from a shard.
type Verdicts struct {
	transport.DecideReply
	*transport.Standing
}

// Report lists clashes, merges and violations. Standing is nil from a shard.
type Report struct {
	transport.ClashesReply
	*transport.Standing
}

// Satisfiable reports whether the reader holds no conflict, private ones included.
func (r Report) Satisfiable() bool {
	if r.Standing != nil {
		return r.Standing.Satisfiable
	}
	return len(r.Conflicts) == 0
}

// In reads a shard as this context does.
func (r Reader) In(context string) Reader {
	r.options.Context = context
	return r
}

// Stale allows answers that have not heard from a quorum, from no revision older than after.
func (r Reader) Stale(after uint64) Reader {
	r.options.Stale, r.options.After = true, after
	return r
}

// Within lets each read run for up to budget, where by default work that shows nothing for its time is soon refused.
func (r Reader) Within(budget time.Duration) Reader {
	r.options.Budget = transport.Duration(budget)
	return r
}

// Lenient answers, with warnings, where an answer could rest on a doubt and so would be refused as doubtful.
func (r Reader) Lenient() Reader {
	r.options.Lenient = true
	return r
}

// Strict makes a read's warnings errors.
func (r Reader) Strict() Reader {
	r.options.Strict = true
	return r
}

// Param gives the variable ?name a value, which is a symbol, a string or a number, and is never parsed.
func (r Reader) Param(name string, value sentence.Expr) Reader {
	params := transport.Params{}
	maps.Copy(params, r.shape.Params)
	params[name] = sentence.Value{Expr: value}
	r.shape.Params = params
	return r
}

// Select keeps these variables of a query and no other, and the distinct answers.
func (r Reader) Select(variables ...string) Reader {
	r.shape.Select = slices.Clone(variables)
	return r
}

// Order sorts a query's answers by these variables, each descending if "-" is before it.
func (r Reader) Order(variables ...string) Reader {
	r.shape.Order = slices.Clone(variables)
	return r
}

// Typed adds Values to each answer: its bindings in the form that JSON can hold without parsing.
func (r Reader) Typed() Reader {
	r.shape.Typed = true
	return r
}

// Depth cuts the proofs that Why gives that many steps down, and marks the cut steps.
func (r Reader) Depth(steps int) Reader {
	r.depth = steps
	return r
}

// Inside reads a view or a handle within one of its leaves, so that private facts show too.
func (r Reader) Inside(shard string) Reader {
	r.scope.Shard = shard
	return r
}

// Assuming pins boundary literals for each read of a view or a handle, which stays as it is.
func (r Reader) Assuming(literals ...sentence.Expr) Reader {
	r.scope.Assume = slices.Concat(r.scope.Assume, literals)
	return r
}

func (r Reader) query(ctx context.Context, request transport.QueryRequest) (Page, error) {
	request.ReadOptions, request.Shape = r.options, r.shape
	var questions []sentence.Expr
	if request.Cursor == "" {
		questions = []sentence.Expr{request.Query}
	}
	return ask(ctx, r, transport.VerbQuery, questions, transport.ComposedQueryRequest{QueryRequest: request, Scope: r.scope},
		func(page Page) *transport.Standing { return page.Standing })
}

// Pages yields the answers to a query, all from one revision, with its warnings.
// A size of 0 makes each page as large as a message allows. It stops after an error.
func (r Reader) Pages(ctx context.Context, query sentence.Expr, size int) iter.Seq2[Page, error] {
	return pages(func(cursor string) (Page, string, error) {
		page, err := r.query(ctx, transport.QueryRequest{Query: query, Paging: transport.Paging{Limit: size, Cursor: cursor}})
		return page, page.Cursor, err
	})
}

// Query yields the answers to any rule body, in content order unless Order gives another. It stops after an error.
// Pages also gives the warnings, which tell a misspelt predicate from an empty answer.
func (r Reader) Query(ctx context.Context, query sentence.Expr) iter.Seq2[engine.Answer, error] {
	return flatten(r.Pages(ctx, query, 0), func(page Page) []engine.Answer { return page.Answers })
}

// Count returns a page with the Total and the warnings, and no answers.
func (r Reader) Count(ctx context.Context, query sentence.Expr) (Page, error) {
	return r.query(ctx, transport.QueryRequest{Query: query, Count: true})
}

// Decide says of each sentence, or query, whether it holds. All the verdicts are from one revision.
func (r Reader) Decide(ctx context.Context, sentences ...sentence.Expr) (Verdicts, error) {
	request := transport.DecideRequest{Sentences: append([]sentence.Expr{}, sentences...), Params: r.shape.Params, ReadOptions: r.options}
	return ask(ctx, r, transport.VerbDecide, sentences, transport.ComposedDecideRequest{DecideRequest: request, Scope: r.scope},
		func(verdicts Verdicts) *transport.Standing { return verdicts.Standing })
}

// Why explains a sentence, or the first answers to a pattern, with up to supports other proofs.
func (r Reader) Why(ctx context.Context, s sentence.Expr, supports int) (Explanation, error) {
	request := transport.WhyRequest{Sentence: s, Supports: supports, Depth: r.depth, Params: r.shape.Params, ReadOptions: r.options}
	return call[Explanation](ctx, r.to, r.subject(transport.VerbWhy), transport.ComposedWhyRequest{WhyRequest: request, Scope: r.scope})
}

// WhyUnsatisfiable explains why a view or a handle is not satisfiable.
func (r Reader) WhyUnsatisfiable(ctx context.Context) (transport.ComposedWhyReply, error) {
	request := transport.ComposedWhyRequest{WhyRequest: transport.WhyRequest{Depth: r.depth, ReadOptions: r.options}, Scope: r.scope}
	return call[transport.ComposedWhyReply](ctx, r.to, r.subject(transport.VerbWhy), request)
}

// Clashes returns the whole report: of this reader or, with allContexts, of every context of a shard.
func (r Reader) Clashes(ctx context.Context, allContexts bool) (Report, error) {
	fetch := func(cursor string) (Report, error) {
		request := transport.ClashesRequest{AllContexts: allContexts, Paging: transport.Paging{Cursor: cursor}, ReadOptions: r.options}
		return call[Report](ctx, r.to, r.subject(transport.VerbClashes), transport.ComposedClashesRequest{ClashesRequest: request, Scope: r.scope})
	}
	whole, err := fetch("")
	for err == nil && whole.Cursor != "" {
		var page Report
		page, err = fetch(whole.Cursor)
		whole.Cursor = page.Cursor
		whole.Conflicts = append(whole.Conflicts, page.Conflicts...)
		whole.Dilemmas = append(whole.Dilemmas, page.Dilemmas...)
		whole.Merges = append(whole.Merges, page.Merges...)
		whole.Violations = append(whole.Violations, page.Violations...)
	}
	if err != nil {
		return Report{}, err
	}
	return whole, nil
}
