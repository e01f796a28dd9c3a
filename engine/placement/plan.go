package placement

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Plan is where the rules and declarations of all contexts put each predicate. It is immutable.
type Plan struct {
	Keys   Keys
	Places Places
	// Equated are the symbols that stated merges name, in order. None may be the key of a keyed fact.
	Equated []string
	// Merging says that a mark could merge terms of a member's facts, and Tabled that a keyed predicate has a set/table.
	Merging, Tabled bool

	why   map[string]string
	links []*link
	// mentioning are the links that read or conclude a predicate, and concluding those that can change its facts.
	mentioning, concluding map[string][]*link
}

// link is a rule, or what a declaration amounts to.
type link struct {
	from         sentence.Expr
	goals, heads []form.Literal
	rule         *form.Rule

	// tied are predicates whose facts bear on each other when they have the same terms.
	tied []string
	// differ are the positions in which two facts of a tied predicate can differ and yet bear on each other. 0 is any.
	differ []int
	// reads are what else it consults, at any terms.
	reads []string
	// merges says that it can merge the terms that differ.
	merges bool
	// equates says that it merges the two that are tied, which are most often no predicates.
	equates bool
	// supplies says that it can make a literal hold that no rule concludes.
	supplies bool
}

// Shapes reports whether stating or retracting a sentence can change a plan.
func Shapes(s sentence.Expr) bool {
	s = unwrapped(s)
	head := s.Head()
	return IsRule(s) || head != vocab.Except && head != vocab.GenlCx && vocab.Builtin(head)
}

// Constrains reports whether a sentence is a declaration that facts already stated could break: a set/table, a merge, or a mark that merges.
func Constrains(s sentence.Expr) bool {
	if s = unwrapped(s); !Shapes(s) {
		return false
	}
	links, _ := linksOf(s) // Analyse reports what is wrong with it.
	return s.Head() == vocab.Table || slices.ContainsFunc(links, func(l *link) bool { return l.merges || l.equates })
}

// Shaping lists the predicates whose facts can change a plan, as rules can.
func Shaping() []string { return (^vocab.Family(0)).Names() }

// Analyse places the predicates, given the common premises. It refuses what no placing would keep exact.
func Analyse(keys Keys, premises iter.Seq[sentence.Expr]) (*Plan, error) {
	p := &Plan{Keys: keys, Places: Places{}, why: map[string]string{}, mentioning: map[string][]*link{}, concluding: map[string][]*link{}}
	var shaping []sentence.Expr
	for s := range premises {
		if Shapes(s) {
			shaping = append(shaping, s)
		}
	}
	// In content order, so that the plan does not depend on the order of arrival.
	slices.SortFunc(shaping, sentence.Compare)
	for _, s := range slices.CompactFunc(shaping, sentence.Expr.Equal) {
		links, err := linksOf(s)
		if err != nil {
			return nil, err
		}
		for _, l := range links {
			p.add(l)
		}
		p.Tabled = p.Tabled || keys[tableOf(s)] > 0
	}
	for name, position := range keys {
		p.Places[name], p.why[name] = position, fmt.Sprintf("it is keyed by the term in position %d", position)
	}
	slices.Sort(p.Equated)
	p.Equated = slices.Compact(p.Equated)
	p.spread()
	for _, l := range p.links {
		if l.merges && p.Places.Of(l.tied[0]) == Global {
			return nil, refuse(l.from, "it could merge two keys, or terms that different members hold", "declare unique or asymmetric, which report a clash and merge nothing")
		}
		p.Merging = p.Merging || l.merges && p.Places.Of(l.tied[0]) == Local
	}
	return p, nil
}

// tableOf names the predicate of a set/table, and is "" for any other sentence.
func tableOf(s sentence.Expr) string {
	if rule := ruleOf(s); rule != nil && rule.Table != nil {
		return rule.Table.Predicate
	}
	return ""
}

func refuse(s sentence.Expr, cause, remedy string) error {
	return &sentence.Error{Code: sentence.Malformed, Message: fmt.Sprintf("a partitioned view cannot keep %s exact, since %s: %s", s.Brief(), cause, remedy)}
}

func (p *Plan) add(l *link) {
	p.links = append(p.links, l)
	if l.equates {
		p.Equated = append(p.Equated, l.tied...)
	}
	for _, name := range l.inputs() {
		p.mentioning[name] = append(p.mentioning[name], l)
	}
	for _, name := range l.outputs() {
		p.mentioning[name], p.concluding[name] = append(p.mentioning[name], l), append(p.concluding[name], l)
	}
}

