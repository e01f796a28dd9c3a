package past

import (
	"context"
	"iter"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/shard/versions"
	"github.com/tenet-kb/tenet/internal/timeline"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// largeWrite is the number of changes from which a version that the leader has settled is worth going back to.
const largeWrite = 1000

// Steps visits only the writes that touch the query's cone, and makes only those of their edits that it bears.
func (l *line) Steps(ctx context.Context, query sentence.Expr, from, to transport.Position, way timeline.Direction) iter.Seq2[timeline.Step, error] {
	return func(yield func(timeline.Step, error) bool) {
		ctx, stop := versions.WhileRoom(ctx)
		defer stop()
		w := &walk{line: l, query: query, way: way, at: from.Revision, end: to.Revision}
		err := w.run(ctx, func(step timeline.Step) bool { return yield(step, nil) })
		if err != nil {
			yield(timeline.Step{}, l.gone(err, w.at))
		}
	}
}

// walk holds a value that is right, at its revision, in all that its cone bears. In all else it is as its origin was.
type walk struct {
	line  *line
	store *raftfsm.View
	query sentence.Expr
	way   timeline.Direction

	at, end uint64
	value   *engine.Value
	reader  *engine.Reader
	// origin is the last value that was wholly right. It is shared with others until forked.
	origin versions.Version
	forked bool

	// cone is the one that the value is right in, and latest is that of the last reader, which it covers.
	cone, latest *engine.Cone
	predicates   map[raftfsm.Topic]bool
	// touching are the revisions that could matter, or nil if all could.
	touching *roaring64.Bitmap
}

func (w *walk) run(ctx context.Context, yield func(timeline.Step) bool) (err error) {
	if w.store, err = w.line.Store.View(); err != nil {
		return err
	}
	defer w.store.Close()
	value, reader, err := w.line.at(ctx, w.at)
	if err == nil {
		err = w.settleOn(value, reader, w.at)
	}
	for err == nil && ctx.Err() == nil {
		var revision uint64
		if revision, err = w.next(); err != nil || revision == 0 {
			return err
		}
		var step timeline.Step
		if step, err = w.step(ctx, revision); err == nil && step.After != nil && !yield(step) {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return context.Cause(ctx)
}

// settleOn takes a value that is wholly right, and so can begin any cone.
func (w *walk) settleOn(value *engine.Value, reader *engine.Reader, revision uint64) (err error) {
	w.value, w.reader, w.at, w.origin = value, reader, revision, versions.Version{Value: value, Revision: revision}
	if w.latest, err = reader.Cone(w.query, w.latest); err != nil {
		return err
	}
	same := w.cone != nil && w.cone.Covers(w.latest) && w.latest.Covers(w.cone)
	if w.cone = w.latest; same {
		return nil
	}
	if w.touching, w.predicates = nil, map[raftfsm.Topic]bool{}; w.cone.Whole() {
		return nil
	}
	topics := []raftfsm.Topic{raftfsm.OfRules}
	for _, name := range w.cone.Predicates() {
		topics, w.predicates[raftfsm.OfPredicate(name)] = append(topics, raftfsm.OfPredicate(name)), true
	}
	w.touching, err = w.store.Touching(min(w.at, w.end), topics...)
	return err
}

// next is the revision of the next write to do or undo, or 0.
func (w *walk) next() (revision uint64, err error) {
	switch {
	case w.at == w.end:
	case w.touching == nil && w.way == timeline.Backward:
		revision = w.at
	case w.touching == nil:
		revision, err = w.store.Next(w.at)
	default:
		rank := w.touching.Rank(w.at)
		if w.way == timeline.Backward {
			rank--
		}
		if rank < w.touching.GetCardinality() {
			revision, err = w.touching.Select(rank)
		}
	}
	if revision <= min(w.at, w.end) || revision > max(w.at, w.end) {
		revision = 0
	}
	if floor := w.store.State().Floor; min(w.at, w.end) < floor {
		return 0, raftfsm.ErrNotRetained
	}
	return revision, err
}

func (w *walk) bears(e raftfsm.Edit) bool {
	if w.cone.Whole() {
		return true
	}
	likely := false
	e.Topics(func(t raftfsm.Topic) { likely = likely || t == raftfsm.OfRules || w.predicates[t] })
	if !likely {
		return false
	}
	s, err := sentence.Parse(e.Text())
	return err != nil || w.cone.Bears(s)
}

// step does or undoes one write. It returns a Step with no readers if the cone bears none of its edits.
func (w *walk) step(ctx context.Context, revision uint64) (step timeline.Step, err error) {
	write, _, err := w.store.Write(revision)
	if err != nil {
		return step, err
	}
	from, err := w.store.Latest(revision - 1)
	if err != nil {
		return step, err
	}
	to := revision
	if w.way == timeline.Backward {
		from, to = to, from
	}
	var was *engine.Reader
	if live, _ := w.line.Versions.InMemory(to); to == 0 || live != nil && (!w.forked || write.Added+write.Removed > largeWrite) {
		was, err = w.jump(ctx, to)
	} else {
		was, err = w.edit(ctx, from, to)
	}
	if err != nil || was == nil {
		return step, err
	}
	step = timeline.Step{At: transport.Position{Revision: revision}, Write: new(InfoOf(write)), Before: was, After: w.reader}
	if w.way == timeline.Backward {
		step.Before, step.After = step.After, step.Before
	}
	return step, nil
}

// jump goes to a revision that is at hand. It returns the reader that it has left, as edit does.
func (w *walk) jump(ctx context.Context, to uint64) (was *engine.Reader, err error) {
	value, reader, err := w.line.at(ctx, to)
	if err != nil {
		return nil, err
	}
	was, w.forked = w.reader, false
	return was, w.settleOn(value, reader, to)
}

func (w *walk) edit(ctx context.Context, from, to uint64) (was *engine.Reader, err error) {
	if !w.forked { // Until now the value has been the origin.
		w.value, w.forked = w.value.Fork(), true
		w.origin.Value = w.value
		if w.reader, err = w.line.reader(ctx, w.value); err != nil {
			return nil, err
		}
	}
	edits := 0
	value, err := versions.Move(ctx, w.value, w.store, from, to, func(e raftfsm.Edit) bool {
		borne := w.bears(e)
		if borne {
			edits++
		}
		return borne
	})
	if w.at = to; err != nil || edits == 0 {
		return nil, err
	}
	was = w.reader
	reader, err := w.line.reader(ctx, value)
	if err == nil && !w.cone.Whole() {
		w.latest, err = reader.Cone(w.query, w.latest)
		if err == nil && w.cone.Covers(w.latest) {
			w.value, w.reader = value, reader
			return was, nil
		}
	}
	// The cone has grown, or a value that is only partly right has met a limit. All that was passed over is needed now.
	if !w.cone.Whole() {
		if value, err = versions.Move(ctx, w.origin.Value, w.store, w.origin.Revision, to, nil); err == nil {
			reader, err = w.line.reader(ctx, value)
		}
	}
	if err != nil {
		return nil, err
	}
	return was, w.settleOn(value, reader, to)
}
