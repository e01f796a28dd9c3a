package coordinator

import (
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/transport"
)

// term is a composition's term, flattened. Join is associative, commutative and idempotent,
// and a pin holds for the whole wherever it is written, so nothing but these sets matters.
type term struct {
	leaves   set[transport.ViewLeaf]
	programs set[programName]
	names    set[string] // handles and views
	pins     []sentence.Expr
}

type programName struct{ shard, name string }

// set keeps its members in the order of first arrival.
type set[T comparable] struct {
	list []T
	has  map[T]bool
}

func (s *set[T]) add(members ...T) {
	for _, m := range members {
		if !s.has[m] {
			if s.has == nil {
				s.has = map[T]bool{}
			}
			s.has[m], s.list = true, append(s.list, m)
		}
	}
}

const termForms = "(leaf SHARD [CONTEXT]), (horn SHARD NAME), (join TERM…), (pin TERM LITERAL…), or the name of a handle or a view"

func parseTerm(whole sentence.Expr) (*term, error) {
	if whole.IsZero() {
		return nil, transport.Errorf(transport.CodeMalformed, "the request has no term: give one of %s", termForms)
	}
	t := &term{}
	for todo := []sentence.Expr{whole}; len(todo) > 0; todo = todo[1:] {
		e := todo[0]
		items := e.Items()
		var err error
		switch head := e.Head(); {
		case isWord(e):
			t.names.add(e.Text())
		case head == "join" && len(items) > 1:
			todo = append(todo, items[1:]...)
		case head == "pin" && len(items) > 1:
			todo, t.pins = append(todo, items[1]), append(t.pins, items[2:]...)
		case head == "leaf" && len(items) == 2 && isWord(items[1]):
			err = t.addLeaf(items[1].Text(), engine.Universe)
		case head == "leaf" && len(items) == 3 && isWord(items[1]) && isWord(items[2]):
			err = t.addLeaf(items[1].Text(), items[2].Text())
		case head == "horn" && len(items) == 3 && isWord(items[1]) && isWord(items[2]):
			t.programs.add(programName{items[1].Text(), items[2].Text()})
			if err = transport.CheckName("shard", items[1].Text()); err == nil {
				err = transport.CheckName("program", items[2].Text())
			}
		default:
			return nil, e.Errorf(sentence.Malformed, "%.80s is not a term: write %s", e, termForms)
		}
		if err != nil {
			return nil, e.Errorf(sentence.Malformed, "%s", transport.AsError(err).Message)
		}
	}
	return t, checkSize(len(t.leaves.list), len(t.programs.list), len(t.names.list))
}

func (t *term) addLeaf(shard, context string) error {
	if context == "" {
		context = engine.Universe
	}
	t.leaves.add(transport.ViewLeaf{Shard: shard, Context: context})
	return transport.CheckName("shard", shard)
}

// shards names those that have the term's own leaves.
func (t *term) shards() (names []string) {
	for _, l := range t.leaves.list {
		names = append(names, l.Shard)
	}
	for _, p := range t.programs.list {
		names = append(names, p.shard)
	}
	return names
}

func isWord(e sentence.Expr) bool {
	return e.Kind() == sentence.KindSymbol || e.Kind() == sentence.KindString || e.Kind() == sentence.KindNumber
}

const (
	maxLeaves   = 256
	maxPrograms = 4096
	maxOperands = 1024
)

func checkSize(leaves, programs, operands int) error {
	if leaves > maxLeaves || programs > maxPrograms || operands > maxOperands {
		return transport.Errorf(transport.CodeLimit, "a composition may have %d distinct shard leaves and %d prepared ones, and name %d handles: this has %d, %d and %d",
			maxLeaves, maxPrograms, maxOperands, leaves, programs, operands)
	}
	return nil
}
