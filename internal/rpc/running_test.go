package rpc_test

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/natstest"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// reads serves tenet.read, whose text is a budget. It works until it is stopped or released, but for the text "cheap".
type reads struct {
	url     string
	nc      *nats.Conn
	running *rpc.Running
	release chan struct{}
	working atomic.Int64
}

func startReads(t *testing.T) *reads {
	t.Parallel()
	r := &reads{url: natstest.Start(t), running: rpc.NewRunning("a-1", time.Hour), release: make(chan struct{})}
	r.nc = natstest.Connect(t, r.url)
	s := rpc.NewServer(r.nc, rpc.Options{Workers: 4, Running: r.running})
	t.Cleanup(s.Close)
	handle(t, s, "tenet.read", func(ctx context.Context, _ string, req *note) (note, error) {
		budget, _ := time.ParseDuration(req.Text)
		ctx, _, err := rpc.Budget(ctx, transport.Duration(budget))
		if err != nil || req.Text == "cheap" {
			return *req, err
		}
		r.working.Add(1)
		defer r.working.Add(-1)
		select {
		case <-r.release:
			return *req, nil
		case <-ctx.Done():
			return note{}, ctx.Err()
		}
	})
	if err := r.nc.Flush(); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *reads) ask(ctx context.Context, text string) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := transport.Call[note](ctx, r.nc, "tenet.read", note{text})
		result <- err
	}()
	return result
}

func (r *reads) await(t *testing.T, running int) {
	t.Helper()
	eventually(t, fmt.Sprint(running, " are running"), func() bool { return len(r.running.List()) == running })
}

func TestSlowReadsTakeTurnsAndLeaveTheWorkersToCheapOnes(t *testing.T) {
	r := startReads(t)
	places := max(2, runtime.GOMAXPROCS(0))
	var slow []<-chan error
	for range places + 8 {
		slow = append(slow, r.ask(t.Context(), ""))
	}
	r.await(t, min(100, len(slow)))
	if err := <-r.ask(t.Context(), "cheap"); err != nil {
		t.Fatal(err)
	}
	eventually(t, "only a few slow reads work", func() bool { return r.working.Load() == int64(places) })
	close(r.release)
	for _, result := range slow {
		if err := <-result; err != nil {
			t.Errorf("a read that was put off gave %v", err)
		}
	}
}

func TestARequestEndsWhenCancelledOrOutOfBudget(t *testing.T) {
	r := startReads(t)
	wantCode(t, <-r.ask(t.Context(), "2h"), transport.CodeLimit)
	wantCode(t, <-r.ask(t.Context(), "1ms"), transport.CodeLimit)

	result := r.ask(t.Context(), "")
	r.await(t, 1)
	id := r.running.List()[0].ID
	if _, err := r.running.Cancel(id); err != nil || rpc.Owner(id) != "a-1" {
		t.Fatalf("cancelling %s gave %v", id, err)
	}
	if err := <-result; err == nil || err.Error() != rpc.ErrCancelled.Error() {
		t.Errorf("the cancelled request gave %v", err)
	}
	_, err := r.running.Cancel(id)
	wantCode(t, err, transport.CodeNotFound)
}

func TestWorkEndsOnlyForSendersThatHaveGone(t *testing.T) {
	r := startReads(t)
	plain := func(nc *nats.Conn) <-chan *nats.Msg {
		result := make(chan *nats.Msg, 1)
		go func() {
			reply, _ := nc.Request("tenet.read", []byte(`{"text": "1h"}`), time.Minute)
			result <- reply
		}()
		return result
	}
	staying, stayingPlain := r.ask(t.Context(), "1h"), plain(natstest.Connect(t, r.url))
	r.await(t, 2)
	want := r.running.List()
	leaving, leave := context.WithCancel(t.Context())
	r.ask(leaving, "1h")
	closing := natstest.Connect(t, r.url)
	plain(closing)
	r.await(t, 4)
	leave()
	closing.Close()

	r.await(t, 2)
	if left := r.running.List(); left[0].ID != want[0].ID || left[1].ID != want[1].ID {
		t.Errorf("%v are left, want %v", left, want)
	}
	close(r.release)
	if err, reply := <-staying, <-stayingPlain; err != nil || string(reply.Data) != `{"text":"1h"}` {
		t.Errorf("those who stayed got %v and %q", err, reply.Data)
	}
}
