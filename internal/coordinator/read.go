package coordinator

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// snapshot is a composition at rest, and the revisions that it is exact for.
type snapshot struct {
	state     *composite.State
	revisions map[string]uint64
	// origin tells a view from one with another definition, or over shards that were founded anew.
	origin  string
	private []string
	stalled *transport.Error
}

func (s snapshot) standing() transport.Standing {
	return transport.Standing{Revisions: s.revisions, Satisfiable: s.state.Satisfiable(), Stalled: s.stalled}
}

// judged is the composition with its doubts. A stall is one of them, unless the read allows an old answer.
func (s snapshot) judged(stale bool) *composite.Judgement {
	terms := composite.Terms{Private: s.private}
	if s.stalled != nil && !stale {
		terms.Pervasive = []engine.Violation{stallDoubt(s.stalled)}
	}
	return s.state.Judge(terms)
}

func stallDoubt(cause *transport.Error) engine.Violation {
	const remedy = "take that back on its shard or update the view, and it resumes; a stale read (--stale) gives its last answer"
	return engine.Violation{
		Kind: "stalled", Doubt: true, Remedy: remedy,
		Message: fmt.Sprintf("the view is stalled, so it lacks its shards' latest writes (%s: %s); %s", cause.Code, cause.Message, remedy),
	}
}

func (s snapshot) revision() (sum uint64) {
	for _, r := range s.revisions {
		sum += r
	}
	return sum
}

// source is where a read gets its snapshot: the handles, or one view.
type source interface {
	// snapshot returns what a read sees. If lost is set, that earlier result has lost a leaf's state.
	snapshot(ctx context.Context, want reads.Want, lost *snapshot) (*snapshot, error)
	// tell returns at, or a later snapshot, in which the leaf that the read names hears what it is about. Later reads have that too.
	tell(ctx context.Context, want reads.Want, at *snapshot) (*snapshot, error)
	// secret names the snapshots that this source gives for want.
	// If they are fixed, asking again gives the same beliefs, so that a cursor needs nothing kept.
	secret(want reads.Want) (secret string, fixed bool)
}

// request is the reads.Source of one request.
type request struct {
	c    *Coordinator
	from source
	last *snapshot
}

// read runs work on what it asks a source for, building the composition again if a leaf's state is lost on the way.
func read[T any](ctx context.Context, c *Coordinator, from source, work func(*request) (T, error)) (T, error) {
	r := &request{c: c, from: from}
	return rebuilding(ctx, c, func(bool) (T, error) { return work(r) })
}

// serveRead serves a method of reads.Server for handles and for views.
func serveRead[Req any](c *Coordinator, verb string, answer func(context.Context, reads.Source, *Req) (json.RawMessage, error)) {
	of := func(ctx context.Context, from source, req *Req) (json.RawMessage, error) {
		return read(ctx, c, from, func(r *request) (json.RawMessage, error) { return answer(ctx, r, req) })
	}
	serveHandle(c, verb, func(ctx context.Context, req *Req) (json.RawMessage, error) { return of(ctx, handles{c}, req) })
	serveView(c, verb, func(ctx context.Context, v *view, req *Req) (json.RawMessage, error) { return of(ctx, v, req) })
}

// Snapshot implements reads.Source.
func (r *request) Snapshot(ctx context.Context, want reads.Want) (reads.Snapshot, error) {
	secret, fixed := r.from.secret(want)
	seen, err := r.resumeOrOpen(ctx, want, fixed)
	if err != nil {
		return reads.Snapshot{}, err
	}
	at := reads.Snapshot{Mark: reads.Mark{Revision: seen.revision()}, Secret: secret, Standing: new(seen.standing()), Beliefs: &seen}
	if seen.options = want.ReadOptions; fixed {
		seen.key = fmt.Sprintf("%q %q", want.Scope, want.Context)
	} else {
		at.Token, at.Keep = seen.key, func() { r.c.cursors.Put(seen.key, seen) }
	}
	return at, nil
}

