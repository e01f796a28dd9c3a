package vocab

import (
	"slices"
	"strings"
)

// The built-in predicates. The words that name a length, such as binary, are in Lengths.
const (
	Genl                     = "genl"
	GenlCx                   = "genlCx"
	Transitive               = "transitive"
	Symmetric                = "symmetric"
	Inverse                  = "inverse"
	Arg                      = "arg"
	GenlArg                  = "genlArg"
	InterArg                 = "interArg"
	TransitiveInArg          = "transitiveInArg"
	TransitiveInArgInverse   = "transitiveInArgInverse"
	Disjoint                 = "disjoint"
	DisjointMetatype         = "disjoint_metatype"
	SiblingDisjoint          = "sibling_disjoint"
	SiblingDisjointException = "siblingDisjointException"
	Orthogonal               = "orthogonal"
	Covering                 = "covering"
	Separating               = "separating"
	Partition                = "partition"
	Functional               = "functional"
	FunctionalInArg          = "functionalInArg"
	Unique                   = "unique"
	Injection                = "injection"
	Surjection               = "surjection"
	Bijection                = "bijection"
	Asymmetric               = "asymmetric"
	AntiSymmetric            = "anti_symmetric"
	Irreflexive              = "irreflexive"
	AntiTransitive           = "anti_transitive"
	Arity                    = "arity"
	ArityMin                 = "arityMin"
	VariableArity            = "variable_arity"
	Forced                   = "forced_monotonic_predicate"
	SameAs                   = "sameAs"
	Equals                   = "equals"
	RewriteOf                = "rewriteOf"
)

// Family is a set of built-in predicates that the engine treats alike. A predicate can be in several.
type Family uint8

// The families.
const (
	Declarations Family = 1 << iota // are about predicates
	Roster                          // leave belief only by retraction or except
	PremisesOnly                    // can be concluded by no rule
	Marks                           // can be the grounds of a nogood
	Separators                      // can hold two types apart
	Wholes                          // list a whole, then its parts
	Equalities                      // merge two symbols
	Carriers                        // carry a claim along a relation
)

// Has reports whether name is in the family.
func (f Family) Has(name string) bool { return predicates[name].families&f != 0 }

// Names lists the family in byte order.
func (f Family) Names() []string {
	var names []string
	for name := range predicates {
		if f.Has(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// The slots of a shape that do not take one symbol.
const (
	Position = "POSITION" // a whole number, from 1
	Length   = "LENGTH"   // a whole number, from 0
	Parts    = "PART…"    // one symbol or more
)

type predicate struct {
	shape    []string
	families Family
	length   int
}

var predicates = func() map[string]predicate {
	all := map[string]predicate{}
	add := func(families Family, shape string, names ...string) {
		for _, name := range names {
			all[name] = predicate{shape: strings.Fields(shape), families: families}
		}
	}
	const mark = Declarations | Roster | Marks
	add(Declarations, "SUB SUPER", Genl)
	add(Declarations, "PREDICATE", Transitive, Symmetric)
	add(Declarations, "PREDICATE PREDICATE", Inverse)
	add(Declarations, "PREDICATE POSITION TYPE", Arg, GenlArg)
	add(Declarations, "PREDICATE POSITION TYPE POSITION TYPE", InterArg)
	add(Declarations|Marks|Carriers, "PREDICATE POSITION RELATION", TransitiveInArg, TransitiveInArgInverse)
	add(Declarations|Marks|Separators, "TYPE", DisjointMetatype)
	add(Declarations|Roster, "PREDICATE", Injection, Surjection, Bijection)
	add(Declarations|Roster|PremisesOnly, "PREDICATE", Forced)
	add(mark, "PREDICATE", VariableArity, Irreflexive, AntiSymmetric, Asymmetric, AntiTransitive, Functional)
	add(mark, "PREDICATE LENGTH", Arity, ArityMin)
	add(mark, "PREDICATE POSITION", FunctionalInArg, Unique)
	add(mark, "TYPE TYPE", Orthogonal, SiblingDisjointException)
	add(mark|Separators, "TYPE TYPE", Disjoint)
	add(mark|Separators, "TYPE", SiblingDisjoint)
	add(mark|Wholes, "WHOLE PART…", Covering)
	add(mark|Wholes|Separators, "WHOLE PART…", Separating, Partition)
	add(Roster|Equalities, "SYMBOL SYMBOL", SameAs, Equals)
	add(Roster|Equalities, "PREFERRED RETIRED", RewriteOf)
	add(Roster|PremisesOnly, "CONTEXT CONTEXT", GenlCx)
	add(Roster|PremisesOnly, "SENTENCE", Except)
	for _, name := range Lengths {
		stem, _, _ := strings.Cut(name, "_")
		all[name] = predicate{[]string{"PREDICATE"}, mark, 1 + slices.Index([]string{"unary", "binary", "ternary"}, stem)}
	}
	return all
}()

// Lengths lists, in byte order, the predicates that declare a length by their name.
var Lengths = []string{
	"binary", "binary_function", "binary_predicate",
	"ternary", "ternary_function", "ternary_predicate",
	"unary", "unary_function", "unary_predicate",
}

// LengthOf is the length that one of the Lengths declares, and 0 for any other name.
func LengthOf(name string) int { return predicates[name].length }

// Builtin reports whether the language gives this predicate a meaning.
func Builtin(name string) bool { return predicates[name].families != 0 }

// Shape names the slots of a built-in predicate, and is nil for any other. Do not change it.
func Shape(name string) []string { return predicates[name].shape }

// Supplied returns the first column in which a declaration names a predicate that it can make hold.
func Supplied(name string) (column int, supplies bool) {
	switch name {
	case Arg, GenlArg:
		return 2, true
	case InterArg:
		return 4, true
	}
	return 0, name == Genl || name == Inverse || Wholes.Has(name)
}

// MergingMarks lists the declarations that can make their predicate's facts merge terms.
func MergingMarks() []string {
	return []string{Functional, FunctionalInArg, Injection, Surjection, Bijection, AntiSymmetric}
}
