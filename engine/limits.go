package engine

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/tenet-kb/tenet/engine/internal/meter"
	"github.com/tenet-kb/tenet/engine/internal/model"
)

const (
	// DefaultPatience is how long a call may work with too little to show for it, unless Limits say otherwise.
	DefaultPatience = 4 * time.Second
	// Forever is the Patience of work that was accepted once already, and must not be refused for its time.
	Forever time.Duration = math.MaxInt64
)

// Limits bound the calls on a Value, Reader or Leaf. The zero Limits are the defaults, which hold where Within is not used.
// Work that passes one is refused with the code limit, and changes nothing.
type Limits struct {
	// Budget is the longest that the calls may take together, counted from Within. 0 leaves fruitful work bounded by memory alone.
	Budget time.Duration
	// Patience is how long one call may work with too little to show for it, as a cross product does.
	// 0 means Budget or, if there is none, DefaultPatience.
	Patience time.Duration
	// Memory takes the place of Options.MaxBytes.
	Memory int64
}

// binding is what Within gave. The zero binding is the defaults.
type binding struct {
	ctx      context.Context
	limits   Limits
	deadline time.Time
}

func bind(ctx context.Context, limits Limits) binding {
	b := binding{ctx: ctx, limits: limits}
	if limits.Budget > 0 {
		b.deadline = time.Now().Add(limits.Budget)
	}
	return b
}

func (b binding) context() context.Context {
	if b.ctx == nil {
		return context.Background()
	}
	return b.ctx
}

func (b binding) patience() time.Duration {
	return cmp.Or(b.limits.Patience, b.limits.Budget, DefaultPatience)
}

// memory is 0 where there is no allowance.
func (b binding) memory() int64 {
	if b.limits.Memory != 0 {
		return max(b.limits.Memory, 0)
	}
	return meter.ProcessLimit() / 5 * 3
}

func (b binding) meterLimits() meter.Limits {
	return meter.Limits{Deadline: b.deadline, Budget: b.limits.Budget, Patience: b.patience(), Memory: b.memory()}
}

func (b binding) withMemory(bytes int64) binding {
	b.limits.Memory = cmp.Or(b.limits.Memory, bytes)
	return b
}

// metered returns a copy of m whose next settle or read is bound by b.
func (b binding) metered(m *model.Model) *model.Model {
	return m.Metered(meter.New(b.context(), b.meterLimits()))
}

// Within returns the same value, with its calls bound by ctx and limits. A call that ctx ends returns
// context.Cause(ctx). A Reader of it is bound too. A Value or a Leaf that it makes is not, so that it can be kept.
func (v *Value) Within(ctx context.Context, limits Limits) *Value {
	return v.boundBy(bind(ctx, limits))
}

// Bind returns other, with its calls bound as v's are. They share one budget.
func (v *Value) Bind(other *Value) *Value { return other.boundBy(v.binding) }

func (v *Value) boundBy(b binding) *Value {
	return &Value{state: v.state, binding: b.withMemory(v.options.MaxBytes)}
}

// Within returns the same reader, with its calls bound by ctx and limits.
func (r *Reader) Within(ctx context.Context, limits Limits) *Reader {
	bound := *r
	bound.binding = bind(ctx, limits).withMemory(r.binding.limits.Memory)
	return &bound
}

// Within returns the same leaf, with its calls bound by ctx and limits. Its Reader is bound too. A Leaf that it makes is not.
func (l *Leaf) Within(ctx context.Context, limits Limits) *Leaf {
	bound := *l
	bound.value = l.value.Within(ctx, limits)
	return &bound
}

// metered does one read under the reader's limits. The reader that read is given spends from one meter, through
// its model's Runner and Ask, and must not be kept. If a limit is passed, read is unwound and does not return.
func metered[T any](r *Reader, read func(*Reader) (T, error)) (result T, err error) {
	if r.model.Meter().Running() {
		return read(r)
	}
	bound := *r
	bound.model = r.binding.metered(r.model)
	m := bound.model.Meter()
	if stopped := m.Run(func() {
		m.Base(r.model.Bytes())
		m.Allow(r.model.Rows)
		result, err = read(&bound)
	}); stopped != nil {
		return result, stopped
	}
	return result, err
}
