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
	"hiding the members of conflicts takes away the need for shadows": `
		(set/monotonic (d B)) (set/monotonic (a B))
		(disjoint d a) (implies (a B) (genl d b))
		(implies (d B) (genl b a))`,
	"a guard is false for the one value that a backward rule is asked about": `
		(implies (and (score ?x ?n) (greaterThan ?n 1)) (c ?x)) (implies (b ?x) (score ?x 3)) (score B 2.5) (genl c b)
		(set/backwardRule (implies (and (b ?x) (unknown (and (score ?x ?k) (greaterThan ?k 2.5)))) (q ?x A)))
		(set/backwardRule (implies (p A) (c B)))`,
	"arg is over a backward predicate that once had a fact": `
		(p l A)
		(do/retract (p l A))
		(set/backwardRule (implies (p ?y ?x) (p ?y ?x))) (arg p 1 c)`,
	"symmetric is over a backward denial that once had a fact": `
		(not (p B A))
		(do/retract (not (p B A)))
		(set/backwardRule (implies (q ?x ?y) (not (p ?x ?y)))) (symmetric p)`,
	"interArg meets a number": `
		(q 1 A) (d 1) (q B 2) (d B) (interArg q 1 d 2 c)`,
	"an undecided guard stands before a void firing": `
		(p A B) (kind d b) (kind d d) (forced_monotonic_predicate b)
		(implies (kind ?s ?t) (implies (and (p ?x B) (unknown (?s ?x))) (?t ?x)))`,
	"the grounds of a defeat are undecided": `
		(implies (and (a ?x) (unknown (b ?x))) (c ?x)) (implies (c B) (genl a d))
		(not (b B)) (set/monotonic (a B)) (kind d c) (genlArg kind 1 b)`,
	"only a backward rule concludes the goal of a declaration": `
		(inverse q p) (set/backwardRule (implies (unknown (not (q A A))) (q A B)))`,
	"only a backward rule concludes the goal of a rule that is not generated, and then is": `
		(a A) (b B) (set/backwardRule (implies (and (a ?x) (b ?y)) (p ?y ?x))) (implies (score ?x ?n) (implies (p ?x ?y) (c ?y)))
		(score B 1)`,
	"a representative is printed between bars": `
		(functional p) (set/monotonic (p A B)) (set/monotonic (p A |1|))`,
	"a row that a lookalike could defeat could also become firm": `
		(implies (and (score ?x ?n) (greaterThan ?n 2)) (a ?x)) (implies (unknown (not (c A))) (not (d A))) (genl a d)
		(set/monotonic (score A 1.0.0-rc1)) (score A 3)
		(implies (unknown (b B)) (not (d "A")))`,
	"a fact concludes the edge that a length would come down, but for variable_arity": `
		(d B) (implies (d B) (genl d b)) (ternary_function b) (variable_arity d)`,
	"a denial has come and gone before a type is tainted for any term": `
		(set/monotonic (e A)) (implies (kind ?s ?t) (implies (?s ?y) (implies (not (p ?x ?y)) (?t ?x)))) (kind a d)
		(not (a D))
		(set/backwardRule (implies (and (q ?x ?x) (not (q ?x ?y))) (not (p ?x ?y)))) (kind d b) (covering e d) (covering a e)
		(do/retract (not (a D)))
		(not (p C A)) (partition b e a)`,
	"a member goes and comes back in the write that takes its mark away": `
		(p B A) (sameAs p q) (anti_symmetric q) (inverse q p) (genl q p)
		(do/retract (sameAs p q))
		(do/retract (anti_symmetric q))`,
	"an except hides, under another spelling, the declaration that a merge rests on": `
		(bijection p) (set/monotonic (p A B)) (set/monotonic (p B C)) (sameAs p q) (set/monotonic (inverse q p))
		(except (inverse p p))`,
	"a backward rule asks itself about a lookalike": `
		(set/backwardRule (implies (and (q ?x ?z) (q ?z ?y)) (q ?x ?y))) (q 1 |1|)`,
	"two lengths above a loop bind nothing": `
		(a A) (implies (a A) (genl c b)) (genl a c) (arity b 2) (arity b 1)`,
	"a path is turned round by a predicate that once had readings": `
		(transitiveInArgInverse p 1 genl) (p l A)
		(do/retract (transitiveInArgInverse p 1 genl))
		(inverse p p) (p m l) (transitive p)`,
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
		for _, property := range []func(history) error{believesAsTheReference, doubtsAsTheReference, ignoresOrder, explainsItself} {
			t.Run(name, func(t *testing.T) {
				if err := property(h); err != nil {
					t.Error(err)
				}
			})
		}
	}
}
