package model

import (
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// summary is a Model but for its dictionary and its tables.
type summary struct {
	Facts, Rows, Conflicted, Members    int
	Marked, Apart, Denials, Open, Tense bool
	Builtins                            []intern.Relation
	Contexts                            []intern.Term
	Links                               []linkSummary
	Program                             program.Outline
}

type linkSummary struct {
	A, B      intern.Term
	Relation  intern.Relation
	Derived   bool
	Grounds   []nogood.Fact
	Witnesses []uint32
}

// Encode writes a reader's model, with its dictionary and the premises that it follows from.
func (m *Model) Encode(out *gob.Encoder) error {
	head := summary{
		Members: m.Members, Facts: m.Facts, Rows: m.Rows, Conflicted: m.Conflicted, Builtins: m.builtins, Program: m.Program.Outline(),
		Marked: m.Marked, Apart: m.Apart, Denials: m.Denials, Open: m.Open, Tense: m.Tense,
	}
	used := m.Dict.NoUse()
	m.links.Root().Walk(func(_ []byte, l *link) bool {
		for _, ground := range l.grounds {
			used.Terms(ground.Tuple...)
			used.Terms(m.Dict.Shape(ground.Relation).Predicate)
		}
		head.Links = append(head.Links, linkSummary{l.a, l.b, l.relation, l.derived, l.grounds, l.witnesses})
		return false
	})
	sets := []table.Set{m.Tables, m.Undecided}
	for _, context := range m.Seen {
		head.Contexts, sets = append(head.Contexts, context.Name), append(sets, *context.Tables)
	}
	used.Terms(head.Contexts...)
	for _, clause := range m.Program.Clauses {
		used.Terms(clause.Constants...)
	}
	for _, set := range sets {
		m.noteUse(used, set)
	}
	if err := errors.Join(out.Encode(head), used.Encode(out)); err != nil {
		return err
	}
	for _, set := range sets {
		if err := table.Encode(out, set); err != nil {
			return err
		}
	}
	return nil
}

func (m *Model) noteUse(used *intern.Use, tables table.Set) {
	for relation, rows := range tables.All() {
		shape := m.Dict.Shape(relation)
		if rows.Len() > 0 && shape.Kind != intern.Generated {
			used.Terms(shape.Predicate)
		}
		for row, label := range rows.Prefixed() {
			switch shape.Kind {
			case intern.Rule:
				used.Rule(row[0], row[1])
				used.Terms(row[2:]...)
			case intern.Represent:
				used.Terms(row[0], label)
			case intern.Link:
				used.Terms(row[:2]...)
			case intern.Rules, intern.Respelled, intern.Witness: // they repeat what others hold, among numbers that are no terms
			default:
				used.Terms(row...)
			}
		}
	}
}

// Decode is the inverse of Encode, for a model that may grow to limit rows.
func Decode(in *gob.Decoder, limit int) (*Model, error) {
	var head summary
	if err := in.Decode(&head); err != nil {
		return nil, err
	}
	if head.Rows > limit {
		return nil, fmt.Errorf("it holds %d facts, and the limit is now %d", head.Rows, limit)
	}
	dict, err := intern.Decode(in)
	if err != nil {
		return nil, err
	}
	m := Empty(dict, limit)
	m.Facts, m.Rows, m.Conflicted, m.builtins = head.Facts, head.Rows, head.Conflicted, head.Builtins
	m.Marked, m.Apart, m.Denials, m.Open, m.Tense = head.Marked, head.Apart, head.Denials, head.Open, head.Tense
	for _, saved := range head.Links {
		l := &link{saved.A, saved.B, saved.Relation, saved.Derived, saved.Grounds, saved.Witnesses}
		forth, _ := l.rows()
		m.links, _, _ = m.links.Insert(linkKey(forth), l)
	}
	sets := []*table.Set{&m.Tables, &m.Undecided}
	for _, name := range head.Contexts {
		context := premise.Context{Name: name, Tables: new(table.Set)}
		m.Seen, sets = append(m.Seen, context), append(sets, context.Tables)
	}
	for _, set := range sets {
		if *set, err = table.Decode(in); err != nil {
			return nil, err
		}
	}
	m.Members = head.Members
	m.Declared = len(m.builtins) > 0
	s := newSettle(m, m.Seen, nil, nil)
	if s.next.Program, err = head.Program.Compile(s.words, s, m.Tables.Get(dict.InForce)); err != nil {
		return nil, err
	}
	m = s.snapshot()
	m.qualify(Empty(dict, limit), Work{}, nil)
	m.weigh(m.Rows)
	return m, nil
}
