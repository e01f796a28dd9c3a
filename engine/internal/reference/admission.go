package reference

import (
	"slices"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Refusal says why the write that asserted these sentences in a context, and so left p, is refused. It is "" if it is not.
// It knows nothing of names and tables.
func (p Premises) Refusal(asserted []sentence.Expr, context string) sentence.Code {
	for _, e := range asserted {
		if _, s, _ := place(e, context, ""); s.Rule != nil && s.Rule.Slip != nil {
			return s.Rule.Slip.Code
		}
	}
	if !p.Stratified() {
		return sentence.NotStratified
	}
	for _, e := range asserted {
		_, s, _ := place(e, context, "")
		for _, other := range p.stated {
			if (readsBackward(s, other) || readsBackward(other, s)) &&
				(slices.Contains(p.Sees(s.Context), other.Context) || slices.Contains(p.Sees(other.Context), s.Context)) {
				return sentence.Malformed
			}
		}
	}
	return ""
}

func readsBackward(reader, backward form.Statement) bool {
	if reader.Rule == nil || backward.Rule == nil || reader.Excepts+backward.Excepts > 0 ||
		backward.Rule.Mode != form.Backward || reader.Rule.Mode == form.Backward || reader.Rule.Mode == form.Inert {
		return false
	}
	var reads func(g form.Goal) bool
	reads = func(g form.Goal) bool {
		return slices.ContainsFunc(g.Goals, reads) || g.Kind == form.Match && slices.ContainsFunc(backward.Rule.Heads, func(head form.Literal) bool {
			return nodeOf(head) == nodeOf(g.Literal) && len(head.Args) == len(g.Literal.Args)
		})
	}
	return reads(reader.Rule.Body)
}
