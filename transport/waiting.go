package transport

import (
	"bytes"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// WaitingHeader names a subject on which the sender of a slow request listens for as long as it
// wants the reply. A service ends the work once nobody is there.
const WaitingHeader = "Tenet-Waiting"

// WaitingFrom is how long after sending a request the sender starts to listen. Most are answered by then.
const WaitingFrom = time.Second

// showWaiting lets the service see that the request is wanted, until stop is called.
// Writes with no budget go without: they are too many and too quick, and only end early if the connection closes.
func showWaiting(nc *nats.Conn, request *nats.Msg) (stop func()) {
	write := strings.HasSuffix(request.Subject, "."+VerbWrite) || strings.Contains(request.Subject, ".facts.")
	if write && !bytes.Contains(request.Data, []byte(`"budget":`)) {
		return func() {}
	}
	subject := nc.NewInbox() + ".w" // as many tokens as a reply's subject, for permissions that count them
	request.Header.Set(WaitingHeader, subject)
	listening := make(chan *nats.Subscription, 1)
	timer := time.AfterFunc(WaitingFrom, func() {
		sub, _ := nc.Subscribe(subject, func(*nats.Msg) {}) // It fails only if the connection is closed.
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
