package feed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// headerUnfinishable marks every part of a change that no other publisher can finish: a reset, or a large one.
	headerUnfinishable = "Tenet-Reset"
	headerOrigin       = "Tenet-Origin"

	requestTimeout = 3 * time.Second
	// A publisher with nothing to publish looks at its stream this often, and soon after NATS has come back.
	idleLook      = 10 * time.Second
	reconnectLook = 500 * time.Millisecond
)

var errMoved = errors.New("the stream does not end where it did")

// mark is where a publisher last saw its subject end.
type mark struct {
	stream   time.Time // when the stream was made
	sequence uint64    // of the last event
	// dropped says that the stream's limits have since taken that event.
	dropped bool
	// whole says that it ended a change.
	whole bool
}

// look reads the subject's last event, which is nil if there is none. It says whether that is
// as the publisher left it.
func (p *publisher) look(ctx context.Context) (last *jetstream.RawStreamMsg, now mark, same bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := p.Log.Open(ctx)
	if err != nil {
		return nil, now, false, err
	}
	info := stream.CachedInfo()
	now.stream = info.Created
	last, err = stream.GetLastMsgForSubject(ctx, p.Subject)
	switch {
	case err == nil:
		now.sequence = last.Sequence
	case !errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, now, false, err
	case now.stream.Equal(p.last.stream) && info.State.Msgs > 0 && info.State.FirstSeq > p.last.sequence:
		// The shard's other feeds have pushed it out. A reset would push theirs out in turn.
		now.sequence, now.dropped = p.last.sequence, true
	}
	now.whole = p.last.whole
	return last, now, now.stream.Equal(p.last.stream) && now.sequence == p.last.sequence, nil
}

func (p *publisher) locate(ctx context.Context) error {
	last, now, same, err := p.look(ctx)
	if err != nil {
		return err
	}
	p.last = now
	if same && now.dropped && now.whole {
		return nil
	}
	p.want, p.sent, p.last.whole = Want{Empty: true}, 0, false
	if last == nil {
		return nil
	}
	var event transport.FeedEvent
	switch origin := last.Header.Get(headerOrigin); {
	case json.Unmarshal(last.Data, &event) != nil || event.Added == nil: // A reset puts followers right after a stranger's message.
	case origin != "" && origin != p.Origin:
		p.want.From = event.To()
	case !event.More:
		p.want, p.last.whole = Want{From: event.To()}, true
	case last.Header.Get(headerUnfinishable) == "":
		p.want, p.sent = Want{From: event.From, To: new(event.To())}, event.Offset+event.Items()
	default:
		p.want.From = event.From
	}
	return nil
}

// next is Next, cut short if the stream loses what was published. Followers must not have to wait for a write.
func (p *publisher) next(ctx context.Context) (Change, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	reconnects, looked := p.js.Conn().Stats().Reconnects, make(chan struct{})
	looking := time.AfterFunc(reconnectLook, func() {
		defer close(looked)
		for due := time.Now().Add(idleLook); wait.For(ctx, reconnectLook); {
			now := p.js.Conn().Stats().Reconnects
			if now == reconnects && time.Now().Before(due) {
				continue
			}
			if _, _, same, err := p.look(ctx); err == nil && !same {
				cancel(errMoved)
			} else if err == nil {
				reconnects, due = now, time.Now().Add(idleLook)
			}
		}
	})
	change, err := p.Next(ctx, p.want)
	if cancel(nil); !looking.Stop() {
		<-looked
	}
	if errors.Is(context.Cause(ctx), errMoved) {
		return change, streamError{errMoved}
	}
	return change, err
}

func (p *publisher) header(ctx context.Context, finishable bool) nats.Header {
	header := nats.Header{}
	if !finishable {
		header.Set(headerUnfinishable, "true")
	}
	if p.Origin != "" {
		header.Set(headerOrigin, p.Origin)
	}
	transport.InjectTrace(ctx, header)
	return header
}

// send tries until the event is stored or the stream has moved, so that a lost reply does not cost a large change.
func (p *publisher) send(ctx context.Context, header nats.Header, body []byte) error {
	for troubled := false; ; troubled = true {
		err := p.sendOnce(ctx, header, body)
		if err == nil && troubled {
			p.report(nil)
		}
		if err == nil || errors.Is(err, nats.ErrMaxPayload) {
			return err
		}
		last, now, same, failure := p.look(ctx)
		switch {
		case failure != nil:
		case same && now.dropped && !p.last.dropped:
			if err := p.Confirm(ctx); err != nil { // An empty subject fences nobody.
				return err
			}
			p.last = now
			continue
		case same:
		case last != nil && bytes.Equal(last.Data, body):
			p.last = now
			p.report(nil)
			return nil
		default:
			return errMoved
		}
		if !p.stumble(ctx, fmt.Errorf("publish: %w", err)) {
			return ctx.Err()
		}
	}
}

func (p *publisher) sendOnce(ctx context.Context, header nats.Header, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := p.Log.MakeRoom(ctx, len(body)); err != nil {
		return err
	}
	expected := p.last.sequence
	if p.last.dropped {
		expected = 0
	}
	message := &nats.Msg{Subject: p.Subject, Data: body, Header: maps.Clone(header)}
	ack, err := p.js.PublishMsg(ctx, message, jetstream.WithExpectLastSequencePerSubject(expected))
	if err == nil {
		p.last.sequence, p.last.dropped = ack.Sequence, false
	}
	return err
}
