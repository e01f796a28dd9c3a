package cli

import (
	"iter"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// batchesAhead is how many may wait between the two cores.
const batchesAhead = 4

// readAhead yields the same batches, up to the first error, and reads them on another core. That reading has ended once it returns.
func readAhead[Batch any](all iter.Seq2[Batch, error]) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		batches, unwanted := make(chan Batch, batchesAhead), make(chan struct{})
		var failure error
		go func() {
			defer close(batches)
			for batch, err := range all {
				if failure = err; err != nil {
					return
				}
				select {
				case batches <- batch:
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
			if !yield(batch, nil) {
				return
			}
		}
		if failure != nil {
			yield(*new(Batch), failure)
		}
	}
}

// readSentencesAhead is readAhead for single sentences, which cross between the cores in batches.
func readSentencesAhead(sentences iter.Seq2[sentence.Expr, error]) iter.Seq2[sentence.Expr, error] {
	const batchSize = 1024
	batches := func(yield func([]sentence.Expr, error) bool) {
		var batch []sentence.Expr
		for s, err := range sentences {
			if err != nil {
				_ = yield(batch, nil) && yield(nil, err)
				return
			}
			batch = append(batch, s)
			if len(batch) < batchSize {
				continue
			}
			if !yield(batch, nil) {
				return
			}
			batch = make([]sentence.Expr, 0, batchSize)
		}
		yield(batch, nil)
	}
	return func(yield func(sentence.Expr, error) bool) {
		for batch, err := range readAhead(batches) {
			if err != nil {
				yield(sentence.Expr{}, err)
				return
			}
			for _, s := range batch {
				if !yield(s, nil) {
					return
				}
			}
		}
	}
}
