package coordinator

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

const (
	defaultTTL = time.Hour
	maxTTL     = 366 * 24 * time.Hour
)

// handleRecord is a handle as it is stored. It names no other handle, so it outlives those it was made from.
type handleRecord struct {
	frozen
	Expires time.Time `json:"expires"`
}

func newHandleID() string { return "h-" + strings.ToLower(rand.Text()) }

func (c *Coordinator) handleRecord(ctx context.Context, id string) (record handleRecord, version uint64, err error) {
	if id == "" {
		return record, 0, transport.Errorf(transport.CodeMalformed, "the request names no handle: give the one that create returned")
	}
	if transport.IsHandle(id) {
		if record, version, err = get[handleRecord](ctx, c.store.handles, id); err != nil {
			return record, 0, err
		}
	}
	if version == 0 || time.Now().After(record.Expires) {
		c.states.Remove(id)
		return record, 0, transport.Errorf(transport.CodeNotFound, "there is no handle %.80q: it may have expired or been released", id)
	}
	record.holder = id
	return record, version, nil
}

func (c *Coordinator) storeHandle(ctx context.Context, id string, f frozen, version uint64, ttl time.Duration) (time.Time, error) {
	record := handleRecord{f, time.Now().Add(ttl).UTC()}
	// JetStream counts whole seconds, so Expires is what ends the handle.
	_, err := put(ctx, c.store.handles, id, record, version, ttl.Truncate(time.Second)+time.Second)
	return record.Expires, err
}

func (c *Coordinator) handleState(ctx context.Context, id string, f frozen, anew bool) (*composite.State, error) {
	if anew {
		c.states.Remove(id)
	}
	return c.cached(ctx, id, func(ctx context.Context) (*composite.State, error) {
		s, _, err := c.build(ctx, f, nil, anew)
		return s, err
	})
}

func lifetime(asked transport.Duration) (time.Duration, error) {
	switch ttl := time.Duration(asked); {
	case ttl == 0:
		return defaultTTL, nil
	case ttl < 0:
		return 0, transport.Errorf(transport.CodeMalformed, "ttl %s is negative", ttl)
	case ttl > maxTTL:
		return 0, transport.Errorf(transport.CodeLimit, "ttl %s is longer than %s: renew the handle instead", ttl, maxTTL)
	default:
		return ttl, nil
	}
}

func (c *Coordinator) releaseHandle(ctx context.Context, req *transport.HandleRequest) (transport.HandleReply, error) {
	reply := transport.HandleReply{Handle: req.Handle}
	record, version, err := c.handleRecord(ctx, req.Handle)
	if err != nil {
		return reply, err
	}
	if err := c.store.handles.remove(ctx, req.Handle, version); err != nil {
		return reply, err
	}
	c.states.Remove(req.Handle)
	c.release(ctx, holdsOf(req.Handle, record.frozen))
	return reply, nil
}

func (c *Coordinator) renewHandle(ctx context.Context, req *transport.HandleRequest) (transport.HandleReply, error) {
	reply := transport.HandleReply{Handle: req.Handle}
	ttl, err := lifetime(req.TTL)
	if err != nil {
		return reply, err
	}
	record, version, err := c.handleRecord(ctx, req.Handle)
	if err != nil {
		return reply, err
	}
	// If this stops halfway, the holds must still cover the old expiry.
	if _, err := c.place(ctx, holdsOf(req.Handle, record.frozen).after(record.frozen), max(ttl, time.Until(record.Expires))); err != nil {
		return reply, err
	}
	reply.Expires, err = c.storeHandle(ctx, req.Handle, record.frozen, version, ttl)
	return reply, err
}

// handles is the source of every handle's state.
type handles struct{ c *Coordinator }

func (h handles) snapshot(ctx context.Context, want reads.Want, lost *snapshot) (*snapshot, error) {
	record, _, err := h.c.handleRecord(ctx, want.Handle)
	if err != nil {
		return nil, err
	}
	s, err := rebuilding(ctx, h.c, func(anew bool) (*composite.State, error) {
		return h.c.handleState(ctx, want.Handle, record.frozen, anew || lost != nil)
	})
	return &snapshot{state: s, revisions: record.revisions(), private: record.Private}, err
}

func (h handles) tell(ctx context.Context, want reads.Want, at *snapshot) (*snapshot, error) {
	told, err := h.c.told(ctx, want, *at)
	if err == nil {
		h.c.states.PutSized(want.Handle, told.state, weigh(told.state))
	}
	return told, err
}

func (handles) secret(want reads.Want) (string, bool) { return want.Handle, true }
