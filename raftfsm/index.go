package raftfsm

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/cockroachdb/pebble/v2"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// The index maps each predicate and source to the revisions that touched it. It is written in chunks, beside
// the log's writes, so a write pays nothing for it. The few writes after the last chunk are searched one by one.
const (
	// unindexedBytes is how much history may wait for the next chunk.
	unindexedBytes = 64 << 10
	// A chunk ends after this many revisions, or when it has this many topics.
	chunkRevisions = 1 << 16
	chunkTopics    = 1 << 14
)

// Topic is something that a write can touch.
type Topic struct{ kind, name string }

// OfSource is the topic of a source's premises.
func OfSource(name string) Topic { return Topic{"source", name} }

// OfPredicate is the topic of a predicate's facts, and of the rules and excepts that name it.
func OfPredicate(name string) Topic { return Topic{"predicate", name} }

// OfRules is the topic of every rule, except and set/ form.
var OfRules = Topic{kind: "rules"}

// IsRule reports whether the premise is a rule, an except or a set/ form.
func (e Edit) IsRule() bool {
	return e.Spelling != "" || strings.HasPrefix(e.Key, "(except ") || strings.HasPrefix(e.Key, "(set/")
}

// Topic is the narrowest of those that every edit of the premise has.
func (e Edit) Topic() (narrowest Topic) {
	if e.IsRule() {
		return OfRules
	}
	e.Topics(func(t Topic) { narrowest = t })
	return narrowest
}

// Topics visits those of the premise. One may come twice.
func (e Edit) Topics(visit func(Topic)) {
	visit(OfSource(e.Source))
	head, _, _ := strings.Cut(strings.TrimPrefix(e.Key, "("), " ")
	special := e.IsRule()
	if !special && head != "not" && !strings.ContainsAny(head, "|()") {
		visit(OfPredicate(head))
		return
	}
	s, _ := sentence.Parse(e.Text()) // What cannot be read names no predicate.
	if special {
		visit(OfRules)
	}
	eachHead(s, visit)
}

func eachHead(s sentence.Expr, visit func(Topic)) {
	if head := s.Head(); head != "" {
		visit(OfPredicate(head))
	}
	for _, item := range s.Items() {
		eachHead(item, visit)
	}
}

func (g generation) topic(t Topic) []byte {
	d := digestOf(t.kind, t.name)
	return append(g.section(sectionIndex), d[:]...)
}

// Touching returns the revisions after one whose writes touched any of some topics. Only those above the floor count.
func (v *View) Touching(after uint64, topics ...Topic) (*roaring64.Bitmap, error) {
	after = min(max(after, v.at.Floor), v.at.Revision)
	revisions, wanted := roaring64.New(), map[Topic]bool{}
	indexed, err := v.indexed()
	for _, t := range topics {
		wanted[t] = true
		if err == nil && after < indexed {
			err = v.readTopic(t, after, revisions)
		}
	}
	if err != nil {
		return nil, v.store.check(err)
	}
	revisions.RemoveRange(0, after+1)
	return revisions, v.Changes(max(after, indexed), v.at.Revision, func(revision uint64, c Change) bool {
		c.Topics(func(t Topic) {
			if wanted[t] {
				revisions.Add(revision)
			}
		})
		return true
	})
}

// readTopic reads the chunks that end after a revision.
func (v *View) readTopic(t Topic, after uint64, into *roaring64.Bitmap) error {
	prefix := v.at.generation.topic(t)
	chunks := span{to: prefixEnd(prefix), from: binary.BigEndian.AppendUint64(prefix, after+1)}
	return chunks.scan(v.snapshot, forward, func(_, value []byte) error {
		chunk := roaring64.New()
		if chunk.UnmarshalBinary(value) != nil || chunk.Validate() != nil {
			return fmt.Errorf("the index of history cannot be decoded: %w", ErrDamaged)
		}
		into.Or(chunk)
		return nil
	})
}

func (v *View) indexed() (uint64, error) {
	return readNumber(v.snapshot, v.at.generation.section(sectionIndexed))
}

// Index adds the latest writes to the index, if they are enough to be worth a chunk.
// What can be read does not depend on it, so each replica runs it when it likes.
func (s *Store) Index(ctx context.Context) error {
	return s.sweep(func(v *View) error {
		indexed, err := v.indexed()
		if err != nil {
			return err
		}
		indexed = max(indexed, v.at.Floor)
		last, err := v.nearest(0, indexed, backward)
		if err != nil || v.at.logged-last.offset < unindexedBytes {
			return err
		}
		x := indexer{batch: s.newBatch(), generation: v.at.generation, topics: map[Topic]*roaring64.Bitmap{}, begun: indexed}
		err = v.Changes(indexed, v.at.Revision, func(revision uint64, c Change) bool {
			x.add(revision, c)
			return ctx.Err() == nil
		})
		if err == nil && ctx.Err() == nil {
			x.seal(v.at.Revision)
			x.batch.set(v.at.generation.section(sectionIndexed), appendNumbers(nil, v.at.Revision))
		}
		x.batch.commit(pebble.NoSync)
		return err
	})
}

// indexer gathers one chunk of each topic. Chunks may overlap, so work that is cut short is simply done again.
type indexer struct {
	batch      batch
	generation generation
	topics     map[Topic]*roaring64.Bitmap
	begun      uint64
}

func (x *indexer) add(revision uint64, c Change) {
	if revision-x.begun > chunkRevisions || len(x.topics) >= chunkTopics {
		x.seal(revision)
	}
	c.Topics(func(t Topic) {
		if x.topics[t] == nil {
			x.topics[t] = roaring64.New()
		}
		x.topics[t].Add(revision)
	})
}

func (x *indexer) seal(revision uint64) {
	for t, revisions := range x.topics {
		revisions.RunOptimize()
		value, err := revisions.MarshalBinary()
		x.batch.must(err)
		key := binary.BigEndian.AppendUint64(x.generation.topic(t), revisions.Maximum())
		x.batch.set(binary.BigEndian.AppendUint64(key, revisions.Minimum()), value)
		x.batch = x.batch.spill()
	}
	clear(x.topics)
	x.begun = revision
}
