package partition

import (
	"cmp"
	"iter"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Edits are changes to premises, in order, as they travel.
type Edits struct {
	Runs []Run `json:"runs,omitempty"`
	Len  int   `json:"len,omitempty"`

	text *strings.Builder
}

// Run is sentences that are edited alike.
type Run struct {
	Context  string       `json:"context,omitempty"`
	Source   string       `json:"source,omitempty"`
	Strength engine.Class `json:"strength,omitempty"`
	Removed  bool         `json:"removed,omitempty"`
	Text     string       `json:"text"`
}

// Add puts an edit at the end.
func (e *Edits) Add(p engine.Premise, removed bool) {
	run, last := Run{Context: p.Context, Source: p.Source, Strength: p.Strength, Removed: removed}, len(e.Runs)-1
	if last >= 0 {
		run.Text = e.Runs[last].Text
	}
	if e.text == nil || run != e.Runs[last] {
		e.Runs, e.text = append(e.Runs, run), new(strings.Builder)
	}
	e.text.WriteString(p.Sentence.String())
	e.text.WriteByte('\n')
	e.Runs[len(e.Runs)-1].Text = e.text.String()
	e.Len++
}

// All yields the edits. If one cannot be read it stops, and sets unread.
func (e *Edits) All(unread *error) iter.Seq[engine.Edit] {
	return func(yield func(engine.Edit) bool) {
		for _, run := range e.Runs {
			for line := range strings.Lines(run.Text) {
				s, err := sentence.Parse(strings.Clone(line)) // A rule that is kept would keep the whole run.
				if err != nil {
					*unread = err
					return
				}
				if !yield(engine.Edit{Premise: engine.Premise{Sentence: s, Context: run.Context, Source: run.Source, Strength: run.Strength}, Removed: run.Removed}) {
					return
				}
			}
		}
	}
}

// Replay makes the edits to a value.
func (e *Edits) Replay(value *engine.Value) (*engine.Value, error) {
	if e.Len == 0 {
		return value, nil
	}
	var unread error
	next, err := value.Replay(e.All(&unread))
	return next, cmp.Or(unread, err)
}
