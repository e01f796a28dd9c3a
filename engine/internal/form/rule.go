package form

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

var modes = map[string]Mode{
	vocab.BackwardRule: Backward, vocab.InertRule: Inert, vocab.AssumptionRule: Assumption,
	vocab.HardConstraint: HardConstraint, vocab.SoftConstraint: SoftConstraint,
	vocab.AtMost: AtMost, vocab.AtLeast: AtLeast,
}

func isRule(e sentence.Expr) bool {
	switch word := e.Head(); word {
	case vocab.Implies, vocab.ExceptWhen, vocab.Named, vocab.DefaultRule, vocab.ForwardRule, vocab.ForwardOnlyRule:
		return true
	default:
		return modes[word] != Forward
	}
}

func checkedRule(e sentence.Expr) (*Rule, error) {
	r, err := readRule(e, true)
	if refusal := (*sentence.Error)(nil); errors.As(err, &refusal) && slices.ContainsFunc(Variables(e), anonymous.Equal) {
		// A store can hold a rule from when every ?_ was one variable, which makes sense only so.
		if stored, storedErr := readRule(e, false); storedErr == nil {
			stored.Slip = refusal
			return stored, nil
		}
	}
	return r, err
}

func readRule(e sentence.Expr, anonymousApart bool) (*Rule, error) {
	var p parser
	r, err := p.rule(e)
	if err != nil {
		return nil, err
	}
	r.Slip = cmp.Or(misspelling(e), p.slip)
	if anonymousApart {
		if err = nameAnonymous(r); err != nil {
			return nil, err
		}
	}
	if r.Variables, err = bind(r); err != nil {
		return nil, err
	}
	if r.Key, err = key(r); err != nil {
		return nil, err
	}
	for inner, depth := r.Inner, 1; inner != nil; inner, depth = inner.Inner, depth+1 {
		inner.Key = r.Key + " " + strconv.Itoa(depth)
		inner.Body.widenSieves(nil)
	}
	r.Body.widenSieves(nil)
	return r, nil
}

// Fill returns the rule that a generator concludes, given r, its Inner, and a
// match of its body. The result has the Key of the same rule stated outright.
// It fails if the terms make no rule, as when a number lands in a predicate's place.
func (r *Rule) Fill(bindings map[string]sentence.Expr) (*Rule, error) {
	return checkedRule(Fill(r.Written, bindings))
}

// Fill substitutes in a written rule or goal, leaving alone what a thereExists makes local.
func Fill(e sentence.Expr, bindings map[string]sentence.Expr) sentence.Expr {
	if len(e.Items()) == 0 {
		return e.Substitute(bindings)
	}
	if e.Head() == vocab.ThereExists && len(e.Items()) == 3 {
		bindings = maps.Clone(bindings)
		for _, local := range variableList(e.Items()[1]) {
			delete(bindings, local.Text())
		}
	}
	items := make([]sentence.Expr, len(e.Items()))
	for i, item := range e.Items() {
		items[i] = Fill(item, bindings)
	}
	if vocab.IsAggregate(e.Head()) && len(items) == 4 && items[2].Kind() == sentence.KindVector && len(items[2].Items()) > 0 {
		items[2] = withoutFixedKeys(items[2].Items())
	}
	if e.Kind() == sentence.KindVector {
		return sentence.Vector(items...)
	}
	return sentence.List(items...)
}

// withoutFixedKeys leaves out of an aggregate's value and keys those keys that have one value, and so tell no matches apart.
func withoutFixedKeys(terms []sentence.Expr) sentence.Expr {
	return sentence.Vector(append(terms[:1:1], slices.DeleteFunc(slices.Clone(terms[1:]), isConstant)...)...)
}

func (p *parser) rule(e sentence.Expr) (*Rule, error) {
	r := &Rule{Written: e}
	var exceptions []Goal
	for e.Head() != vocab.Implies {
		if mode := modes[e.Head()]; mode == AtMost || mode == AtLeast {
			r.Mode = mode
			return r, p.cardinality(r, e)
		}
		if err := r.wrap(e); err != nil {
			return nil, err
		}
		items := e.Items()
		if e.Head() == vocab.ExceptWhen {
			g, err := p.goal(items[1])
			if err != nil {
				return nil, err
			}
			p.goals++
			exceptions = append(exceptions, Goal{Kind: Unknown, Goals: []Goal{g}, Written: sentence.Literal(vocab.Unknown, items[1])})
		}
		e = items[len(items)-1]
	}
	if len(e.Items()) != 3 {
		return nil, usage(e, "(implies BODY HEAD), joining several goals or conclusions with (and …)")
	}
	body, err := p.goal(e.Items()[1])
	if err != nil {
		return nil, err
	}
	written := []sentence.Expr{body.Written}
	for _, exception := range exceptions {
		written = append(written, exception.Written)
	}
	r.Body = join(And, sentence.Literal(vocab.And, written...), append([]Goal{body}, exceptions...))
	r.exceptions = len(exceptions)
	return r, p.head(r, e.Items()[2])
}

