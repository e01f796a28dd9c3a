package transport

import (
	"iter"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/tenet-kb/tenet/engine/placement"
	"github.com/tenet-kb/tenet/engine/sentence"
)

// VerbExplain asks a partitioned view where each predicate is computed. The reply is a ViewExplainReply.
const VerbExplain = "explain"

// Owner is where one member of a partitioned view answers query, decide, why and write for its own keys, with no
// coordinator between. It refuses as unavailable what is not its alone, and that should then go to View.
func (s Subjects) Owner(view, verb, member string) string { return s.View(view, verb+"."+member) }

// SlotSet is some of the slots that keys fall into. In JSON it is text such as "0-1023,2048".
type SlotSet [placement.Slots / 64]uint64

// Has reports whether a slot is in the set.
func (s *SlotSet) Has(slot int) bool { return s != nil && s[slot/64]&(1<<(slot%64)) != 0 }

// Add puts a slot in the set.
func (s *SlotSet) Add(slot int) { s[slot/64] |= 1 << (slot % 64) }

// Len counts the slots.
func (s *SlotSet) Len() (n int) {
	for i := 0; s != nil && i < len(s); i++ {
		n += bits.OnesCount64(s[i])
	}
	return n
}

// All yields the slots in order.
func (s *SlotSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for slot := range placement.Slots {
			if s.Has(slot) && !yield(slot) {
				return
			}
		}
	}
}

// Where returns the slots of s that pass a test.
func (s *SlotSet) Where(keep func(slot int) bool) *SlotSet {
	kept := new(SlotSet)
	for slot := range s.All() {
		if keep(slot) {
			kept.Add(slot)
		}
	}
	return kept
}

// Without returns the slots of s that are not in other.
func (s *SlotSet) Without(other *SlotSet) *SlotSet {
	return s.Where(func(slot int) bool { return !other.Has(slot) })
}

// MarshalText lists the runs of slots.
func (s *SlotSet) MarshalText() ([]byte, error) {
	var runs []string
	for slot := range s.All() {
		if slot > 0 && s.Has(slot-1) {
			continue
		}
		run, last := strconv.Itoa(slot), slot
		for last+1 < placement.Slots && s.Has(last+1) {
			last++
		}
		if last > slot {
			run += "-" + strconv.Itoa(last)
		}
		runs = append(runs, run)
	}
	return []byte(strings.Join(runs, ",")), nil
}

// UnmarshalText reads what MarshalText writes.
func (s *SlotSet) UnmarshalText(text []byte) error {
	*s = SlotSet{}
	for _, run := range strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' }) {
		from, to, ranged := strings.Cut(run, "-")
		if !ranged {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= placement.Slots {
			return Errorf(CodeMalformed, "%.40q is no run of slots: write one such as 0-1023, below %d", run, placement.Slots)
		}
		for slot := first; slot <= last; slot++ {
			s.Add(slot)
		}
	}
	return nil
}

// Owners gives each member of a partitioned view its slots.
type Owners map[string]*SlotSet

// Of names the member that owns a slot.
func (o Owners) Of(slot int) string {
	for member, slots := range o {
		if slots.Has(slot) {
			return member
		}
	}
	return ""
}

// Members lists them in order.
func (o Owners) Members() []string { return slices.Sorted(maps.Keys(o)) }

// LayoutID tells a layout from any other.
type LayoutID struct {
	// Founding differs once the view is deleted and created again.
	Founding string `json:"founding"`
	// Epoch grows whenever slots change hands.
	Epoch uint64 `json:"epoch"`
}

// Stamp marks an id that has just been made up. No write with it can have been applied in an earlier epoch, so however
// often it is sent, the owners of that time need not be asked.
func (l LayoutID) Stamp(id string) string {
	return l.Founding + "." + strconv.FormatUint(l.Epoch, 10) + "." + id
}

// Stamped gives the epoch in which an id was stamped for this view, or 0.
func (l LayoutID) Stamped(id string) uint64 {
	rest, ours := strings.CutPrefix(id, l.Founding+".")
	digits, _, ended := strings.Cut(rest, ".")
	epoch, err := strconv.ParseUint(digits, 10, 64)
	if !ours || !ended || err != nil {
		return 0
	}
	return epoch
}

