package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/expr"
	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/graph"
	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/premise"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/nearest"
)

// maxWarnings bounds one list of them, and so the searches for near names.
const maxWarnings = 50

// Predicates lists, in order, how the premises of all contexts use each predicate.
func (v *Value) Predicates() []PredicateUse {
	stated := map[intern.Relation]int{}
	for _, tables := range v.store.Contexts() {
		for relation, rows := range tables.All() {
			stated[relation] += rows.Len()
		}
	}
	var uses []PredicateUse
	var last intern.Relation
	for use := range v.store.Uses() {
		if use.Relation == 0 {
			continue
		}
		if shape := v.dict.Shape(use.Relation); use.Relation != last {
			last = use.Relation
			uses = append(uses, PredicateUse{
				Name: v.dict.Text(use.Predicate), Length: shape.Width, Denied: shape.Denied,
				Concluded: v.used(use.Predicate, premise.Declared) || v.generated(use.Predicate),
			})
		}
		switch u := &uses[len(uses)-1]; use.Role {
		case premise.Stated:
			u.Stated = stated[use.Relation]
		case premise.Read:
			u.Read = true
		case premise.Concluded:
			u.Concluded = true
		}
	}
	slices.SortStableFunc(uses, func(a, b PredicateUse) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Length, b.Length), cmp.Compare(fmt.Sprint(a.Denied), fmt.Sprint(b.Denied)))
	})
	return uses
}

func (v *Value) used(predicate intern.Term, roles ...premise.Role) bool {
	for use := range v.store.Uses(predicate) {
		if slices.Contains(roles, use.Role) {
			return true
		}
	}
	return false
}

// generated reports whether a generator with a variable for its head's predicate could have concluded this one.
func (v *Value) generated(predicate intern.Term) bool {
	return v.used(0, premise.Concluded) && v.hasFacts(v.universe, predicate)
}

// hasFacts reports whether a context has, or has had, facts of a predicate or of one below it.
func (v *Value) hasFacts(context, predicate intern.Term) bool {
	s, err := v.settleFor(context, forReading)
	if err != nil {
		return false
	}
	m := s.start.Load()
	vocabulary := m.Vocabulary(&v.dict.Terms)
	return slices.ContainsFunc(vocabulary.Taxonomy().Below(vocabulary.Predicate(predicate)), func(p intern.Term) bool {
		return slices.ContainsFunc(v.dict.FactsOf(p), func(relation intern.Relation) bool { return m.Tables.Get(relation) != nil })
	})
}

// Warnings names likely slips in these facts, rules or queries, as read in a context.
// For a write, ask the value that the write made.
func (v *Value) Warnings(context string, sentences ...sentence.Expr) []Warning {
	w := v.warner(context)
	w.seen = map[checked]bool{}
	w.checkContext(context)
	for _, e := range sentences {
		e, until, _ := form.Until(e)
		if st, err := form.Sentence(e); err == nil && st.Rule != nil {
			w.checkContext(st.Context)
			eachLiteral(st.Rule, func(l *form.Literal, head bool) { w.check(l, !head) })
		} else if err == nil {
			w.checkContext(st.Context)
			// A stated fact is known by now unless its time has passed, so any other that is not must be a query.
			w.check(&st.Fact, st.Excepts == 0 && until.IsZero())
		} else if query, err := form.Ask(e); err == nil {
			graph.Literals(&query.Body, false, func(l *form.Literal, _ bool) { w.check(l, true) })
		}
	}
	return w.warnings
}

func (v *Value) warner(context string) warner {
	return warner{Value: v, context: v.context(context), declared: v.store.Declared()}
}

type warner struct {
	*Value
	context  intern.Term
	declared premise.Tables
	table    *form.Rule       // the declaration that was wanted last
	seen     map[checked]bool // nil where only one literal is checked
	warnings []Warning
}

// checked is a predicate at one length, or with length -1 a context.
type checked struct {
	name   string
	length int
	read   bool
}

func (w *warner) first(c checked) bool {
	if w.seen[c] || len(w.warnings) >= maxWarnings {
		return false
	}
	if w.seen != nil {
		w.seen[c] = true
	}
	return true
}

func (w *warner) warn(kind, name, near, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if near != "" {
		message += nearest.Hint(sentence.Symbol(near).String())
	}
	if warning := (Warning{Kind: kind, Name: name, Nearest: near, Message: message}); !slices.Contains(w.warnings, warning) {
		w.warnings = append(w.warnings, warning)
	}
}

func (v *Value) knowsContext(name string) bool {
	return name == "" || name == Universe || v.store.Knows(v.dict.FindSymbol(name))
}

func (w *warner) checkContext(name string) {
	if w.knowsContext(name) || !w.first(checked{name: name, length: -1}) {
		return
	}
	w.warn("unknown-context", name, nearest.Name(name, w.Contexts()),
		"nothing is stated in the context %s and no genlCx names it, so it believes only what %s does", sentence.Symbol(name), Universe)
}

func (w *warner) check(l *form.Literal, read bool) {
	name := l.Predicate.Text()
	if l.Predicate.Kind() == sentence.KindVariable {
		return
	}
	if w.declared.Any() && !w.checkFit(l) || !w.first(checked{name, len(l.Args), read}) || vocab.Builtin(name) {
		return
	}
	predicate := w.dict.FindSymbol(name)
	if read && (predicate == 0 || !w.used(predicate, premise.Stated, premise.Concluded, premise.Declared) && !w.hasFacts(w.context, predicate)) {
		message := "%s is read, but nothing states or concludes it"
		if expr.IsFunction(name) {
			message += "; to call the function of that name, write (test (%[1]s …)) or (evaluate ?r (%[1]s …))"
		}
		w.warn("unknown-predicate", name, nearest.Name(name, w.supplied()), message, l.Predicate)
		return
	}
	for use := range w.store.Uses(predicate) {
		if predicate == 0 || use.Relation == 0 {
			continue
		}
		if length := w.dict.Shape(use.Relation).Width; length != len(l.Args) && !w.variesInLength(predicate) {
			w.warn("two-lengths", name, "", "%s is used with %d and with %d terms, and one never matches the other; make them agree, or declare (variable_arity %s)",
				l.Predicate, min(length, len(l.Args)), max(length, len(l.Args)), l.Predicate)
			return
		}
	}
}

// checkFit is for queries, since a write that does not fit its table is refused.
func (w *warner) checkFit(l *form.Literal) bool {
	name := l.Predicate.Text()
	if w.table == nil || w.table.Table.Predicate != name {
		w.table = tableOf(w.dict, w.declared, name)
	}
	if w.table == nil {
		return true
	}
	why := w.table.Table.Misfit(l.Args)
	if why != "" && len(w.warnings) < maxWarnings {
		w.warn("misfit", name, "", "%s matches no fact that fits the set/table of %s, since %s", l.Written().Brief(), l.Predicate.Brief(), why)
	}
	return why == ""
}

func (w *warner) variesInLength(predicate intern.Term) bool {
	s, err := w.settleFor(w.context, forReading)
	if err != nil {
		return false
	}
	for range s.start.Load().Tables.Get(w.dict.Named(vocab.VariableArity, 1)).Prefixed(predicate) {
		return true
	}
	return false
}

func (w *warner) supplied() []string {
	var names []string
	for use := range w.store.Uses() {
		if use.Role != premise.Read && use.Predicate != 0 {
			names = append(names, w.dict.Text(use.Predicate))
		}
	}
	return slices.Compact(names)
}
