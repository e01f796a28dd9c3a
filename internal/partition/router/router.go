// Package router answers for partitioned views on a coordinator. It owns nothing, so any coordinator can route any request.
//
// A read first pins a revision of each shard that it needs, all under one revision of the rules. One that gives its key
// then goes to the owner, and one that keeps the key in its answers goes to every member. For any other, the router
// gathers what the answer could rest on into a knowledge base of its own. Each is exact, or it fails.
package router

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/wait"
	"github.com/tenet-kb/tenet/transport"
)

const (
	keptIdle = 5 * time.Minute
	// What has been gathered may take one part in mirrorsShare of the memory.
	mirrorsShare = 4
	// rerouteFor is how long a request is sent again while slots change hands.
	rerouteFor = 5 * time.Second
)

// Router serves all the partitioned views of a coordinator. It has no goroutine, so its owner calls Sweep.
type Router struct {
	caller partition.Caller
	reads  *reads.Server

	shapes    *idle.Cache[string, *partition.Shape]
	needs     *idle.Cache[string, *partition.NeedsReply]
	mirrors   *idle.Cache[string, *mirror]
	gathering singleflight.Group
}

// New returns a Router that pages its answers with this server.
func New(caller partition.Caller, reads *reads.Server) *Router {
	return &Router{
		caller: caller, reads: reads,
		shapes:  idle.New[string, *partition.Shape](idle.Limits{Items: 1024, Idle: 24 * time.Hour}),
		needs:   idle.New[string, *partition.NeedsReply](idle.Limits{Items: 256, Idle: keptIdle}),
		mirrors: idle.New[string, *mirror](idle.Limits{Items: 64, Bytes: memory.Allowance() / mirrorsShare, Idle: keptIdle}),
	}
}

// Sweep forgets what has not been used lately.
func (r *Router) Sweep(now time.Time) {
	r.shapes.Sweep(now)
	r.needs.Sweep(now)
	r.mirrors.Sweep(now)
}

// Shed forgets what has been gathered, for when memory is short.
func (r *Router) Shed() { r.mirrors.Clear() }

// View is one partitioned view.
type View struct {
	router *Router
	partition.Of
	common string
}

// View returns the one with this name and common shard, without asking whether there is one.
func (r *Router) View(name, common string) View { return View{r, partition.Of{View: name}, common} }

// Known returns a view that has been routed to lately. It may have been deleted since.
func (r *Router) Known(name string) (View, bool) {
	shape, found := r.shapes.Get(name)
	if !found {
		return View{}, false
	}
	return r.View(name, shape.Common), true
}

// Common names the view's common shard.
func (v View) Common() string { return v.common }

// Forget drops what is known of a view.
func (v View) Forget() { v.router.shapes.Remove(v.View) }

func call[Request, Reply any](ctx context.Context, v View, op partition.Op[Request, Reply], shard string, request Request) (Reply, error) {
	return op.Call(ctx, v.router.caller, shard, request)
}

// shape is the last that was seen. The shards refuse what is sent by one that is out of date.
func (v View) shape(ctx context.Context) (*partition.Shape, error) {
	if shape, found := v.router.shapes.Get(v.View); found && shape.Common == v.common {
		return shape, nil
	}
	return v.refresh(ctx)
}

func (v View) refresh(ctx context.Context) (*partition.Shape, error) {
	pinned, err := call(ctx, v, partition.Pin, v.common, partition.PinRequest{Of: v.Of, Routing: true})
	if partition.IsMisrouted(err) {
		v.Forget()
	}
	if err != nil {
		return nil, err
	}
	v.router.shapes.Put(v.View, pinned.Shape)
	return pinned.Shape, nil
}

// routing runs try with the view's shape, and again with the newest for as long as that could help.
func (v View) routing(ctx context.Context, try func(*partition.Shape) error) error {
	shape, err := v.shape(ctx)
	if err != nil {
		return err
	}
	retry, began := wait.Retry{First: 2 * time.Millisecond, Longest: 50 * time.Millisecond}, time.Now()
	for {
		err := try(shape)
		if !partition.IsMisrouted(err) && !errors.Is(err, partition.ErrSilent) {
			return err
		}
		newest, unknown := v.refresh(ctx)
		switch {
		case unknown != nil || time.Since(began) > rerouteFor:
			return err
		case newest.Digest != shape.Digest:
			shape = newest
		case errors.Is(err, partition.ErrSilent) || !retry.Pause(ctx):
			return err
		}
	}
}

