package engine

import (
	"cmp"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/table"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// recorder turns writes into changes to the premises.
type recorder struct {
	dict                *intern.Dictionary
	draft               *premise.Draft
	outcomes            []Outcome
	asserted, retracted []intern.Term // contexts
	tuple               []intern.Term
	context, source     lastName
	like                likeFacts
	// upload has all that the write at hand has stated, if it is replacing a source.
	replacing bool
	upload    map[intern.Term]*table.Draft
	locator   premise.Locator
}

// lastName saves looking up, for each sentence of a load, the same context or source.
type lastName struct {
	name string
	term intern.Term
}

func (l *lastName) number(name string, symbol func(string) intern.Term) intern.Term {
	if name == "" {
		return 0
	}
	if l.name != name || l.term == 0 {
		l.name, l.term = name, symbol(name)
	}
	return l.term
}

func (v *Value) recorder(writes int) *recorder {
	return &recorder{dict: v.dict, draft: v.store.Edit(), outcomes: make([]Outcome, writes)}
}

func (r *recorder) write(w Write, outcome *Outcome) error {
	if w.Replace && w.Source == "" {
		return sentence.Expr{}.Errorf(sentence.Malformed, "replace needs a source, whose premises are to be replaced; name one")
	}
	if err := r.retract(w, outcome); err != nil {
		return err
	}
	admitted := admission{dict: r.dict, write: &w, before: r.draft.Declared()}
	r.replacing, r.upload, r.like = w.Replace, nil, likeFacts{}
	for _, e := range w.Assert {
		if err := r.assert(&w, e, &admitted); err != nil {
			return err
		}
	}
	if w.More != nil || w.Table != nil {
		if err := r.assertStreams(&w, &admitted); err != nil {
			return err
		}
	}
	r.flushLike()
	if w.Replace {
		outcome.Removed += r.removeAllBut(r.dict.Symbol(w.Source), r.upload)
	}
	return admitted.check(r.draft)
}

func (r *recorder) assertStreams(w *Write, admitted *admission) error {
	for e, err := range w.more {
		if err == nil {
			err = r.assert(w, e, admitted)
		}
		if err != nil {
			return err
		}
	}
	for block, err := range w.blocks {
		if err == nil {
			err = r.assertBlock(w, &block, admitted)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) assert(w *Write, e sentence.Expr, admitted *admission) error {
	if r.takeLike(e) {
		admitted.note(e, &r.like.statement)
		return nil
	}
	r.flushLike()
	st, err := form.Admit(e)
	if err != nil {
		return err
	}
	admitted.note(e, &st)
	p := r.locate(*w, &st, true)
	r.asserted = appendContext(r.asserted, p.Context)
	r.state(p)
	r.like = likeFacts{predicate: form.BarePredicate(e, &st), statement: st, premise: p, terms: r.like.terms}
	return nil
}

// assertBlock makes a sentence only of a fact that is not surely like the one before it, or that a set/table must see.
func (r *recorder) assertBlock(w *Write, block *Facts, admitted *admission) error {
	like, width := &r.like, block.Width
	for rest := block.Terms; len(rest) > 0; {
		if err := r.assert(w, block.sentence(rest[:width]), admitted); err != nil {
			return err
		}
		rest = rest[width:]
		if like.predicate == "" || admitted.table != nil {
			continue
		}
		r.flushLike()
		alike := form.LikeTerms(rest) / width * width
		r.stateLike(rest[:alike])
		rest = rest[alike:]
	}
	return nil
}

// likeFacts are those that have followed one of the same predicate and length. They need few checks, and are numbered together.
type likeFacts struct {
	predicate string
	statement form.Statement
	premise   premise.Premise
	terms     []sentence.Expr
	// exact says that they replace stronger premises.
	exact bool
}

// takeLike reports whether a sentence is like the fact before it, and if so keeps it for flushLike.
func (r *recorder) takeLike(e sentence.Expr) bool {
	like := &r.like
	if like.predicate == "" || !form.Like(e, like.predicate, len(like.statement.Fact.Args)) {
		return false
	}
	like.statement.Fact.Args = e.Items()[1:]
	if len(like.terms)+len(like.statement.Fact.Args) > intern.BatchTerms {
		r.flushLike()
	}
	like.terms = append(like.terms, like.statement.Fact.Args...)
	return true
}

func (r *recorder) flushLike() {
	r.stateLike(r.like.terms)
	r.like.terms = r.like.terms[:0]
}

// stateLike takes the arguments of some like facts.
func (r *recorder) stateLike(terms []sentence.Expr) {
	if len(terms) == 0 {
		return
	}
	like := &r.like
	r.tuple = slices.Grow(r.tuple[:0], len(terms))[:len(terms)]
	r.dict.Number(terms, r.tuple)
	width := len(like.statement.Fact.Args)
	if !r.replacing && r.draft.StateAll(like.premise, width, r.tuple, like.exact) {
		return
	}
	for like.premise.Tuple = range slices.Chunk(r.tuple, width) {
		if like.exact {
			r.draft.Set(like.premise)
		} else {
			r.state(like.premise)
		}
	}
}

func (r *recorder) state(p premise.Premise) {
	if !r.replacing {
		r.draft.State(p)
		return
	}
	if r.upload[p.Context] == nil {
		if r.upload == nil {
			r.upload = map[intern.Term]*table.Draft{}
		}
		r.upload[p.Context] = &table.Draft{}
	}
	// The first mention sets the strength exactly; a later one can only raise it.
	r.draft.Respell(p)
	if r.upload[p.Context].Put(p.Relation, p.Tuple, 0) == table.Absent {
		r.draft.Set(p)
	} else {
		r.draft.State(p)
	}
}

func appendContext(contexts []intern.Term, context intern.Term) []intern.Term {
	if n := len(contexts); n > 0 && contexts[n-1] == context || slices.Contains(contexts, context) {
		return contexts
	}
	return append(contexts, context)
}

func (r *recorder) removeAllBut(source intern.Term, kept map[intern.Term]*table.Draft) (removed int) {
	for p := range r.draft.Store().From(source) {
		if rows := kept[p.Context]; rows == nil || rows.Get(p.Relation).Get(p.Tuple) == table.Absent {
			p.Label = table.Absent
			r.draft.Set(p)
			r.retracted = appendContext(r.retracted, p.Context)
			removed++
		}
	}
	return removed
}

// locate numbers a statement of a write. Its tuple is valid until the next call.
func (r *recorder) locate(w Write, st *form.Statement, add bool) premise.Premise {
	symbol := r.dict.FindSymbol
	if add {
		symbol = r.dict.Symbol
	}
	p := premise.Premise{
		Context: r.context.number(w.contextOf(st), symbol), Source: r.source.number(w.Source, symbol), Label: labelOf(w.strengthOf(st)),
	}
	p.Relation, r.tuple = r.locator.Locate(r.dict, st, r.tuple[:0], add)
	p.Tuple = r.tuple
	return p
}

func (w Write) contextOf(st *form.Statement) string {
	if st.Rule == nil && st.Excepts == 0 && !st.Fact.Denied && st.Fact.Predicate.Text() == vocab.GenlCx {
		return Universe
	}
	return cmp.Or(st.Context, w.Context, Universe)
}

func (w Write) strengthOf(st *form.Statement) Class {
	if st.Monotonic {
		return Monotonic
	}
	return w.Strength
}

func labelOf(class Class) table.Label {
	if class == Monotonic {
		return table.Monotonic
	}
	return table.Default
}

func classOf(label table.Label) Class {
	if label < table.Default {
		return Monotonic
	}
	return Default
}

// Plain reports whether s is a plain fact or denial: no rule, ist, except or built-in predicate.
func Plain(s sentence.Expr) bool {
	if s.Head() == vocab.Implies { // checking a rule is slow
		return false
	}
	st, err := form.Sentence(s)
	return err == nil && st.Rule == nil && st.Context == "" && st.Excepts == 0 && !vocab.Builtin(st.Fact.Predicate.Text())
}
