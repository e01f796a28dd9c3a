package router

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/transport"
)

// shares are the parts of one write, by shard.
type shares map[string]*transport.WriteRequest

// split gives each shard its share of a write, but for the slots that are done.
func split(shape *partition.Shape, req *transport.WriteRequest, done *transport.SlotSet) (shares, error) {
	whole, err := req.Write()
	if err != nil {
		return nil, err
	}
	all := shares{}
	to := func(shard string) *transport.WriteRequest {
		if all[shard] == nil {
			w := *req
			w.Assert, w.Retract, w.Text, w.Named, w.Where, w.Headers, w.Report = []sentence.Expr{}, nil, "", nil, sentence.Expr{}, nil, false
			w.UploadPart = uploadIn(shape, req.UploadPart)
			all[shard] = &w
		}
		return all[shard]
	}
	var owners [placement.Slots]*transport.WriteRequest
	for i, s := range slices.Concat(whole.Retract, whole.Assert) {
		slot, keyed, err := shape.Keys.Home(s)
		var w *transport.WriteRequest
		switch {
		case s.IsZero():
			return nil, malformed("a sentence is empty: leave it out")
		case err != nil:
			return nil, err
		case !keyed:
			w = to(shape.Common)
		case done.Has(slot):
			continue
		case owners[slot] == nil:
			owners[slot] = to(shape.Slots.Of(slot))
		}
		if w = cmp.Or(w, owners[slot]); i < len(whole.Retract) {
			w.Retract = append(w.Retract, s)
		} else {
			w.Assert = append(w.Assert, s)
		}
	}
	if len(req.Named) > 0 {
		to(shape.Common).Named = req.Named
	}
	for _, shard := range matching(shape, req.Where, done) {
		to(shard).Where = req.Where
	}
	// The last message of an upload cannot know where the others went.
	if req.Replace || req.Upload != "" {
		for _, shard := range append(unfinished(shape, done), shape.Common) {
			to(shard)
		}
	}
	if len(all) == 0 && done == nil {
		to(shape.Common)
	}
	if len(all) > 1 {
		return all, check(whole)
	}
	for _, w := range all {
		if done == nil { // Its errors then have their places in the text.
			w.Assert, w.Text = req.Assert, req.Text
			if w.Assert == nil && w.Text == "" {
				w.Assert = []sentence.Expr{}
			}
		}
	}
	return all, nil
}

// matching lists the shards that could state a fact which matches a pattern.
func matching(shape *partition.Shape, pattern sentence.Expr, done *transport.SlotSet) []string {
	literal := placement.Bare(pattern)
	switch position := shape.Keys[literal.Head()]; {
	case pattern.IsZero():
		return nil
	case position == 0 || position >= len(literal.Items()):
		return []string{shape.Common}
	case literal.Items()[position].Kind() == sentence.KindVariable:
		return unfinished(shape, done)
	case done.Has(placement.Slot(literal.Items()[position])):
		return nil
	default:
		return []string{shape.Slots.Of(placement.Slot(literal.Items()[position]))}
	}
}

// unfinished lists the members that have a slot which is not done.
func unfinished(shape *partition.Shape, done *transport.SlotSet) []string {
	return slices.DeleteFunc(shape.Slots.Members(), func(member string) bool { return done != nil && shape.Slots[member].Without(done).Len() == 0 })
}

// uploadIn keeps the parts that were split by one layout apart from those of any other.
func uploadIn(shape *partition.Shape, place transport.UploadPart) transport.UploadPart {
	if place.Upload != "" {
		place.Upload = partition.Scope(shape.LayoutFor("")) + partition.Digest(place.Upload)
	}
	return place
}

// placed moves an error about a sentence of a share to where that stood in the write. The shard saw each sentence as a text by itself.
func placed(err error, share *transport.WriteRequest) error {
	if err == nil || share.Text != "" || transport.AsError(err).Line == 0 {
		return err
	}
	failure := *transport.AsError(err)
	failure.Line, failure.Column = 0, 0
	for _, s := range share.Assert {
		if strings.Contains(failure.Message, placement.Bare(s).Brief()) {
			at := s.Errorf(sentence.Malformed, "")
			failure.Line, failure.Column = at.Line, at.Column
			break
		}
	}
	return &failure
}

func check(w engine.Write) error {
	if len(w.RetractWhere) > 0 {
		if _, _, err := engine.New(engine.Options{}).Record(engine.Write{RetractWhere: w.RetractWhere}); err != nil {
			return err
		}
	}
	for _, s := range w.Retract {
		if err := placement.CheckRetraction(s); err != nil {
			return err
		}
	}
	for _, s := range w.Assert {
		if err := placement.Check(s); err != nil {
			return err
		}
	}
	return nil
}
