// Package meter bounds one piece of work: a settle, a query or a proof.
//
// Fruitful work is bounded by memory, and fruitless work by time. Work that must
// stop is unwound to the nearest Run, so no caller can take a partial result for a
// whole one. That is safe because work changes nothing that others can see.
//
// This is the engine's only look at a clock. It can refuse a result, and never changes one.
package meter

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Limits are those of one Meter. A zero field is no limit.
type Limits struct {
	// Deadline is when the work must have ended, and Budget how long that gave it.
	Deadline time.Time
	Budget   time.Duration
	// Patience is how long it may work with too little to show for it.
	Patience time.Duration
	// Memory is the allowance, in bytes, for what the work starts from and all that it adds.
	Memory int64
	// Suspect is a rule that was too dear before. It may run only for Probation, fruitfully or not.
	Suspect   uint32
	Probation time.Duration
}

// Task is what steps are spent on.
type Task interface {
	// Blame names the task to a user, and says what may be wrong with it.
	Blame() Blame
	// Rule is the identity of the stated rule, or 0.
	Rule() uint32
}

// Account weighs the steps of some tasks against their results. The zero Account is ready.
type Account struct {
	balance   int64
	fruitless time.Duration // since the balance fell below 0
}

// Meter serves one goroutine, unless it is shared. A nil Meter, and one outside of Run, bound nothing.
type Meter struct {
	ctx    context.Context
	limits Limits
	depth  int // of calls to Run

	// turn is held, while the meter is shared, by Spend, Earn and Hold.
	turn *sync.Mutex

	task      Task
	unpolled  int
	credit    int64 // steps that need no results
	polled    time.Time
	fruitless time.Duration
	suspected time.Duration
	stall     atomic.Pointer[Refusal]

	memory
}

const (
	// pollSteps is how often the context and the clock are looked at.
	pollSteps = 2048
	// A longer gap between two looks is a pause of the process, and not the work's fault.
	longestGap = 100 * time.Millisecond
	// Reading each row a few times is honest work, even if nothing comes of it.
	stepsPerInput = 8
	mostCredit    = 64 << 20
	// StepsPerResult is what one new fact or answer pays for. Recursion finds the same facts in many ways.
	StepsPerResult          = 256
	StepsPerRecursiveResult = 4096
)

// New returns a meter whose work ends when ctx does.
func New(ctx context.Context, limits Limits) *Meter { return &Meter{ctx: ctx, limits: limits} }

// Unlimited returns a meter that stops only for Stop.
func Unlimited() *Meter { return New(context.Background(), Limits{}) }

type unwinding struct{ err error }

// Run does the work, and returns why it was stopped, if it was. Calls can nest.
func (m *Meter) Run(work func()) (err error) {
	m.depth++
	defer func() {
		m.depth--
		switch cause := recover().(type) {
		case nil:
		case unwinding:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

// Try is Run for one of several ways to do the work. What a way that is stopped has held, or wasted, does not count against the next.
func (m *Meter) Try(work func()) error {
	held, fruitless := m.held, m.fruitless
	err := m.Run(work)
	if err != nil {
		m.held, m.checked, m.fruitless = held, held, fruitless
	}
	return err
}

// Stop ends the work at hand. Its Run returns err.
func (m *Meter) Stop(err error) { panic(unwinding{err}) }

// Share lets several goroutines spend from the meter during work. One that is stopped must pass its panic on to this one.
func (m *Meter) Share(work func()) {
	m.turn = new(sync.Mutex)
	defer func() { m.turn = nil }()
	work()
}

// Running reports whether the meter bounds anything.
func (m *Meter) Running() bool { return m != nil && m.depth > 0 }

// Allow lets the work read that many rows with nothing to show for it.
func (m *Meter) Allow(rows int) {
	if m.Running() {
		m.credit = min(m.credit+stepsPerInput*int64(rows), mostCredit)
	}
}

// Earn books the steps that some results have paid for.
func (m *Meter) Earn(account *Account, steps int) {
	if !m.Running() {
		return
	}
	if m.turn != nil {
		m.turn.Lock()
		defer m.turn.Unlock()
	}
	account.balance += int64(steps)
	if account.balance >= 0 && account.fruitless > 0 {
		m.fruitless -= account.fruitless
		account.fruitless = 0
		m.stall.Store(nil)
	}
}

// Tick books steps whose number is bounded by the data, so that they can be stopped.
func (m *Meter) Tick(steps int) { m.Spend(nil, nil, steps) }

// Spend books the steps of a task, and may stop the work.
func (m *Meter) Spend(task Task, account *Account, steps int) {
	if !m.Running() {
		return
	}
	if m.turn != nil {
		m.turn.Lock()
		defer m.turn.Unlock()
	}
	if task != nil {
		m.task = task
	}
	if account != nil {
		account.balance -= int64(steps)
		if account.balance < 0 {
			lent := min(m.credit, -account.balance)
			m.credit, account.balance = m.credit-lent, account.balance+lent
		}
	}
	m.unpolled += steps
	if m.unpolled >= pollSteps {
		m.unpolled = 0
		m.poll(task, account)
	}
}

func (m *Meter) poll(task Task, account *Account) {
	if m.ctx.Err() != nil {
		m.Stop(context.Cause(m.ctx))
	}
	m.pollTerms()
	now := time.Now()
	var gap time.Duration
	if !m.polled.IsZero() {
		gap = min(now.Sub(m.polled), longestGap)
	}
	m.polled = now
	if !m.limits.Deadline.IsZero() && now.After(m.limits.Deadline) {
		m.Stop(m.refusal(OverBudget, m.limits.Budget))
	}
	if task != nil && m.limits.Suspect != 0 && task.Rule() == m.limits.Suspect {
		m.suspected += gap
		if m.suspected > m.limits.Probation {
			m.Stop(m.refusal(StillDear, m.limits.Probation))
		}
	}
	if account != nil && account.balance < 0 {
		m.waste(account, gap)
	}
}

func (m *Meter) waste(account *Account, gap time.Duration) {
	const published = 100 * time.Millisecond
	before := m.fruitless
	account.fruitless += gap
	m.fruitless += gap
	if m.limits.Patience > 0 && m.fruitless > m.limits.Patience {
		m.Stop(m.refusal(Fruitless, m.limits.Patience))
	}
	if before/published != m.fruitless/published {
		m.stall.Store(m.refusal(Fruitless, m.fruitless))
	}
}

// Stall is the refusal that a less patient meter would have made by now, or nil. Any goroutine may ask.
func (m *Meter) Stall() *Refusal { return m.stall.Load() }
