package composite

import (
	"maps"
	"slices"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// MaxListedDoubts is how many of its own doubts each leaf lists.
const MaxListedDoubts = engine.MaxChangedDoubts

// Signs are what a leaf says of its doubts. They never change, and are the same pointer for as long as they hold.
type Signs struct {
	Usage *engine.Usage `json:"usage"`
	// Doubts are the first of those of its own rules, and Count is how many there are.
	Doubts []engine.Violation `json:"doubts,omitempty"`
	Count  int                `json:"count,omitempty"`
}

var noSigns = &Signs{Usage: &engine.Usage{}}

// signsAfter returns those of l, which was made from an earlier leaf.
func (l *Local) signsAfter(earlier *Local) *Signs {
	was, count := earlier.signs, l.reader.DoubtCount()
	if was != nil && was.Usage == l.leaf.Usage() && was.Count == count {
		if opened, closed := l.reader.DoubtChanges(earlier.reader, 1); len(opened)+len(closed) == 0 {
			return was
		}
	}
	now := &Signs{Usage: l.leaf.Usage(), Count: count}
	if count > 0 {
		now.Doubts = l.reader.Doubts(MaxListedDoubts)
	}
	return now
}

// between lists the doubts that other leaves raise about one, each with the literals that it may be missing.
func (j *Judgement) between(l seat) (taints []engine.Taint) {
	raise := func(literal sentence.Expr, by engine.Readers, doubt engine.Violation) {
		doubt.Shard = l.leaf.Place()
		taints = append(taints, engine.Taint{Literal: literal, UnseenBy: by, Doubt: doubt})
	}
	for _, guard := range l.signs.Usage.Unfed {
		if supplier, supplied := j.suppliers[guard.Predicate]; supplied {
			raise(guard.Pattern, engine.Guards, guard.OffBoundary(supplier))
		}
	}
	for _, other := range j.seats {
		for _, table := range other.signs.Usage.Tables {
			for _, goal := range l.signs.Usage.Constants {
				if doubt, misfits := goal.Misfit(table, other.leaf.Place()); misfits && other.leaf.Key() != l.leaf.Key() {
					raise(goal.Pattern, engine.ForwardRules, doubt)
				}
			}
		}
		for _, head := range other.signs.Usage.Backward {
			at, read := slices.BinarySearchFunc(l.signs.Usage.Read, head.Pattern, comparePattern)
			if read && other.leaf.Key() != l.leaf.Key() {
				raise(head.Pattern, engine.ForwardRules, l.signs.Usage.Read[at].Backward(head, other.leaf.Place()))
			}
		}
	}
	return taints
}

func comparePattern(m engine.Mention, pattern sentence.Expr) int {
	return sentence.Compare(m.Pattern, pattern)
}

// findSuppliers names the first leaf that has each predicate which is neither on the boundary nor meant to be private.
func (j *Judgement) findSuppliers() map[string]string {
	suppliers := map[string]string{}
	for _, l := range slices.Backward(j.seats) {
		for _, predicate := range l.signs.Usage.Supplied {
			suppliers[predicate] = l.leaf.Place()
		}
	}
	for _, predicate := range j.Private {
		delete(suppliers, predicate)
	}
	return suppliers
}

// Surroundings are those of a read of the boundary. Their doubts are those that lie between
// leaves, and up to MaxListedDoubts of each leaf's own. It asks no leaf.
func (j *Judgement) Surroundings() engine.Surroundings {
	around := engine.Surroundings{Pervasive: j.Pervasive, Unseen: j.suppliers}
	for at, l := range j.seats {
		around.Doubts = append(around.Doubts, j.raisedAbout(at)...)
		for _, doubt := range l.signs.Doubts {
			doubt.Shard = l.leaf.Place()
			around.Doubts = append(around.Doubts, doubt)
		}
		around.Unlisted += l.signs.Count - len(l.signs.Doubts)
	}
	return around
}

func (j *Judgement) raisedAbout(at int) (doubts []engine.Violation) {
	for _, taint := range j.raised[at] {
		doubts = append(doubts, taint.Doubt)
	}
	return doubts
}

// around gives the surroundings of a read inside a seat.
func (j *Judgement) around(at int) engine.Surroundings {
	unseen := maps.Clone(j.suppliers)
	for _, predicate := range j.seats[at].signs.Usage.Supplied {
		delete(unseen, predicate)
	}
	return engine.Surroundings{Doubts: j.raisedAbout(at), Pervasive: j.Pervasive, Unseen: unseen}
}

// Between lists the pervasive doubts, and those that lie between leaves.
func (j *Judgement) Between() []engine.Violation {
	doubts := slices.Clone(j.Pervasive)
	for at := range j.seats {
		doubts = append(doubts, j.raisedAbout(at)...)
	}
	return doubts
}
