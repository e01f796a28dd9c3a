package model

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/join"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// Once two symbols are merged, the facts that merged them have become one, and no
// join can tell whether they still hold. So a derived link remembers what one proof
// of it rested on. When any of that changes the link is dropped, the facts come
// apart, and the link is found again if it still follows. A witness is a hash, since
// a collision costs only such a needless round.

// fragile is the witness of a link that rests on a fact that could be defeated. Every settle drops those.
const fragile uint32 = 0

func witnessOf(predicate intern.Term, tuple ...intern.Term) uint32 {
	hash := uint64(predicate) + 1
	for _, term := range append(tuple[:len(tuple):len(tuple)], 0) {
		hash = (hash ^ hash>>29 ^ uint64(term)<<32) * 0x9E3779B97F4A7C15
	}
	return uint32(hash>>32) | 1
}

func symbolWitness(term intern.Term) uint32 { return witnessOf(table.Absent, term) }

func premiseWitness(shape intern.Shape, tuple []intern.Term) uint32 {
	if shape.Kind == intern.Rule {
		tuple = tuple[:1]
	}
	return witnessOf(shape.Predicate, tuple...)
}

// witnesses walks one proof of each fact, and lists its premises, its rules and its merged symbols.
func (m *Model) witnesses(facts []nogood.Fact) []uint32 {
	found, visited := map[uint32]bool{}, map[string]bool{}
	judge := m.Judge()
	for open := slices.Clone(facts); len(open) > 0; {
		f := open[len(open)-1]
		open = open[:len(open)-1]
		key := fmt.Sprint(f.Relation, f.Tuple)
		if visited[key] {
			continue
		}
		visited[key] = true
		shape := m.Dict.Shape(f.Relation)
		f.Label = m.Tables.Get(f.Relation).Get(f.Tuple)
		for _, term := range append(slices.Clip(f.Tuple), shape.Predicate) {
			for range m.Tables.Get(m.Dict.Links).Prefixed(term) {
				found[symbolWitness(term)] = true
				break
			}
		}
		if shape.Kind == intern.Fact && !judge.Firm(f) || shape.Kind != intern.Fact && f.Label >= table.Default {
			found[fragile] = true
		}
		if (shape.Kind == intern.Fact || shape.Kind == intern.Edge) && m.Table(f.Relation, intern.Stated).Get(f.Tuple) <= f.Label {
			for p := range m.Premises(shape.As(intern.Fact), f.Tuple) {
				found[premiseWitness(m.Dict.Shape(p.Relation), p.Tuple)] = true
			}
			continue
		}
		open = append(open, m.oneSupport(f, found)...)
	}
	return slices.Collect(maps.Keys(found))
}

// oneSupport returns the rows of a firing that holds f up, and notes its rule.
func (m *Model) oneSupport(f nogood.Fact, witnesses map[uint32]bool) (rows []nogood.Fact) {
	if node := m.Program.Node(f.Relation); node != nil {
		for _, clause := range node.Clauses {
			r := join.NewRunner(clause.Clause, &m.Tables, &m.Dict.Terms)
			r.Bound = f.Label
			r.Emit = func(table.Label) bool {
				for _, goal := range clause.Body.Goals {
					if goal.Kind == join.Match {
						rows = append(rows, nogood.Fact{Relation: r.Matched(goal).Relation, Tuple: r.Tuple(goal.Args)})
					}
				}
				return false
			}
			if r.Run(clause.Backward(), f.Tuple, table.Monotonic) {
				continue
			}
			if clause.Origin != nil {
				witnesses[witnessOf(0, clause.Origin.Identity)] = true
			}
			return rows
		}
	}
	witnesses[fragile] = true
	return nil
}

// dissolve drops the derived links that rested on a changed premise, or on a class
// that may have parted, and so on in turn. It returns the symbols that they linked.
func (s *settle) dissolve(changed table.Batches, parted []intern.Term) (moved []intern.Term) {
	witnesses := s.state.Draft.FreezeOne(s.dict.Witnesses)
	if witnesses.Len() == 0 {
		return nil
	}
	drop := func(witness uint32) {
		for row := range witnesses.Prefixed(witness) {
			if l, present := s.next.links.Get(linkKey(row[1:])); present {
				s.setLink(l, false)
				moved, parted = append(moved, l.a, l.b), append(parted, l.a)
			}
		}
	}
	drop(fragile)
	for relation, rows := range changed {
		shape := s.dict.Shape(relation)
		for tuple := range rows.All() {
			drop(premiseWitness(shape, tuple))
		}
	}
	shaken := map[intern.Term]bool{}
	for ; len(parted) > 0; parted = parted[1:] {
		if shaken[parted[0]] {
			continue
		}
		for _, term := range program.Class(s.from.Tables.Get(s.dict.Links), parted[0]) {
			shaken[term] = true
			drop(symbolWitness(term))
		}
	}
	return moved
}
