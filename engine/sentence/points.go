package sentence

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/vocab"
)

// HasPoint reports whether e is a whole number that was written like 2.0 where a function wants text. That is a slip:
// 10.4 starts with 1 and not with 1.0. It keeps its point when printed, so that whoever checks the sentence can refuse it.
func (e Expr) HasPoint() bool { return e.pointed }

// dropPoints takes the mark off the numbers of a newly read expression that are meant as numbers.
func (e *Expr) dropPoints(isCall bool) {
	head := e.Head()
	ordersVersions := vocab.IsComparison(head) && slices.ContainsFunc(e.items, func(item Expr) bool { return item.Head() == vocab.Version })
	e.pointed = false
	for i := range e.items {
		item := &e.items[i]
		if wantsText := ordersVersions || isCall && vocab.WantsText(head, i); !wantsText || !item.pointed {
			item.dropPoints(isCall || vocab.IsOperand(head, len(e.items), i))
		}
	}
}
