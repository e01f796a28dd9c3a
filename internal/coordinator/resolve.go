package coordinator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/transport"
)

// A removal in one leaf can withdraw facts in all the others, so a solve reads the one knowledge base that
// the composition stands for. It is kept, and only the leaves that have moved are fetched again.

const (
	maxFlat = 8
	// onBoundary is the source of the monotonic names. No removal changes those, so they can stand for pins and prepared leaves.
	onBoundary = "(boundary)"
)

// flat is a composition as one knowledge base.
type flat struct {
	state  *composite.State
	value  *engine.Value
	reader *engine.Reader
	// leaves has the key of each leaf, by the source that states its premises.
	leaves     map[string]string
	resolution atomic.Pointer[engine.Resolution]
}

// flatLeaf is a leaf's place in a flat.
type flatLeaf struct {
	*leafhost.Remote
	engine.Flattening
	source string
}

func (r *reading) flatLeaves() (leaves []flatLeaf, layout string) {
	if r.state.Refuted() {
		return nil, ""
	}
	all := remotes(r.state)
	layout = fmt.Sprintf("%q", r.state.Boundary().Predicates())
	for _, remote := range all {
		leaf := flatLeaf{remote, engine.Flattening{Alone: len(all) == 1}, remote.Shard}
		if siblings := remotesOn(r.state, remote.Shard); len(siblings) > 1 {
			leaf.source += fmt.Sprint("#", 1+slices.Index(siblings, remote))
		}
		if remote != r.leaf {
			leaf.Suffix = "@" + leaf.source
		}
		leaves, layout = append(leaves, leaf), fmt.Sprintf("%s %q", layout, []string{leaf.source, leaf.Context, leaf.Suffix})
	}
	return leaves, layout
}

func (c *Coordinator) flatten(ctx context.Context, r *reading) (*flat, error) {
	leaves, layout := r.flatLeaves()
	last, ok := c.flats.Get(layout)
	if !ok {
		last = &flat{value: engine.New(engine.Options{})}
	} else if last.state == r.state {
		return last, nil
	}
	next, names := &flat{state: r.state, leaves: map[string]string{}}, r.state.Names()
	writes := []engine.Write{{Source: onBoundary, Replace: true, Strength: engine.Monotonic}}
	for _, name := range names {
		if name.Label.Class() == engine.Monotonic {
			writes[0].Assert = append(writes[0].Assert, name.Literal)
		}
	}
	for _, leaf := range leaves {
		if next.leaves[leaf.source] = leaf.Key(); last.leaves[leaf.source] == leaf.Key() {
			continue
		}
		premises, err := leaf.Flatten(ctx, leaf.Flattening)
		if err != nil {
			return nil, err
		}
		writes = append(writes, engine.Write{Source: leaf.source, Replace: true, Assert: premises})
	}
	value, _, err := last.value.Apply(writes...)
	if err != nil {
		return nil, err
	}
	next.value = value.Compact()
	if next.reader, err = next.value.Reader(engine.Universe); err == nil {
		err = next.check(names)
	}
	if err != nil {
		return nil, err
	}
	c.flats.Put(layout, next)
	return next, nil
}

// check refuses a knowledge base that does not hold the composition's names, or might not under some resolution.
func (f *flat) check(names []engine.Name) error {
	boundary, err := engine.NewBoundary(f.state.Boundary().Predicates()...)
	if err != nil {
		return err
	}
	whole, err := f.value.Leaf(engine.Universe, boundary)
	if err != nil {
		return err
	}
	classes := func(names []engine.Name) map[string]engine.Class {
		byText := make(map[string]engine.Class, len(names))
		for _, name := range names {
			byText[name.Literal.String()] = name.Label.Class()
		}
		return byText
	}
	if len(f.leaves) > 1 && f.reader.Merged() || !maps.Equal(classes(names), classes(whole.Changes(nil))) {
		return transport.Errorf(transport.CodeLimit,
			"no exact solve is possible across leaves: a merge or a defeat stays inside its leaf; solve on the shard itself")
	}
	return nil
}

// solve answers a query that has cautiously or bravely goals.
func (c *Coordinator) solve(ctx context.Context, r *reading, page leafhost.Page) (reply transport.QueryReply, err error) {
	f, err := c.flatten(ctx, r)
	if err != nil {
		return reply, err
	}
	reply, err = c.pages.Answer(f.reader, page, func(query sentence.Expr) (*engine.Answers, error) { return c.Solving.Query(ctx, f.reader, query) })
	if r.state.Refuted() {
		reply.Answers, reply.Total = nil, 0
	}
	return reply, err
}

func (c *Coordinator) resolve(ctx context.Context, from source, req *transport.ComposedResolveRequest) (reply transport.ComposedResolveReply, err error) {
	start := cursor{Scope: req.Scope, Context: req.Context}
	reply.Cursor, err = paged(ctx, c, from, start, req.Paging, req.ReadOptions, func(r *reading, page leafhost.Page) (int, int, error) {
		whole, err := c.resolution(ctx, r, page.Offset > 0)
		if err != nil {
			return 0, 0, err
		}
		window := c.pages.Window(page.Offset, page.Limit)
		reply.Resolution, reply.Standing, reply.Revision = *whole, r.standing(), r.revision()
		reply.Unmet, reply.Facts = leafhost.Take(window, whole.Unmet), leafhost.Take(window, whole.Facts)
		return len(reply.Unmet) + len(reply.Facts), len(whole.Unmet) + len(whole.Facts), nil
	})
	return reply, err
}

// resolution lists the facts that the read sees, and every removal and choice.
// One that stopped early is kept only for its later pages.
func (c *Coordinator) resolution(ctx context.Context, r *reading, laterPage bool) (*engine.Resolution, error) {
	if r.state.Refuted() {
		return nil, transport.Errorf(transport.CodeCondition, "a prepared leaf refutes the composition, so there are no facts to resolve: ask why")
	}
	f, err := c.flatten(ctx, r)
	if err != nil {
		return nil, err
	}
	if kept := f.resolution.Load(); kept != nil && (laterPage || kept.Stopped == "") {
		return kept, nil
	}
	whole, err := c.Solving.Resolve(ctx, f.reader)
	if err != nil {
		return nil, err
	}
	leaves, _ := r.flatLeaves()
	whole.Facts = slices.DeleteFunc(whole.Facts, func(v engine.Verdict) bool {
		literal := v.Sentence
		if literal.Head() == "not" {
			literal = literal.Items()[1]
		}
		return !v.Removed && !v.Chosen && slices.ContainsFunc(leaves, func(l flatLeaf) bool { return l.Suffix != "" && strings.HasSuffix(literal.Head(), l.Suffix) })
	})
	for i := range whole.Facts {
		whole.Facts[i].Record = nil // a composition has no context to record in
	}
	f.resolution.Store(&whole)
	return &whole, nil
}
