package engine_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/tenet-kb/tenet/engine"
)

func TestResumingCostsOnlyTheDifferenceInPremises(t *testing.T) {
	text := `(implies (link ?a ?b) (reach ?a ?b)) (implies (and (link ?a ?b) (reach ?b ?c)) (reach ?a ?c))
		(link Hub Core)` + repeated("(link P# Hub)", 5000)
	var checkpoint bytes.Buffer
	cold := knowing(t, text)
	if err := cold.Checkpoint(&checkpoint, "this"); err != nil {
		t.Fatal(err)
	}
	if _, err := engine.Resume(bytes.NewReader(checkpoint.Bytes()), "that", engine.Options{}); !errors.Is(err, engine.ErrOtherBuild) {
		t.Errorf("another build's checkpoint gave %v", err)
	}
	start, err := engine.Resume(&checkpoint, "this", engine.Options{})
	if err != nil || start.Size() != 0 {
		t.Fatalf("want a value with no premises, got %v", err)
	}
	resumed := stating(t, start, text+"(link New Hub)")
	if got, want := readerIn(t, resumed, "").Size(), readerIn(t, cold, "").Size()+3; got != want {
		t.Errorf("%d facts are believed, want %d", got, want)
	}
	if work := resumed.Work(); work.Derived != 3 || work.Steps > 100 {
		t.Errorf("one more premise derived %d facts in %d steps", work.Derived, work.Steps)
	}
	if facts := readerIn(t, start, "").Size(); facts != 0 {
		t.Errorf("with no premises, %d facts of the checkpoint are believed", facts)
	}
}

func TestACheckpointHoldsNoTextThatThePremisesDoNot(t *testing.T) {
	v := knowing(t, "(open Wiki) (open GoneSecret) (wasSecret 1)")
	v = retracting(t, v, "(open GoneSecret) (wasSecret 1)")
	stating(t, v, "(implies (open ?dropSecret) (read ?dropSecret)) (implies (open ?x) (ruleSecret ?x)) (ist CxSecret (open PreviewSecret))")
	if _, _, err := v.Apply(engine.Write{Source: "fromSecret", Assert: sentencesOf(t, `(note "RefusedSecret") (implies (a ?x) (b ?y))`)}); err == nil {
		t.Fatal("an unbound variable was accepted")
	}
	const kept = "(open Wiki) (implies (open ?x) (read ?x))"
	var checkpoint bytes.Buffer
	if err := stating(t, v, kept).Checkpoint(&checkpoint, "this"); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(checkpoint.Bytes(), []byte("Secret")) || !bytes.Contains(checkpoint.Bytes(), []byte("Wiki")) {
		t.Errorf("the checkpoint is %q", &checkpoint)
	}
	start, err := engine.Resume(&checkpoint, "this", engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if resumed := stating(t, start, kept+"(open GoneSecret)"); resumed.Work().Derived != 2 || countOf(t, resumed, "(read GoneSecret)") != 1 {
		t.Errorf("a term that came back took %+v", resumed.Work())
	}
}
