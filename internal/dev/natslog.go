package dev

import (
	"fmt"
	"log/slog"
)

// natsLog passes on what goes wrong in the embedded server, which has no other way to say why it did not start.
type natsLog struct {
	log   *slog.Logger
	fatal chan error
}

func (*natsLog) Noticef(string, ...any) {}
func (*natsLog) Debugf(string, ...any)  {}
func (*natsLog) Tracef(string, ...any)  {}

func (l *natsLog) Warnf(format string, args ...any) {
	l.log.Info("NATS warning", "message", fmt.Sprintf(format, args...))
}

func (l *natsLog) Errorf(format string, args ...any) {
	l.log.Error("NATS error", "message", fmt.Sprintf(format, args...))
}

func (l *natsLog) Fatalf(format string, args ...any) {
	l.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
