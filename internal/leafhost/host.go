// Package leafhost lets a shard be a leaf of compositions. A Host serves the leaf calls inside the
// shard's leader, and a Client makes them for a coordinator.
//
// A call names an immutable state by a token and returns a new token, so repeating it is harmless.
// States are never replicated: when one is lost, the caller builds its composition again.
package leafhost

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/idle"
	"github.com/tenet-kb/tenet/internal/memory"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/solving"
	"github.com/tenet-kb/tenet/internal/upload"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxTokens  = 16_384
	maxOpening = 4
	tokenIdle  = 10 * time.Minute
	queueGroup = "leaders"
	sweepEvery = time.Second
	// When memory is short, states go after pressedIdle. A view uses its own more often than that.
	pressedIdle = 5 * time.Second
	// noticeEvery bounds the rate of notices. A view that is told less often takes larger steps.
	noticeEvery = 2 * time.Millisecond
)

// Shard is what a Host needs of its shard.
type Shard interface {
	History
	// Current returns the newest committed value and its revision, after confirming leadership.
	Current(ctx context.Context) (*engine.Value, uint64, error)
	// At returns the value at the current revision or a held one.
	At(ctx context.Context, revision uint64) (*engine.Value, error)
	// Hold keeps a recent or held revision, and these versions of blobs, until it expires or is released.
	Hold(ctx context.Context, id string, revision uint64, digests []string, ttl time.Duration) error
	// Holds reports whether a hold stands.
	Holds(ctx context.Context, id string) (bool, error)
	Release(ctx context.Context, id string) error
	// Describe fills in what the store knows of premises that were stated at a revision.
	Describe(revision uint64, premises []transport.StatedPremise) error
	// Lineage differs once the shard is founded anew. It is no secret.
	Lineage() (string, error)
	// PutBlob replaces a named blob through the log. Empty data deletes it.
	PutBlob(ctx context.Context, name string, data []byte) error
	// BlobDigest returns the hex SHA-256 of the blob's current version.
	BlobDigest(ctx context.Context, name string) (string, error)
	Blob(ctx context.Context, digest string) ([]byte, error)
}

// Config says what a Host serves.
type Config struct {
	Conn     *nats.Conn
	Subjects transport.Subjects
	Name     string
	Shard    Shard
	// Draft makes to a value the edits of a plan that the shard keeps.
	Draft   func(value *engine.Value, name string) (*engine.Value, error)
	Running *rpc.Running
	Logger  *slog.Logger
}

// Host serves one shard's leaf calls for one term of leadership.
type Host struct {
	Config
	id      string
	server  *rpc.Server
	states  *idle.Cache[token, *state]
	changes *idle.Cache[token, composite.Packed]
	reads   *reads.Server
	uploads *upload.Uploads[string]
	calls   singleflight.Group
	// opening has a place for each leaf that is being opened, and so has all its names spelled out.
	opening chan struct{}

	revision  atomic.Uint64
	announced atomic.Bool
	committed chan struct{}
	stop      context.CancelFunc
	stopped   sync.WaitGroup
}