// Layout is all that is needed to send a request to the member that owns its key.
type Layout struct {
	LayoutID
	Common string           `json:"common"`
	Keys   placement.Keys   `json:"keys"`
	Slots  Owners           `json:"slots"`
	Places placement.Places `json:"places"`
}

// ViewExplainRequest asks where the predicates of a partitioned view are computed.
type ViewExplainRequest struct {
	// LayoutOnly leaves the list of predicates out.
	LayoutOnly bool `json:"layout_only,omitempty"`
}

// ViewExplainReply lists the predicates by name.
type ViewExplainReply struct {
	Predicates []placement.Placed `json:"predicates"`
	// Truncated says that common predicates were left out, to fit one message.
	Truncated bool   `json:"truncated,omitempty"`
	Layout    Layout `json:"layout"`
}

// OwnerWriteRequest is a write that goes straight to a member.
type OwnerWriteRequest struct {
	WriteRequest
	// Layout is the one by which it was sent. The member refuses any other.
	Layout LayoutID `json:"layout"`
	// New promises that the ID has never been sent under another layout.
	New bool `json:"new,omitempty"`
}

// Plain reports whether a write only asserts and retracts its sentences, in one message and on no condition.
func (w *WriteRequest) Plain() bool {
	return !w.Replace && w.Where.IsZero() && len(w.Named)+len(w.Headers)+len(w.Describe) == 0 && w.Revert == nil && w.RevertTo == "" &&
		w.IfRevision == nil && w.IfSource == "" && w.RefuseIf.IsZero() && !w.Report && w.UploadPart == UploadPart{}
}

// ViewWriteReply answers a write to a partitioned view. Revision is the sum of Revisions.
type ViewWriteReply struct {
	WriteReply
	// Revisions are those that the write made, by the shards that took a share of it.
	Revisions map[string]uint64 `json:"revisions"`
}

// PartitionStatus is the part of a view's status that only a partitioned one has.
type PartitionStatus struct {
	Epoch   uint64         `json:"epoch"`
	Members []MemberStatus `json:"members"`
	// Move is set while slots are changing hands.
	Move *MoveStatus `json:"move,omitempty"`
}

// MemberStatus is what a member last told the common shard.
type MemberStatus struct {
	Shard string `json:"shard"`
	Slots int    `json:"slots"`
	// Premises counts those that it holds, its copy of the common ones included.
	Premises int    `json:"premises"`
	Revision uint64 `json:"revision"`
	// CommonRevision is the one that its copy stands at.
	CommonRevision uint64 `json:"common_revision"`
	// Reachable says that it has been heard from in the last few seconds.
	Reachable bool `json:"reachable"`
	// Conflicted says that it holds a conflict.
	Conflicted bool   `json:"conflicted,omitempty"`
	Problem    string `json:"problem,omitempty"`
}

// The phases of a move, in order.
const (
	MoveCopying   = "copying"
	MoveSwitching = "switching"
	MoveDropping  = "dropping"
)

// MoveStatus is the progress of a move.
type MoveStatus struct {
	// To are the members that the view will have.
	To    []string `json:"to"`
	Phase string   `json:"phase"`
	// Slots are those that change hands. SlotsCopied and FactsCopied have reached their new owners.
	Slots       int `json:"slots"`
	SlotsCopied int `json:"slots_copied"`
	FactsCopied int `json:"facts_copied"`
	// WaitingFor are the members that it needs and cannot reach.
	WaitingFor []string `json:"waiting_for,omitempty"`
}

// Owner names the one member that has all the answers to some queries, or is "". Selected are their columns, if not all.
func (l Layout) Owner(queries []sentence.Expr, selected []string) (owner string) {
	for _, query := range queries {
		route, err := l.Places.Route(query, selected)
		if err != nil || !route.Keyed() {
			return ""
		}
		slot := placement.Slot(route.Key)
		if owner == "" {
			owner = l.Slots.Of(slot)
		} else if !l.Slots[owner].Has(slot) {
			return ""
		}
	}
	return owner
}