// pins are revisions of some shards that can be read together.
type pins struct {
	View
	shape *partition.Shape
	// revisions has the common shard's, whether or not that was asked.
	revisions map[string]uint64
	lineages  map[string]string
	secret    string
	// premises counts those of all the pinned shards.
	premises int
	// suppose, by shard, are writes to try on them.
	suppose map[string]*transport.WriteRequest
}

func (p *pins) at(ctx context.Context, shard string) partition.At {
	at := partition.At{Of: p.Of, Revision: p.revisions[shard], Common: p.revisions[p.common], Budget: reads.Asked(ctx)}
	for _, name := range []string{shard, p.common} {
		if w := p.suppose[name]; w != nil && at.Suppose == nil {
			at.Suppose = map[string]*transport.WriteRequest{name: w}
		} else if w != nil {
			at.Suppose[name] = w
		}
	}
	return at
}

// moment says which revisions to pin. The zero moment is the newest.
type moment struct {
	transport.When
	past, stale bool
}

// wanted lists the shards that a read needs.
type wanted func(*partition.Shape) []string

func everyShard(shape *partition.Shape) []string { return append(shape.Slots.Members(), shape.Common) }

func (v View) pin(ctx context.Context, m moment, want wanted) (p *pins, err error) {
	if m.When != (transport.When{}) {
		return v.pinPast(ctx, m, want)
	}
	// Under a fence a new owner may have begun to write before the old one has heard, and only the common shard can tell.
	needed := func(shape *partition.Shape) []string {
		shards := want(shape)
		if shape.Fenced() && !m.stale && !slices.Contains(shards, v.common) {
			return append(shards, v.common)
		}
		return shards
	}
	err = v.routing(ctx, func(shape *partition.Shape) (err error) {
		p = &pins{View: v, shape: shape, revisions: map[string]uint64{}, lineages: map[string]string{}}
		if err := p.add(ctx, m, needed(shape)); err != nil {
			return err
		}
		if p.shape != shape {
			v.router.shapes.Put(v.View, p.shape)
		}
		if slices.ContainsFunc(needed(p.shape), func(shard string) bool { return p.lineages[shard] == "" }) {
			return partition.Misrouted("view %s has just changed", v.View)
		}
		return nil
	})
	return p, err
}

func (v View) pinPast(ctx context.Context, m moment, want wanted) (*pins, error) {
	if m.Position != nil && m.Position.Revisions == nil {
		return nil, malformed("a view has no one revision: give a time, or its shards' revisions as a reply does, such as %s@4,m1@9", v.common)
	}
	p := &pins{View: v, revisions: map[string]uint64{}, lineages: map[string]string{}}
	for shards := []string{v.common}; len(shards) > 0; {
		if err := p.add(ctx, m, shards); err != nil {
			return nil, err
		}
		shards = slices.DeleteFunc(want(p.shape), func(shard string) bool { return p.lineages[shard] != "" })
	}
	if m.Position != nil {
		if named := m.Position.Revisions[v.common]; named != p.revisions[v.common] {
			return nil, malformed("%s mixes two versions of the rules, since a member had those of %s@%d: give revisions from one reply", transport.MomentOf(*m.Position), v.common, p.revisions[v.common])
		}
		p.revisions = maps.Clone(m.Position.Revisions)
	}
	return p, nil
}

// add pins more shards. The latest rules that any of them has are those of the read.
func (p *pins) add(ctx context.Context, m moment, shards []string) error {
	known := p.shape
	all, err := partition.Each(ctx, shards, func(ctx context.Context, shard string) (partition.Pinned, error) {
		req := partition.PinRequest{Of: p.Of, Time: m.Time, Past: m.past, Stale: m.stale}
		if known != nil {
			req.Known = known.Digest
		}
		if m.Position != nil {
			revision, named := m.Position.Revisions[shard]
			if req.Revision = &revision; !named {
				return partition.Pinned{}, malformed("the moment %s gives no revision of shard %s, which this read needs", transport.MomentOf(*m.Position), shard)
			}
		}
		return call(ctx, p.View, partition.Pin, shard, req)
	})
	if err != nil {
		return err
	}
	for i, pinned := range all {
		if pinned.Common >= p.revisions[p.common] {
			if p.revisions[p.common], p.shape = pinned.Common, pinned.Shape; p.shape == nil {
				p.shape = known
			}
		}
		p.premises += pinned.Premises
		if shards[i] != p.common {
			p.revisions[shards[i]] = pinned.Revision
		}
		if p.lineages[shards[i]] = pinned.Lineage; p.secret == "" || shards[i] == p.common {
			p.secret = pinned.Secret
		}
	}
	return nil
}

func malformed(format string, args ...any) error {
	return transport.Errorf(transport.CodeMalformed, format, args...)
}
