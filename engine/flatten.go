package engine

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxFlattened bounds the premises of a leaf that Flatten lists.
const MaxFlattened = 1_000_000

// Flattening says how one leaf takes its place in a single knowledge base that stands for a composition.
type Flattening struct {
	// Suffix is added to the names of its private predicates. It is empty for the leaf that is read, which alone keeps its backward rules.
	Suffix string `json:"suffix,omitempty"`
	// Alone says that the composition has no other leaf with premises.
	Alone bool `json:"alone,omitempty"`
}

// Flatten lists the premises that a context sees, as sentences for that knowledge base. A solve needs one, since a
// leaf does not know what its imports rest on. It refuses what a composition would not treat as one knowledge base does.
func (v *Value) Flatten(context string, b Boundary, how Flattening) ([]sentence.Expr, error) {
	seen := v.store.Sees(v.context(context))
	var all, unfit []sentence.Expr
	for p := range v.store.All(func(context intern.Term, _ intern.Relation) bool { return seen[context] }) {
		stated := spell(v.dict, p)
		if stated.Sentence.Head() == vocab.Table { // it bears on writes alone
			continue
		}
		f := flattener{Boundary: b, suffix: how.Suffix}
		s := f.rename(stated.Sentence)
		staysInside := s.Head() == vocab.Except && !f.private || f.mixed || f.merges
		if staysInside && !how.Alone || f.reflects && (how.Suffix != "" || !how.Alone) {
			unfit = append(unfit, stated.Sentence)
		}
		if stated.Strength == Monotonic {
			s = sentence.Literal(vocab.Monotonic, s)
		}
		if how.Suffix == "" || !f.backward {
			all = append(all, s)
		}
		if len(all) > MaxFlattened {
			return nil, sentence.Expr{}.Errorf(sentence.Limit, "a solve across a composition takes leaves of at most %d premises; solve on the shard", MaxFlattened)
		}
	}
	if len(unfit) > 0 {
		return nil, sentence.Expr{}.Errorf(sentence.Limit,
			"no exact solve is possible across leaves: the effect of %s stays inside its leaf; solve on the shard itself", slices.MinFunc(unfit, sentence.Compare))
	}
	return all, nil
}

// flattener renames the private predicates of one sentence, and notes what it meets.
type flattener struct {
	Boundary
	suffix string

	private  bool // a private predicate
	backward bool
	merges   bool
	mixed    bool // a declaration, other than one that only derives, about both private and boundary predicates
	reflects bool // a term that becomes a predicate, and so cannot be renamed
}

func (f *flattener) rename(e sentence.Expr) sentence.Expr {
	items, word := slices.Clone(e.Items()), e.Head()
	switch {
	case len(items) == 0:
		return e
	case e.Kind() == sentence.KindVector || vocab.Reserved(word) || form.IsTest(e):
		f.backward = f.backward || word == vocab.BackwardRule
		for i, item := range items {
			if !form.IsOperand(e, i) {
				items[i] = f.rename(item)
			}
		}
		if word == vocab.Named { // two leaves may use one name
			items[1] = sentence.Symbol(items[1].Text() + f.suffix)
		}
		if e.Kind() == sentence.KindVector {
			return sentence.Vector(items...)
		}
	case vocab.Declarations.Has(word):
		f.declaration(word, items[1:])
	default:
		f.merges = f.merges || vocab.Equalities.Has(word)
		items[0] = f.predicate(items[0])
	}
	return sentence.List(items...)
}

func (f *flattener) declaration(name string, args []sentence.Expr) {
	public := slices.ContainsFunc(args, func(arg sentence.Expr) bool { return f.predicates[arg.Text()] })
	derives := slices.Contains([]string{vocab.Arg, vocab.InterArg, vocab.Inverse}, name)
	f.mixed = f.mixed || public && !derives && !f.holds(name, args)
	f.reflects = f.reflects || name == vocab.GenlArg || name == vocab.DisjointMetatype
	for i, arg := range args {
		args[i] = f.predicate(arg)
	}
}

func (f *flattener) predicate(name sentence.Expr) sentence.Expr {
	f.reflects = f.reflects || name.Kind() == sentence.KindVariable
	if name.Kind() != sentence.KindSymbol || f.predicates[name.Text()] || vocab.Builtin(name.Text()) {
		return name
	}
	f.private = true
	return sentence.Symbol(name.Text() + f.suffix)
}
