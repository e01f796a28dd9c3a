// Package draw shows proofs, reasons and clashes as a tree, or as Graphviz or Mermaid.
// Users' text stays text in all three.
package draw

import (
	"fmt"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Node is one box of a drawing. Nodes may be shared, but form no cycle.
type Node struct {
	Title    string
	Note     string   // beside the title
	Details  []string // below it
	Children []*Node
}

func (n *Node) add(children ...*Node) *Node {
	n.Children = append(n.Children, children...)
	return n
}

func (n *Node) addEach(note string, sentences []sentence.Expr) *Node {
	for _, s := range sentences {
		n.add(&Node{Title: s.String(), Note: note})
	}
	return n
}

// Explanation draws why a sentence is believed, or why not.
func Explanation(e engine.Explanation) []*Node {
	if !e.Believed {
		return []*Node{reason(e)}
	}
	roots := []*Node{{Title: e.Sentence.String(), Note: e.Strength.String()}}
	if len(e.Proof) > 0 {
		roots[0] = Proof(e.Proof)
	}
	for _, other := range e.Supports {
		roots = append(roots, (&Node{Title: "also"}).add(Proof(other)))
	}
	for _, clash := range e.Clashes {
		roots = append(roots, Clash(Standing(clash.Clash), clash))
	}
	return roots
}

// Proof draws a proof that is not empty.
func Proof(steps []engine.Step) *Node {
	nodes := make([]Node, len(steps))
	for i, step := range steps {
		node := &nodes[i]
		node.Title, node.Note = step.Sentence.String(), stepNote(step)
		if !step.Rule.IsZero() {
			node.Details = append(node.Details, "by "+step.Rule.String()+where(step.Stated))
		}
		for _, from := range step.From {
			node.add(&nodes[from])
		}
		node.addEach("holds", step.Checks)
	}
	return &nodes[0]
}

var stepWords = map[engine.StepKind]string{
	engine.ByPremise:     "stated",
	engine.ByRule:        "derived",
	engine.ByDeclaration: "derived by a declaration",
	engine.ByReading:     "read along genl",
	engine.ByInheritance: "inherited",
	engine.ByImport:      "imported",
	engine.ByMerge:       "merged",
	"pin":                "assumed",
}

func stepNote(step engine.Step) string {
	how, known := stepWords[step.By]
	if !known {
		how = string(step.By)
	}
	if step.Rule.IsZero() {
		how += where(step.Stated)
	}
	if step.Shard != "" {
		how += " on " + step.Shard
	}
	return step.Strength.String() + ", " + how
}

// where names contexts and sources, and is silent about the defaults.
func where(stated []engine.StatedPremise) string {
	var places []string
	for _, premise := range stated {
		place := ""
		if premise.Context != engine.Universe && premise.Context != "" {
			place += " in " + sentence.Symbol(premise.Context).String()
		}
		if premise.Source != "" {
			place += " from " + sentence.String(premise.Source).String()
		}
		if place != "" {
			places = append(places, place)
		}
	}
	return strings.Join(places, " and")
}

func reason(e engine.Explanation) *Node {
	root := &Node{Title: e.Sentence.String(), Note: "not believed: " + string(e.Reason)}
	cause := e.Cause
	if cause == nil {
		return root
	}
	root.Details = []string{cause.Message}
	last := root
	for _, link := range cause.RestsOn {
		if !link.Equal(e.Sentence) {
			next := &Node{Title: link.String(), Note: "needed, and not believed"}
			last.add(next)
			last = next
		}
	}
	if cause.Nogood != nil {
		last.add(Clash("defeat", *cause.Nogood))
	}
	if !cause.Rule.IsZero() {
		last.add(&Node{Title: cause.Rule.String(), Note: "the rule"})
	}
	if !cause.Guard.IsZero() {
		guard := &Node{Title: cause.Guard.String(), Note: "blocks it"}
		last.add(guard)
		last = guard
	}
	last.addEach("believed", cause.Matched)
	for _, miss := range cause.Nearest {
		rule := &Node{Title: miss.Rule.String(), Note: "could conclude it"}
		root.add(rule.addEach("holds", miss.Matched).add(&Node{Title: miss.Failed.String(), Note: "fails here"}))
	}
	return root
}

// Standing says whether a clash that nobody has lost is a conflict or a dilemma.
func Standing(clash engine.Clash) string {
	if clash.Conflict {
		return "conflict"
	}
	return "dilemma"
}

// Clash draws a nogood with each side, and the proofs that it has.
func Clash(outcome string, clash engine.ExplainedClash) *Node {
	root := &Node{Title: outcome + ": " + clash.Kind, Note: contexts(clash.Contexts)}
	proofs := map[string][]engine.Step{}
	for _, proof := range clash.Proofs {
		if len(proof) > 0 {
			proofs[proof[0].Sentence.String()] = proof
		}
	}
	side := func(s sentence.Expr, role string) {
		node := &Node{Title: s.String(), Note: role}
		if proof, ok := proofs[node.Title]; ok {
			node = Proof(proof)
			node.Note = role + "; " + node.Note
		}
		root.add(node)
	}
	for i, member := range clash.Members {
		switch {
		case i < len(clash.Firm) && clash.Firm[i]:
			side(member, "firm member")
		case outcome == "defeat":
			side(member, "defeated member")
		default:
			side(member, "member")
		}
	}
	for _, ground := range clash.Grounds {
		side(ground, "ground")
	}
	return root
}

// Report draws what stands unsettled. explain gives each clash its proofs.
func Report(report engine.Report, explain func(engine.Clash) engine.ExplainedClash) []*Node {
	var roots []*Node
	for _, clash := range report.Conflicts {
		roots = append(roots, Clash("conflict", explain(clash)))
	}
	for _, clash := range report.Dilemmas {
		roots = append(roots, Clash("dilemma", explain(clash)))
	}
	for _, merge := range report.Merges {
		title := fmt.Sprintf("merge: %s read as %s", sentence.Vector(merge.Symbols...), merge.Representative)
		roots = append(roots, (&Node{Title: title, Note: contexts(merge.Contexts)}).addEach("ground", merge.Grounds))
	}
	for _, violation := range report.Violations {
		node := &Node{
			Title: fmt.Sprintf("violation: %s %s", violation.Kind, violation.Sentence),
			Note:  contexts(violation.Contexts), Details: []string{violation.Message},
		}
		if !violation.Rule.IsZero() {
			node.Details = append(node.Details, "by "+violation.Rule.String())
		}
		roots = append(roots, node)
	}
	return roots
}

func contexts(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "in " + strings.Join(names, ", ")
}
