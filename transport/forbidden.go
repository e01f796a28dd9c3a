package transport

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const permissionPoll = 200 * time.Millisecond

// watchPermissions returns a context that ends, with the refusal as its cause, if NATS forbids
// a request that is about to be sent. NATS tells only the connection, so the caller would
// otherwise wait out its whole timeout. A prompt reply costs no more than a timer.
func watchPermissions(ctx context.Context, nc *nats.Conn, subject string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	earlier := nc.LastError()
	timer := time.AfterFunc(permissionPoll, func() {
		for tick := time.Tick(permissionPoll); ; {
			if err := forbidden(nc, subject, earlier); err != nil {
				cancel(err)
			}
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
		}
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

func forbidden(nc *nats.Conn, subject string, earlier error) *Error {
	last := nc.LastError()
	if !errors.Is(last, nats.ErrPermissionViolation) {
		return nil
	}
	if !errors.Is(last, earlier) && strings.Contains(last.Error(), fmt.Sprintf("Publish to %q", subject)) {
		return Errorf(CodeForbidden, "NATS does not let this user publish on %s: use a role that may", subject)
	}
	inbox := nc.NewRespInbox()
	inbox = inbox[:strings.LastIndexByte(inbox, '.')] + ".*"
	if strings.Contains(last.Error(), fmt.Sprintf("Subscription to %q", inbox)) {
		return Errorf(CodeForbidden, "the request was sent, but NATS does not let this user hear replies on %s: set the inbox prefix that its role has", inbox)
	}
	return nil
}
