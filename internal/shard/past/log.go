package past

import (
	"cmp"
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/internal/rpc"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// logPlace is the log's cursor.
type logPlace struct {
	Source    string `json:"s,omitempty"`
	Predicate string `json:"p,omitempty"`
	Sample    int    `json:"n,omitempty"`
	// The writes still to be listed are those after After, up to and with UpTo. Skip premises of that one have been listed.
	After uint64 `json:"a"`
	UpTo  uint64 `json:"u"`
	Skip  int    `json:"k,omitempty"`
}

func (p *Past) log(ctx context.Context, _ string, req *transport.LogRequest) (*transport.LogReply, error) {
	most, err := reads.PageSize(req.Limit)
	if err != nil {
		return nil, err
	}
	now, err := p.Present.Version(ctx, transport.ReadOptions{})
	if err != nil {
		return nil, err
	}
	if ctx, _, err = rpc.Budget(ctx, req.Budget); err != nil {
		return nil, err
	}
	return inStore(p.Store, func(store *raftfsm.View) (*transport.LogReply, error) {
		place, err := p.logPlace(store, req, now.Revision)
		if err != nil {
			return nil, err
		}
		page := logPage{logPlace: place, store: store, space: timeline.NewSpace(p.Reads.Room())}
		page.reply = transport.LogReply{Writes: []transport.LoggedWrite{}, Oldest: store.State().Floor, Revision: now.Revision}
		return &page.reply, page.fill(ctx, most)
	})
}

func (p *Past) logPlace(store *raftfsm.View, req *transport.LogRequest, newest uint64) (place logPlace, err error) {
	place = logPlace{Source: sentence.Symbol(req.Source).Text(), Predicate: sentence.Symbol(req.Predicate).Text(), Sample: req.Sample}
	if req.Sample < 0 {
		return place, transport.Errorf(transport.CodeMalformed, "the sample cannot be negative")
	}
	if req.Cursor != "" {
		was, err := timeline.DecodeCursor[logPlace](req.Cursor)
		if err == nil && (cmp.Or(place.Source, was.Source) != was.Source || cmp.Or(place.Predicate, was.Predicate) != was.Predicate) {
			err = transport.Errorf(transport.CodeMalformed, "the cursor belongs to another request: send it with the one that gave it")
		}
		was.UpTo = min(was.UpTo, newest)
		return was, err
	}
	bound := func(moment transport.Moment) (uint64, error) {
		when, err := moment.Parse(time.Now())
		if err != nil {
			return 0, err
		}
		revision, err := versions.Near(store, p.Shard, when, newest)
		return min(revision, newest), err
	}
	if place.UpTo, err = bound(req.Until); err == nil && req.Since != "" {
		place.After, err = bound(req.Since)
	}
	return place, err
}

type logPage struct {
	logPlace
	store *raftfsm.View
	space *timeline.Space
	reply transport.LogReply
}

func (g *logPage) topics() (topics []raftfsm.Topic) {
	if g.Source != "" {
		topics = append(topics, raftfsm.OfSource(g.Source))
	}
	if g.Predicate != "" {
		topics = append(topics, raftfsm.OfPredicate(g.Predicate))
	}
	return topics
}

// candidates returns nil if every write is one.
func (g *logPage) candidates() (revisions *roaring64.Bitmap, err error) {
	for _, topic := range g.topics() {
		touching, err := g.store.Touching(g.After, topic)
		if err != nil {
			return nil, err
		}
		if revisions != nil {
			touching.And(revisions)
		}
		revisions = touching
	}
	return revisions, nil
}

func (g *logPage) fill(ctx context.Context, most int) error {
	candidates, err := g.candidates()
	for err == nil && ctx.Err() == nil {
		var revision uint64
		if candidates == nil {
			revision, err = g.store.Latest(g.UpTo)
		} else if rank := candidates.Rank(g.UpTo); rank > 0 {
			revision, err = candidates.Select(rank - 1)
		}
		if err != nil || revision <= max(g.After, g.store.State().Floor) {
			return err
		}
		whole := len(g.reply.Writes) < most
		if g.UpTo = revision; whole {
			whole, err = g.add(revision)
		}
		if !whole {
			g.reply.Cursor = timeline.EncodeCursor(g.logPlace)
			return err
		}
		g.UpTo, g.Skip = revision-1, 0
	}
	return cmp.Or(err, context.Cause(ctx))
}

// add lists what fits of a write, and reports whether that is all of it.
func (g *logPage) add(revision uint64) (whole bool, err error) {
	write, _, err := g.store.Write(revision)
	w := transport.LoggedWrite{WriteInfo: InfoOf(write), Added: []engine.Premise{}, Removed: []engine.Premise{}}
	if err != nil || len(g.reply.Writes) > 0 && !timeline.Take(g.space, w) {
		return false, err
	}
	topics, skip := g.topics(), g.Skip
	var unread error
	list := func(into *[]engine.Premise, count *int, e raftfsm.Edit) {
		*count++
		switch place := w.AddedCount + w.RemovedCount; {
		case w.More || place <= skip:
		case g.Sample > 0 && place > g.Sample:
			w.Truncated = true
		default:
			var p engine.Premise
			p, unread = premiseOf(e)
			if w.More = !timeline.Take(g.space, p); !w.More {
				*into, g.Skip = append(*into, p), place
			}
		}
	}
	err = g.store.Changes(revision-1, revision, func(_ uint64, c raftfsm.Change) bool {
		if !touches(c.Edit, topics) || g.Source == "" && c.Source == reads.RoleSource && c.Context == reads.RoleContext {
			return true
		}
		if was := c.Was.Edit(c.ID()); c.Was.Since > 0 {
			if !c.Retimes() { // An expiry is shown only where nothing else has changed.
				was.Expires = 0
			}
			list(&w.Removed, &w.RemovedCount, was)
		}
		if !c.Removed && unread == nil {
			list(&w.Added, &w.AddedCount, c.Edit)
		}
		return unread == nil
	})
	// Only the first write of a page is cut in two.
	if w.More && len(g.reply.Writes) > 0 {
		g.Skip = skip
	} else if len(topics) == 0 || w.AddedCount+w.RemovedCount > 0 {
		g.reply.Writes = append(g.reply.Writes, w)
	}
	return !w.More, cmp.Or(unread, err)
}

// touches reports whether an edit has all of up to two topics.
func touches(e raftfsm.Edit, topics []raftfsm.Topic) bool {
	if len(topics) == 0 {
		return true
	}
	first, last := false, false
	e.Topics(func(t raftfsm.Topic) { first, last = first || t == topics[0], last || t == topics[len(topics)-1] })
	return first && last
}

func premiseOf(e raftfsm.Edit) (p engine.Premise, err error) {
	if p = (engine.Premise{Context: e.Context, Source: e.Source}); e.Monotonic {
		p.Strength = engine.Monotonic
	}
	p.Sentence, err = sentence.Parse(e.Text())
	if e.Expires != 0 {
		p.Sentence = engine.WithUntil(p.Sentence, timeOf(e.Expires))
	}
	return p, err
}