func names(literals []form.Literal) (all []string) {
	for _, l := range literals {
		if l.Predicate.Kind() == sentence.KindSymbol {
			all = append(all, l.Predicate.Text())
		}
	}
	return all
}

func (l *link) inputs() []string  { return append(names(l.goals), l.reads...) }
func (l *link) outputs() []string { return append(names(l.heads), l.tied...) }

// spread moves predicates from common to local to global, and never back, until every link is content.
func (p *Plan) spread() {
	queue, queued := slices.Clone(p.links), map[*link]bool{}
	for _, l := range queue {
		queued[l] = true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		l := queue[0]
		queued[l] = false
		move := func(name string, position int, why string) {
			if was, placed := p.Places[name]; placed && (was == 0 || was == position) || vocab.Builtin(name) {
				return
			}
			p.Places[name], p.why[name] = position, l.name()+" "+why
			for _, next := range p.mentioning[name] {
				if !queued[next] {
					queue, queued[next] = append(queue, next), true
				}
			}
		}
		var why string
		if l.tied != nil {
			why = p.placeTie(l, move)
		} else {
			why = p.placeRule(l, move)
		}
		if why != "" {
			for _, name := range l.outputs() {
				move(name, 0, why)
			}
		}
	}
}

func (l *link) name() string {
	if l.rule != nil && l.rule.Name != "" {
		return "the rule " + l.rule.Name
	}
	return l.from.Brief()
}

// placeRule makes the heads local where it can, or else says why they are global.
func (p *Plan) placeRule(l *link, move func(string, int, string)) (why string) {
	key, why := p.Places.sharedKey(l.goals)
	if why != "" {
		return why
	}
	for _, head := range l.heads {
		name := head.Predicate.Text()
		switch position, placed := p.Places[name]; {
		case placed && position == 0:
			return "also concludes " + name + ", which is global"
		case placed && (position > len(head.Args) || !key.IsZero() && !head.Args[position-1].Equal(key)):
			return "does not keep its key in the position by which " + name + " is placed"
		case !placed && !key.IsZero():
			at := slices.IndexFunc(head.Args, key.Equal)
			if at < 0 {
				return "concludes " + name + " without the key of its goals"
			}
			move(name, at+1, "keeps the one key of its goals")
		}
	}
	return ""
}

// placeTie is placeRule for a declaration that ties predicates together.
func (p *Plan) placeTie(l *link, move func(string, int, string)) (why string) {
	for _, name := range l.reads {
		if p.Places.Of(name) != Common {
			return "follows " + name + " from key to key"
		}
	}
	key, first := 0, ""
	for _, name := range l.tied {
		switch position, placed := p.Places[name]; {
		case !placed:
		case position == 0:
			return "ties it to " + name + ", which is global"
		case key != 0 && position != key:
			return "ties " + first + " to " + name + ", whose key is in another position"
		default:
			key, first = position, name
		}
	}
	switch {
	case key == 0:
		return ""
	case slices.Contains(l.differ, 0) || slices.Contains(l.differ, key):
		return "relates facts whose keys can differ"
	}
	for _, name := range l.tied {
		move(name, key, "ties it to "+first)
	}
	return ""
}

// Placed says where one predicate is computed.
type Placed struct {
	Predicate string `json:"predicate"`
	Place     Place  `json:"place"`
	// Key is the position of a local predicate's key, from 1.
	Key int `json:"key,omitempty"`
	// Keyed says that its stated facts live on the members.
	Keyed bool   `json:"keyed,omitempty"`
	Why   string `json:"why"`
}

// Explain lists, by name, the predicates that the plan mentions, and these others.
func (p *Plan) Explain(others []string) []Placed {
	all := slices.AppendSeq(slices.Clone(others), maps.Keys(p.Places))
	for name, links := range p.mentioning {
		if slices.ContainsFunc(links, func(l *link) bool { return !l.equates }) {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	placed := []Placed{}
	for _, name := range slices.Compact(all) {
		if !vocab.Builtin(name) {
			placed = append(placed, Placed{name, p.Places.Of(name), p.Places[name], p.Keys[name] > 0, cmp.Or(p.why[name], "it rests on no keyed fact")})
		}
	}
	return placed
}
