package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/shard/writer"
	"github.com/tenet-kb/tenet/transport"
)

// contact is a member's last word from the common shard.
type contact struct {
	until        time.Time
	news, secret string
	// revision is the one that the lease is good for.
	revision uint64
	// failure is why the last poll failed, and stuck why the last step of a move did.
	failure, stuck error
}

// following holds a member's lease.
type following struct {
	mu sync.Mutex
	contact
	// changed is closed, and replaced, with each poll.
	changed chan struct{}
}

func newFollowing() *following {
	return &following{contact: contact{secret: rand.Text()}, changed: make(chan struct{})}
}

func (f *following) get() (contact, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.contact, f.changed
}

func (f *following) set(change func(*contact)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.contact)
	close(f.changed)
	f.changed = make(chan struct{})
}

// await returns once the member has every write that the common shard has acknowledged.
func (f *following) await(ctx context.Context, r *role) (contact, error) {
	for {
		c, changed := f.get()
		switch {
		case time.Now().Before(c.until):
			return c, nil
		case c.failure != nil:
			return c, transport.Errorf(transport.CodeUnavailable, "shard %s cannot tell whether it has the latest rules of view %s: %w", r.Shard, r.View, bare{c.failure})
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return c, transport.Errorf(transport.CodeUnavailable, "shard %s is catching up with %s: try again", r.Shard, r.Common)
		}
	}
}

// bare prints an error without its code, for use inside another.
type bare struct{ error }

func (b bare) Error() string { return transport.AsError(b.error).Message }
func (b bare) Unwrap() error { return b.error }

// pollRequest settles the member's newest value, so that a write to the common shard is acknowledged only when it can be read.
func (h *Host) pollRequest(now state) pollRequest {
	r := now.role
	c, _ := h.following.get()
	req := pollRequest{Of: partition.Of{View: r.View}, Wait: time.Until(c.until) > lease/2, standing: standing{
		Member: r.Shard, Lineage: r.Lineage, Common: r.Revision, News: c.news,
		Revision: now.revision, Premises: now.value.Size(), Ready: r.Ready, Strays: r.Strays,
	}}
	problem := versions.Contained(func() error {
		reader, err := now.value.Reader(engine.Universe)
		if err != nil {
			return err
		}
		req.Conflicted, req.Merge = !reader.Satisfiable(), h.roles.equated.inexact(now, reader, false)
		if req.Merge == "" {
			req.Merge, err = h.mergedElsewhere(now)
		}
		return err
	})
	if problem = cmp.Or(problem, c.failure, c.stuck); problem != nil {
		req.Problem = bare{problem}.Error()
	}
	if r.shape != nil {
		req.ID, req.Shape = r.shape.ID, r.shape.Digest
	}
	if r.Copying != nil {
		req.Move, req.Facts = r.Copying.Move, r.Copying.Facts
		for owner, slots := range r.shape.Gains(r.Shard) {
			if r.Copying.From[owner].Whole {
				req.Slots += slots.Len()
			}
		}
	}
	return req
}

// maxLostPolls is how often the wait for a poll doubles.
const maxLostPolls = 6

// follow polls the common shard once.
func (h *Host) follow(ctx context.Context, now state) (more bool, err error) {
	r := now.role
	if !r.isMember() || r.Leaving {
		h.following.set(func(c *contact) { c.until, c.failure = time.Time{}, errOvertaken })
		return false, nil
	}
	req := h.pollRequest(now)
	sent := time.Now()
	// A reply that is lost between two NATS servers shows no other sign, and a large one takes its time.
	attempt, cancel := context.WithTimeout(ctx, lease<<min(h.lostPolls, maxLostPolls))
	reply, err := poll.Call(attempt, h.config.Caller, r.Common, req)
	if err != nil && attempt.Err() != nil {
		h.lostPolls++
	}
	if cancel(); err == nil {
		h.lostPolls = 0
		h.following.set(func(c *contact) { c.failure = nil })
		err = h.take(ctx, r, &reply)
	}
	h.following.set(func(c *contact) {
		switch {
		case errors.Is(err, errOvertaken):
		case err != nil:
			c.failure = err
		case !reply.Leave:
			c.until, c.revision, c.news, c.secret = sent.Add(lease), reply.Revision, reply.News, reply.Secret
		}
	})
	return true, err
}

func (h *Host) take(ctx context.Context, was *role, reply *pollReply) error {
	if !reply.Leave && !reply.Reset && reply.Shape == nil && reply.Revision == was.Revision {
		return nil
	}
	edits, err := reply.read()
	if err != nil {
		return err
	}
	return h.amend(ctx, fmt.Sprint(followNote, was.Common, "@", reply.Revision), func(d *writer.Draft, r *role) (*role, []engine.Edit, error) {
		if r == nil || r.Invited != was.Invited || r.Lineage != was.Lineage || r.Revision != was.Revision {
			return nil, nil, errOvertaken
		}
		if !reply.Leave {
			edits, err := r.take(d.Value(), &reply.update, edits)
			return r, edits, err
		}
		r.Leaving, r.Copying = true, nil
		switch {
		case r.shape == nil:
		case reply.Shape == nil || reply.Shape.Ended && !r.canOwn(reply.Shape.Slots[r.Shard]):
			r.Strays = false // Who owned what in the end is not known, so it keeps all.
		default:
			return r, nil, r.reshape(reply.Shape)
		}
		return r, nil, nil
	})
}

// read gives the edits the sources that they have on a member.
func (u *update) read() (edits []engine.Edit, err error) {
	edits = make([]engine.Edit, 0, u.Edits.Len)
	source, copied := "", partition.CopySource
	for e := range u.Edits.All(&err) {
		if e.Source != source {
			source, copied = e.Source, partition.CopySource+e.Source
		}
		e.Source = copied
		edits = append(edits, e)
	}
	return edits, err
}

// take moves a member's role on by an update, and returns all the edits that go with that.
func (r *role) take(value *engine.Value, u *update, edits []engine.Edit) ([]engine.Edit, error) {
	if u.Shape != nil {
		if err := r.reshape(u.Shape); err != nil {
			return nil, err
		}
	}
	r.Lineage, r.Revision = u.Lineage, u.Revision
	switch {
	case u.Reset:
		return append(copyRemovals(value, engine.Filter{}), edits...), nil
	case u.NewRules:
		return append(copyRemovals(value, engine.Filter{Kind: "rule"}), edits...), nil
	}
	return edits, nil
}

func (r *role) reshape(next *partition.Shape) error {
	slots := next.Slots[r.Shard]
	if founding := r.shape == nil && next.Epoch == partition.FirstEpoch; !founding && !r.canOwn(slots) {
		return transport.Errorf(transport.CodeUnavailable, "shards %s and %s are from different sides of a move of view %s: restore all the view's shards from one backup", r.Shard, r.Common, r.View)
	}
	r.Strays = r.Strays || r.owned().Without(slots).Len() > 0
	r.shape = next
	return nil
}

func copyRemovals(value *engine.Value, filter engine.Filter) (edits []engine.Edit) {
	for p := range value.Premises(filter) {
		if p.Source != partition.Source && partition.Reserved(p.Source) {
			edits = append(edits, engine.Edit{Premise: p, Removed: true})
		}
	}
	return edits
}
