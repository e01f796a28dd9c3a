package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tenet-kb/tenet/client"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/cli/draw"
	"github.com/tenet-kb/tenet/transport"
)

// section is a title over the lines of a diff. Each line starts with +, - or a space, so none can end a fence.
type section struct {
	title string
	lines []string
}

func (s *section) add(mark, format string, args ...any) {
	s.lines = append(s.lines, mark+" "+draw.Printable(fmt.Sprintf(format, args...)))
}

var markdownMarks = regexp.MustCompile("[\\\\`*_{}\\[\\]<>()#+!|~&@:$]")

func (p *plan) render(markdown bool) string {
	var text strings.Builder
	title := func(level, title string) {
		if title = draw.Printable(title); markdown {
			title = level + " " + markdownMarks.ReplaceAllString(title, `\$0`) + "\n"
		}
		text.WriteString(title + "\n")
	}
	title("###", fmt.Sprintf("Plan for source %s on shard %s, at revision %d", p.Source, p.Shard, p.Revision))
	if !markdown {
		text.WriteString("\n")
	}
	for _, s := range p.sections() {
		if len(s.lines) == 0 {
			continue
		}
		title("####", s.title)
		body := strings.Join(s.lines, "\n") + "\n"
		if markdown {
			body = "```diff\n" + body + "```\n"
		}
		text.WriteString(body + "\n")
	}
	return text.String()
}

func (p *plan) sections() []section {
	facts := section{title: "Facts"}
	facts.addCounts(p.Facts)
	all, doubts := []section{premiseSection("Rules", p.Rules), facts, premiseSection("Expiries", p.Expiries)}, section{title: "Doubts"}
	for _, o := range append(append([]outcome{}, p.Beliefs...), p.Views...) {
		where := "view " + o.View
		if o.View == "" {
			where = "shard " + p.Shard
		}
		if o.View == "" && o.Context != engine.Universe {
			where += ", context " + o.Context
		}
		all = append(all, o.section("Beliefs of "+where))
		if o.Error == nil {
			for _, doubt := range o.DoubtsClosed {
				doubts.add("-", "%s: %s", where, doubt)
			}
			for _, doubt := range o.Doubts {
				doubts.add("+", "%s: %s", where, doubt)
			}
		}
	}
	unchecked, others, gate := section{title: "Views"}, section{title: "Rules that other sources state, which stay"}, section{title: "Gate"}
	if p.Unchecked != nil {
		unchecked.add(" ", "not checked: %s", p.Unchecked.Message)
	}
	for _, rule := range p.OtherRules {
		others.add(" ", "%s  ; %s", loggedPremise(rule, rule.Source), cmp.Or(rule.Source, "no source"))
	}
	if p.Gate != nil && p.Gate.Refusal == nil {
		gate.add(" ", "passed: %s would have no answer", p.Gate.Query)
	} else if p.Gate != nil {
		gate.add("-", "refused: %s", p.Gate.Refusal.Message)
	}
	return append(all, unchecked, doubts, others, gate)
}

func premiseSection(title string, changes transport.PremiseChanges) section {
	s := section{title: title}
	for _, p := range changes.Removed {
		s.add("-", "%s", loggedPremise(p, p.Source))
	}
	for _, p := range changes.Added {
		s.add("+", "%s", loggedPremise(p, p.Source))
	}
	if len(s.lines) < changes.AddedCount+changes.RemovedCount {
		s.add(" ", "… %d added and %d removed in all", changes.AddedCount, changes.RemovedCount)
	}
	return s
}

func (s *section) addCounts(predicates []transport.PredicateChanges) {
	list := func(mark string, sample []engine.Belief, count int) {
		for _, b := range sample {
			if b.Strength == engine.Monotonic {
				b.Sentence = client.Monotonic(b.Sentence)
			}
			s.add(mark, "  %s", b.Sentence)
		}
		if count > len(sample) {
			s.add(mark, "  … and %d more", count-len(sample))
		}
	}
	for _, p := range predicates {
		s.add(" ", "%s: %d added, %d removed", p.Predicate, p.AddedCount, p.RemovedCount)
		list("-", p.Removed, p.RemovedCount)
		list("+", p.Added, p.AddedCount)
	}
}

func (o outcome) section(title string) section {
	s := section{title: title}
	if o.Error != nil {
		s.add("-", "unknown (%s): %s", o.Error.Code, o.Error.Message)
		return s
	}
	s.addCounts(o.Predicates)
	listed := 0
	for _, p := range o.Predicates {
		listed += p.AddedCount + p.RemovedCount
	}
	if listed < o.AddedCount+o.RemovedCount {
		s.add(" ", "… %d added and %d removed in all", o.AddedCount, o.RemovedCount)
	}
	clashes := func(mark, what string, list []engine.Clash) {
		for _, clash := range list {
			s.add(mark, "%s %s: %s %s", what, draw.Standing(clash), clash.Kind, sentence.Vector(clash.Members...))
		}
	}
	clashes("-", "closes", o.Clashes.Closed)
	clashes("+", "opens", o.Clashes.Opened)
	if o.Unsatisfiable {
		s.add("-", "it would not be satisfiable")
	}
	if len(s.lines) == 0 {
		s.add(" ", "no change")
	}
	return s
}

func (p *plan) conclusion() string {
	added, removed := p.Rules.AddedCount+p.Expiries.AddedCount, p.Rules.RemovedCount+p.Expiries.RemovedCount
	for _, facts := range p.Facts {
		added, removed = added+facts.AddedCount, removed+facts.RemovedCount
	}
	switch {
	case p.Applied > 0:
		return fmt.Sprintf("Applied: it added %s and removed %d; %s is at revision %d.", counted(added, "premise"), removed, p.Shard, p.Applied)
	case p.Gate.verdict() != nil:
		return "Refused by the gate: nothing is stored."
	case added+removed == 0:
		return "No changes: the source states just this."
	}
	return fmt.Sprintf("Nothing is stored: it would add %s and remove %d.", counted(added, "premise"), removed)
}
