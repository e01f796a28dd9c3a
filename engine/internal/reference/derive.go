package reference

import "github.com/tenet-kb/tenet/engine/sentence"

// derive applies each deriving declaration once.
func (w *world) derive() {
	for _, d := range w.holds.declared("transitive") {
		pairs := w.pairs(node{predicate: d.name(0)})
		for _, a := range pairs {
			for _, b := range pairs {
				if a[1].Equal(b[0]) {
					w.support(positive(d.name(0), a[0], b[1]))
				}
			}
		}
	}
	for _, d := range w.holds.declared("symmetric", "inverse") {
		p, q := d.name(0), d.name(len(d.args)-1)
		w.turn(p, q)
		w.turn(q, p)
	}
	for _, d := range w.holds.declared("covering", "separating", "partition") {
		for _, part := range d.args[1:] {
			w.support(positive("genl", part, d.args[0]))
		}
	}
	for _, d := range w.holds.declared("injection", "surjection", "bijection") {
		w.support(positive("functional", d.args[0]))
		if d.predicate != "surjection" {
			w.support(positive("functionalInArg", d.args[0], sentence.Int(1)))
		}
	}
	for _, d := range w.holds.declared("siblingDisjointException") {
		w.support(positive("orthogonal", d.args...))
	}
	for _, d := range w.holds.declared("arg", "genlArg", "interArg") {
		for _, a := range w.holds.byNode[node{predicate: d.name(0)}] {
			w.typeArgument(d, a)
		}
	}
}

func (w *world) pairs(n node) []tuple {
	var all []tuple
	for _, a := range w.holds.byNode[n] {
		if len(a.args) == 2 {
			all = append(all, a.args)
		}
	}
	return all
}

func (w *world) turn(from, to string) {
	for _, denied := range []bool{false, true} {
		for _, pair := range w.pairs(node{from, denied}) {
			w.support(node{to, denied}.of(pair[1], pair[0]))
		}
	}
}

func (w *world) typeArgument(d, a atom) {
	symbolAt := func(position int) (sentence.Expr, bool) {
		if position > len(a.args) {
			return sentence.Expr{}, false
		}
		return a.args[position-1], isSymbol(a.args[position-1])
	}
	switch x, ok := symbolAt(d.number(1)); {
	case !ok:
	case d.predicate == "arg":
		w.support(positive(d.name(2), x))
	case d.predicate == "genlArg":
		w.support(positive("genl", x, d.args[2]))
	case w.holds.has(positive(d.name(2), x)):
		if y, ok := symbolAt(d.number(3)); ok {
			w.support(positive(d.name(4), y))
		}
	}
}
