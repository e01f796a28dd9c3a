// Package partition is what the shards of a partitioned view and its routers say to each other.
//
// The common shard holds the view's [Definition] among its premises. Each member copies the common premises into its own
// log, with the revision that they stand at, so one number says which rules and which owners a member's answer is for.
// Package host is a shard's side of this, and package router a coordinator's.
package partition

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/internal/reads"
	"github.com/tenet-kb/tenet/transport"
)

const (
	// Source states what a shard knows of its part in a view.
	Source = reads.RoleSource
	// CopySource begins the source of a common premise on a member. Its own source follows.
	CopySource = "tenet:common:"
	// MaxMembers leaves each at least 16 slots, so that shares differ by no more than a sixteenth.
	MaxMembers = 256
	// FirstEpoch is that of a new view.
	FirstEpoch = 1
)

// Reserved reports whether only a view itself may write as a source.
func Reserved(source string) bool { return source == Source || strings.HasPrefix(source, CopySource) }

// Definition is a partitioned view.
type Definition struct {
	View string `json:"view"`
	// ID differs once the view is deleted and created again.
	ID     string           `json:"id"`
	Common string           `json:"common"`
	Keys   placement.Keys   `json:"keys"`
	Epoch  uint64           `json:"epoch"`
	Slots  transport.Owners `json:"slots"`
	// Former are the layouts under which a write might have been applied whose id is still remembered.
	Former []Former `json:"former,omitempty"`
	Move   *Move    `json:"move,omitempty"`
	// Serial is the last number that was given to a move or a fence.
	Serial  uint64    `json:"serial"`
	Created time.Time `json:"created"`
	// Ended tells the members to leave.
	Ended bool `json:"ended,omitempty"`
}

// Former is a layout that has been replaced.
type Former struct {
	Epoch uint64           `json:"epoch"`
	Slots transport.Owners `json:"slots"`
	Until time.Time        `json:"until"`
}

// Move is a change of owners that is under way.
type Move struct {
	ID uint64           `json:"id"`
	To transport.Owners `json:"to"`
	// Fence is set while the slots that move are frozen. It becomes the epoch if their new owners all catch up in time.
	Fence uint64 `json:"fence,omitempty"`
}

// Involved lists the members, with those that are joining.
func (d *Definition) Involved() []string {
	if d.Ended {
		return nil
	}
	all := d.Slots.Members()
	if d.Move != nil {
		all = append(all, d.Move.To.Members()...)
		slices.Sort(all)
	}
	return slices.Compact(all)
}

// Gains gives, by their present owners, the slots that a member gets from the move.
func (d *Definition) Gains(member string) transport.Owners {
	gains := transport.Owners{}
	if d.Move == nil {
		return gains
	}
	for owner, slots := range d.Slots {
		if gained := slots.Where(d.Move.To[member].Has); owner != member && gained.Len() > 0 {
			gains[owner] = gained
		}
	}
	return gains
}

// Fenced reports whether some slots are frozen.
func (d *Definition) Fenced() bool { return d.Move != nil && d.Move.Fence != 0 }

// Remembered lists the former layouts that still matter.
func (d *Definition) Remembered(now time.Time) []Former {
	return slices.DeleteFunc(slices.Clone(d.Former), func(f Former) bool { return now.After(f.Until) })
}

// Rebalance gives each member as many slots as any other, to within one, and moves as few as that allows.
func Rebalance(now transport.Owners, members []string) transport.Owners {
	members = slices.Sorted(slices.Values(members))
	slices.SortStableFunc(members, func(a, b string) int { return cmp.Compare(now[b].Len(), now[a].Len()) })
	next, taken, room := transport.Owners{}, new(transport.SlotSet), map[string]int{}
	give := func(member string, slot int) {
		if room[member] > 0 && !taken.Has(slot) {
			next[member].Add(slot)
			taken.Add(slot)
			room[member]--
		}
	}
	for i, member := range members {
		next[member], room[member] = new(transport.SlotSet), placement.Slots/len(members)
		if i < placement.Slots%len(members) {
			room[member]++
		}
		for slot := range now[member].All() {
			give(member, slot)
		}
	}
	for _, member := range members {
		for slot := range placement.Slots {
			give(member, slot)
		}
	}
	return next
}

// Shape is a definition, and where the rules of one revision put the predicates. It is immutable.
type Shape struct {
	Definition
	Places placement.Places `json:"places"`
	// Equated, if there are stated merges, is a digest of the symbols that they name.
	Equated string `json:"equated,omitempty"`
	// Merging and Tabled are the plan's.
	Merging bool `json:"merging,omitempty"`
	Tabled  bool `json:"tabled,omitempty"`
	// Digest is the same for equal shapes.
	Digest string `json:"digest"`
}

// NewShape is one with no places, as the common shard stores it.
func NewShape(d Definition) *Shape { return Planned(d, new(placement.Plan)) }

// Planned is the shape that a plan gives a definition.
func Planned(d Definition, p *placement.Plan) *Shape {
	s := &Shape{Definition: d, Places: p.Places, Merging: p.Merging, Tabled: p.Tabled}
	if len(p.Equated) > 0 {
		s.Equated = Digest(p.Equated)
	}
	s.Digest = Digest(s)
	return s
}

// Constrained reports whether a member could refuse a keyed fact that is well formed in itself.
func (s *Shape) Constrained() bool { return s.Merging || s.Tabled || s.Equated != "" }

// LayoutFor names the layout by which a shard's share of a write is made. The common shard's is the same in every epoch.
func (d *Definition) LayoutFor(shard string) transport.LayoutID {
	if shard == d.Common {
		return transport.LayoutID{Founding: d.ID}
	}
	return transport.LayoutID{Founding: d.ID, Epoch: d.Epoch}
}

// Layout is what clients may know of a shape.
func (s *Shape) Layout() transport.Layout {
	return transport.Layout{LayoutID: s.LayoutFor(""), Common: s.Common, Keys: s.Keys, Slots: s.Slots, Places: s.Places}
}

// Digest names a value by its JSON.
func Digest[T any](value T) string {
	encoded, _ := transport.Marshal(value) // Strings, numbers and sentences always encode.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}
