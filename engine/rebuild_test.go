package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

func TestARuleStaysOnProbationInARebuiltValue(t *testing.T) {
	text := "(implies (and (host ?a) (host ?b) (host ?c) (host ?d) (test (and (startsWith ?a ?b) (endsWith ?c ?d) (contains ?d none)))) (crowded ?a))"
	for i := range 1200 {
		text += fmt.Sprintf("(host h%d)", i)
	}
	sentences, err := sentence.ParseAll(text)
	if err != nil {
		t.Fatal(err)
	}
	dear, err := engine.New(engine.Options{}).Replay(func(yield func(engine.Edit) bool) {
		for _, s := range sentences {
			yield(engine.Edit{Premise: engine.Premise{Sentence: s}})
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err = dear.Within(t.Context(), engine.Limits{Patience: 300 * time.Millisecond}).Reader(""); err == nil {
		t.Fatal("the rule was settled")
	}
	// A fresh trial would name its own patience.
	_, err = dear.Rebuild().Within(t.Context(), engine.Limits{Patience: 250 * time.Millisecond}).Reader("")
	if err == nil || !strings.Contains(err.Error(), "300ms") {
		t.Fatalf("want the first refusal again, got %v", err)
	}
}
