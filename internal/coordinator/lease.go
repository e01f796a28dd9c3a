package coordinator

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/transport"
)

// A lease spares the shards a second copy of a view's work, and gives its feed one publisher.
// No answer's truth rests on it: a fresh read asks the shards, whoever serves it.

type leaseRecord struct {
	Coordinator string `json:"coordinator"`
}

// lease is this coordinator's claim on one view.
type lease struct {
	lock    sync.Mutex // held across a write, so that writes go in order
	version uint64
	renewed atomic.Pointer[renewal]
}

// renewal is good for a lease's time, unless the connection breaks: others take a view whose coordinator does not listen.
type renewal struct {
	at         time.Time
	reconnects uint64
}

// head is a state to start a view from, if its record is still at that version.
type head struct {
	version uint64
	at      *snapshot
}

func (c *Coordinator) runningView(name string) *view {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.views[name]
}

func (c *Coordinator) running() []*view {
	c.lock.Lock()
	defer c.lock.Unlock()
	return slices.Collect(maps.Values(c.views))
}

func (c *Coordinator) adoptOrphans() error {
	names, err := c.store.views.keys(c.ctx)
	if err != nil {
		return err
	}
	leased, err := c.store.leases.keys(c.ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, name := range names {
		if _, taken := slices.BinarySearch(leased, name); !taken {
			if err := c.adopt(c.ctx, name, nil); !transport.HasCode(err, transport.CodeNotFound) && !errors.Is(err, errPartitioned) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// adopt starts to run a view here, unless some coordinator runs it already.
func (c *Coordinator) adopt(ctx context.Context, name string, from *head) error {
	_, err, _ := c.adopting.Do(name, func() (any, error) { return nil, c.takeOver(ctx, name, from) })
	if errors.Is(err, errTaken) {
		return nil
	}
	return err
}

func (c *Coordinator) takeOver(ctx context.Context, name string, from *head) error {
	if c.runningView(name) != nil {
		return nil
	}
	if record, _, err := c.viewRecord(ctx, name); err != nil {
		return err
	} else if record.Common != "" {
		return errPartitioned
	}
	v, err := c.claim(ctx, name)
	if err != nil {
		return err
	}
	if err = v.start(ctx, from); err != nil {
		v.resign()
	}
	return err
}

// claim takes a view's lease if it is free, or if its holder has stopped listening.
func (c *Coordinator) claim(ctx context.Context, name string) (*view, error) {
	_, version, err := get[leaseRecord](ctx, c.store.leases, name)
	if err != nil {
		if _, restoreErr := c.store.leases.ensure(ctx); restoreErr != nil {
			return nil, err
		}
		version = 0
	}
	if version != 0 {
		ping, cancel := context.WithTimeout(ctx, c.beat())
		defer cancel()
		if _, err := rpc.Call[passedBack](ping, c.Conn, c.ownerSubject(name), passedOn{}); !errors.Is(err, nats.ErrNoResponders) {
			return nil, errTaken
		}
	}
	v := newView(c, name)
	v.lease.version = version
	// Listening comes first, or the new lease could be taken for one whose holder has gone.
	route := rpc.Route{Subject: c.ownerSubject(name), Queue: queueGroup, Name: "view." + passedOnKind}
	sub, err := rpc.Handle(c.peers, route, v.answerPeer)
	if err != nil {
		return nil, err
	}
	v.subscriptions = append(v.subscriptions, sub)
	if err := v.renew(ctx); err != nil {
		v.unsubscribe()
		return nil, err
	}
	return v, nil
}

// renew takes or extends the lease. It fails with errTaken if that is no longer the one last seen.
func (v *view) renew(ctx context.Context) error {
	v.lease.lock.Lock()
	defer v.lease.lock.Unlock()
	began := &renewal{time.Now(), v.c.Conn.Stats().Reconnects}
	version, err := put(ctx, v.c.store.leases, v.name, leaseRecord{v.c.id}, v.lease.version, 0)
	if err == nil {
		v.lease.version = version
		v.lease.renewed.Store(began)
	}
	return err
}

// confirm fails unless this coordinator still runs the view, so that one that was paused
// does not answer for a view that has since been deleted or defined anew.
func (v *view) confirm(ctx context.Context) error {
	if v.ctx.Err() != nil {
		return errMoved
	}
	if last := v.lease.renewed.Load(); time.Since(last.at) < v.c.Lease && last.reconnects == v.c.Conn.Stats().Reconnects {
		return nil
	}
	err := v.renew(ctx)
	if errors.Is(err, errTaken) {
		v.stop()
		return errMoved
	}
	return err
}

// keepLease renews the lease until the view is stopped or another takes it.
func (v *view) keepLease(ctx context.Context) {
	ticker := time.NewTicker(v.c.beat())
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := v.renew(ctx); errors.Is(err, errTaken) {
			v.c.Logger.Info("lost the lease of a view", "view", v.name)
			return
		} else if err != nil && ctx.Err() == nil {
			v.c.Logger.Warn("could not renew the lease of a view", "view", v.name, "error", err)
		}
	}
}

// resign stops listening and gives up the lease.
func (v *view) resign() {
	v.unsubscribe()
	if !v.c.Conn.IsConnected() {
		return
	}
	ctx, cancel := context.WithTimeout(unsampled(), releaseTimeout)
	defer cancel()
	v.lease.lock.Lock()
	defer v.lease.lock.Unlock()
	if err := v.c.store.leases.remove(ctx, v.name, v.lease.version); err != nil {
		v.c.Logger.Info("a lease is left to expire", "view", v.name, "error", err)
	}
}

func (v *view) unsubscribe() {
	for _, sub := range v.subscriptions {
		_ = sub.Unsubscribe() // It fails only if that is done already.
	}
}
