package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/raftfsm"
)

const patience = time.Minute

// start runs a replica of the shard "main" under a service that only names the lineage.
func start(t *testing.T, c Config) *Replica {
	c.Shard, c.Logger, c.ElectionTimeout = "main", slog.New(slog.DiscardHandler), 500*time.Millisecond
	store, server := must(raftfsm.Open(raftfsm.Options{FS: vfs.NewMem(), Logger: c.Logger})), rpc.NewServer(c.Conn, rpc.Options{})
	r := must(New(c, Service{
		Store: store, Server: server,
		Revision: func() (uint64, bool) { return 0, true },
		NeverRan: func(context.Context) bool { return false },
		Lead: func(term *Term) error {
			lineage := raftfsm.Record{Table: raftfsm.Settings, Key: SettingLineage, Value: []byte("first")}
			entry := raftfsm.Entry{Term: term.Number(), Step: store.State().Step, Records: []raftfsm.Record{lineage}}
			if err := term.Propose(entry.Commands()[0])(); err != nil {
				return err
			}
			return term.Serve(Duties{Listen: func(*rpc.Routes) {}, Serving: func() {}, Flush: func(context.Context) error { return nil }})
		},
	}))
	var tasks sync.WaitGroup
	for _, task := range r.Tasks() {
		tasks.Go(func() { _ = task(t.Context()) })
	}
	t.Cleanup(func() {
		server.Close()
		tasks.Wait()
		check(t, errors.Join(r.Close(), store.Close()))
	})
	return r
}

// freeAddress is below the ports that the system hands out, so it stays free while its replica is down.
func freeAddress() string {
	for {
		random := make([]byte, 2)
		must(rand.Read(random))
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+(int(random[0])<<8|int(random[1]))%18000)); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
