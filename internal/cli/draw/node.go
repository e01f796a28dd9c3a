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

	link  link
	check bool // it is a guard or a test that held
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
	side := func(s sentence.Expr, role string) { root.add(proved(s, role, clash.Proofs)) }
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
	for _, v := range report.Violations {
		roots = append(roots, violation(v))
	}
	return roots
}

func violation(v engine.Violation) *Node {
	node := &Node{Title: "violation: " + v.Kind, Note: contexts(v.Contexts), Details: []string{v.Message}}
	if !v.Sentence.IsZero() {
		node.Title += " " + v.Sentence.String()
	}
	if v.Shard != "" {
		node.Note = "on " + v.Shard
	}
	if v.Doubt {
		node.Note = strings.TrimSpace("a doubt " + node.Note)
	}
	if cause, both := strings.CutSuffix(v.Message, "; "+v.Remedy); both {
		node.Details = []string{cause, "remedy: " + v.Remedy}
	}
	if !v.Rule.IsZero() {
		node.Details = append(node.Details, "by "+rule(v.RuleName, v.Rule))
	}
	return node.addEach("raises it", v.Facts)
}

func contexts(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "in " + strings.Join(names, ", ")
}
