package natsconn

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

// Service works on one connection until its context ends.
type Service func(ctx context.Context, conn *nats.Conn, subjects transport.Subjects) error

var errClosed = errors.New("NATS closed the connection for good")

// Serve runs a service until ctx ends or the service returns.
//
// Some of a server's errors, such as a message over a max_payload that has been lowered, end a
// connection with no attempt to reconnect. The service is then stopped, and run again on a new one.
func (o Options) Serve(ctx context.Context, log *slog.Logger, service Service) error {
	o.Wait = true
	retry := wait.Retry{First: 100 * time.Millisecond, Longest: 10 * time.Second}
	for {
		began := time.Now()
		if err := o.serveOnce(ctx, log, service); !errors.Is(err, errClosed) {
			return err
		}
		if time.Since(began) > time.Minute {
			retry.Reset()
		}
		if !retry.Pause(ctx) {
			return nil
		}
	}
}

func (o Options) serveOnce(ctx context.Context, log *slog.Logger, service Service) error {
	conn, subjects, err := o.Connect(log)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	conn.SetClosedHandler(func(*nats.Conn) { stop(errClosed) })
	if conn.IsClosed() {
		stop(errClosed)
	}
	if err := service(ctx, conn, subjects); !conn.IsClosed() {
		return err
	}
	log.Error("NATS closed the connection for good: starting again on a new one", "error", conn.LastError())
	return errClosed
}
