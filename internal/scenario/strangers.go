package scenario

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/nearest"
)

// remember notes every symbol in a form, since a generator can make a predicate of any term.
func (r *runner) remember(form sentence.Expr) {
	if form.Kind() == sentence.KindSymbol {
		r.symbols[form.Text()] = true
	}
	for _, item := range form.Items() {
		r.remember(item)
	}
}

// warnOfStrangers finds expectations about a predicate that nothing else in the file mentions.
// A misspelt one is never believed, so an expectation that it is not would pass for ever.
func (r *runner) warnOfStrangers(forms []sentence.Expr) {
	known := slices.Sorted(maps.Keys(r.symbols))
	warned := map[string]bool{}
	for _, form := range forms {
		head := form.Head()
		if head != "expect/believed" && head != "expect/unbelieved" && head != "expect/answers" || len(form.Items()) < 2 {
			continue
		}
		for _, name := range engine.PredicatesOf(form.Items()[1]) {
			if r.symbols[name] || warned[name] {
				continue
			}
			warned[name] = true
			message := fmt.Sprintf("the predicate %s appears nowhere else in this file", sentence.Symbol(name))
			if near := nearest.Name(name, known); near != "" {
				message += fmt.Sprintf(": did you mean %s?", sentence.Symbol(near))
			}
			r.result.Warnings = append(r.result.Warnings, findingAt(form, message))
		}
	}
}
