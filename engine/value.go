package engine

import (
	"slices"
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
}

func (o Options) maxFacts() int {
	if o.MaxFacts <= 0 {
		return DefaultMaxFacts
	}
	return o.MaxFacts
}

// Value is a knowledge base: its premises, and what its readers believe.
// It is immutable and safe for concurrent use. Every refusal is a *sentence.Error.
type Value struct {
	*family
	store *premise.Store
	// asserted and retracted are the contexts of the writes that made it.
	asserted, retracted []intern.Term

	mu      sync.Mutex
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
}

// settled is one context's model in one value, made on first use.
type settled struct {
	context intern.Term
	once    sync.Once
	start   atomic.Pointer[model.Model] // the parent value's, until once is done; then its own
	ready   atomic.Bool
	work    model.Work
	err     error
}

// New returns a knowledge base with no premises.
func New(options Options) *Value { return emptyValue(intern.NewDictionary(), options) }

func emptyValue(dict *intern.Dictionary, options Options) *Value {
	latest, _ := lru.New[intern.Term, *model.Model](keptModels) // fails only for a size below 1
	return &Value{
		family: &family{options: options, dict: dict, universe: dict.Symbol(Universe), latest: latest},
		store:  &premise.Store{Dict: dict},
	}
}

// successor returns the value of other premises, which will settle from v's own models.
func (v *Value) successor(store *premise.Store) *Value {
	next := &Value{family: v.family, store: store}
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
	s := v.settle(v.context(context))
	if s.err != nil {
		return nil, s.err
	}
	return &Reader{model: s.start.Load()}, nil
}

// context numbers a context. One that nothing names believes what Universe does.
func (v *Value) context(name string) intern.Term {
	if term := v.dict.FindSymbol(name); term != 0 && name != "" {
		return term
	}
	return v.universe
}

func (v *Value) settle(context intern.Term) *settled {
	s := v.slot(context)
	s.once.Do(func() {
		var m *model.Model
		seen := v.store.Seen(context)
		if m, s.work, s.err = v.startFor(s, seen).Settle(seen, nil); s.err == nil {
			s.start.Store(m)
			s.ready.Store(true)
			v.latest.Add(context, m)
			v.noteSize(m.Rows)
		}
	})
	return s
}

func (f *family) noteSize(rows int) {
	for largest := f.largest.Load(); int64(rows) > largest && !f.largest.CompareAndSwap(largest, int64(rows)); {
		largest = f.largest.Load()
	}
}

func (v *Value) slot(context intern.Term) *settled {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := slices.IndexFunc(v.readers, func(s *settled) bool { return s.context == context }); i >= 0 {
		return v.readers[i]
	}
	if len(v.readers) == pinnedModels {
		v.readers = slices.Delete(v.readers, 0, 1)
	}
	s := &settled{context: context}
	v.readers = append(v.readers, s)
	return s
}

// startFor returns the nearest model: the context's own, or else that of the fullest context that it sees.
func (v *Value) startFor(s *settled, seen []premise.Context) *model.Model {
	if m := s.start.Load(); m != nil {
		return m
	}
	if m, kept := v.latest.Get(s.context); kept {
		return m
	}
	if s.context != v.universe {
		parent := v.universe
		most := 0
		for _, above := range seen {
			if m, kept := v.latest.Peek(above.Name); kept && len(m.Seen) > most && len(m.Seen) < len(seen) && !v.store.Sees(above.Name)[s.context] {
				parent, most = above.Name, len(m.Seen)
			}
		}
		if above := v.settle(parent); above.err == nil {
			return above.start.Load()
		}
	}
	return model.Empty(v.dict, v.options.maxFacts())
}

// Compact returns v itself, at once, unless most of the terms that it has ever met are no longer in use.
// Then it returns an equal value without them. Edits, Changes and Advance work across
// a compaction, but at the cost of the whole value.
func (v *Value) Compact() *Value {
	if !v.wasteful(v.store.Words) {
		return v
	}
	compact, err := New(v.options).Replay(v.Edits(nil))
	if err != nil {
		return v
	}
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
