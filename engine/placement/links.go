package placement

import (
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// linksOf says how a rule or a declaration makes facts bear on each other.
func linksOf(s sentence.Expr) ([]*link, error) {
	stated, err := form.Sentence(s)
	switch {
	case err != nil:
		return nil, err
	case stated.Excepts > 0 || stated.Rule == nil && stated.Fact.Denied:
		return nil, nil
	case stated.Rule == nil:
		return declared(s, stated.Fact.Predicate.Text(), stated.Fact.Args)
	case stated.Rule.Mode >= form.Inert: // Only a solve reads these, and it gathers everything.
		return nil, nil
	}
	l := &link{from: s, rule: stated.Rule, supplies: stated.Rule.Mode == form.Backward || stated.Rule.Inner != nil}
	l.goals, l.heads = flatten(stated.Rule)
	for _, head := range l.heads {
		switch {
		case head.Predicate.Kind() == sentence.KindVariable:
			return nil, refuse(s, "a variable names the predicate that it concludes", "state a rule for each predicate")
		case vocab.Builtin(head.Predicate.Text()):
			return nil, refuse(s, "it concludes "+head.Predicate.Text()+", and so could change where predicates are computed", "state those sentences outright")
		}
	}
	return []*link{l}, nil
}

func declared(s sentence.Expr, name string, args []sentence.Expr) ([]*link, error) {
	var predicates []string
	var positions []int
	for _, arg := range args {
		if n, err := strconv.Atoi(arg.Text()); err == nil && arg.Kind() == sentence.KindNumber {
			positions = append(positions, n)
		} else {
			predicates = append(predicates, arg.Text())
		}
	}
	if vocab.Equalities.Has(name) && Equates(s) == nil {
		return nil, nil
	}
	carrier := vocab.Carriers.Has(name) && predicates[1] == vocab.Genl
	if i := slices.IndexFunc(predicates, vocab.Builtin); i >= 0 && name != vocab.GenlCx && (!carrier || i == 0) {
		return nil, refuse(s, "it is about the built-in "+predicates[i]+", and so could change where predicates are computed", "leave it out")
	}
	mark := func(merges bool, differ ...int) ([]*link, error) {
		return []*link{{from: s, tied: predicates[:1], differ: differ, merges: merges}}, nil
	}
	a, b := sentence.Var("a"), sentence.Var("b")
	switch name {
	case vocab.Genl, vocab.Covering, vocab.Separating, vocab.Partition, vocab.Disjoint:
		return []*link{{from: s, tied: predicates, supplies: true}}, nil
	case vocab.SameAs, vocab.Equals, vocab.RewriteOf: // The two may be predicates.
		return []*link{{from: s, tied: predicates, supplies: true, equates: true}}, nil
	case vocab.Functional, vocab.Surjection:
		return mark(true, 2)
	case vocab.Injection, vocab.Bijection:
		return mark(true, 1, 2)
	case vocab.FunctionalInArg, vocab.Unique:
		return mark(name == vocab.FunctionalInArg, positions[0])
	case vocab.AntiSymmetric, vocab.Asymmetric, vocab.AntiTransitive, vocab.Transitive, vocab.Symmetric:
		return mark(name == vocab.AntiSymmetric, 0)
	case vocab.TransitiveInArg, vocab.TransitiveInArgInverse:
		return []*link{{from: s, tied: predicates[:1], differ: positions, reads: predicates[1:], supplies: true}}, nil
	case vocab.Inverse:
		p, q := []form.Literal{literal(predicates[0], a, b)}, []form.Literal{literal(predicates[1], b, a)}
		return []*link{{from: s, goals: p, heads: q, supplies: true}, {from: s, goals: q, heads: p, supplies: true}}, nil
	case vocab.Arg:
		return []*link{{from: s, goals: []form.Literal{wide(predicates[0], map[int]sentence.Expr{positions[0]: a})}, heads: []form.Literal{literal(predicates[1], a)}, supplies: true}}, nil
	case vocab.InterArg:
		terms := map[int]sentence.Expr{positions[0]: a, positions[1]: b}
		goals := []form.Literal{wide(predicates[0], terms), literal(predicates[1], terms[positions[0]])}
		return []*link{{from: s, goals: goals, heads: []form.Literal{literal(predicates[2], b)}, supplies: true}}, nil
	case vocab.GenlArg, vocab.DisjointMetatype:
		return nil, refuse(s, "it makes declarations out of facts, and so could change where predicates are computed", "state those declarations outright")
	}
	// The others convict one fact alone, or are about types that genl ties already.
	return nil, nil
}

// MergingMarks lists the predicates of the marks that can merge terms.
func MergingMarks() []string { return vocab.MergingMarks() }

// Equalities lists the predicates that state a merge.
func Equalities() []string { return vocab.Equalities.Names() }

// Equates gives the two symbols that a stated sentence merges, or nil.
func Equates(s sentence.Expr) []string {
	s = unwrapped(s)
	terms := s.Items()
	if !vocab.Equalities.Has(s.Head()) || len(terms) != 3 || terms[1].Kind() != sentence.KindSymbol || terms[2].Kind() != sentence.KindSymbol || terms[1].Equal(terms[2]) {
		return nil
	}
	return []string{terms[1].Text(), terms[2].Text()}
}

func literal(predicate string, args ...sentence.Expr) form.Literal {
	return form.Literal{Predicate: sentence.Symbol(predicate), Args: args}
}

// wide stands for a literal of any length, with these terms by position and a variable of its own in each other.
func wide(predicate string, terms map[int]sentence.Expr) form.Literal {
	args := make([]sentence.Expr, form.MaxTerms)
	for i := range args {
		if args[i] = terms[i+1]; args[i].IsZero() {
			args[i] = sentence.Var(strconv.Itoa(i))
		}
	}
	return literal(predicate, args...)
}
