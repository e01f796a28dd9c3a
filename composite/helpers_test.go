package composite_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) sentence.Expr { return must(sentence.Parse(text)) }

func join(first *composite.State, others ...*composite.State) *composite.State {
	return must(composite.Join(context.Background(), first, others...))
}

func pin(s *composite.State, literals string) *composite.State {
	return must(s.Pin(context.Background(), must(sentence.ParseAll(literals))...))
}

func x(i int) sentence.Expr { return sentence.Literal("x", sentence.Int(int64(i))) }

func write(v *engine.Value, w engine.Write) *engine.Value {
	next, _, err := v.Apply(w)
	if err != nil {
		panic(err)
	}
	return next
}

func value(text string) *engine.Value {
	return write(engine.New(engine.Options{}), engine.Write{Assert: must(sentence.ParseAll(text))})
}

func leaf(b *composite.Boundary, place, text string) *composite.State {
	return open(b, place, value(text))
}

func open(b *composite.Boundary, place string, v *engine.Value) *composite.State {
	return must(b.Open(context.Background(), must(b.OpenLocal(place, v, ""))))
}

func local(s *composite.State, place string) *composite.Local {
	leaves := s.Leaves()
	found, _ := leaves[slices.IndexFunc(leaves, func(l composite.Leaf) bool { return l.Place() == place })].(*composite.Local)
	return found
}

func advance(s *composite.State, place string, v *engine.Value) (*composite.State, error) {
	l := local(s, place)
	return s.Advance(context.Background(), map[string]composite.Step{l.Key(): must(l.Advance(v))})
}

// horn prepares rules such as "a b -> c", "-> a" and "a b ->". A word w is the name (w K).
func horn(b *composite.Boundary, place string, rules ...string) *composite.State {
	program, numbers := &composite.Horn{Names: map[int]sentence.Expr{}}, map[string]int{}
	number := func(word string) int {
		if numbers[word] == 0 {
			numbers[word] = len(numbers) + 1
			program.Names[numbers[word]] = parse("(" + word + " K)")
		}
		return numbers[word]
	}
	for _, rule := range rules {
		var clause composite.Clause
		body, head, _ := strings.Cut(rule, "->")
		for word := range strings.FieldsSeq(body) {
			clause.If = append(clause.If, number(word))
		}
		for word := range strings.FieldsSeq(head) {
			clause.Then = number(word)
		}
		program.Clauses = append(program.Clauses, clause)
	}
	return must(b.Prepare(place, program))
}

func names(s *composite.State) string {
	var texts []string
	for _, n := range s.Names() {
		texts = append(texts, n.Literal.String())
	}
	return strings.Join(texts, " ")
}

func wantNames(t *testing.T, s *composite.State, want string) {
	t.Helper()
	if got := names(s); got != want {
		t.Errorf("true names are %s, want %s", got, want)
	}
}

func wantRefusal(t *testing.T, err error, code sentence.Code, mention string) {
	t.Helper()
	if refusal, ok := errors.AsType[*sentence.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Error(), mention) {
		t.Errorf("got %v, want a refusal as %s that mentions %q", err, code, mention)
	}
}

func outline(proof []engine.Step) string {
	var lines []string
	for _, step := range proof {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(step.Sentence, " ", step.By, " ", step.Shard)))
	}
	return strings.Join(lines, "; ")
}

// checkProof fails unless a proof is whole, well founded, and says where each step lives.
func checkProof(proof []engine.Step) error {
	grounded := make([]bool, len(proof))
	for range proof {
		for i, step := range proof {
			grounded[i] = !slices.ContainsFunc(step.From, func(from int) bool { return !grounded[from] })
		}
	}
	if len(proof) == 0 || slices.Contains(grounded, false) {
		return fmt.Errorf("the proof is empty or goes round: %s", outline(proof))
	}
	for _, step := range proof {
		if step.By == engine.ByImport || (step.Shard == "") != (step.By == composite.ByPin) {
			return fmt.Errorf("%s has no place: %s", step.Sentence, outline(proof))
		}
	}
	return nil
}
