// Package histories makes random sharded histories for tests, and keeps the one knowledge base
// that a composition of their shards must agree with.
package histories

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// A predicate's name ends in its layer. A guard reads a lower layer than its rule concludes, so every history is stratified.
var (
	// Boundary are the shared predicates. Those that begin with p are binary.
	Boundary = []string{"a0", "b0", "c0", "p0", "a1", "b1", "p1", "a2"}
	// Private are those that every shard has its own of.
	Private = []string{"d0", "d1", "d2"}

	everything = slices.Concat(Boundary, Private)
)

// Seeds is how many histories a test should try: usual, unless TENET_SEEDS says otherwise.
func Seeds(usual uint64) uint64 {
	if n, err := strconv.ParseUint(os.Getenv("TENET_SEEDS"), 10, 64); err == nil {
		return n
	}
	return usual
}

// History makes writes, and applies each to one knowledge base with the private predicates renamed apart.
type History struct {
	random *rand.Rand
	shards []string
	stated map[string][]string
	whole  *engine.Value
	log    []string
	terms  []string
	// otherwise, if the history is doubting, is whole as it would be if the term that is no number passed each comparison.
	otherwise *engine.Value
}

// New starts a history over these shards.
func New(seed uint64, shards ...string) *History {
	return &History{terms: []string{"I", "J", "K"}, random: rand.New(rand.NewPCG(seed, 0)), shards: shards, stated: map[string][]string{}, whole: engine.New(engine.Options{})} //nolint:gosec // Seeded on purpose.
}

// Doubting makes a new history one in which some rules compare a term with a number, and one term is no number.
func (h *History) Doubting() *History {
	h.terms, h.otherwise = []string{"1", "7", "K"}, h.whole
	return h
}

// Otherwise is what one knowledge base would believe if every doubtful comparison held.
func (h *History) Otherwise() *engine.Reader {
	reader, err := h.otherwise.Reader("")
	if err != nil {
		panic(err)
	}
	return reader
}

// Literals lists every positive one of these predicates.
func (h *History) Literals(predicates []string) (literals []sentence.Expr) {
	for _, p := range predicates {
		for _, x := range h.terms {
			for i, y := range h.terms {
				if p[0] == 'p' {
					literals = append(literals, parse("("+p+" "+x+" "+y+")"))
				} else if i == 0 {
					literals = append(literals, parse("("+p+" "+x+")"))
				}
			}
		}
	}
	return literals
}

// Apart gives sentences of a shard as the one knowledge base spells them.
func Apart(shard string, sentences []sentence.Expr) (spelled []sentence.Expr) {
	for _, s := range sentences {
		spelled = append(spelled, parse(apart(s.String(), shard)))
	}
	return spelled
}

// String is the history as a scenario file.
func (h *History) String() string { return strings.Join(h.log, "\n") }

// Next returns a write for one shard.
func (h *History) Next() (shard string, write engine.Write) {
	shard = pick(h, h.shards)
	var text string
	stated := h.stated[shard]
	retract := len(stated) > 0 && h.random.IntN(4) == 0
	if retract {
		i := h.random.IntN(len(stated))
		text, h.stated[shard] = stated[i], slices.Delete(slices.Clone(stated), i, i+1)
		h.log = append(h.log, fmt.Sprintf("(in/shard %s) (do/retract %s)", shard, text))
	} else {
		text = h.sentence()
		h.stated[shard] = append(stated, text)
		if h.random.IntN(5) < 2 {
			text = "(set/monotonic " + text + ")"
		}
		h.log = append(h.log, fmt.Sprintf("(in/shard %s) %s", shard, text))
	}
	as := func(text, source string) engine.Write {
		if retract {
			return engine.Write{Retract: []sentence.Expr{parse(text)}, Source: source}
		}
		return engine.Write{Assert: []sentence.Expr{parse(text)}, Source: source}
	}
	h.whole = apply(h.whole, as(apart(text, shard), shard))
	if h.otherwise != nil {
		h.otherwise = apply(h.otherwise, as(strings.NewReplacer("lessThan", "different", " 5)", " 7)").Replace(apart(text, shard)), shard))
	}
	return shard, as(text, "")
}

// Pins returns a few boundary literals.
func (h *History) Pins() []sentence.Expr {
	pins := make([]sentence.Expr, 1+h.random.IntN(2))
	for i := range pins {
		pins[i] = parse(h.literal(pick(h, Boundary), h.terms))
	}
	return pins
}

