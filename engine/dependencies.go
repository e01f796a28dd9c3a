package engine

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/program"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Node is a predicate at one polarity.
type Node struct {
	Predicate string `json:"predicate"`
	Denied    bool   `json:"denied,omitempty"`
}

// Dependency says that To is derived from From, directly or through private predicates.
type Dependency struct {
	From    Node `json:"from"`
	To      Node `json:"to"`
	Guarded bool `json:"guarded,omitempty"`
}

// Dependencies lists, in order, those among boundary predicates that the leaf's rules and genl edges make.
func (l *Leaf) Dependencies() []Dependency { return slices.Clone(l.dependencies().among) }

// CheckStratified refuses dependencies that close a cycle through a guard, and names the cycle.
func CheckStratified(dependencies []Dependency) error {
	edges := make([]graph.Edge, len(dependencies))
	for i, d := range dependencies {
		edges[i] = graph.Edge{From: graph.Node(d.From), To: graph.Node(d.To), Guarded: d.Guarded}
	}
	if cycle := graph.GuardCycle(edges); cycle != nil {
		return graph.NotStratified(cycle, sentence.Expr{})
	}
	return nil
}

type dependencies struct {
	among   []Dependency
	refusal error
}

// reached is a predicate, or the matches of a generator, and whether a guard lay on the way there.
type reached struct {
	predicate intern.Term
	denied    bool
	matches   intern.Relation
	guarded   bool
}

func findDependencies(m *model.Model, b Boundary) dependencies {
	dict, vocabulary := m.Dict, m.Vocabulary(&m.Dict.Terms)
	feeds := ruleFeeds(m.Program, vocabulary)
	var found dependencies
	var edges []graph.Edge
	for _, name := range b.Predicates() {
		for _, denied := range [...]bool{false, true} {
			start, from := reached{predicate: dict.Symbol(name), denied: denied}, graph.Node{Predicate: name, Denied: denied}
			graph.Reach([]reached{start}, func(at reached) (private []reached) {
				guarded := at.guarded
				at.guarded = false
				next := slices.Clone(feeds[at])
				for _, p := range vocabulary.Taxonomy().Feeding(at.predicate, !at.denied)[1:] {
					next = append(next, reached{predicate: p, denied: at.denied})
				}
				for _, to := range next {
					to.guarded = to.guarded || guarded
					switch text := dict.Text(to.predicate); {
					case b.predicates[text]:
						edges = append(edges, graph.Edge{From: from, To: graph.Node{Predicate: text, Denied: to.denied}, Guarded: to.guarded})
					case vocab.Declarations.Has(text) && found.refusal == nil:
						found.refusal = sentence.Expr{}.Errorf(sentence.NotStratified,
							"a leaf derives the declaration %s from the boundary predicate %s; state it instead, or derive it from private facts", text, from)
					default:
						private = append(private, to)
					}
				}
				return private
			})
		}
	}
	slices.SortFunc(edges, graph.Edge.Compare)
	for _, e := range slices.Compact(edges) {
		found.among = append(found.among, Dependency{From: Node(e.From), To: Node(e.To), Guarded: e.Guarded})
	}
	return found
}

// ruleFeeds lists what the forward rules conclude from each thing that they read.
func ruleFeeds(p *program.Program, v program.Vocabulary) map[reached][]reached {
	feeds := map[reached][]reached{}
	for _, in := range p.Instances {
		node := func(l *form.Literal) reached { return reached{predicate: in.Shape(v, l).Predicate, denied: l.Denied} }
		var heads []reached
		if in.Generates != nil {
			heads = append(heads, reached{matches: in.Generates.Relation})
		}
		for i := range in.Rule.Heads {
			heads = append(heads, node(&in.Rule.Heads[i]))
		}
		read := func(goal reached, guarded bool) {
			for _, head := range heads {
				head.guarded = guarded
				feeds[goal] = append(feeds[goal], head)
			}
		}
		if in.Via != nil {
			read(reached{matches: in.Via.Relation}, false)
		}
		graph.Literals(&in.Rule.Body, false, func(l *form.Literal, guarded bool) { read(node(l), guarded) })
	}
	return feeds
}
