package engine

import (
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tenet-kb/tenet/engine/internal/intern"
	"github.com/tenet-kb/tenet/engine/internal/model"
	"github.com/tenet-kb/tenet/engine/internal/premise"
)

// DefaultMaxFacts is the size of one reader's model past which a settle is refused, unless Options say otherwise.
const DefaultMaxFacts = 50_000_000

const (
	// keptModels is how many contexts keep their model while nobody reads them. Another is forked again when wanted.
	keptModels = 128
	// pinnedModels is how many one Value keeps for itself, however far the others move on.
	pinnedModels = 16
)

// Options are fixed for a Value and for all that come from it.
type Options struct {
	// MaxFacts bounds the facts in one reader's model, and the answers to one query. 0 means DefaultMaxFacts.
	MaxFacts int
	// MaxBytes bounds the memory of one reader's model, with its premises and terms, and of what a call adds to it.
	// 0 means three fifths of GOMEMLIMIT, if that is set. A negative number means no bound.
	MaxBytes int64
}

func (o Options) maxFacts() int {
	if o.MaxFacts <= 0 {
		return DefaultMaxFacts
	}
	return o.MaxFacts
}

// Value is a knowledge base: its premises, and what its readers believe.
// It is immutable and safe for concurrent use. Every refusal holds a *sentence.Error.
type Value struct {
	*state
	binding binding
}

// state is a Value apart from the limits on its calls.
type state struct {
	*family
	store *premise.Store
	// asserted and retracted are the contexts of the writes that made it.
	asserted, retracted []intern.Term
	serial              uint64       // greater than that of each value that it comes from
	continued           *atomic.Bool // some value has been made from it

	mu      sync.Mutex
	base    *premise.Store // the premises before those writes, until Settle has accepted them
	work    Work
	readers []*settled // most recently made last
}

// family is what all the values of one dictionary share.
type family struct {
	options  Options
	dict     *intern.Dictionary
	universe intern.Term
	// latest has the model of each context that was settled last, for whichever value. A settle costs
	// the difference between two sets of premises, in either direction, so any of them is a fair start.
	latest *lru.Cache[intern.Term, *model.Model]
	// largest is the most rows that a model has held, and so a bound on the terms that only models use.
	largest atomic.Int64
	shelves *lru.Cache[shelfKey, *sortedShelf]
	serials atomic.Uint64
	dear    *lru.Cache[intern.Term, *dearness]
}

// New returns a knowledge base with no premises.
func New(options Options) *Value { return emptyValue(intern.NewDictionary(), options) }

func emptyValue(dict *intern.Dictionary, options Options) *Value {
	latest, _ := lru.New[intern.Term, *model.Model](keptModels) // fails only for a size below 1
	dear, _ := lru.New[intern.Term, *dearness](keptModels)
	shelves, _ := lru.New[shelfKey, *sortedShelf](keptShelves)
	f := &family{shelves: shelves, options: options, dict: dict, universe: dict.Symbol(Universe), latest: latest, dear: dear}
	return f.value(&premise.Store{Dict: dict})
}

func (f *family) value(store *premise.Store) *Value {
	return &Value{
		state:   &state{family: f, store: store, serial: f.serials.Add(1), continued: new(atomic.Bool)},
		binding: binding{}.withMemory(f.options.MaxBytes),
	}
}

// successor returns the value of other premises, which will settle from v's own models.
func (v *Value) successor(store *premise.Store) *Value {
	next := v.value(store)
	v.continued.Store(true)
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range v.readers {
		if s.ready.Load() {
			inherited := &settled{context: s.context}
			inherited.start.Store(s.start.Load())
			next.readers = append(next.readers, inherited)
		}
	}
	return next
}

// Size counts premises.
func (v *Value) Size() int { return v.store.Size }

// Work is what the Apply that made v did.
func (v *Value) Work() Work {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.work
}

// Reader returns what a context believes; "" is Universe. It settles the context if need be,
// which costs what has changed since it was last read, and fails if that passes a limit.
func (v *Value) Reader(context string) (*Reader, error) {
	s, err := v.settleFor(v.context(context), forReading)
	if err != nil {
		return nil, err
	}
	return &Reader{model: s.start.Load(), binding: v.binding}, nil
}

// ReaderAfter is Reader for a caller that follows a context from value to value, and keeps its last reader itself.
// It settles from previous, which may be nil, and takes no place among the models that are kept for others.
func (v *Value) ReaderAfter(context string, previous *Reader) (*Reader, error) {
	name := v.context(context)
	if name == v.universe || v.latest.Contains(name) {
		return v.Reader(context)
	}
	s := &settled{context: name, private: true}
	if previous != nil && previous.model.Dict == v.dict {
		s.start.Store(previous.model)
	}
	if err := v.attempt(s, &settleRun{done: make(chan struct{})}, forReading); err != nil {
		return nil, err
	}
	return &Reader{model: s.start.Load(), binding: v.binding}, nil
}

// context numbers a context. One that nothing names believes what Universe does.
func (v *Value) context(name string) intern.Term {
	if term := v.dict.FindSymbol(name); term != 0 && name != "" {
		return term
	}
	return v.universe
}

func (f *family) noteSize(rows int) {
	for largest := f.largest.Load(); int64(rows) > largest && !f.largest.CompareAndSwap(largest, int64(rows)); {
		largest = f.largest.Load()
	}
}

// Compact returns v itself, at once, unless most of the terms that it has ever met are no longer in use.
// Then it returns an equal value without them. Edits, Changes and Advance work across
// a compaction, but at the cost of the whole value.
func (v *Value) Compact() *Value {
	if !v.wasteful(v.store.Words) {
		return v
	}
	return v.Rebuild()
}

// Rebuild is Compact, however few terms are out of use.
func (v *Value) Rebuild() *Value {
	compact, err := New(v.options).Replay(v.Edits(nil))
	if err != nil {
		return v
	}
	compact.inheritDearness(v)
	return compact
}

// wasteful keeps the dead terms within a multiple of the cost of dropping them, so that cost is spread thin.
func (f *family) wasteful(liveWords int) bool {
	const slack = 1 << 16
	return f.dict.Entries() > 2*(liveWords+int(f.largest.Load()))+slack
}

func (w *Work) add(done model.Work) {
	w.Edits += done.Edits
	w.Region += done.Region
	w.Derived += done.Derived
	w.Defeats += done.Defeats
	w.Rounds += done.Rounds
	w.Steps += done.Steps
}