// wrap checks the wrapper e and records what it says of r.
func (r *Rule) wrap(e sentence.Expr) error {
	word, args := e.Head(), e.Items()[1:]
	wanted, shape := 1, "("+word+" RULE)"
	switch word {
	case vocab.ExceptWhen:
		wanted, shape = 2, "(exceptWhen GOALS RULE)"
	case vocab.Named:
		wanted, shape = 2, "(set/named NAME RULE), where NAME is a symbol"
	case vocab.SoftConstraint:
		wanted, shape = 2, "(set/softConstraint PRIORITY RULE), where PRIORITY is a whole number"
	}
	if len(args) != wanted {
		return usage(e, shape)
	}
	inner := args[wanted-1]
	if inner.Head() == vocab.Monotonic || inner.Head() == vocab.Ist || inner.Head() == vocab.Until {
		return misplaced(inner, false)
	}
	if !isRule(inner) || modes[inner.Head()] >= AtMost && word != vocab.Named {
		return malformed(inner, "%s wraps a rule, and %s is not one: write (implies BODY HEAD) inside it", word, inner.Brief())
	}
	if word == vocab.Named {
		return r.name(e, shape)
	}
	r.Default = r.Default || word == vocab.DefaultRule
	mode := modes[word]
	if mode == Forward {
		return nil
	}
	if r.Mode != Forward && (r.Mode != mode || mode == SoftConstraint) {
		return malformed(e, "another wrapper already says when this rule runs: remove that one or %s", word)
	}
	if r.Mode = mode; mode == SoftConstraint {
		var whole bool
		if r.Bound, whole = integer(args[0]); !whole {
			return usage(e, shape)
		}
	}
	return nil
}

func (r *Rule) name(e sentence.Expr, shape string) error {
	name, inner := e.Items()[1], e.Items()[2]
	switch {
	case name.Kind() != sentence.KindSymbol || name.Text() == "":
		return usage(e, shape)
	case r.Name != "":
		return malformed(e, "this rule is named twice: keep one set/named")
	case modes[inner.Head()] >= AtMost && !e.Equal(r.Written):
		return malformed(r.Written, "%s takes no wrapper but set/named: remove the others", inner.Head())
	}
	r.Name = name.Text()
	return nil
}

func (p *parser) cardinality(r *Rule, e sentence.Expr) error {
	if args := e.Items()[1:]; len(args) == 3 && isVariable(args[1]) {
		if k, whole := integer(args[0]); whole && k >= 0 {
			var err error
			r.Bound, r.Counted = k, args[1]
			r.Body, err = p.goal(args[2])
			return err
		}
	}
	return usage(e, "("+e.Head()+" K ?v PATTERN), where K is a whole number, 0 or more")
}

func (p *parser) head(r *Rule, e sentence.Expr) error {
	if !isRule(e) {
		return r.conclude(e)
	}
	if r.Mode != Forward && r.Mode != Inert {
		return malformed(r.Written, "a generator runs forward: put the wrapper round the rule that it concludes")
	}
	var err error
	if r.Inner, err = p.rule(e); err == nil && r.Inner.Mode > Inert {
		return malformed(e, "a generator cannot conclude a form that only a solve reads: move the generator's goals into it, and state it outright")
	}
	if err == nil && r.Inner.Name != "" {
		return malformed(e, "a generator makes many rules, which cannot share a name: put the set/named round the generator")
	}
	return err
}

func (r *Rule) conclude(e sentence.Expr) error {
	if members, ok := conjuncts(e); ok {
		if len(members) == 0 {
			return malformed(e, "%s concludes nothing: give it at least one literal", e.Brief())
		}
		for _, member := range members {
			if err := r.conclude(member); err != nil {
				return err
			}
		}
		return nil
	}
	if len(r.Heads) == MaxHeads {
		return e.Errorf(sentence.Limit, "this rule concludes more than %d literals: split it", MaxHeads)
	}
	l, err := literal(e)
	r.Heads = append(r.Heads, l)
	return err
}
