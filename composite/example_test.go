package composite_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Two Horn programs are prepared once. Each pin is then a new state, and leaves the join as it was.
func Example() {
	ctx := context.Background()
	boundary, err := composite.NewBoundary("installed")
	if err != nil {
		log.Fatal(err)
	}
	prepare := func(place, text string) *composite.State {
		program, err := composite.ReadDIMACS(strings.NewReader(text))
		if err != nil {
			log.Fatal(err)
		}
		state, err := boundary.Prepare(place, program)
		if err != nil {
			log.Fatal(err)
		}
		return state
	}
	archive, err := composite.Join(ctx,
		prepare("depends", "c var 1 (installed desktop)\nc var 2 (installed systemd)\np cnf 2 1\n-1 2 0"),
		prepare("conflicts", "c var 1 (installed systemd)\nc var 2 (installed elogind)\np cnf 2 1\n-1 -2 0"))
	if err != nil {
		log.Fatal(err)
	}
	installed := func(name string) sentence.Expr { return sentence.Literal("installed", sentence.Symbol(name)) }

	desktop, err := archive.Pin(ctx, installed("desktop"))
	if err != nil {
		log.Fatal(err)
	}
	both, err := desktop.Pin(ctx, installed("elogind"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(desktop.Satisfiable(), len(desktop.Names()), both.Satisfiable())

	chain, err := both.Refutation(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range chain {
		fmt.Println(step.Sentence, "by", step.By, step.From)
	}
	// Output:
	// true 2 false
	// false by clause [1 2]
	// (installed systemd) by clause [3]
	// (installed elogind) by pin []
	// (installed desktop) by pin []
}

// Engine values are leaves too. A pin is known to be true, so it can block a rule's guard.
func ExampleBoundary_OpenLocal() {
	ctx := context.Background()
	boundary := must(composite.NewBoundary("vulnerable", "patched", "exposed"))
	leafOf := func(place, text string) *composite.State {
		value, _, err := engine.New(engine.Options{}).Apply(engine.Write{Assert: must(sentence.ParseAll(text))})
		if err != nil {
			log.Fatal(err)
		}
		return must(boundary.Open(ctx, must(boundary.OpenLocal(place, value, engine.Universe))))
	}
	today := must(composite.Join(ctx,
		leafOf("security", "(vulnerable openssl)"),
		leafOf("fleet", `(runs Web1 openssl)
			(exceptWhen (patched ?host) (implies (and (runs ?host ?p) (vulnerable ?p)) (exposed ?host)))`)))
	patched := must(today.Pin(ctx, must(sentence.Parse("(patched Web1)"))))

	for _, state := range []*composite.State{today, patched} {
		fmt.Println(must(must(state.Reader()).Count(must(sentence.Parse("(exposed ?host)")))), "exposed")
	}
	// Output:
	// 1 exposed
	// 0 exposed
}
