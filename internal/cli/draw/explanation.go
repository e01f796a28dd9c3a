package draw

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Explanation draws why a sentence is believed, or why not. For a pattern it draws each answer that is explained.
func Explanation(e engine.Explanation) []*Node {
	if !e.Believed {
		return []*Node{reason(e)}
	}
	roots := []*Node{{Title: e.Sentence.String(), Note: e.Strength.String()}}
	if len(e.Proof) > 0 {
		roots[0] = Proof(e.Proof)
	}
	if e.Contested {
		roots[0].Note += "; contested"
	}
	for _, other := range e.Supports {
		roots = append(roots, (&Node{Title: "also"}).add(Proof(other)))
	}
	for _, clash := range e.Clashes {
		roots = append(roots, Clash(Standing(clash.Clash), clash))
	}
	for _, other := range e.Others {
		roots = append(roots, Explanation(other)...)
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
			node.Details = append(node.Details, "by "+rule(step.RuleName, step.Rule)+where(step.Stated))
		}
		if (step.By == engine.ByRule || step.By == engine.ByDeclaration) && !step.Cut {
			node.link = link{strings.Join(node.Details, ""), step.Sentence.Head(), step.Shard}
		}
		for _, from := range step.From {
			node.add(&nodes[from])
		}
		for _, check := range step.Checks {
			node.add(&Node{Title: check.String(), Note: "holds", check: true})
		}
	}
	return &nodes[0]
}

// rule spells a rule, after its name if it has one.
func rule(name string, written sentence.Expr) string {
	if name == "" {
		return written.String()
	}
	if written.Head() == "set/named" {
		written = written.Items()[2]
	}
	return fmt.Sprintf("%s: %s", sentence.Symbol(name), written)
}

var stepWords = map[engine.StepKind]string{
	engine.ByPremise:     "stated",
	engine.ByRule:        "derived",
	engine.ByDeclaration: "derived by a declaration",
	engine.ByReading:     "read along genl",
	engine.ByInheritance: "inherited",
	engine.ByImport:      "imported",
	engine.ByMerge:       "merged",
	engine.ByQuery:       "an answer",
	"pin":                "assumed",
}

func stepNote(step engine.Step) string {
	how := cmp.Or(stepWords[step.By], string(step.By))
	if step.Rule.IsZero() {
		how += where(step.Stated)
	}
	if step.Shard != "" {
		how += " on " + step.Shard
	}
	if step.Cut {
		how += "; cut here"
	}
	return step.Strength.String() + ", " + how
}

// where says who states a premise and until when, and is silent about the defaults.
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
		if premise.Author != "" {
			place += " by " + sentence.Symbol(premise.Author).String()
		}
		if premise.Author+premise.Note != "" && !premise.Time.IsZero() {
			place += " at " + premise.Time.UTC().Format(time.RFC3339)
		}
		if premise.Note != "" {
			place += " with the note " + sentence.String(premise.Note).String()
		}
		if !premise.Expires.IsZero() {
			place += " until " + premise.Expires.UTC().Format(time.RFC3339)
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
		last.add(&Node{Title: rule(cause.RuleName, cause.Rule), Note: "the rule"})
	}
	if !cause.Guard.IsZero() {
		guard := &Node{Title: cause.Guard.String(), Note: "blocks it"}
		last.add(guard)
		last = guard
	}
	for _, fact := range cause.Matched {
		last.add(proved(fact, "believed", cause.Proofs))
	}
	for _, miss := range cause.Nearest {
		attempt := root
		if !miss.Rule.IsZero() {
			attempt = &Node{Title: rule(miss.RuleName, miss.Rule), Note: "could conclude it"}
			root.add(attempt)
		}
		attempt.addEach("holds", miss.Matched).add(&Node{Title: miss.Failed.String(), Note: "fails here"})
		attempt.addEach("fails in another branch", miss.Branches)
	}
	return root
}

// proved draws a sentence in its role, with its proof if that is among these.
func proved(s sentence.Expr, role string, proofs [][]engine.Step) *Node {
	i := slices.IndexFunc(proofs, func(proof []engine.Step) bool { return len(proof) > 0 && proof[0].Sentence.Equal(s) })
	if i < 0 {
		return &Node{Title: s.String(), Note: role}
	}
	node := Proof(proofs[i])
	node.Note = role + "; " + node.Note
	return node
}
