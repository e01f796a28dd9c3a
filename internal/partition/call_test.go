package partition_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

func TestASlowPingDoesNotHideARequestLostInARestart(t *testing.T) {
	t.Parallel()
	const pingTakes = 500 * time.Millisecond
	caller := partition.Caller{Conn: natstest.Connect(t, natstest.Start(t))}
	lost, ping := caller.Subjects.Shard("m", "query"), partition.Ping.Subject(caller.Subjects, "m")

	// This shard drops the request, and is back at once.
	var restarted time.Time
	if _, err := caller.Conn.Subscribe(caller.Subjects.Prefix()+".>", func(m *nats.Msg) {
		switch m.Subject {
		case lost:
			restarted = time.Now().Add(pingTakes / 5)
		case ping:
			time.Sleep(pingTakes)
			_ = m.Respond(strconv.AppendInt(nil, int64(time.Since(restarted)), 10))
		}
	}); err != nil {
		t.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	_, err := partition.Call[struct{}](ctx, caller, "m", lost, struct{}{})
	if !errors.Is(err, partition.ErrSilent) || !transport.HasCode(err, transport.CodeUnavailable) {
		t.Fatalf("got %v, want the shard named as silent", err)
	}
}
