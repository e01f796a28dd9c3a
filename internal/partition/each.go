package partition

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// maxAtOnce is how many shards one request waits for at a time.
const maxAtOnce = 64

// Each asks some shards at once. It returns their replies in order, or the first error.
func Each[Reply any](ctx context.Context, shards []string, ask func(ctx context.Context, shard string) (Reply, error)) ([]Reply, error) {
	replies := make([]Reply, len(shards))
	if len(shards) == 1 {
		var err error
		replies[0], err = ask(ctx, shards[0])
		return replies, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxAtOnce)
	for i, shard := range shards {
		group.Go(func() (err error) {
			replies[i], err = ask(ctx, shard)
			return err
		})
	}
	return replies, group.Wait()
}
