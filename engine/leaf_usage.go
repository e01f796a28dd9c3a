package engine

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Usage is what a composition must know of a leaf's predicates to find the doubts that lie between leaves.
// Each list is in order, and names the first rule for each of its literals.
type Usage struct {
	// Supplied are the predicates off the boundary that the leaf's value states, concludes or declares.
	Supplied []string `json:"supplied,omitempty"`
	// Unfed are the literals of guards whose predicates are neither among those nor on the boundary.
	Unfed []Mention `json:"unfed,omitempty"`
	// Read are the boundary names that forward rules could match, and Backward those that backward rules could conclude.
	Read     []Mention `json:"read,omitempty"`
	Backward []Mention `json:"backward,omitempty"`
	// Tables are those that the value declares on the boundary, and Constants the goals of boundary predicates that have any.
	Tables    []Table   `json:"tables,omitempty"`
	Constants []Mention `json:"constants,omitempty"`
}

// Mention is some literals that a rule or a query speaks of.
type Mention struct {
	Predicate string `json:"predicate"`
	// Pattern has ?_ for every term, but in Usage.Constants only for variables.
	Pattern sentence.Expr `json:"pattern"`
	// Written is the literal as its author spelled it.
	Written  sentence.Expr `json:"written"`
	Rule     sentence.Expr `json:"rule,omitzero"`
	RuleName string        `json:"rule_name,omitempty"`
}

func (m Mention) equal(other Mention) bool {
	return m.Pattern.Equal(other.Pattern) && m.Written.Equal(other.Written) && m.Rule.Equal(other.Rule) && m.RuleName == other.RuleName
}

func mentionOf(predicate string, l *form.Literal) Mention {
	pattern := sentence.Literal(predicate, slices.Repeat([]sentence.Expr{sentence.Var("_")}, len(l.Args))...)
	if l.Denied {
		pattern = sentence.Not(pattern)
	}
	return Mention{Predicate: predicate, Pattern: pattern, Written: l.Written()}
}

// GuardsOf lists the literals that lie within the guards of a query, but for built-in ones.
func GuardsOf(query sentence.Expr) (guards []Mention) {
	if parsed, err := form.Ask(query); err == nil {
		graph.Literals(&parsed.Body, false, func(l *form.Literal, guarded bool) {
			if guarded && !vocab.Builtin(l.Predicate.Text()) {
				guards = append(guards, mentionOf(l.Predicate.Text(), l))
			}
		})
	}
	return guards
}

// Usage is the same pointer from one step to the next, unless it has changed. Do not change it.
func (l *Leaf) Usage() *Usage { return l.usage }

// ruleMentions are what a leaf's rules speak of. Its guards are those off the boundary.
type ruleMentions struct{ guards, read, backward, constants []Mention }

// firstMentions keeps, by pattern, the mention by the first rule.
type firstMentions map[string]Mention

func (f firstMentions) add(in *program.Instance, predicate string, l *form.Literal) {
	f.keep(in, mentionOf(predicate, l))
}

// addConstants is add with the literal's own constants, if it has any.
func (f firstMentions) addConstants(in *program.Instance, predicate string, l *form.Literal) {
	blank, pattern := sentence.Var("_"), *l
	pattern.Predicate, pattern.Args = sentence.Symbol(predicate), slices.Clone(l.Args)
	for i, arg := range l.Args {
		if arg.Kind() == sentence.KindVariable {
			pattern.Args[i] = blank
		}
	}
	if slices.ContainsFunc(pattern.Args, sentence.Expr.IsGround) {
		f.keep(in, Mention{Predicate: predicate, Pattern: pattern.Expr(), Written: l.Written()})
	}
}

func (f firstMentions) keep(in *program.Instance, m Mention) {
	m.Rule, m.RuleName = in.Rule.Written, in.Rule.Name
	key := m.Pattern.String()
	if earlier, found := f[key]; !found || sentence.Compare(m.Rule, earlier.Rule) < 0 {
		f[key] = m
	}
}

