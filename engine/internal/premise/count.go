package premise

import "github.com/tenet-kb/tenet/engine/internal/intern"

// CountFrom counts what one source states of a relation in a context.
func (s *Store) CountFrom(source, context intern.Term, relation intern.Relation) int {
	return int(s.overall.Get(bySources).Get([]uint32{source, context, uint32(relation)}) + 1)
}

// In returns the same premises in a fork of their dictionary.
func (s *Store) In(dict *intern.Dictionary) *Store {
	forked := *s
	forked.Dict = dict
	return &forked
}
