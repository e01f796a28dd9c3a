// Package feed publishes changes in belief to JetStream, in order, with no gap and no repeat.
//
// The stream is the only record of what has been published. A publisher starts
// from its subject's last event and publishes on condition that this is still
// the last, so of two publishers only one can add the next event. The other
// reads again, and goes on only if it is still the rightful one.
package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// LargeChange is the most facts that are listed at once, and in order. A larger change is listed as it is published.
const LargeChange = 100_000

// Config says what to publish, and where.
type Config struct {
	Log     *jetstore.Log
	Subject string
	// Origin tells this shard or view from an earlier one of its name, whose events it must not continue.
	Origin string
	// Confirm fails unless the caller is the rightful publisher and holds all that was committed before the call.
	Confirm func(ctx context.Context) error
	// Next waits for a state after Want.From. Where it cannot give one, it returns a
	// reset to its newest state. It may be asked the same again.
	Next func(ctx context.Context, want Want) (Change, error)
	// BeforeLarge, if set, may put off a change of more than LargeChange facts.
	BeforeLarge func(ctx context.Context) error
	// Trouble, if set, is told why JetStream holds the feed up, and nil once it no longer does.
	Trouble func(error)
	Logger  *slog.Logger
}

// Want says where the feed stands.
type Want struct {
	From transport.Position
	// Empty says that there is nothing to continue from, and so asks for a reset.
	Empty bool
	// To, if set, asks for exactly the change from From to To, which is half published.
	To *transport.Position
}

// Change is what to publish next.
type Change struct {
	To transport.Position
	// Since is what was believed at Want.From, or nil for nothing. Beliefs is what is believed at To.
	Since, Beliefs *engine.Reader
	// Reset tells followers to forget what they hold. Since must then be nil.
	Reset bool
	// Trace is the span that made the change, if any.
	Trace trace.SpanContext
}

// Run publishes until ctx ends, Confirm or Next fails, or a single fact is too
// large for a message. It outlasts any trouble with NATS.
func Run(ctx context.Context, js jetstream.JetStream, c Config) error {
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	p := &publisher{
		Config: c, js: js, telemetry: newTelemetry(c.Log.UsualName()), want: Want{Empty: true},
		retry: wait.Retry{First: 20 * time.Millisecond, Longest: 2 * time.Second}, complaints: rate.Sometimes{Interval: time.Minute},
	}
	for {
		err := p.follow(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, ok := errors.AsType[streamError](err); !ok {
			return err
		}
		if !p.stumble(ctx, err) {
			return ctx.Err()
		}
	}
}

// streamError is a failure after which only the stream can say what was published.
type streamError struct{ error }

func (e streamError) Unwrap() error { return e.error }

type publisher struct {
	Config
	js         jetstream.JetStream
	telemetry  telemetry
	retry      wait.Retry
	complaints rate.Sometimes

	last mark
	want Want
	sent int // items already published of the change that want.To names
}

// stumble reports a failure and pauses. It returns false if ctx has ended.
func (p *publisher) stumble(ctx context.Context, err error) bool {
	p.telemetry.retries.Add(ctx, 1, p.telemetry.stream)
	p.complaints.Do(func() {
		p.Logger.WarnContext(ctx, "a feed was interrupted, and will resume", "subject", p.Subject, "error", err)
	})
	p.report(err)
	return p.retry.Pause(ctx)
}

func (p *publisher) report(err error) {
	if p.Trouble != nil {
		p.Trouble(err)
	}
}

// follow takes its place from the stream, and publishes until something fails.
func (p *publisher) follow(ctx context.Context) error {
	if err := p.locate(ctx); err != nil {
		return streamError{fmt.Errorf("read the last event: %w", err)}
	}
	// In this order: whoever is rightful after the read knows all that the event rests on.
	if err := p.Confirm(ctx); err != nil {
		return err
	}
	p.report(nil)
	for {
		change, err := p.next(ctx)
		if err != nil {
			return err
		}
		if err := p.publish(ctx, change); errors.Is(err, errUnfinishable) {
			p.want.To, p.want.Empty = nil, true
			continue
		} else if err != nil {
			return err
		}
		p.want, p.sent = Want{From: change.To}, 0
		p.retry.Reset()
	}
}

var errUnfinishable = errors.New("the change that is half published cannot be finished")

func (p *publisher) publish(ctx context.Context, change Change) error {
	if !change.Reset && p.want.To != nil && !change.To.Equal(*p.want.To) {
		return errUnfinishable
	}
	ctx, span := p.telemetry.start(ctx, p.Subject, change)
	defer span.End()
	if change.Reset {
		p.sent = 0
		p.telemetry.resets.Add(ctx, 1, p.telemetry.stream)
	}
	pieces, ordered, err := p.list(ctx, change)
	if err != nil {
		return err
	}
	if !ordered && p.sent > 0 {
		return errUnfinishable
	}
	header := p.header(ctx, ordered && !change.Reset)
	blank := transport.FeedEvent{From: p.want.From, Revision: change.To.Revision, Revisions: change.To.Revisions, Reset: change.Reset}
	if blank.Revisions != nil && blank.From.Revisions == nil {
		blank.From.Revisions = map[string]uint64{}
	}
	added, removed := 0, 0
	for part, err := range split(blank, pieces, p.sent, int(p.js.Conn().MaxPayload())-headerRoom) {
		if err != nil {
			return err
		}
		if err := p.send(ctx, header, part.body); err != nil {
			return streamError{err}
		}
		p.last.whole = !part.event.More
		p.telemetry.events.Add(ctx, 1, p.telemetry.stream)
		added, removed = added+len(part.event.Added), removed+len(part.event.Removed)
	}
	describe(span, added, removed)
	return nil
}

// list reports whether the items come in the one order that lets another publisher finish the change.
func (p *publisher) list(ctx context.Context, change Change) (_ pieces, ordered bool, err error) {
	whole, err := change.Beliefs.Difference(change.Since, LargeChange)
	if !transport.HasCode(err, transport.CodeLimit) {
		return func(yield func(engine.Difference, error) bool) { yield(whole, nil) }, true, err
	}
	if p.BeforeLarge != nil {
		if err := p.BeforeLarge(ctx); err != nil {
			return nil, false, err
		}
	}
	return change.Beliefs.Differences(change.Since, LargeChange), false, nil
}