// Start begins serving.
func Start(config Config) (*Host, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	h := &Host{
		Config:    config,
		id:        rand.Text(),
		server:    rpc.NewServer(config.Conn, rpc.Options{Subjects: config.Subjects, Running: config.Running, Logger: config.Logger}),
		states:    idle.New[token, *state](idle.Limits{Items: maxTokens, Idle: tokenIdle}),
		changes:   idle.New[token, composite.Packed](idle.Limits{Items: maxTokens, Idle: changesIdle}),
		reads:     reads.NewServer(config.Conn.MaxPayload, solving.Options{}),
		uploads:   upload.New[string](min(maxStagedBytes, memory.Allowance()/4)),
		opening:   make(chan struct{}, maxOpening),
		committed: make(chan struct{}, 1),
	}
	// A ping skips the workers, so that a busy leader is not taken for a stopped one.
	ping := rpc.Route{Subject: leafSubject(h.Subjects, h.Name, opPing), Queue: queueGroup, Name: "leaf.ping", Inline: true}
	_, pingErr := rpc.Handle(h.server, ping, func(context.Context, string, *none) (none, error) { return none{}, nil })
	prepare := rpc.Route{Subject: h.Subjects.Shard(h.Name, transport.VerbPrepare), Queue: queueGroup, Name: "shard.prepare"}
	_, prepareErr := rpc.Handle(h.server, prepare, h.prepare)
	if err := errors.Join(pingErr, prepareErr,
		serve(h, opOpen, h.open), serve(h, opExtend, h.extend), serve(h, opAdvance, h.advance), serve(h, opSuppose, h.suppose),
		serve(h, opQuery, reading(h, h.query)), serve(h, opWhy, reading(h, h.why)), serve(h, opClashes, reading(h, h.clashes)),
		serve(h, opDecide, reading(h, h.decide)), serve(h, opChanges, h.nextPiece), serve(h, opSurvey, reading(h, survey)), serve(h, opFlatten, h.flatten),
		serve(h, opDrop, func(context.Context, none) (none, error) { return none{}, nil }),
		serve(h, opTaints, h.taints), serve(h, opMembers, reading(h, members)), serve(h, opWithhold, h.withhold), serve(h, opQualify, h.qualify),
		serve(h, opLocate, h.Shard.Locate), serve(h, opCommits, h.Shard.Commits), serve(h, opTravel, h.travel),
		serve(h, opCone, reading(h, cone)), serve(h, opPremises, h.premises),
		serve(h, opCurrent, h.current), serve(h, opHold, h.hold), serve(h, opRelease, h.release), serve(h, opProgram, h.program),
	); err != nil {
		h.server.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	h.stop = stop
	h.stopped.Go(func() { h.tend(ctx) })
	return h, nil
}

func serve[Req, Reply any](h *Host, op string, handler func(context.Context, Req) (Reply, error)) error {
	route := rpc.Route{Subject: leafSubject(h.Subjects, h.Name, op), Queue: queueGroup, Name: "leaf." + op, OneWay: op == opDrop}
	_, err := rpc.Handle(h.server, route, func(ctx context.Context, _ string, call *envelope[Req]) (Reply, error) {
		for _, t := range call.Drop {
			h.states.Remove(t)
			h.changes.Remove(t)
		}
		var failed Reply
		limits, err := rpc.Allow(ctx, call.Budget)
		if err != nil {
			return failed, err
		}
		ctx = composite.WithLimits(reads.WithLimits(ctx, call.Budget, limits), composite.Limits{Engine: limits})
		for {
			worked := false
			shared, err, _ := h.calls.Do(op+call.Call, func() (any, error) {
				worked = true
				return handler(ctx, call.Body)
			})
			// The copy that was at work may only have been put off.
			if reply, _ := shared.(Reply); worked || !transport.HasCode(err, transport.CodeOverloaded) {
				return reply, err
			}
		}
	})
	return err
}

// Committed tells the views that follow this shard of a new revision. It never blocks.
func (h *Host) Committed(revision uint64) {
	h.revision.Store(revision)
	// The first notice goes out regardless, so that views open their leaves on this new leader.
	if !h.announced.Swap(true) || h.states.Len() > 0 {
		select {
		case h.committed <- struct{}{}:
		default:
		}
	}
}

// Close stops serving and drops every state.
func (h *Host) Close() {
	h.server.Close()
	h.stop()
	h.stopped.Wait()
}

func (h *Host) tend(ctx context.Context) {
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-sweep.C:
			h.sweep(now)
		case <-h.committed:
			h.notify()
			time.Sleep(noticeEvery)
		}
	}
}

func (h *Host) sweep(now time.Time) {
	h.uploads.Sweep(now)
	h.changes.Sweep(now)
	h.reads.Sweep(now)
	if memory.Room() < memory.Allowance()/8 {
		h.reads.Shed()
		now = now.Add(tokenIdle - pressedIdle)
	}
	h.states.Sweep(now)
}

func (h *Host) notify() {
	if err := h.Conn.Publish(NoticeSubject(h.Subjects, h.Name), strconv.AppendUint(nil, h.revision.Load(), 10)); err != nil {
		h.Logger.Debug("could not announce a revision", "error", err)
	}
}
