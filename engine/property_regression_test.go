package engine_test

import (
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// rare are shrunk histories that few seeds reach. Each line is one write.
var rare = map[string]string{
	"a backward rule concludes the only denial": `
		(set/backwardRule (implies (p A A) (not (b A))))
		(set/monotonic (b A)) (p A A)`,
	"a fact rises in class in the write that changes a declaration": `
		(implies (and (a ?x) (unknown (b ?x))) (c ?x))
		(a A)
		(implies (a A) (genl c b))
		(genl d b) (set/monotonic (a A))`,
	"a monotonic fact arrives with a declaration, inside a loop": `
		(set/defaultRule (implies (p ?y ?x) (q ?x ?y))) (implies (a A) (m d)) (implies (p ?x ?y) (a ?x))
		(disjoint_metatype m)
		(implies (and (b ?x) (d ?y)) (p ?x ?y))
		(set/monotonic (p B B)) (siblingDisjointException d a)`,
	"a generator off the roster gives a rule that concludes a roster fact": `
		(forced_monotonic_predicate a) (forced_monotonic_predicate b) (a A) (kind a b)
		(implies (kind ?s ?t) (implies (?s ?x) (?t ?x)))
		(forced_monotonic_predicate kind)`,
	"several declarations would each convict": `
		(arityMin q 3) (partition d d b)
		(set/monotonic (q A)) (b B) (d B)
		(arityMin q 2) (partition a d b)`,
	"an edge goes in the write that stops edges being kept": `
		(q D C)
		(transitive q)
		(do/retract (q D C)) (irreflexive q)
		(do/retract (irreflexive q)) (q C A)`,
	"a backward conclusion is no roster fact": `
		(forced_monotonic_predicate p) (p A B)
		(set/backwardRule (implies (p ?y ?x) (p ?x A)))`,
	"a monotonic backward conclusion is firm": `
		(set/monotonic (c A)) (set/monotonic (d B)) (genl d c)
		(set/backwardRule (implies (d B) (not (c A))))`,
	"an undecided fact opposes a reading from further up": `
		(genl m l) (genl l k) (transitiveInArg p 2 genl) (transitiveInArgInverse p 2 genl)
		(symmetric p) (asymmetric p) (set/monotonic (p m k))`,
	"a mark has come and gone before a doubt": `
		(transitiveInArgInverse p 1 genl)
		(do/retract (transitiveInArgInverse p 1 genl))
		(genl b d) (genl b a) (q l A) (not (a k)) (b A) (a l) (interArg q 1 d 2 b) (set/backwardRule (implies (p ?x ?y) (q ?x ?y)))`,
	"two generators give one rule": `
		(kind b d) (b A)
		(set/defaultRule (implies (kind ?s ?t) (implies (?s ?x) (?t ?x))))
		(implies (kind ?s ?t) (implies (?s ?x) (?t ?x)))`,
}

func TestRareHistories(t *testing.T) {
	for name, text := range rare {
		var h history
		for line := range strings.Lines(strings.TrimSpace(text)) {
			all, err := sentence.ParseAll(line)
			if err != nil {
				t.Fatal(err)
			}
			s := step{engine.Write{Context: engine.Universe}, []string{engine.Universe}}
			for _, e := range all {
				if e.Head() == "do/retract" {
					s.Retract = append(s.Retract, e.Items()[1])
				} else {
					s.Assert = append(s.Assert, e)
				}
			}
			h.steps = append(h.steps, s)
		}
		for _, property := range []func(history) error{believesAsTheReference, ignoresOrder, explainsItself} {
			if err := property(h); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
