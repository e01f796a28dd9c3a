package cli

import (
	"iter"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// readAhead yields the same sentences, up to the first error, and reads them on another core. That reading has ended once it returns.
func readAhead(sentences iter.Seq2[sentence.Expr, error]) iter.Seq2[sentence.Expr, error] {
	const batchSize, batchesAhead = 1024, 8
	return func(yield func(sentence.Expr, error) bool) {
		batches, unwanted := make(chan []sentence.Expr, batchesAhead), make(chan struct{})
		var failure error
		go func() {
			defer close(batches)
			var batch []sentence.Expr
			defer func() { batches <- batch }()
			for s, err := range sentences {
				if err != nil {
					failure = err
					return
				}
				batch = append(batch, s)
				if len(batch) < batchSize {
					continue
				}
				select {
				case batches <- batch:
					batch = make([]sentence.Expr, 0, batchSize)
				case <-unwanted:
					return
				}
			}
		}()
		defer func() {
			close(unwanted)
			for range batches { //nolint:revive // This waits for the reader.
			}
		}()
		for batch := range batches {
			for _, s := range batch {
				if !yield(s, nil) {
					return
				}
			}
		}
		if failure != nil {
			yield(sentence.Expr{}, failure)
		}
	}
}
