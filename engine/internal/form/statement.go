package form

import (
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// The limits of one sentence. A generator and the rules inside it count as one rule.
const (
	MaxTerms        = 64   // in a literal or a test
	MaxGoals        = 64   // in a rule or a query, guards and the goals inside them included
	MaxHeads        = 64   // literals that a rule concludes
	MaxVariables    = 64   // in a rule or a query, local ones included
	MaxAlternatives = 1024 // in a body or a guard, once and is distributed over or

	// These two leave room for wrappers and escapes, so that whatever is stored can be read back.
	maxDepth = sentence.MaxDepth - 10
	maxBytes = sentence.MaxSentenceBytes / 8
)

// Admit checks a sentence that a write would state. It fails with a *sentence.Error.
func Admit(e sentence.Expr) (Statement, error) {
	s, err := Sentence(e)
	if err == nil && s.Rule != nil && s.Rule.Slip != nil {
		return Statement{}, s.Rule.Slip
	}
	return s, err
}

// Sentence checks a fact or a rule, and accepts all that any release has stored. It fails with a *sentence.Error.
func Sentence(e sentence.Expr) (Statement, error) {
	var s Statement
	for head := e.Head(); head == vocab.Ist || head == vocab.Monotonic; head = e.Head() {
		switch items := e.Items(); {
		case head == vocab.Monotonic && len(items) == 2:
			s.Monotonic, e = true, items[1]
		case head == vocab.Monotonic:
			return Statement{}, usage(e, "(set/monotonic SENTENCE)")
		case len(items) == 3 && items[1].Kind() == sentence.KindSymbol && items[1].Text() != "":
			s.Context, e = items[1].Text(), items[2]
		default:
			return Statement{}, usage(e, "(ist CONTEXT SENTENCE), where CONTEXT is a symbol")
		}
	}
	if err := checkSize(e); err != nil {
		return Statement{}, err
	}
	for e.Head() == vocab.Except {
		if len(e.Items()) != 2 || e.Items()[1].Kind() != sentence.KindList {
			return Statement{}, usage(e, "(except SENTENCE), round one fact or rule")
		}
		s.Excepts, e = s.Excepts+1, e.Items()[1]
	}
	var err error
	switch {
	case isRule(e):
		s.Rule, err = checkedRule(e)
	case e.Head() == vocab.Table && s.Excepts == 0:
		s.Rule, err = checkedTable(e)
	default:
		s.Fact, err = fact(e)
	}
	if err != nil {
		return Statement{}, err
	}
	return s, nil
}

// Expr is the sentence with its excepts, and without ist and set/monotonic.
func (s Statement) Expr() sentence.Expr {
	var e sentence.Expr
	if s.Rule != nil {
		e = s.Rule.Written
	} else {
		e = s.Fact.Expr()
	}
	for range s.Excepts {
		e = sentence.Literal(vocab.Except, e)
	}
	return e
}

// Expr is (p t…) or (not (p t…)).
func (l Literal) Expr() sentence.Expr {
	items := make([]sentence.Expr, 0, 1+len(l.Args))
	e := sentence.List(append(append(items, l.Predicate), l.Args...)...)
	if l.Denied {
		return sentence.Not(e)
	}
	return e
}

func fact(e sentence.Expr) (Literal, error) {
	l, err := literal(e)
	if err != nil {
		return Literal{}, err
	}
	variable := l.Predicate
	for i := 0; i < len(l.Args) && variable.Kind() != sentence.KindVariable; i++ {
		variable = l.Args[i]
	}
	if variable.Kind() == sentence.KindVariable {
		return Literal{}, variable.Errorf(sentence.UnboundVariable,
			"nothing binds %s in the fact %s: write a term in its place, or make it a rule with (implies BODY HEAD)", variable.Brief(), e.Brief())
	}
	if l.Predicate.IsBlank() || slices.ContainsFunc(l.Args, sentence.Expr.IsBlank) {
		// In a fact a bare _ is the symbol, and the fact's key must not depend on how that was written.
		return fact(barred(e))
	}
	return l, nil
}

// stripNots takes off every well-formed not, and says whether their number was odd.
func stripNots(e sentence.Expr) (inner sentence.Expr, denied bool) {
	for e.Head() == vocab.Not && len(e.Items()) == 2 {
		e, denied = e.Items()[1], !denied
	}
	return e, denied
}

func literal(written sentence.Expr) (Literal, error) {
	e, denied := stripNots(written)
	items := e.Items()
	switch {
	case e.Kind() != sentence.KindList || len(items) == 0:
		return Literal{}, malformed(e, "found %s where a literal is wanted: write a predicate and its terms in parentheses, as in (down Db)", e.Brief())
	case items[0].Kind() != sentence.KindSymbol && items[0].Kind() != sentence.KindVariable:
		return Literal{}, malformed(items[0], "%s cannot be a predicate: start the literal with a symbol, and join several goals with (and …)", items[0].Brief())
	case vocab.Reserved(e.Head()) || IsTest(e):
		return Literal{}, misplaced(e, denied)
	}
	l := Literal{Denied: denied, Predicate: items[0], Args: items[1:]}
	if err := checkTerms(e, l.Args); err != nil {
		return Literal{}, err
	}
	return l, checkShape(e, e.Head(), l.Args)
}

func checkTerms(in sentence.Expr, terms []sentence.Expr) error {
	if len(terms) > MaxTerms {
		return in.Errorf(sentence.Limit, "%s has %d terms and the limit is %d: split it into literals that share a key", in.Brief(), len(terms), MaxTerms)
	}
	for i := range terms {
		switch terms[i].Kind() {
		case sentence.KindList, sentence.KindVector:
			return malformed(terms[i], "terms do not nest, so %s cannot stand inside %s: check the parentheses, or name it with a symbol; compute with (evaluate ?r EXPR) or (test EXPR)",
				terms[i].Brief(), in.Brief())
		case sentence.None:
			return malformed(in, "term %d of %s is missing: give a symbol, a string or a number", i+1, in.Brief())
		default:
		}
	}
	return nil
}

// misplaced explains a word of the syntax that stands where a predicate is wanted.
func misplaced(e sentence.Expr, denied bool) error {
	word := e.Head()
	var remedy string
	switch {
	case word == vocab.Not:
		return usage(e, "(not LITERAL)")
	case denied && word == vocab.Except:
		remedy = "cancel an except with (except (except SENTENCE))"
	case denied && word == vocab.Test:
		remedy = "put the not inside it, as in (test (not EXPR))"
	case denied:
		remedy = "only a literal can be denied; to ask that a goal has no match, write (unknown GOAL)"
	case word == vocab.Except:
		remedy = "an except is only ever stated; inside a rule, use (unknown GOAL) or (exceptWhen GOALS RULE)"
	case word == vocab.Ist || word == vocab.Monotonic:
		remedy = "put it outermost, round a whole stated sentence"
	case word == vocab.Until:
		remedy = "put it round a whole stated sentence; the engine reads no clock, so a program that embeds it must take the wrapper off " +
			"with engine.Until, and retract the sentence when it is due"
	case word == vocab.Table:
		remedy = "a table is declared by a sentence of its own, and retracted to undo that"
	case word == vocab.And:
		remedy = "state each literal on its own"
	case word == vocab.Cautiously || word == vocab.Bravely:
		remedy = "it is a goal for queries only"
	case isRule(e):
		remedy = "a rule stands alone, or as the whole head of another rule"
	case strings.HasPrefix(word, "agg/") && !vocab.IsAggregate(word):
		remedy = "the aggregates are " + strings.Join(vocab.Aggregates, ", ")
	case strings.HasPrefix(word, "set/") || strings.HasPrefix(word, "asp/"):
		remedy = "check its spelling against " + strings.Join(vocab.Forms, ", ")
	case word == vocab.Load:
		remedy = "only the command line follows it, so give the file to tenet load or tenet run"
	case strings.Contains(word, "/") && !vocab.IsAggregate(word):
		remedy = "do/, in/ and expect/ forms belong in scenario files, which tenet test runs"
	default:
		remedy = "it is a goal, for a rule's body or a query; give your own predicate another name"
	}
	return malformed(e, "%s cannot stand here: %s", e.Items()[0].Brief(), remedy)
}

// checkSize bounds a sentence that was built, and so never met the reader's limits.
func checkSize(e sentence.Expr) error {
	size, err := measure(&e, 0)
	if err == nil && size > maxBytes {
		return e.Errorf(sentence.Limit, "this sentence holds %d bytes and the limit is %d: split it", size, maxBytes)
	}
	return err
}

func measure(e *sentence.Expr, depth int) (int, error) {
	size, items := 1+len(e.Text()), e.Items()
	if len(e.Text()) > sentence.MaxTermBytes {
		return 0, e.Errorf(sentence.Limit, "a term is %d bytes long and the limit is %d: state a name for the text instead", len(e.Text()), sentence.MaxTermBytes)
	}
	if depth > maxDepth {
		return 0, e.Errorf(sentence.Limit, "this sentence is nested more than %d deep: split it", maxDepth)
	}
	for i := range items {
		n, err := measure(&items[i], depth+1)
		if err != nil {
			return 0, err
		}
		size += n
	}
	return size, nil
}

func malformed(at sentence.Expr, format string, args ...any) error {
	return at.Errorf(sentence.Malformed, format, args...)
}

func usage(e sentence.Expr, shape string) error {
	return malformed(e, "%s has the wrong shape: write %s", e.Brief(), shape)
}
