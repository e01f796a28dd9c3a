package transport

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// WaitingHeader names a subject on which the sender of a slow request listens for as long as it
// wants the reply. A service ends the work once nobody is there.
const WaitingHeader = "Tenet-Waiting"

// WaitingFrom is how long after sending a request the sender starts to listen. Most are answered by then.
const WaitingFrom = time.Second

// PulseLasts is longer than a service that is at work on a request goes without looking for its sender.
const PulseLasts = 3 * time.Second

// Pulse tells a slow request from a lost one, so that it need not be sent again.
type Pulse struct{ last atomic.Pointer[time.Time] }

type pulseKey struct{}

// WithPulse returns a context whose requests keep the Pulse up to date.
func WithPulse(ctx context.Context) (context.Context, *Pulse) {
	pulse := new(Pulse)
	return context.WithValue(ctx, pulseKey{}, pulse), pulse
}

// Beating reports whether a service has lately shown that it has one of the requests in hand.
func (p *Pulse) Beating() bool {
	last := p.last.Load()
	return last != nil && time.Since(*last) < PulseLasts
}

// showWaiting lets the service see that the request is wanted, until stop is called.
// Writes with no budget go without: they are too many and too quick, and only end early if the connection closes.
func showWaiting(ctx context.Context, nc *nats.Conn, request *nats.Msg) (stop func()) {
	write := strings.HasSuffix(request.Subject, "."+VerbWrite) || strings.Contains(request.Subject, ".facts.")
	if write && !bytes.Contains(request.Data, []byte(`"budget":`)) {
		return func() {}
	}
	subject := nc.NewInbox() + ".w" // as many tokens as a reply's subject, for permissions that count them
	request.Header.Set(WaitingHeader, subject)
	listening := make(chan *nats.Subscription, 1)
	timer := time.AfterFunc(WaitingFrom, func() {
		sub, _ := nc.Subscribe(subject, func(*nats.Msg) {
			if pulse, wanted := ctx.Value(pulseKey{}).(*Pulse); wanted {
				pulse.last.Store(new(time.Now()))
			}
		}) // It fails only if the connection is closed.
		listening <- sub
	})
	return func() {
		if !timer.Stop() {
			_ = (<-listening).Unsubscribe() // likewise
		}
	}
}

// HeaderValue returns a header in any letter case. NATS tells cases apart, and clients differ.
func HeaderValue(header nats.Header, name string) string { return carrier(header).Get(name) }
