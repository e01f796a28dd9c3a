package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/nogood"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxReports bounds the clashes, and the violations, that one Report lists.
const MaxReports = 100_000

// Clashes reports the standing dilemmas and conflicts, the merges and the violations.
func (r *Reader) Clashes() Report {
	found := newClashSet(r.model)
	found.addAll()
	report := Report{Dilemmas: []Clash{}, Conflicts: []Clash{}, Merges: r.merges()}
	for _, clash := range found.sorted() {
		if clash.Conflict {
			report.Conflicts = append(report.Conflicts, clash)
		} else {
			report.Dilemmas = append(report.Dilemmas, clash)
		}
	}
	report.Violations = r.violations()
	report.Truncated = found.full() || len(report.Violations) >= MaxReports || r.stance.around.Unlisted > 0
	return report
}

// clashSet gathers nogoods, one for each set of members.
type clashSet struct {
	model   *model.Model
	judge   *nogood.Judge
	clashes map[string]Clash
	routes  map[nogood.Route][]sentence.Expr
}

func newClashSet(m *model.Model) *clashSet {
	return &clashSet{model: m, judge: m.Judge(), clashes: map[string]Clash{}, routes: map[nogood.Route][]sentence.Expr{}}
}

func (c *clashSet) full() bool { return len(c.clashes) >= MaxReports }

func (c *clashSet) addAll() {
	for relation, members := range c.model.Tables.All() {
		if shape := c.model.Dict.Shape(relation); shape.Kind == intern.Contested {
			facts := c.model.Dict.Lookup(shape.As(intern.Fact))
			for tuple := range members.Prefixed() {
				c.addStanding(facts, tuple)
			}
		}
	}
}

// addStanding adds the reports that a fact is a member of.
func (c *clashSet) addStanding(relation intern.Relation, tuple []intern.Term) {
	if !c.full() && c.model.Table(relation, intern.Contested).Get(tuple) != table.Absent {
		c.judge.Standing(nogood.Fact{Relation: relation, Tuple: tuple, Label: c.model.Tables.Get(relation).Get(tuple)}, c.add)
	}
}

// add keeps, of the nogoods with the same members, the one with the fewest grounds.
func (c *clashSet) add(n *nogood.Nogood) bool {
	dict := c.model.Dict
	members := slices.Clone(n.Members)
	spell := func(f nogood.Fact) sentence.Expr { return dict.Sentence(f.Relation, f.Tuple) }
	slices.SortFunc(members, func(a, b nogood.Fact) int { return sentence.Compare(spell(a), spell(b)) })
	clash := Clash{Kind: n.Kind, Grounds: []sentence.Expr{}}
	for _, member := range members {
		clash.Members, clash.Firm = append(clash.Members, spell(member)), append(clash.Firm, c.judge.Firm(member))
	}
	clash.Conflict = !slices.Contains(clash.Firm, false)
	for _, declaration := range n.Declarations {
		clash.Grounds = append(clash.Grounds, spell(declaration))
	}
	for _, route := range n.Routes {
		clash.Grounds = append(clash.Grounds, c.edges(route)...)
	}
	clash.Grounds = distinct(clash.Grounds)
	key := clash.key()
	if rival, known := c.clashes[key]; !known || cmp.Or(cmp.Compare(len(clash.Grounds), len(rival.Grounds)),
		cmp.Compare(clash.Kind, rival.Kind), compareAll(clash.Grounds, rival.Grounds)) < 0 {
		c.clashes[key] = clash
	}
	return !c.full()
}

func (c Clash) key() string {
	key := sentence.List(c.Members...).String()
	if c.Conflict {
		return "!" + key
	}
	return key
}

func (c *clashSet) sorted() []Clash { return slices.SortedFunc(maps.Values(c.clashes), compareClashes) }

func compareClashes(a, b Clash) int { return compareAll(a.Members, b.Members) }

func compareAll(a, b []sentence.Expr) int { return slices.CompareFunc(a, b, sentence.Compare) }

func distinct(list []sentence.Expr) []sentence.Expr {
	slices.SortFunc(list, sentence.Compare)
	return slices.CompactFunc(list, sentence.Expr.Equal)
}

