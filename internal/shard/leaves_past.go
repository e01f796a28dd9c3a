package shard

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/leafhost"
	"github.com/tenet-kb/tenet/internal/shard/past"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Locate implements leafhost.History.
func (l *leaves) Locate(ctx context.Context, when transport.When) (at leafhost.Located, err error) {
	if when == (transport.When{}) {
		if at.Kept, err = past.Status(l.store); err != nil {
			return at, err
		}
	}
	store, err := l.store.View()
	if err != nil {
		return at, err
	}
	defer store.Close()
	if at.Revision, err = versions.Locate(store, l.shard, when, l.versions.Newest().Revision); err != nil {
		return at, l.missing(ctx, err)
	}
	at.Lapsed, err = versions.Lapsed(store, at.Revision, versions.Recent)
	return at, err
}

// Commits implements leafhost.History.
func (l *leaves) Commits(ctx context.Context, s leafhost.Stretch) (commits []leafhost.Commit, err error) {
	store, err := l.store.View()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	first := min(s.From, s.To)
	if first < store.State().Floor {
		return nil, l.gone(ctx, first, raftfsm.ErrNotRetained)
	}
	bearing, structural, err := touching(store, first, s.Cone)
	for at := s.From; err == nil && at != s.To && len(commits) < s.Limit; {
		before, made := at, at
		if s.From < s.To {
			made, err = store.Next(at)
			at = made
		} else {
			before, err = store.Latest(at - 1)
			at = before
		}
		if err != nil || made <= before || before < first || made > max(s.From, s.To) {
			break
		}
		var w raftfsm.Logged
		w, _, err = store.Write(made)
		commits = append(commits, leafhost.Commit{
			WriteInfo: past.InfoOf(w), Before: before, Bears: s.Cone == nil || bearing.Contains(made), Structural: structural.Contains(made),
		})
	}
	return commits, err
}

// touching returns the revisions after one that touch a cone, and those of them that could change it.
func touching(store *raftfsm.View, after uint64, cone []string) (bearing, structural *roaring64.Bitmap, err error) {
	if cone == nil {
		return roaring64.New(), roaring64.New(), nil
	}
	own, builtIn := []raftfsm.Topic{}, []raftfsm.Topic{raftfsm.OfRules}
	for _, name := range cone {
		if engine.Plain(sentence.Literal(name, sentence.Symbol("x"))) {
			own = append(own, raftfsm.OfPredicate(name))
		} else {
			builtIn = append(builtIn, raftfsm.OfPredicate(name))
		}
	}
	if structural, err = store.Touching(after, builtIn...); err == nil {
		bearing, err = store.Touching(after, slices.Concat(own, builtIn)...)
	}
	return bearing, structural, err
}

// Travel implements leafhost.History. The terms of a recent revision are in the live dictionary already, so it needs no fork.
func (l *leaves) Travel(ctx context.Context, from leafhost.Traveller, to uint64) (leafhost.Traveller, error) {
	if to == 0 {
		return leafhost.Traveller{Value: engine.New(engine.Options{}), Forked: true}, nil
	}
	if recent, _ := l.versions.InMemory(to); recent != nil && !from.Forked {
		return leafhost.Traveller{Value: recent.Value, Revision: to}, nil
	}
	store, err := l.store.View()
	if err != nil {
		return from, err
	}
	defer store.Close()
	lapsed, err := versions.Lapsed(store, to, versions.Recent)
	if err != nil {
		return from, err
	}
	if lapsed && !from.Forked {
		from.Value, from.Forked = from.Value.Fork(), true
	}
	value, err := versions.Move(ctx, from.Value, store, from.Revision, to, nil)
	if err != nil {
		return from, l.gone(ctx, min(from.Revision, to), err)
	}
	return leafhost.Traveller{Value: value, Revision: to, Forked: from.Forked}, nil
}
