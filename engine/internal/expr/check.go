package expr

import (
	"cmp"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/nearest"
)

// MaxOperands bounds one expression, with those inside it.
const MaxOperands = 256

// Check refuses what is neither a term, a variable, nor a function with the right number of operands.
func Check(e sentence.Expr) error { return checkShape(e, new(int)) }

func checkShape(e sentence.Expr, operands *int) error {
	switch e.Kind() {
	case sentence.KindList, sentence.KindVector, sentence.None:
	default:
		return nil
	}
	f := functions[e.Head()]
	if f == nil {
		remedy := nearest.Hint(nearest.Name(e.Head(), Names()))
		if remedy == "" {
			remedy = "; the functions are " + strings.Join(Names(), " ")
		}
		return e.Errorf(sentence.Malformed, "%s is no expression: write a term, a variable, or a function before its operands, as in (+ ?x 1)%s", e.Brief(), remedy)
	}
	args := e.Items()[1:]
	if len(args) < len(f.operands)-f.optional {
		return e.Errorf(sentence.Malformed, "%s has too few operands: write %s", e.Brief(), f.usage(e.Head()))
	}
	if len(args) > len(f.operands) && !f.repeats {
		return e.Errorf(sentence.Malformed, "%s has too many operands: write %s", e.Brief(), f.usage(e.Head()))
	}
	*operands += len(args)
	if *operands > MaxOperands {
		return e.Errorf(sentence.Limit, "this expression has more than %d operands: split it in two", MaxOperands)
	}
	for _, arg := range args {
		if err := checkShape(arg, operands); err != nil {
			return err
		}
	}
	return nil
}

func (f *function) usage(name string) string {
	words := []string{name}
	for i, o := range f.operands {
		if words = append(words, o.name); i >= len(f.operands)-f.optional {
			words[i+1] = "[" + o.name + "]"
		}
	}
	if f.repeats {
		return "(" + strings.Join(words, " ") + "…)"
	}
	return "(" + strings.Join(words, " ") + ")"
}

// Hopeless finds, in a checked expression, a part that would be bad whatever its variables held.
func Hopeless(e sentence.Expr) *sentence.Error { return hopeless(e, term, e) }

// HopelessTest is Hopeless for an expression that must be true or false.
func HopelessTest(e sentence.Expr) *sentence.Error { return hopeless(e, test, e) }

// hopeless checks e as an operand of the call in.
func hopeless(e sentence.Expr, want operand, in sentence.Expr) *sentence.Error {
	f, ground := functions[e.Head()], e.IsGround()
	if ground && want.tried {
		return nil
	}
	if f != nil {
		if want.truth && f.gives < givesTruth || want.numeric && f.gives == givesTruth {
			return e.Errorf(sentence.Malformed, "%s can never be the %s that is wanted here: %s", e.Brief(), want.name, mismatchRemedy(want))
		}
		for i, arg := range e.Items()[1:] {
			if err := hopeless(arg, f.operand(i), e); err != nil {
				return err
			}
		}
		if vocab.IsComparison(e.Head()) {
			return hopelessComparison(e) // two constants with no sure order are a doubt, as two facts would be
		}
		if e.Head() == captureName {
			if err := hopelessCapture(e); err != nil {
				return err
			}
		}
	}
	if !ground {
		return nil
	}
	v := Eval(e)
	if v.missing() {
		return nil
	}
	return refusal(e, in, cmp.Or(v.fault, want.check(v)))
}

func mismatchRemedy(want operand) string {
	if want.truth {
		return "compare it with something, or bind it with (evaluate ?r EXPR)"
	}
	return "it is true or false, so put it in a (test EXPR) goal of its own"
}

// refusal drops the remedies that are for facts.
func refusal(at, in sentence.Expr, f *Fault) *sentence.Error {
	if f == nil {
		return nil
	}
	remedy, _, _ := strings.Cut(f.Remedy, ", or leave ")
	remedy = strings.Replace(remedy, "correct the fact", "correct it", 1)
	return at.Errorf(sentence.Malformed, "%s can never have a value, since %s: %s", in.Brief(), f.Cause, remedy)
}

// hopelessComparison holds each constant to the kind of the calls beside it.
func hopelessComparison(e sentence.Expr) *sentence.Error {
	for _, call := range e.Items()[1:] {
		var sample Value
		switch f := functions[call.Head()]; {
		case f != nil && f.gives == givesNumber:
			sample = Of(sentence.Int(0))
		case call.Head() == versionName && call.Items()[1].IsGround():
			if sample = Apply(versionName, Eval(call.Items()[1]), Of(sentence.Int(0))); sample.version != nil {
				sample.term = call.Items()[2] // for the message
			}
		}
		for _, other := range e.Items()[1:] {
			if sample.missing() || !other.IsGround() {
				continue
			}
			var f *Fault
			switch v := Eval(other); {
			case v.missing() || v.fault != nil:
			case sample.version != nil:
				_, f = compareVersions(sample, v)
			case v.version == nil:
				f = checkNumber(v)
			}
			if f != nil {
				return refusal(other, e, f)
			}
		}
	}
	return nil
}

func hopelessCapture(e sentence.Expr) *sentence.Error {
	pattern, group := e.Items()[2], e.Items()[3]
	if !pattern.IsGround() || !group.IsGround() {
		return nil
	}
	p, g := Eval(pattern), Eval(group)
	if re := regexOf(p).anywhere; re != nil && !p.missing() && g.integer() > re.NumSubexp() {
		return group.Errorf(sentence.Malformed,
			"%s can never have a value, since its regex has no group %d: put parentheses round the part that is wanted, or take the whole match with 0", e.Brief(), g.integer())
	}
	return nil
}
