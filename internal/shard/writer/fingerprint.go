package writer

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// A fingerprint tells a repeat from another write with the same id. It covers what a write does, and not its
// conditions, budget, author or note. It is two hashes: one of the content, and one of the upload that brought it.

const hashBytes = 8

// sumOf adds up the sentences' hashes, so that it does not matter how a write was cut into parts.
func sumOf(asserted, retracted []sentence.Expr) (sum uint64) {
	var text []byte
	for kind, list := range [][]sentence.Expr{asserted, retracted} {
		for _, s := range list {
			text = s.Append(append(text[:0], byte(kind)))
			sum += xxhash.Sum64(text)
		}
	}
	return sum
}

// Sums adds up the write's sentences in groups, as a fingerprint does.
func (wr *Write) Sums(group func(sentence.Expr) string) map[string]uint64 {
	sums := map[string]uint64{}
	for s := range wr.written {
		sums[group(s)] += sumOf([]sentence.Expr{s}, nil)
	}
	for _, s := range wr.Retract {
		sums[group(s)] += sumOf(nil, []sentence.Expr{s})
	}
	return sums
}

func (wr *Write) fingerprint() string {
	req := wr.request
	content := fmt.Appendf(nil, "%d %q %q %d %t %d %q %v %q", wr.sum, wr.Context, wr.Source, wr.Strength, wr.Replace, req.TTL, req.Named, wr.RetractWhere, req.RevertTo)
	if req.Revert != nil {
		content = binary.AppendUvarint(content, *req.Revert)
	}
	hashes := binary.BigEndian.AppendUint64(nil, xxhash.Sum64(content))
	if req.Upload != "" {
		hashes = binary.BigEndian.AppendUint64(hashes, xxhash.Sum64String(req.Upload))
	}
	return string(hashes)
}

// matches reports whether the write is the one that left a fingerprint. If its parts are lost, only their upload can show that.
func (wr *Write) matches(fingerprint string) bool {
	switch {
	case len(fingerprint) < hashBytes: // The reply is from before there were any.
		return true
	case wr.Lost != nil && wr.request.Upload != "":
		return fingerprint[hashBytes:] == wr.fingerprint()[hashBytes:]
	}
	return fingerprint[:hashBytes] == wr.fingerprint()[:hashBytes]
}
