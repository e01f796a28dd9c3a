package engine_test

import (
	"fmt"
	"log"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A what-if is a write whose result is dropped.
func Example() {
	premises, err := sentence.ParseAll(`
		(set/defaultRule (implies (employee ?p) (mayEnter ?p)))
		(implies (suspended ?p) (not (mayEnter ?p)))
		(employee Ada) (employee Bo)`)
	if err != nil {
		log.Fatal(err)
	}
	today, _, err := engine.New(engine.Options{}).Apply(engine.Write{Assert: premises})
	if err != nil {
		log.Fatal(err)
	}
	bo := sentence.Symbol("Bo")
	supposed, _, err := today.Apply(engine.Write{Assert: []sentence.Expr{sentence.Literal("suspended", bo)}, Strength: engine.Monotonic})
	if err != nil {
		log.Fatal(err)
	}

	before, _ := today.Reader("") // Apply has settled these, so they cannot fail
	after, _ := supposed.Reader("")
	delta, _ := after.Changes(before, 0)
	fmt.Println("lost:", delta.Removed[0].Sentence)
	why, _ := after.Why(sentence.Literal("mayEnter", bo), 0)
	fmt.Println(why.Reason+":", why.Cause.Message)
	answers, _ := before.Query(sentence.Literal("mayEnter", sentence.Var("who")))
	fmt.Println("today:", answers.Sentence(0), answers.Sentence(1))
	// Output:
	// lost: (mayEnter Bo)
	// defeated: (mayEnter Bo) is a default, and loses to (not (mayEnter Bo))
	// today: (mayEnter Ada) (mayEnter Bo)
}
