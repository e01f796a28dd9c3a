package meter

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tenet-kb/tenet/engine/sentence"
)

// Cause is the limit that some work passed.
type Cause uint8

// The causes of a Refusal.
const (
	Fruitless  Cause = iota // Patience
	OverBudget              // Deadline
	StillDear               // Probation
	OverMemory              // Memory
	Crowded                 // the memory of the whole process
	TooMany                 // a count of facts or steps that does not depend on the meter
)

// Blame is a task in a user's words.
type Blame struct {
	// Subject is such as "the rule (implies …)". Slip is the likely mistake with its remedy, or "".
	Subject, Slip string
}

// Refusal is a limit that was passed. It unwraps to the *sentence.Error that a user sees.
type Refusal struct { //nolint:errname // A refusal is what the manual calls it.
	Cause Cause
	// Rule is the identity of the rule that was running, or 0.
	Rule uint32
	// After is the time that was allowed, where the cause is one of time.
	After   time.Duration
	Message string
}

func (r *Refusal) Error() string { return r.Unwrap().Error() }

func (r *Refusal) Unwrap() error { return &sentence.Error{Code: sentence.Limit, Message: r.Message} }

// LackedMemory reports whether err is a Refusal for want of memory.
func LackedMemory(err error) bool {
	r, refused := errors.AsType[*Refusal](err)
	return refused && (r.Cause == OverMemory || r.Cause == Crowded)
}

// Refuse stops the work because a task has passed some count.
func (m *Meter) Refuse(rule uint32, format string, args ...any) {
	m.Stop(&Refusal{Cause: TooMany, Rule: rule, Message: fmt.Sprintf(format, args...)})
}

func (m *Meter) refusal(cause Cause, after time.Duration) *Refusal {
	r, blame := &Refusal{Cause: cause, After: after}, Blame{Subject: "the request"}
	if m.task != nil {
		r.Rule, blame = m.task.Rule(), m.task.Blame()
	}
	const moreTime, moreMemory = "if that much work is meant, give the request a larger budget", "narrow it, or give the process more memory"
	slip := ""
	if blame.Slip != "" {
		slip = blame.Slip + "; "
	}
	switch after = after.Round(time.Millisecond); cause {
	case Fruitless, StillDear:
		r.Message = fmt.Sprintf("%s worked for %s and found too little that was new; %s%s", blame.Subject, after, slip, moreTime)
	case OverBudget:
		r.Message = fmt.Sprintf("%s was still running when the budget of %s ran out; %s%s", blame.Subject, after, slip, moreTime)
	case OverMemory:
		r.Message = fmt.Sprintf("%s needs more memory than the %s allowed; %s", blame.Subject, Size(m.limits.Memory), cmp.Or(blame.Slip, moreMemory))
	case Crowded, TooMany:
		r.Message = fmt.Sprintf("%s needs more memory than the process has free; %s", blame.Subject, cmp.Or(blame.Slip, moreMemory))
	}
	return r
}

// Size spells a number of bytes.
func Size(bytes int64) string { return fmt.Sprintf("%d MiB", (bytes+1<<20-1)>>20) }
