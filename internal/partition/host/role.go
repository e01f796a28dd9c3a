package host

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/engine/sentence"
	"github.com/tenet-kb/tenet/internal/partition"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

// A shard's role is kept among its premises, so every revision, backup and replica has the one that goes with it.
// It is two documents of JSON, each in pieces: (tenetView KIND N TEXT), where piece 0 is a digest of the rest.
// They are in a context that nobody reads, so they are never settled.
const (
	roleContext   = reads.RoleContext
	rolePredicate = "tenetView"
	roleFormat    = 1
	pieceBytes    = sentence.MaxTermBytes / 2

	stampDocument = "stamp"
	shapeDocument = "shape"
)

// stamp is the part of a role that changes often.
type stamp struct {
	Format int `json:"format"`
	// Shard keeps a backup from giving its role to a shard of another name.
	Shard  string `json:"shard"`
	View   string `json:"view"`
	Common string `json:"common"`

	// The rest is a member's. Its copy is of this revision, of the common shard with this lineage.
	Lineage  string `json:"lineage,omitempty"`
	Revision uint64 `json:"revision,omitempty"`
	// Invited differs each time that it joins, so that an answer from before then is not taken.
	Invited string `json:"invited,omitempty"`
	// Strays says that it may hold keyed facts that it does not own.
	Strays bool `json:"strays,omitempty"`
	// Leaving says that it is to drop those and its copy, and then its role.
	Leaving bool     `json:"leaving,omitempty"`
	Copying *copying `json:"copying,omitempty"`
	// Ready is the last fence under which it had every fact of the slots that it gains.
	Ready uint64 `json:"ready,omitempty"`
}

// copying is how far a member has come with the slots that a move gives it.
type copying struct {
	Move  uint64              `json:"move"`
	From  map[string]progress `json:"from"`
	Facts int                 `json:"facts"`
	// Timed says that the facts have been given their expiries, which hold only while the fence does.
	Timed bool `json:"timed,omitempty"`
}

// progress is a copy of one owner's facts as they were at a revision, up to a premise or Whole.
type progress struct {
	Lineage  string          `json:"lineage"`
	Revision uint64          `json:"revision"`
	After    *engine.Premise `json:"after,omitempty"`
	Whole    bool            `json:"whole,omitempty"`
}

func (c copying) with(owner string, p progress, facts int) *copying {
	c.From = maps.Clone(c.From)
	c.From[owner], c.Facts = p, c.Facts+facts
	return &c
}

// role is a shard's part in a view. It is immutable.
type role struct {
	stamp
	// shape is nil until a member has heard from the common shard. The common shard's has no places.
	shape *partition.Shape
	// digests are those of its documents.
	digests [2]string
}

func (r *role) isCommon() bool { return r != nil && r.Common == r.Shard && !r.shape.Ended }
func (r *role) isMember() bool { return r != nil && r.Common != r.Shard }

// owned is nil for a shard that owns no slot.
func (r *role) owned() *transport.SlotSet {
	if r.shape == nil {
		return nil
	}
	return r.shape.Slots[r.Shard]
}

// frozen reports whether an owned slot may already have a new owner, or is about to.
func (r *role) frozen(slot int) bool {
	return r.shape.Fenced() && !r.shape.Move.To[r.Shard].Has(slot)
}

// canOwn reports whether a member holds just the facts of some slots: those that it owns, or those that a move which it
// has seen to its end gives it. One that has been restored, or whose common shard has, must neither claim nor drop any other.
func (r *role) canOwn(slots *transport.SlotSet) bool {
	same := func(a, b *transport.SlotSet) bool { return a.Without(b).Len()+b.Without(a).Len() == 0 }
	owned := r.owned()
	return same(owned, slots) || r.shape != nil && r.shape.Fenced() && same(r.shape.Move.To[r.Shard], slots) &&
		(slots.Without(owned).Len() == 0 || r.Ready == r.shape.Move.Fence)
}

// keyed gives the slot of a premise that is a member's own, and not part of its role or its copy.
func (r *role) keyed(p engine.Premise) (slot int, keyed bool) {
	if partition.Reserved(p.Source) {
		return 0, false
	}
	slot, keyed, err := r.shape.Keys.Home(p.Sentence)
	return slot, keyed && err == nil
}

// roles reads a shard's role from its values, and remembers the last.
type roles struct {
	shard   string
	last    atomic.Pointer[role]
	equated equated
}

// of returns nil for a shard that is in no view.
func (rs *roles) of(value *engine.Value) (*role, error) {
	var pieces [2][]string
	for p := range value.Premises(engine.Filter{Source: partition.Source}) {
		terms := p.Sentence.Items()
		if p.Context != roleContext || len(terms) != 4 {
			continue
		}
		kind := slices.Index([]string{stampDocument, shapeDocument}, terms[1].Text())
		n, err := strconv.ParseUint(terms[2].Text(), 10, 16)
		if kind < 0 || err != nil {
			continue
		}
		for len(pieces[kind]) <= int(n) {
			pieces[kind] = append(pieces[kind], "")
		}
		pieces[kind][n] = terms[3].Text()
	}
	if pieces[0] == nil {
		return nil, nil
	}
	r, last := &role{digests: [2]string{pieces[0][0]}}, rs.last.Load()
	if pieces[1] != nil {
		r.digests[1] = pieces[1][0]
	}
	if last != nil && last.digests == r.digests {
		return last, nil
	}
	err := json.Unmarshal([]byte(strings.Join(pieces[0][1:], "")), &r.stamp)
	switch {
	case r.Format > roleFormat:
		return nil, transport.Errorf(transport.CodeInternal, "the part of shard %s in its view is in format %d, and this release reads up to %d: upgrade it", rs.shard, r.Format, roleFormat)
	case err != nil || pieces[1] == nil:
	case last != nil && last.digests[1] == r.digests[1]:
		r.shape = last.shape
	default:
		err = json.Unmarshal([]byte(strings.Join(pieces[1][1:], "")), &r.shape)
	}
	if err != nil {
		return nil, transport.Errorf(transport.CodeInternal, "shard %s cannot read its part in its view: %w", rs.shard, err)
	}
	if r.Shard != rs.shard {
		return nil, nil
	}
	rs.last.Store(r)
	return r, nil
}

// edits take a value from its role to r or, if that is nil, to none.
func (r *role) edits(value *engine.Value) (edits []engine.Edit) {
	for p := range value.Premises(engine.Filter{Source: partition.Source}) {
		edits = append(edits, engine.Edit{Premise: p, Removed: true})
	}
	if r == nil {
		return edits
	}
	s := r.stamp
	s.Format = roleFormat
	edits = append(edits, document(stampDocument, s)...)
	if r.shape != nil {
		edits = append(edits, document(shapeDocument, r.shape)...)
	}
	return edits
}

func document[T any](kind string, content T) (edits []engine.Edit) {
	add := func(text string) {
		piece := sentence.Literal(rolePredicate, sentence.Symbol(kind), sentence.Int(int64(len(edits))), sentence.String(text))
		edits = append(edits, engine.Edit{Premise: engine.Premise{Sentence: piece, Context: roleContext, Source: partition.Source}})
	}
	add(partition.Digest(content))
	encoded, _ := transport.Marshal(content) // Strings, numbers and sentences always encode.
	for len(encoded) > 0 {
		cut := min(len(encoded), pieceBytes)
		for cut < len(encoded) && !utf8.RuneStart(encoded[cut]) {
			cut--
		}
		add(string(encoded[:cut]))
		encoded = encoded[cut:]
	}
	return edits
}
