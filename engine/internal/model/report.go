package model

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/idmap"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
)

// judgeSteps is about what finding the nogoods of one fact costs.
const judgeSteps = 16

// report brings the Contested tables up from an earlier model, and returns the merges that now follow.
// Only members are kept, not reports, of which n rival facts can make n squared.
func (s *settle) report(earlier *Model) []*link {
	if len(s.next.builtins) == 0 && !s.state.Summary.Contestable() {
		return nil
	}
	now := s.state.Draft.Freeze()
	var links []*link
	idmap.Diff(earlier.Tables, now, func(relation intern.Relation, was, rows *table.Table) {
		if len(s.next.builtins) == 0 || !s.merges(s.dict.Shape(relation)) {
			return
		}
		table.Diff(was, rows, func(pair []intern.Term, _, label table.Label) {
			if label < table.Defeated && s.mergeable(pair[0], pair[1]) {
				ground := nogood.Fact{Relation: relation, Tuple: slices.Clone(pair)}
				links = append(links, &link{a: pair[0], b: pair[1], relation: relation, derived: true, grounds: []nogood.Fact{ground}})
			}
		})
	})
	if !s.state.Summary.Contestable() {
		return links
	}
	judge := nogood.NewJudge(s.dict, now, &now, s.state.Summary.Marked)
	s.followMembers(earlier, now, judge)
	// A member that one pass took away and a later one brought back was not there when its grounds changed.
	if s.passes > 1 && (s.state.Work.Region > 0 || len(s.next.Program.Loops)+len(earlier.Program.Loops) > 0) {
		s.followGrounds(earlier.Tables, now)
		s.changes.Suspects = nil // They have been judged already.
	}
	for relation, rows := range s.reconsult.Freeze().All() {
		contested := s.dict.Relation(s.dict.Shape(relation).As(intern.Contested))
		for tuple := range rows.Prefixed() {
			s.state.Meter.Tick(judgeSteps)
			standing := table.Absent
			if f := (nogood.Fact{Relation: relation, Tuple: tuple, Label: now.Get(relation).Get(tuple)}); f.Label < table.Defeated {
				standing = s.standing(judge, f, &links)
			}
			s.state.Draft.Put(contested, tuple, standing)
		}
	}
	s.reconsult = table.Draft{}
	s.state.Work.Steps += judge.Steps
	return links
}

// followMembers notes the members of each report that a changed fact was in, or is in.
func (s *settle) followMembers(earlier *Model, now table.Set, judge *nogood.Judge) {
	before := earlier.Judge()
	note := func(member nogood.Fact) { s.reconsult.Put(member.Relation, member.Tuple, 0) }
	idmap.Diff(earlier.Tables, now, func(relation intern.Relation, old, rows *table.Table) {
		if s.dict.Shape(relation).Kind != intern.Fact {
			return
		}
		contested := earlier.Table(relation, intern.Contested)
		exposed := judge.Exposed(relation) && !judge.RivalsFromOpposites(relation, rows.Len()-old.Len(), note)
		if contested.Len() == 0 && !exposed {
			return
		}
		table.Diff(old, rows, func(tuple []intern.Term, was, label table.Label) {
			if table.Standing(was) == table.Standing(label) {
				return
			}
			s.state.Meter.Tick(judgeSteps)
			if was < table.Defeated && contested.Get(tuple) != table.Absent {
				s.reconsult.Put(relation, tuple, 0)
				before.Rivals(nogood.Fact{Relation: relation, Tuple: tuple, Label: was}, note)
			}
			if label < table.Defeated && exposed {
				judge.Rivals(nogood.Fact{Relation: relation, Tuple: tuple, Label: label}, note)
			}
		})
	})
	s.state.Work.Steps += before.Steps
}

// standing is Monotonic for a member of a conflict, Default for one of dilemmas alone, or else Absent.
func (s *settle) standing(judge *nogood.Judge, f nogood.Fact, links *[]*link) table.Label {
	standing := table.Absent
	if judge.Firm(f) {
		judge.Against(f, func(n *nogood.Nogood) bool {
			standing = table.Monotonic
			// If each member links to the first of its rivals that it can, they are all merged.
			if a, b := n.Differ[0], n.Differ[1]; s.mergeable(a, b) && known(judge, n) {
				*links, n.Enough = append(*links, s.linkOf(n)), true
			} else {
				n.Enough = !s.dict.IsSymbol(a) || f.Label >= table.Default
			}
			return true
		})
	}
	if standing == table.Absent {
		judge.Standing(f, func(*nogood.Nogood) bool {
			standing = table.Default
			return false
		})
	}
	return standing
}

// known reports whether the members are monotonic and reach their mark by monotonic edges.
func known(judge *nogood.Judge, n *nogood.Nogood) bool {
	return !slices.ContainsFunc(n.Members, func(f nogood.Fact) bool { return f.Label >= table.Default }) &&
		!slices.ContainsFunc(n.Routes, func(r nogood.Route) bool { return judge.Route(r.Sub, r.Super) >= table.Default })
}

func (s *settle) linkOf(n *nogood.Nogood) *link {
	l := &link{a: n.Differ[0], b: n.Differ[1], derived: true}
	for _, f := range slices.Concat(n.Members, n.Declarations) {
		l.grounds = append(l.grounds, nogood.Fact{Relation: f.Relation, Tuple: slices.Clone(f.Tuple)})
	}
	for _, route := range n.Routes {
		l.grounds = append(l.grounds, nogood.Fact{Relation: s.dict.GenlPath, Tuple: []intern.Term{route.Sub, route.Super}})
	}
	return l
}
