package coordinator

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/transport"
)

// snapshot is a composition at rest, and the revisions that it is exact for.
type snapshot struct {
	state     *composite.State
	revisions map[string]uint64
	stalled   *transport.Error
}

// source is where a read gets its snapshot: the handles, or one view.
type source interface {
	// snapshot returns what a read sees. If lost is set, that earlier result has lost a leaf's state.
	snapshot(ctx context.Context, scope transport.Scope, options transport.ReadOptions, lost *snapshot) (*snapshot, error)
	// resumable says that asking again gives the same beliefs, so that a cursor needs nothing kept.
	resumable() bool
}

// reading is what one read sees: a snapshot under the read's assumptions, and perhaps one leaf of it.
// Every query, why and clashes goes through one.
type reading struct {
	snapshot
	leaf *leafhost.Remote // nil for the boundary
}

func (s snapshot) standing() transport.Standing {
	return transport.Standing{Revisions: s.revisions, Satisfiable: s.state.Satisfiable(), Stalled: s.stalled}
}

func (s snapshot) revision() (sum uint64) {
	for _, r := range s.revisions {
		sum += r
	}
	return sum
}

// read runs work on what the scope sees, building the composition again if a leaf's state is lost on the way.
func read[T any](ctx context.Context, c *Coordinator, from source, scope transport.Scope, options transport.ReadOptions, work func(*reading) (T, error)) (T, error) {
	var last *snapshot
	return rebuilding(ctx, c, func(bool) (failed T, err error) {
		if last, err = from.snapshot(ctx, scope, options, last); err != nil {
			return failed, err
		}
		r := &reading{snapshot: *last}
		if len(scope.Assume) > 0 {
			if r.state, err = c.pin(ctx, r.state, scope.Assume); err != nil {
				return failed, err
			}
		}
		if r.leaf, err = chooseLeaf(r.state, scope.Shard, options.Context); err != nil {
			return failed, err
		}
		return work(r)
	})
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
func chooseLeaf(s *composite.State, shard, context string) (leaf *leafhost.Remote, err error) {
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

// cursor is a read and how far it has got. It holds the whole read, so that any coordinator can go on with a handle's.
type cursor struct {
	Reading string          `json:"reading"`
	Page    leafhost.Page   `json:"page"`
	Scope   transport.Scope `json:"scope"`
	Context string          `json:"context,omitempty"`
}

// paged runs work for one page. It returns how many items it took, and how many there are.
func paged(ctx context.Context, c *Coordinator, from source, at cursor, paging transport.Paging, options transport.ReadOptions,
	work func(*reading, leafhost.Page) (items, total int, err error),
) (next string, err error) {
	if paging.Limit < 0 {
		return "", transport.Errorf(transport.CodeMalformed, "limit %d is negative", paging.Limit)
	}
	if paging.Cursor != "" {
		at = cursor{}
		data, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
		if err != nil || json.Unmarshal(data, &at) != nil || at.Page.Offset < 0 {
			return "", transport.Errorf(transport.CodeMalformed, "the cursor is not one that a reply gave")
		}
	}
	if options.Context = at.Context; paging.Limit > 0 {
		at.Page.Limit = paging.Limit
	}
	turn := func(r *reading) (string, error) {
		items, total, err := work(r, at.Page)
		if err != nil || at.Page.Count || at.Page.Offset+items >= total {
			return "", err
		}
		next := at
		if next.Page.Offset += items; !from.resumable() {
			if next.Reading == "" {
				next.Reading = rand.Text()
			}
			c.cursors.Put(next.Reading, r)
		}
		data, err := json.Marshal(next)
		return base64.RawURLEncoding.EncodeToString(data), err
	}
	if paging.Cursor == "" || from.resumable() {
		return read(ctx, c, from, at.Scope, options, turn)
	}
	if r, ok := c.cursors.Get(at.Reading); ok {
		if next, err = turn(r); !isStateLost(err) {
			return next, err
		}
	}
	return "", transport.Errorf(transport.CodeNotFound, "the cursor has expired: start the read again")
}

func (c *Coordinator) query(ctx context.Context, from source, req *transport.ComposedQueryRequest) (reply transport.ComposedQueryReply, err error) {
	if req.Query.IsZero() && req.Cursor == "" {
		return reply, transport.Errorf(transport.CodeMalformed, "the request has no query: give a rule body, such as (down ?x)")
	}
	start := cursor{Page: leafhost.Page{Query: req.Query, Count: req.Count}, Scope: req.Scope, Context: req.Context}
	next, err := paged(ctx, c, from, start, req.Paging, req.ReadOptions, func(r *reading, page leafhost.Page) (_, _ int, err error) {
		if engine.NeedsSolver(page.Query) {
			reply.QueryReply, err = c.solve(ctx, r, page)
		} else {
			reply.QueryReply, err = r.query(ctx, c.pages, page)
		}
		if err == nil && r.leaf == nil && page.Offset == 0 {
			reply.Warnings = queryWarnings(ctx, r.state, page.Query, !req.Stale)
		}
		reply.Standing, reply.Revision = r.standing(), r.revision()
		return len(reply.Answers), reply.Total, err
	})
	reply.Cursor, reply.Answers, reply.Warnings = next, orEmpty(reply.Answers), orEmpty(reply.Warnings)
	return reply, err
}

func (r *reading) query(ctx context.Context, pages *leafhost.Pager, page leafhost.Page) (transport.QueryReply, error) {
	if r.leaf != nil && !r.state.Refuted() {
		return r.leaf.Query(ctx, page)
	}
	reader, err := r.state.Reader()
	if err != nil {
		return transport.QueryReply{}, err
	}
	reply, err := pages.Query(reader, page)
	if r.state.Refuted() {
		// Not even a query made only of guards has an answer.
		reply.Answers, reply.Total = nil, 0
	}
	return reply, err
}

func (c *Coordinator) clashes(ctx context.Context, from source, req *transport.ComposedClashesRequest) (reply transport.ComposedClashesReply, err error) {
	if req.AllContexts {
		return reply, transport.Errorf(transport.CodeMalformed, "all_contexts is for a shard: a composition's contexts are fixed by its leaves")
	}
	start := cursor{Scope: req.Scope, Context: req.Context}
	reply.Cursor, err = paged(ctx, c, from, start, req.Paging, req.ReadOptions, func(r *reading, page leafhost.Page) (int, int, error) {
		part, err := r.clashes(ctx, c.pages, page)
		reply.Report, reply.Standing, reply.Revision = part.Report, r.standing(), r.revision()
		return part.Items, part.Total, err
	})
	return reply, err
}

func (r *reading) clashes(ctx context.Context, pages *leafhost.Pager, page leafhost.Page) (leafhost.ReportPage, error) {
	if r.leaf != nil && !r.state.Refuted() {
		return r.leaf.Clashes(ctx, page)
	}
	reader, err := r.state.Reader()
	if err != nil {
		return leafhost.ReportPage{}, err
	}
	return pages.Clashes(reader, page)
}

func (c *Coordinator) why(ctx context.Context, from source, req *transport.ComposedWhyRequest) (transport.ComposedWhyReply, error) {
	return read(ctx, c, from, req.Scope, req.ReadOptions, func(r *reading) (reply transport.ComposedWhyReply, err error) {
		reply.Standing, reply.Revision = r.standing(), r.revision()
		if reply.Refutation, err = r.state.Refutation(ctx); err != nil {
			return reply, err
		}
		if req.Sentence.IsZero() || req.Sentence.Equal(falsum) {
			err = r.whyUnsatisfiable(ctx, &reply)
			return reply, err
		}
		var in composite.Leaf
		if r.leaf != nil {
			in = r.leaf
		}
		reply.Explanation, err = r.state.Why(ctx, in, req.Sentence, req.Supports)
		if err == nil && r.leaf == nil && !reply.Believed {
			reply.Warnings = queryWarnings(ctx, r.state, req.Sentence, !req.Stale)
		}
		return reply, err
	})
}

var falsum = sentence.Symbol("false")

// conflictsShown bounds the conflicts that why lists from each leaf. Clashes pages through them all.
const conflictsShown = 20

// whyUnsatisfiable explains the sentence false, which is believed where the composition is unsatisfiable.
func (r *reading) whyUnsatisfiable(ctx context.Context, reply *transport.ComposedWhyReply) error {
	reply.Sentence, reply.Believed, reply.Proof = falsum, !reply.Satisfiable, reply.Refutation
	if reply.Satisfiable {
		reply.Reason, reply.Cause = engine.NotDerivable, &engine.Cause{Message: "the composition is satisfiable: give a sentence to ask about"}
		return nil
	}
	if reply.Strength = engine.Monotonic; r.state.Refuted() {
		return nil
	}
	reader, err := r.state.Reader()
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	add := func(place string, conflicts []engine.Clash) {
		for _, clash := range conflicts[:min(len(conflicts), conflictsShown)] {
			if key := clash.Kind + sentence.List(clash.Members...).String(); !seen[key] {
				seen[key], reply.Conflicts = true, append(reply.Conflicts, transport.LeafClash{Clash: clash, Shard: place})
			}
		}
	}
	add(composite.OnBoundary, reader.Clashes().Conflicts)
	leaves := remotes(r.state)
	reports, err := gather(ctx, leaves, func(ctx context.Context, leaf *leafhost.Remote) (leafhost.ReportPage, error) {
		return leaf.Clashes(ctx, leafhost.Page{Limit: conflictsShown})
	})
	for i, report := range reports {
		add(leaves[i].Shard, report.Conflicts)
	}
	return err
}

// orEmpty makes a list travel as [] and not as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
