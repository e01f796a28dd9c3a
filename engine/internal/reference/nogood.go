package reference

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/sentence"
)

type nogood struct {
	kind    string
	members *set
	merges  tuple // the two terms that it merges, if it is of a kind that does
}

// judge finds the nogoods among candidates whose grounds are in its world.
type judge struct {
	*world
	absent     *world // where something that would lift a nogood is looked for
	candidates *set
	found      []nogood
}

func (r *reader) nogoods(candidates *set, present, absent *world) []nogood {
	j := &judge{world: present, absent: absent, candidates: candidates, found: r.markedPairs(candidates, present.facts, present)}
	j.negation()
	j.disjoint()
	j.cover()
	j.loops()
	j.arity()
	j.inherited()
	j.declarations()
	return j.found
}

func (j *judge) convict(kind string, members ...atom) {
	j.found = append(j.found, nogood{kind: kind, members: setOf(members...)})
}

// denials lists the candidates that deny the tuple args of p or of a predicate above it.
func (j *judge) denials(p string, args tuple) []atom {
	var all []atom
	for _, q := range j.atOrAbove(p) {
		for _, a := range j.candidates.byNode[node{q, true}] {
			if same(a.args, args) {
				all = append(all, a)
			}
		}
	}
	return all
}

func (j *judge) negation() {
	for _, a := range j.candidates.list {
		if !a.denied {
			for _, denial := range j.denials(a.predicate, a.args) {
				j.convict("negation", a, denial)
			}
		}
	}
}

func (j *judge) disjoint() {
	if len(j.facts.declared("disjoint", "separating", "partition", "disjoint_metatype", "sibling_disjoint")) == 0 {
		return
	}
	for i, a := range j.candidates.list {
		for _, b := range j.candidates.list[:i] {
			if !a.denied && !b.denied && len(a.args) == 1 && same(a.args, b.args) && j.heldApart(a.predicate, b.predicate) {
				j.convict("disjoint", a, b)
			}
		}
	}
}

func (j *judge) heldApart(a, b string) bool {
	for _, s := range j.atOrAbove(a) {
		for _, t := range j.atOrAbove(b) {
			if j.declaredDisjoint(s, t) != nil || (s != t && j.siblings(s, t) && !j.lifted(s, t)) {
				return true
			}
		}
	}
	return false
}

func (j *judge) declaredDisjoint(s, t string) []atom {
	var all []atom
	for _, d := range j.facts.declared("disjoint") {
		if (d.name(0) == s && d.name(1) == t) || (d.name(0) == t && d.name(1) == s) {
			all = append(all, d)
		}
	}
	return all
}

func (j *judge) siblings(s, t string) bool {
	one, other := sentence.Symbol(s), sentence.Symbol(t)
	return slices.ContainsFunc(j.facts.declared("separating", "partition", "disjoint_metatype", "sibling_disjoint"), func(d atom) bool {
		switch d.predicate {
		case "disjoint_metatype":
			return j.holds.has(positive(d.name(0), one)) && j.holds.has(positive(d.name(0), other))
		case "sibling_disjoint":
			c := d.name(0)
			return s != c && t != c && j.under(s, c) && j.under(t, c) && !j.absent.related(s, t)
		}
		return slices.ContainsFunc(d.args[1:], one.Equal) && slices.ContainsFunc(d.args[1:], other.Equal)
	})
}

func (j *judge) lifted(s, t string) bool {
	w := j.absent
	return slices.ContainsFunc(w.facts.declared("siblingDisjointException"), func(d atom) bool {
		return (w.under(s, d.name(0)) && w.under(t, d.name(1))) || (w.under(s, d.name(1)) && w.under(t, d.name(0)))
	})
}

func (j *judge) cover() {
	for _, d := range j.facts.declared("covering", "partition") {
		for _, a := range j.below(j.candidates, d.name(0)) {
			choices := [][]atom{{a}}
			for _, part := range d.args[1:] {
				var longer [][]atom
				for _, denial := range j.denials(part.Text(), a.args) {
					for _, members := range choices {
						longer = append(longer, append(slices.Clone(members), denial))
					}
				}
				choices = longer
			}
			for _, members := range choices {
				j.convict("cover", members...)
			}
		}
	}
}

// markedPairs finds the nogoods of two tuples under one mark, reading genl in edges.
func (r *reader) markedPairs(candidates, marks *set, edges *world) []nogood {
	var found []nogood
	for _, d := range marks.declared("functional", "functionalInArg", "unique", "asymmetric", "anti_symmetric") {
		covered := edges.below(candidates, d.name(0))
		for i, a := range covered {
			for _, b := range covered[:i] {
				kind, differing := clashUnder(d, a.args, b.args)
				if differing == nil {
					continue
				}
				if d.predicate == "unique" || d.predicate == "asymmetric" {
					differing = nil
				}
				found = append(found, nogood{kind, setOf(a, b), differing})
			}
		}
	}
	return found
}

// clashUnder returns the two terms over which a and b clash under mark, if they do.
func clashUnder(mark atom, a, b tuple) (kind string, differing tuple) {
	at := 1
	switch {
	case len(a) != len(b) || same(a, b):
		return "", nil
	case len(mark.args) == 2:
		at = mark.number(1) - 1
	case len(a) != 2:
		return "", nil
	case mark.predicate != "functional":
		if same(a, tuple{b[1], b[0]}) {
			return mark.predicate, a
		}
		return "", nil
	}
	if at < len(a) && same(a[:at], b[:at]) && same(a[at+1:], b[at+1:]) {
		return "functional", tuple{a[at], b[at]}
	}
	return "", nil
}

func (j *judge) loops() {
	for _, d := range j.facts.declared("irreflexive", "anti_transitive") {
		pairs := slices.DeleteFunc(j.below(j.candidates, d.name(0)), func(a atom) bool { return len(a.args) != 2 })
		for _, ab := range pairs {
			if d.predicate == "anti_transitive" {
				j.triangles(ab, pairs)
			} else if ab.args[0].Equal(ab.args[1]) {
				j.convict("irreflexive", ab)
			}
		}
	}
}

func (j *judge) triangles(ab atom, pairs []atom) {
	a, b := ab.args[0], ab.args[1]
	for _, bc := range pairs {
		if c := bc.args[1]; b.Equal(bc.args[0]) && len(distinct(tuple{a, b, c})) > 1 {
			for _, ac := range pairs {
				if same(ac.args, tuple{a, c}) {
					j.convict("anti_transitive", ab, bc, ac)
				}
			}
		}
	}
}

func (j *judge) declarations() {
	for _, d := range j.facts.declared("disjoint", "orthogonal") {
		if j.related(d.name(0), d.name(1)) || (d.predicate == "orthogonal" && j.heldApart(d.name(0), d.name(1))) {
			j.convict("declaration", d)
		}
	}
	for _, cover := range j.facts.declared("covering", "partition") {
		for _, part := range cover.args[1:] {
			for _, d := range j.declaredDisjoint(cover.name(0), part.Text()) {
				j.convict("declaration", cover, d)
			}
		}
	}
}