func (r *request) resumeOrOpen(ctx context.Context, want reads.Want, fixed bool) (reading, error) {
	if want.Resume == nil || fixed {
		return r.open(ctx, want)
	}
	kept, found := r.c.cursors.Get(want.Resume.Token)
	if !found || r.last != nil {
		return kept, reads.Expired()
	}
	r.last = &kept.snapshot
	return kept, nil
}

// open returns what a first page sees.
func (r *request) open(ctx context.Context, want reads.Want) (seen reading, err error) {
	at, err := r.from.snapshot(ctx, want, r.last)
	if err != nil {
		return seen, err
	}
	r.last = at
	leaf, err := chooseLeaf(at.state, want)
	if err != nil {
		return seen, err
	}
	if leaf != nil && !at.state.Hears(leaf, about(at.state, want)) {
		if at, err = r.from.tell(ctx, want, at); err != nil {
			return seen, err
		}
	}
	seen = reading{c: r.c, snapshot: *at, key: rand.Text()}
	if len(want.Assume) > 0 {
		if seen.state, err = r.c.pin(ctx, seen.state, want.Assume); err != nil {
			return seen, err
		}
	}
	seen.judgement = seen.judged(want.Stale)
	seen.leaf, err = chooseLeaf(seen.state, want)
	return seen, err
}

// about lists the predicates whose names a read inside a leaf could see.
func about(s *composite.State, want reads.Want) (predicates []string) {
	if want.About == nil {
		return s.Boundary().Predicates()
	}
	for _, asked := range want.About {
		predicates = append(predicates, engine.PredicatesOf(asked)...)
	}
	return predicates
}

// told is at, with the leaf that a read names hearing what that is about.
func (c *Coordinator) told(ctx context.Context, want reads.Want, at snapshot) (*snapshot, error) {
	leaf, err := chooseLeaf(at.state, want)
	if err != nil {
		return nil, err
	}
	at.state, err = c.compose(ctx, "tell", func(ctx context.Context) (*composite.State, error) {
		return at.state.Tell(ctx, leaf, about(at.state, want))
	})
	return &at, err
}

func remotes(s *composite.State) []*leafhost.Remote {
	var all []*leafhost.Remote
	for _, leaf := range s.Leaves() {
		if remote, ok := leaf.(*leafhost.Remote); ok {
			all = append(all, remote)
		}
	}
	slices.SortFunc(all, func(a, b *leafhost.Remote) int { return strings.Compare(a.Key(), b.Key()) })
	return all
}

func remotesOn(s *composite.State, shard string) []*leafhost.Remote {
	return slices.DeleteFunc(remotes(s), func(r *leafhost.Remote) bool { return r.Shard != shard })
}

// chooseLeaf returns the leaf that a read names, or nil if it reads the boundary.
func chooseLeaf(s *composite.State, want reads.Want) (leaf *leafhost.Remote, err error) {
	shard, context := want.Shard, want.Context
	if context == "" {
		context = engine.Universe
	}
	if shard == "" {
		if context != engine.Universe {
			err = transport.Errorf(transport.CodeMalformed, "a composition's contexts are fixed by its leaves: leave context out, or give shard too")
		}
		return leaf, err
	}
	all := remotesOn(s, shard)
	matching := slices.DeleteFunc(slices.Clone(all), func(r *leafhost.Remote) bool { return r.Context != context })
	switch {
	case len(matching) == 1:
		return matching[0], nil
	case len(all) == 1 && context == engine.Universe:
		return all[0], nil
	case len(all) == 0:
		return nil, transport.Errorf(transport.CodeNotFound, "the composition has no (leaf %s) to read inside", shard)
	case len(matching) > 1:
		return nil, transport.Errorf(transport.CodeMalformed, "the composition has shard %s at %d revisions: read inside a handle that has one", shard, len(matching))
	}
	var contexts []string
	for _, r := range all {
		contexts = append(contexts, r.Context)
	}
	return nil, transport.Errorf(transport.CodeNotFound, "the composition reads shard %s in %s: give one of them as context", shard, strings.Join(contexts, ", "))
}

// orEmpty makes a list travel as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
