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
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.opentelemetry.io/otel/trace"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// headerReset marks every part of a reset, where the event marks only the first.
	headerReset = "Tenet-Reset"

	requestTimeout = 3 * time.Second
	firstPause     = 20 * time.Millisecond
	longestPause   = 2 * time.Second
)

// Config says what to publish, and where.
type Config struct {
	Stream, Subject string
	// Ensure, if set, creates the stream whenever it is missing.
	Ensure func(ctx context.Context) error
	// Confirm fails unless the caller is the rightful publisher and holds all that was committed before the call.
	Confirm func(ctx context.Context) error
	// Next waits for a state after Want.From and returns the difference. Where it
	// cannot, it returns a reset to its newest state. It may be asked the same again.
	Next   func(ctx context.Context, want Want) (Change, error)
	Logger *slog.Logger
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
	// Reset says that Delta is the whole state.
	Reset bool
	Delta engine.Difference
	// Trace is the span that made the change, if any.
	Trace trace.SpanContext
}

// Run publishes until ctx ends, Confirm or Next fails, or a single fact is too
// large for a message. It outlasts any trouble with NATS.
func Run(ctx context.Context, js jetstream.JetStream, c Config) error {
	p := &publisher{Config: c, js: js, telemetry: newTelemetry(c.Stream), pause: firstPause}
	log := cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	for {
		err := p.follow(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if _, ok := errors.AsType[streamError](err); !ok {
			return err
		}
		p.telemetry.retries.Add(ctx, 1, p.telemetry.stream)
		log.WarnContext(ctx, "feed interrupted; resuming from the stream", "subject", c.Subject, "error", err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(p.pause):
			p.pause = min(2*p.pause, longestPause)
		}
	}
}

// streamError is a failure after which only the stream can say what was published.
type streamError struct{ error }

type publisher struct {
	Config
	js        jetstream.JetStream
	telemetry telemetry
	pause     time.Duration

	sequence uint64 // of the subject's last event
	want     Want
	sent     int // items already published of the change that want.To names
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
	for {
		change, err := p.Next(ctx, p.want)
		if err != nil {
			return err
		}
		if !change.Reset && p.want.To != nil && !change.To.Equal(*p.want.To) {
			p.want.To, p.want.Empty = nil, true
			continue
		}
		if err := p.publish(ctx, change); err != nil {
			return err
		}
		p.want, p.sent, p.pause = Want{From: change.To}, 0, firstPause
	}
}

func (p *publisher) locate(ctx context.Context) error {
	p.sequence, p.want, p.sent = 0, Want{Empty: true}, 0
	last, err := p.lastMessage(ctx)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	p.sequence = last.Sequence
	event, ok := readEvent(last.Data)
	switch {
	case !ok: // a reset puts followers right after a stranger's message
	case !event.More:
		p.want = Want{From: event.To()}
	case last.Header.Get(headerReset) == "":
		p.want, p.sent = Want{From: event.From, To: new(event.To())}, event.Offset+items(event)
	default:
		p.want.From = event.From
	}
	return nil
}

func readEvent(data []byte) (event transport.FeedEvent, ok bool) {
	ok = json.Unmarshal(data, &event) == nil && event.Added != nil
	return event, ok
}

func (p *publisher) lastMessage(ctx context.Context) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := p.js.Stream(ctx, p.Stream)
	if errors.Is(err, jetstream.ErrStreamNotFound) && p.Ensure != nil {
		if err = p.Ensure(ctx); err == nil {
			stream, err = p.js.Stream(ctx, p.Stream)
		}
	}
	if err != nil {
		return nil, err
	}
	return stream.GetLastMsgForSubject(ctx, p.Subject)
}

func (p *publisher) publish(ctx context.Context, change Change) error {
	ctx, span := p.telemetry.start(ctx, p.Subject, change)
	defer span.End()
	if change.Reset {
		p.sent = 0
		p.telemetry.resets.Add(ctx, 1, p.telemetry.stream)
	}
	for body, err := range split(p.want.From, change, p.sent, int(p.js.Conn().MaxPayload())-headerRoom) {
		if err != nil {
			return err
		}
		if err := p.send(ctx, body, change.Reset); err != nil {
			return streamError{err}
		}
		p.telemetry.events.Add(ctx, 1, p.telemetry.stream)
	}
	return nil
}

func (p *publisher) send(ctx context.Context, body []byte, reset bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg := &nats.Msg{Subject: p.Subject, Data: body, Header: nats.Header{}}
	if reset {
		msg.Header.Set(headerReset, "true")
	}
	transport.InjectTrace(ctx, msg.Header)
	ack, err := p.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequencePerSubject(p.sequence))
	if err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	p.sequence = ack.Sequence
	return nil
}
