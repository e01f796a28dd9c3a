package engine_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/internal/reference"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// TestScenarios plays the scenario files of one shard without a server. Each
// expectation is held against the reference, and the engine against that.
func TestScenarios(t *testing.T) {
	for _, folder := range []string{
		"testdata/scenarios/core", "testdata/scenarios/core/random", "testdata/scenarios/belief", "testdata/scenarios/belief/random", "examples/language",
		"testdata/scenarios/contract", "testdata/lenient",
	} {
		paths, err := filepath.Glob(filepath.Join("..", folder, "*.kb"))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no scenarios in %s: %v", folder, err)
		}
		for _, path := range paths {
			t.Run(path[len("../"):], func(t *testing.T) { playScenario(t, path) })
		}
	}
}

func playScenario(t *testing.T, path string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	forms, err := sentence.ParseAll(string(text))
	if err != nil {
		t.Fatal(err)
	}
	if slices.ContainsFunc(forms, func(e sentence.Expr) bool { return e.Head() == "in/shard" }) {
		t.Skip("it takes several shards, so tenet test runs it")
	}
	if slices.ContainsFunc(forms, engine.NeedsSolver) {
		t.Skip("it takes a solver, so tenet test runs it")
	}
	p := player{state: newState(), context: engine.Universe}
	for _, e := range forms {
		if err := p.play(e); err != nil {
			line, _ := e.Position()
			t.Errorf("%s:%d: %s: %v", path, line, e, err)
		}
	}
}

type player struct {
	state
	context string
	model   *reference.Model // of the present premises and context, once something has read it
}

func (p *player) play(e sentence.Expr) (err error) {
	w := engine.Write{Context: p.context}
	switch args := e.Items()[1:]; e.Head() {
	case "in/context":
		p.context, p.model = args[0].Text(), nil
		return nil
	case "expect/believed", "expect/unbelieved", "expect/answers", "expect/dilemmas", "expect/conflicts":
		return p.expect(e.Head(), args)
	case "expect/refused":
		w.Assert = args[1:]
		if _, refusal := write(p.premises, w); string(codeOf(refusal)) != args[0].Text() {
			return fmt.Errorf("the reference's refusal is %w", refusal)
		}
		_, err = p.apply(w)
		return err
	case "do/retract":
		w.Retract = args
	default:
		w.Assert = []sentence.Expr{e}
	}
	_, refusal := write(p.premises, w)
	p.model = nil
	p.state, err = p.apply(w)
	return cmp.Or(err, refusal)
}

func (p *player) expect(word string, args []sentence.Expr) (err error) {
	if p.model == nil {
		if p.model, err = p.premises.Read(p.context); err != nil {
			return err
		}
	}
	var questions []sentence.Expr
	if word == "expect/dilemmas" || word == "expect/conflicts" {
		err = p.expectClashes(word == "expect/conflicts", args)
	} else {
		questions, err = args[:1], p.expectAnswers(word, args)
	}
	r, readErr := p.value.Reader(p.context)
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	if word == "expect/unbelieved" && len(args) == 2 {
		if why, err := r.Why(args[0], 0); err != nil || string(why.Reason) != args[1].Text() {
			return errors.Join(err, fmt.Errorf("the reason is %q", why.Reason))
		}
	}
	want, wantErr := expected(p.model, questions)
	got, gotErr := observed(r, p.model, questions)
	return cmp.Or(wantErr, gotErr, differ("the engine differs from the reference", want, got))
}

func (p *player) expectClashes(conflicts bool, sets []sentence.Expr) error {
	want, got := lines{}, lines{}
	for _, members := range sets {
		want.add("%v", printed(members.Items()))
	}
	for _, c := range p.model.Clashes() {
		if c.Conflict == conflicts {
			got.add("%v", c.Members)
		}
	}
	return differ("the reference", want, got)
}

func (p *player) expectAnswers(word string, args []sentence.Expr) error {
	if word != "expect/answers" {
		believed, strength := holds(p.model, args[0])
		if believed != (word == "expect/believed") || (believed && len(args) == 2 && args[1].Text() != strength.String()) {
			return fmt.Errorf("the reference has believed %v, %s", believed, strength)
		}
		return nil
	}
	want, got := lines{}, lines{}
	for _, answer := range args[1:] {
		want.add("%s", answer)
	}
	answers, err := p.model.Query(args[0])
	for answer, monotonic := range answers {
		if monotonic {
			answer = "(set/monotonic " + answer + ")"
		}
		got.add("%s", answer)
	}
	return cmp.Or(err, differ("the reference", want, got))
}