// edges spells a shortest route of believed genl edges: of several, the first in content order.
func (c *clashSet) edges(route nogood.Route) []sentence.Expr {
	if edges, known := c.routes[route]; known || route.Sub == route.Super {
		return edges
	}
	dict := c.model.Dict
	from := map[intern.Term]intern.Term{route.Sub: 0}
	for open := []intern.Term{route.Sub}; len(open) > 0 && from[route.Super] == 0; open = open[1:] {
		var next []intern.Term
		for edge, label := range c.model.Tables.Get(dict.Genl).Prefixed(open[0]) {
			if _, seen := from[edge[1]]; !seen && label < table.Defeated {
				from[edge[1]], next = open[0], append(next, edge[1])
			}
		}
		slices.SortFunc(next, dict.Compare)
		open = append(open, next...)
	}
	var edges []sentence.Expr
	for at := route.Super; from[at] != 0; at = from[at] {
		edges = append(edges, dict.Sentence(dict.Genl, []intern.Term{from[at], at}))
	}
	c.routes[route] = edges
	return edges
}

func (r *Reader) merges() []Merge {
	dict, merges := r.model.Dict, []Merge{}
	var representatives []intern.Term
	for _, representative := range r.model.Tables.Get(dict.Representatives).Prefixed() {
		representatives = append(representatives, representative)
	}
	slices.Sort(representatives)
	representatives = slices.Compact(representatives)
	grounds, _ := r.model.MergeGrounds(representatives) // past a limit, the stated grounds and those found so far
	for _, representative := range representatives {
		merge := Merge{Representative: dict.Expr(representative), Grounds: orEmpty(grounds[representative])}
		for _, symbol := range r.model.Class(representative) {
			merge.Symbols = append(merge.Symbols, dict.Expr(symbol))
		}
		merges = append(merges, merge)
	}
	slices.SortFunc(merges, compareMerges)
	return merges
}

func compareMerges(a, b Merge) int {
	return cmp.Or(sentence.Compare(a.Representative, b.Representative), compareAll(a.Symbols, b.Symbols))
}

// Clashes reports for every context. Each entry names the most general contexts that read it.
func (v *Value) Clashes() (Report, error) {
	var all Report
	for _, context := range v.Contexts() {
		reader, err := v.Reader(context)
		if err != nil {
			return Report{}, err
		}
		report := reader.Clashes()
		all.Truncated = all.Truncated || report.Truncated
		all.Dilemmas = appendRead(all.Dilemmas, report.Dilemmas, context, (*Clash).contexts)
		all.Conflicts = appendRead(all.Conflicts, report.Conflicts, context, (*Clash).contexts)
		all.Merges = appendRead(all.Merges, report.Merges, context, (*Merge).contexts)
		all.Violations = appendRead(all.Violations, report.Violations, context, (*Violation).contexts)
		// Folding as it goes keeps the lists at the size of the result.
		all.Dilemmas = mostGeneral(v, all.Dilemmas, compareClashes, (*Clash).contexts)
		all.Conflicts = mostGeneral(v, all.Conflicts, compareClashes, (*Clash).contexts)
		all.Merges = mostGeneral(v, all.Merges, compareMerges, (*Merge).contexts)
		all.Violations = mostGeneral(v, all.Violations, compareViolations, (*Violation).contexts)
	}
	return all, nil
}

func (c *Clash) contexts() *[]string     { return &c.Contexts }
func (m *Merge) contexts() *[]string     { return &m.Contexts }
func (v *Violation) contexts() *[]string { return &v.Contexts }

func appendRead[T any](all, read []T, context string, contexts func(*T) *[]string) []T {
	for i := range read {
		*contexts(&read[i]) = []string{context}
	}
	return append(all, read...)
}

// mostGeneral makes one entry of equal ones, and drops each of its contexts that lies strictly below another.
func mostGeneral[T any](v *Value, entries []T, compare func(a, b T) int, contexts func(*T) *[]string) []T {
	sees := map[string]map[intern.Term]bool{}
	below := func(a, b string) bool {
		for _, name := range [...]string{a, b} {
			if sees[name] == nil {
				sees[name] = v.store.Sees(v.context(name))
			}
		}
		return sees[a][v.context(b)] && !sees[b][v.context(a)]
	}
	slices.SortStableFunc(entries, compare)
	folded := make([]T, 0, len(entries))
	for _, entry := range entries {
		if len(folded) == 0 || compare(folded[len(folded)-1], entry) != 0 {
			folded = append(folded, entry)
			continue
		}
		kept, added := contexts(&folded[len(folded)-1]), (*contexts(&entry))[0]
		if !slices.ContainsFunc(*kept, func(other string) bool { return below(added, other) }) {
			*kept = append(slices.DeleteFunc(*kept, func(other string) bool { return below(other, added) }), added)
		}
	}
	return folded
}
