package composite

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// Boundary is the set of predicates that leaves share. Only States made from the same Boundary can be joined.
type Boundary struct {
	predicates engine.Boundary
	index      *nameIndex
	// topics are by the printed name of each predicate.
	topics map[string]topic
}

// NewBoundary returns the boundary of these predicates.
func NewBoundary(predicates ...string) (*Boundary, error) {
	b, err := engine.NewBoundary(predicates...)
	if err != nil {
		return nil, err
	}
	topics := map[string]topic{}
	for t, name := range b.Predicates() {
		topics[sentence.Symbol(name).String()] = t
	}
	return &Boundary{b, &nameIndex{mentions: map[string]*mention{}}, topics}, nil
}

// Predicates lists the boundary's predicates, sorted.
func (b *Boundary) Predicates() []string { return b.predicates.Predicates() }

// Name returns the canonical form of a boundary literal, and refuses any other as not-on-boundary.
func (b *Boundary) Name(literal sentence.Expr) (sentence.Expr, error) {
	return b.predicates.Name(literal)
}

// nameIndex says which prepared programs mention each name. It is written when a program is
// prepared, so a join merges no index and a name finds its few leaves among thousands.
type nameIndex struct {
	sync.RWMutex
	mentions    map[string]*mention
	lastProgram programID
}

type programID uint64

// mention is a boundary name and the places where programs use it.
type mention struct {
	literal sentence.Expr
	text    string
	plain   bool
	sites   []site // in order of program
	vacant  int    // sites whose program has been collected
}

type site struct {
	program  programID
	variable variable
}

func (m *mention) siteOf(id programID) (int, bool) {
	return slices.BinarySearchFunc(m.sites, id, func(s site, id programID) int { return cmp.Compare(s.program, id) })
}

// register enters the names of p's first variables, for as long as p is in use.
func (x *nameIndex) register(p *program, names []name) {
	x.Lock()
	defer x.Unlock()
	x.lastProgram++
	p.id = x.lastProgram
	p.mentions = make([]*mention, len(names))
	for v, n := range names {
		m := x.mentions[n.text]
		if m == nil {
			m = &mention{literal: n.literal, text: n.text, plain: n.plain}
			x.mentions[n.text] = m
		}
		m.sites = append(m.sites, site{p.id, variable(v)}) //nolint:gosec // Below MaxLiterals.
		p.mentions[v] = m
	}
	id := p.id
	runtime.AddCleanup(p, func(mentions []*mention) { x.forget(id, mentions) }, p.mentions)
}

func (x *nameIndex) forget(id programID, mentions []*mention) {
	x.Lock()
	defer x.Unlock()
	for _, m := range mentions {
		i, _ := m.siteOf(id)
		m.sites[i].variable = absent
		// Closing up only when half are vacant keeps a name that every program mentions linear.
		if m.vacant++; 2*m.vacant >= len(m.sites) {
			m.sites, m.vacant = slices.DeleteFunc(m.sites, func(s site) bool { return s.variable == absent }), 0
		}
		if len(m.sites) == 0 {
			delete(x.mentions, m.text)
		}
	}
}

// name is a boundary literal in canonical form.
type name struct {
	literal sentence.Expr
	text    string
	// plain names are positive and declare nothing, so no set of them can clash or derive more by itself.
	plain bool
}

func (b *Boundary) canonical(literal sentence.Expr) (name, error) {
	literal, err := b.predicates.Name(literal)
	if err != nil {
		return name{}, err
	}
	return name{literal, literal.String(), literal.Head() != "not" && engine.Plain(literal)}, nil
}

// lookup is canonical, but spares a name that some program mentions from being checked again.
func (b *Boundary) lookup(literal sentence.Expr) (name, error) {
	var buffer [128]byte
	text := literal.Append(buffer[:0])
	b.index.RLock()
	m := b.index.mentions[string(text)]
	b.index.RUnlock()
	if m != nil {
		return name{m.literal, m.text, m.plain}, nil
	}
	return b.canonical(literal)
}

func (x *nameIndex) find(text string) *mention {
	x.RLock()
	defer x.RUnlock()
	return x.mentions[text]
}