// Whole is what one knowledge base believes of all the writes so far, and these pins.
func (h *History) Whole(pins ...sentence.Expr) *engine.Reader {
	reader, err := apply(h.whole, engine.Write{Assert: pins, Strength: engine.Monotonic, Source: "pins"}).Reader("")
	if err != nil {
		panic(err)
	}
	return reader
}

// Patterns are the queries that list all that holds of these predicates.
func Patterns(predicates []string) []sentence.Expr {
	var patterns []sentence.Expr
	for _, p := range predicates {
		pattern := parse("(" + p + " ?x)")
		if p[0] == 'p' {
			pattern = parse("(" + p + " ?x ?y)")
		}
		patterns = append(patterns, pattern, sentence.Not(pattern))
	}
	return patterns
}

// Expect lists the answers to a pattern inside a shard, as Describe does, according to the one knowledge base.
func Expect(whole *engine.Reader, shard string, pattern sentence.Expr) []string {
	lines := Read(whole, parse(apart(pattern.String(), shard)))
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], "-"+shard+" ", " ")
	}
	return lines
}

// Read lists a reader's answers to a pattern.
func Read(reader *engine.Reader, pattern sentence.Expr) []string {
	answers, err := reader.Query(pattern)
	if err != nil {
		panic(err)
	}
	list := make([]engine.Answer, answers.Len())
	for i := range list {
		list[i] = answers.At(i)
	}
	return Describe(list)
}

// Describe gives each answer as a line: its sentence, its class, and whether it is contested.
func Describe(answers []engine.Answer) []string {
	var lines []string
	for _, a := range answers {
		lines = append(lines, fmt.Sprint(a.Sentence, " ", a.Strength, map[bool]string{true: " contested"}[a.Contested]))
	}
	return lines
}

// Shared lists the members of each dilemma and conflict that is among boundary facts.
func Shared(report engine.Report) []string {
	var lines []string
	for _, clash := range slices.Concat(report.Dilemmas, report.Conflicts) {
		line := fmt.Sprint(clash.Kind, clash.Members, clash.Conflict)
		if !slices.ContainsFunc(Private, func(p string) bool { return strings.Contains(line, "("+p) }) {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func (h *History) sentence() string {
	switch n := h.random.IntN(20); {
	case n < 9:
		return h.literal(pick(h, everything), h.terms)
	case n < 18:
		return h.rule()
	}
	return pick(h, []string{
		"(genl a0 b0)", "(genl b0 c0)", "(genl a1 b1)", "(disjoint a0 c0)", "(disjoint a1 b1)",
		"(transitive p0)", "(symmetric p1)", "(asymmetric p0)",
	})
}

func (h *History) literal(predicate string, from []string) string {
	text := "(" + predicate + " " + pick(h, from)
	if predicate[0] == 'p' {
		text += " " + pick(h, from)
	}
	if h.random.IntN(6) == 0 {
		return "(not " + text + "))"
	}
	return text + ")"
}

func (h *History) rule() string {
	head := pick(h, everything)
	upTo := func(layer byte) []string {
		return slices.DeleteFunc(slices.Clone(everything), func(p string) bool { return p[1] > layer })
	}
	var goals, bound []string
	for range 1 + h.random.IntN(3)/2 {
		goals = append(goals, h.literal(pick(h, upTo(head[1])), []string{"?x", "?x", "?y"}))
	}
	for _, variable := range []string{"?x", "?y"} {
		if strings.Contains(strings.Join(goals, ""), variable) {
			bound = append(bound, variable)
		}
	}
	if head[1] > '0' && h.random.IntN(3) == 0 {
		goals = append(goals, "(unknown "+h.literal(pick(h, upTo(head[1]-1)), bound)+")")
	}
	if h.otherwise != nil && h.random.IntN(3) == 0 {
		goals = append(goals, "(lessThan "+pick(h, bound)+" 5)")
	}
	rule := "(implies (and " + strings.Join(goals, " ") + ") " + h.literal(head, bound) + ")"
	if h.random.IntN(4) == 0 {
		return "(set/defaultRule " + rule + ")"
	}
	return rule
}

func apart(text, shard string) string {
	for _, p := range Private {
		text = strings.ReplaceAll(text, "("+p+" ", "("+p+"-"+shard+" ")
	}
	return text
}

func pick[T any](h *History, from []T) T { return from[h.random.IntN(len(from))] }

func parse(text string) sentence.Expr {
	e, err := sentence.Parse(text)
	if err != nil {
		panic(err)
	}
	return e
}

func apply(v *engine.Value, write engine.Write) *engine.Value {
	next, _, err := v.Apply(write)
	if err != nil {
		panic(err)
	}
	return next
}
