package scenario

import (
	"context"
	"fmt"

	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/dev"
)

// Question is what an expectation asks, and where.
type Question struct {
	Query                sentence.Expr
	Shard, Context, View string
}

// SetUp carries out a file's forms on a cluster, as far as its first expectation, and returns what that asks.
func SetUp(ctx context.Context, cluster *dev.Cluster, file string) (Question, error) {
	r := newRunner(file, Options{})
	r.cluster, r.live = cluster, true
	forms, err := r.parse()
	if err != nil {
		return Question{}, err
	}
	view := ""
	for _, form := range forms {
		if isExpectation(form) && len(form.Items()) > 1 {
			return Question{form.Items()[1], r.shard, r.context, view}, nil
		}
		if err := r.do(ctx, form); err != nil {
			return Question{}, fmt.Errorf("%s: %w", brief(form), err)
		}
		if r.inside == nil {
			view = ""
		} else if form.Head() == "in/view" {
			view = form.Items()[1].Text()
		}
	}
	return Question{}, nil
}
