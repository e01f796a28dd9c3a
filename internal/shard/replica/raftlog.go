package replica

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

func raftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(&raftSink{log: log, last: map[string]time.Time{}})
	return logger
}

// raftSink passes raft's log on. While a peer is down raft says so many times a
// second, so a repeated message is demoted to debug.
type raftSink struct {
	log *slog.Logger

	mu   sync.Mutex
	last map[string]time.Time
}

func (k *raftSink) Accept(_ string, from hclog.Level, message string, args ...any) {
	level := slog.LevelDebug
	if from >= hclog.Warn && k.fresh(message) {
		level = slog.LevelWarn
	}
	if !k.log.Enabled(context.Background(), level) {
		return
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		texts[i] = fmt.Sprint(arg)
	}
	k.log.Log(context.Background(), level, "raft: "+message, texts...)
}

func (k *raftSink) fresh(message string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.last[message]) < 30*time.Second {
		return false
	}
	if len(k.last) > 100 {
		clear(k.last)
	}
	k.last[message] = time.Now()
	return true
}
