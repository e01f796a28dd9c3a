package coordinator

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/composite"
	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/reads"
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
	key    string
	state  *composite.State
	value  *engine.Value
	reader *engine.Reader
	// leaves has the identity of each leaf, by the source that states its premises.
	leaves map[string]string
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
	// A solve has every name as a sentence, besides the premises.
	const growth = 8
	if err := c.room(growth * r.state.Bytes()); err != nil {
		return nil, err
	}
	next, names := &flat{key: rand.Text(), state: r.state, leaves: map[string]string{}}, r.state.Names()
	writes := []engine.Write{{Source: onBoundary, Replace: true, Strength: engine.Monotonic}}
	for _, name := range names {
		if name.Label.Class() == engine.Monotonic {
			writes[0].Assert = append(writes[0].Assert, name.Literal)
		}
	}
	for _, leaf := range leaves {
		if next.leaves[leaf.source] = leaf.Identity(); last.leaves[leaf.source] == leaf.Identity() {
			continue
		}
		premises, err := leaf.Flatten(ctx, leaf.Flattening)
		if err != nil {
			return nil, err
		}
		writes = append(writes, engine.Write{Source: leaf.source, Replace: true, Assert: premises})
	}
	value, _, err := last.value.Within(ctx, reads.Limits(ctx)).Apply(writes...)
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

func (f *flat) beliefs(r *reading) reads.Local {
	return reads.Local{Server: r.c.reads, Lenient: r.options.Lenient, Key: f.key, Reader: func(context.Context) (*engine.Reader, error) { return f.reader, nil }}
}

// solve answers a query that has cautiously or bravely goals.
func (r *reading) solve(ctx context.Context, query reads.Query, page reads.Page) (part reads.Part[transport.QueryReply], err error) {
	f, warnings, err := r.flattened(ctx)
	if err != nil {
		return part, err
	}
	part, err = f.beliefs(r).Answers(ctx, query, page)
	part.Reply.Warnings = append(warnings, part.Reply.Warnings...)
	return part, err
}

// flattened refuses a solve under a doubt that lies between leaves, since the one knowledge base cannot show what that taints.
func (r *reading) flattened(ctx context.Context) (*flat, []engine.Warning, error) {
	doubts := r.judgement.Between()
	if err := r.admit(doubts); err != nil {
		return nil, nil, err
	}
	f, err := r.c.flatten(ctx, r)
	return f, engine.DoubtWarnings(doubts), err
}

// Resolve implements reads.Beliefs. It lists the facts that the read sees, and every removal and choice.
func (r *reading) Resolve(ctx context.Context, page reads.Page) (part reads.Part[transport.ResolveReply], err error) {
	if r.state.Refuted() {
		return part, transport.Errorf(transport.CodeCondition, "a prepared leaf refutes the composition, so there are no facts to resolve: ask why")
	}
	f, warnings, err := r.flattened(ctx)
	if err != nil {
		return part, err
	}
	leaves, _ := r.flatLeaves()
	part, err = f.beliefs(r).ResolveWith(ctx, page, func(whole *engine.Resolution) {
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
	})
	part.Reply.Warnings = append(warnings, part.Reply.Warnings...)
	return part, err
}