func (f firstMentions) sorted() []Mention {
	return slices.SortedFunc(maps.Values(f), func(a, b Mention) int { return sentence.Compare(a.Pattern, b.Pattern) })
}

func findMentions(m *model.Model, b Boundary) ruleMentions {
	v := m.Vocabulary(&m.Dict.Terms)
	guards, read, backward, constants := firstMentions{}, firstMentions{}, firstMentions{}, firstMentions{}
	// shared notes the boundary predicates at or below that of a literal or, with up, at or above it.
	shared := func(into firstMentions, in *program.Instance, l *form.Literal, up bool) {
		for _, p := range v.Taxonomy().Feeding(in.Shape(v, l).Predicate, l.Denied != up) {
			if name := m.Dict.Text(p); b.predicates[name] {
				into.add(in, name, l)
			}
		}
	}
	body := func(in *program.Instance) {
		graph.Literals(&in.Rule.Body, false, func(l *form.Literal, guarded bool) {
			name := m.Dict.Text(in.Shape(v, l).Predicate)
			if guarded && !b.predicates[name] && !vocab.Builtin(name) {
				guards.add(in, name, l)
			}
			if in.Mode != form.Backward {
				shared(read, in, l, false)
				if b.predicates[name] {
					constants.addConstants(in, name, l)
				}
			}
		})
	}
	for _, in := range m.Program.Instances {
		if in.Spelling != 0 {
			body(in)
		}
	}
	for _, conclusions := range m.Program.AllConclusions() {
		for _, c := range conclusions {
			if c.Mode == form.Backward {
				body(c.Instance)
				shared(backward, c.Instance, c.Head, true)
			}
		}
	}
	return ruleMentions{guards.sorted(), read.sorted(), backward.sorted(), constants.sorted()}
}

// survey brings the leaf's usage up to date with its premises and mentions.
func (l *Leaf) survey() {
	v, now := l.value, Usage{Read: l.mentions.read, Backward: l.mentions.backward, Constants: l.mentions.constants}
	var last intern.Term
	for use := range v.store.Uses() {
		if use.Role != premise.Read && use.Predicate != last {
			last = use.Predicate
			if name := v.dict.Text(last); !l.boundary.predicates[name] && !vocab.Builtin(name) {
				now.Supplied = append(now.Supplied, name)
			}
		}
	}
	slices.Sort(now.Supplied)
	for _, guard := range l.mentions.guards {
		if _, supplied := slices.BinarySearch(now.Supplied, guard.Predicate); !supplied && !l.speaksOf(v.dict.FindSymbol(guard.Predicate)) {
			now.Unfed = append(now.Unfed, guard)
		}
	}
	now.Tables = slices.DeleteFunc(v.Tables(), func(t Table) bool { return !l.boundary.predicates[t.Predicate] })
	if l.usage == nil || !l.usage.equal(&now) {
		l.usage = &now
	}
}

func (u *Usage) equal(other *Usage) bool {
	same := func(a, b []Mention) bool {
		return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.EqualFunc(a, b, Mention.equal))
	}
	return slices.Equal(u.Supplied, other.Supplied) && same(u.Unfed, other.Unfed) && same(u.Read, other.Read) && same(u.Backward, other.Backward) &&
		same(u.Constants, other.Constants) && reflect.DeepEqual(u.Tables, other.Tables)
}

// speaksOf reports whether a generator concludes a predicate, or a declaration such as (unary p) is about it.
func (l *Leaf) speaksOf(predicate intern.Term) bool {
	m := l.model
	for relation, conclusions := range m.Program.AllConclusions() {
		if len(conclusions) > 0 && m.Dict.Shape(relation).Predicate == predicate {
			return true
		}
	}
	for relation, rows := range m.Tables.All() {
		if shape := m.Dict.Shape(relation); shape.Kind == intern.Fact && shape.Width > 0 && vocab.Declarations.Has(m.Dict.Text(shape.Predicate)) {
			for range rows.Prefixed(predicate) {
				return true
			}
		}
	}
	return false
}

// Boundary is the one that the leaf was opened over.
func (l *Leaf) Boundary() Boundary { return l.boundary }
