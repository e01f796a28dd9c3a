package intern

import (
	"sync"

	"github.com/tenet-kb/tenet/engine/internal/form"
	"github.com/tenet-kb/tenet/engine/internal/vocab"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Dictionary holds all the numberings of one knowledge base.
type Dictionary struct {
	Terms
	Relations
	Common

	mu        sync.RWMutex
	spellings []*form.Rule
	byKey     map[string]uint32
	byText    map[string]uint32
}

// Common are the relations that nearly every settle reads.
type Common struct {
	Genl, GenlPath, GenlCx, Members, InForce, Representatives, Links, Witnesses Relation
}

// NewDictionary returns a dictionary of the built-in relations alone.
func NewDictionary() *Dictionary {
	d := &Dictionary{byKey: map[string]uint32{}, byText: map[string]uint32{}}
	genl := Shape{Predicate: d.Symbol(vocab.Genl), Width: 2}
	d.Genl, d.GenlPath = d.Relation(genl), d.Relation(genl.As(Path))
	d.GenlCx = d.Relation(Shape{Predicate: d.Symbol(vocab.GenlCx), Width: 2})
	d.Members = d.Relation(Shape{Kind: Member, Width: 2})
	d.InForce = d.Relation(Shape{Kind: Rules, Width: 1})
	d.Representatives = d.Relation(Shape{Kind: Represent, Width: 1})
	d.Links = d.Relation(Shape{Kind: Link, Width: 3})
	d.Witnesses = d.Relation(Shape{Kind: Witness, Width: 4})
	return d
}

// Named returns the fact relation of a predicate at one length, or 0.
func (d *Dictionary) Named(predicate string, width int) Relation {
	if term := d.FindSymbol(predicate); term != 0 {
		return d.Lookup(Shape{Predicate: term, Width: width})
	}
	return 0
}

// Twin returns the relation of another kind about the same tuples, or 0.
func (d *Dictionary) Twin(relation Relation, kind Kind) Relation {
	return d.Lookup(d.Shape(relation).As(kind))
}

// Sentence spells a row of a relation that is about one predicate's tuples.
func (d *Dictionary) Sentence(relation Relation, tuple []Term) sentence.Expr {
	shape := d.Shape(relation)
	return d.Literal(shape.Predicate, shape.Denied, tuple)
}

// Rule numbers a rule: first as a sentence, whatever its spelling, then as it is spelled.
func (d *Dictionary) Rule(rule *form.Rule) (identity, spelling uint32) {
	text := rule.Written.String()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byText[text] == 0 {
		d.spellings = append(d.spellings, rule)
		d.byText[text] = uint32(len(d.spellings))
	}
	if d.byKey[rule.Key] == 0 {
		d.byKey[rule.Key] = d.byText[text]
	}
	return d.byKey[rule.Key], d.byText[text]
}

// FindRule returns the identity of the rule with that key, or 0.
func (d *Dictionary) FindRule(key string) uint32 {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.byKey[key]
}

// Spelled returns a rule by its spelling. An identity is also a spelling.
func (d *Dictionary) Spelled(spelling uint32) *form.Rule {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.spellings[spelling-1]
}

// Entries counts the terms and spellings.
func (d *Dictionary) Entries() int {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.Len() + len(d.spellings)
}
