package placement

import (
	"maps"
	"slices"
	"strconv"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Need is what one knowledge base must be given to answer some questions as the whole view would.
type Need struct {
	// All asks for every premise.
	All bool `json:"all,omitempty"`
	// Predicates, in order, are those whose facts are wanted, with the rules that conclude them.
	Predicates []string `json:"predicates,omitempty"`
	// Inputs stand in for all that some local predicates rest on. They will do only while none is contested or doubtful.
	Inputs []Input `json:"inputs,omitempty"`
}

// Input asks the members for the believed facts that match a literal.
type Input struct {
	Literal sentence.Expr `json:"literal"`
	// Read are the variables whose values matter. Of the facts that agree in them, the strongest will do.
	Read []string `json:"read"`
	// Whole says that they all matter.
	Whole bool `json:"whole,omitempty"`
}

// Wants reports whether a premise is needed. Declarations and excepts always are.
func (n Need) Wants(s sentence.Expr) bool {
	if n.All {
		return true
	}
	has := func(name string) bool {
		_, found := slices.BinarySearch(n.Predicates, name)
		return found
	}
	if rule := ruleOf(s); rule != nil {
		_, heads := flatten(rule)
		return rule.Mode == form.Inert || rule.Mode < form.Inert && slices.ContainsFunc(names(heads), has)
	}
	head := Bare(s).Head()
	return has(head) || vocab.Builtin(head) || vocab.Reserved(head)
}

// Need lists what these queries, and all the facts of these predicates, could rest on.
// With thin, it stops at the local predicates whose believed facts can stand in for their premises.
func (p *Plan) Need(queries []sentence.Expr, predicates []string, thin bool) Need {
	w := walk{plan: p, thin: thin, reached: map[string]bool{}, inputs: map[string]Input{}, seen: map[*link]bool{}}
	for _, query := range queries {
		asked, err := form.Ask(query)
		if err != nil || solves(&asked.Body) {
			return Need{All: true}
		}
		w.read(query, literalsOf(&asked.Body), asked.Variables)
	}
	for _, name := range predicates {
		w.reach(name)
	}
	for len(w.queue) > 0 {
		name := w.queue[0]
		w.queue = w.queue[1:]
		for _, l := range p.concluding[name] {
			w.follow(l)
		}
	}
	if w.all {
		return Need{All: true}
	}
	need := Need{Predicates: slices.Sorted(maps.Keys(w.reached))}
	for _, key := range slices.Sorted(maps.Keys(w.inputs)) {
		need.Inputs = append(need.Inputs, w.inputs[key])
	}
	if thin && slices.ContainsFunc(need.Predicates, func(name string) bool { return p.Places.Of(name) == Local }) {
		// A local rule would run here on only some of its facts.
		return p.Need(queries, predicates, false)
	}
	return need
}

// Globals lists the global predicates, in order.
func (p Places) Globals() (all []string) {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if p[name] == 0 {
			all = append(all, name)
		}
	}
	return all
}

type walk struct {
	plan    *Plan
	thin    bool
	all     bool
	reached map[string]bool
	queue   []string
	inputs  map[string]Input
	seen    map[*link]bool
}

func (w *walk) reach(name string) {
	if !w.reached[name] && !vocab.Builtin(name) {
		w.reached[name], w.queue = true, append(w.queue, name)
	}
}

func (w *walk) follow(l *link) {
	if w.seen[l] {
		return
	}
	w.seen[l] = true
	for _, name := range append(l.outputs(), l.reads...) {
		w.reach(name)
	}
	if l.rule != nil {
		w.read(l.from, l.goals, nil)
		return
	}
	for _, name := range names(l.goals) {
		w.reach(name)
	}
}

// read takes the goals of a written rule or query. Columns are the variables that matter even if they occur once.
func (w *walk) read(written sentence.Expr, goals []form.Literal, columns []string) {
	uses := map[string]int{}
	for _, v := range form.Variables(written) {
		uses[v.Text()]++
	}
	for _, goal := range goals {
		name := goal.Predicate.Text()
		switch {
		case goal.Predicate.Kind() == sentence.KindVariable:
			w.all = true
		case w.thin && w.plan.Places[name] > 0 && w.plan.Places[name] <= len(goal.Args) && w.plan.plain(name):
			input := inputOf(goal, func(v string) bool { return !form.Anonymous(v) && (uses[v] != 1 || slices.Contains(columns, v)) })
			w.inputs[input.Literal.String()+sentence.Literal("", varsOf(input.Read)...).String()] = input
		default:
			w.reach(name)
		}
	}
}

func varsOf(names []string) (all []sentence.Expr) {
	for _, name := range names {
		all = append(all, sentence.Var(name))
	}
	return all
}

// plain reports whether all that holds of a predicate is a fact of it, and gives rise to no other without a rule.
func (p *Plan) plain(name string) bool {
	return !slices.ContainsFunc(p.mentioning[name], func(l *link) bool {
		return l.supplies && (l.rule == nil || slices.Contains(l.outputs(), name))
	})
}

// inputOf names each variable by its position, so that goals which read the same are one input.
func inputOf(goal form.Literal, matters func(variable string) bool) Input {
	input, args := Input{Read: []string{}, Whole: true}, slices.Clone(goal.Args)
	for i, arg := range args {
		if arg.Kind() == sentence.KindVariable {
			args[i] = sentence.Var("p" + strconv.Itoa(i+1))
			if matters(arg.Text()) {
				input.Read = append(input.Read, args[i].Text())
			} else {
				input.Whole = false
			}
		}
	}
	goal.Args = args
	input.Literal = goal.Expr()
	return input
}
