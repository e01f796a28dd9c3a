package timeline

import (
	"context"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// question is all of a diff or a history that decides its answer, and how far its pages have got.
type question struct {
	Kind     string             `json:"k"`
	Identity string             `json:"i"`
	Query    sentence.Expr      `json:"q,omitzero"`
	Context  string             `json:"c,omitempty"`
	Scope    transport.Scope    `json:"s,omitzero"`
	Typed    bool               `json:"v,omitempty"`
	From     transport.Position `json:"f"`
	To       transport.Position `json:"t"`
	Offset   int                `json:"o"`
}

// Open gives the line of a context and a scope.
type Open func(ctx context.Context, options transport.ReadOptions, scope transport.Scope) (context.Context, Line, error)

// bind leaves alone the query of a later page, which has none.
func bind(query sentence.Expr, params transport.Params) (sentence.Expr, error) {
	if query.IsZero() {
		return query, nil
	}
	return engine.Bind(query, params.Terms())
}

// resume opens the line that a cursor was given on, and checks that its positions are still kept.
func resume(ctx context.Context, open Open, cursor string, asked question, options transport.ReadOptions) (context.Context, Line, question, error) {
	was, err := DecodeCursor[question](cursor)
	switch {
	case err != nil || was.Offset < 0:
		return ctx, nil, was, errBadCursor
	case was.Kind != asked.Kind, !asked.Query.IsZero() && !asked.Query.Equal(was.Query), asked.Context != "" && asked.Context != was.Context:
		return ctx, nil, was, errOtherCursor
	}
	options.Context = was.Context
	ctx, line, err := open(ctx, options, was.Scope)
	if err == nil && line.Identity() != was.Identity {
		err = errReplaced
	}
	for _, at := range []transport.Position{was.From, was.To} {
		if err == nil {
			_, err = line.Locate(ctx, transport.When{Position: &at})
		}
	}
	return ctx, line, was, err
}

// begin opens the line of a first page, and finds its two moments. With no from, it begins at the oldest.
func begin(ctx context.Context, open Open, from, to transport.Moment, asked question, options transport.ReadOptions) (context.Context, Line, question, error) {
	ctx, line, err := open(ctx, options, asked.Scope)
	if err != nil {
		return ctx, nil, asked, err
	}
	asked.Identity = line.Identity()
	if from == "" {
		asked.From, err = line.Oldest(ctx)
	} else {
		asked.From, err = Locate(ctx, line, from)
	}
	if err == nil {
		asked.To, err = Locate(ctx, line, to)
	}
	return ctx, line, asked, err
}

// next is the cursor of the page that begins at an offset, if there is one.
func (a question) next(offset, total int) string {
	if a.Offset = offset; offset >= total {
		return ""
	}
	return EncodeCursor(a)
}

// precedes reports whether one position is nowhere later than another.
func precedes(a, b transport.Position) bool {
	for shard, revision := range a.Revisions {
		if later, kept := b.Revisions[shard]; kept && revision > later { // A partitioned view's members come and go.
			return false
		}
	}
	return a.Revision <= b.Revision
}
