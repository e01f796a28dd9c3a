package writer

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/engine"
	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// Forget gives up the revisions below one, and has every replica erase them from its files.
// The replies are those of Quoting, as the store has them now.
func (d *Draft) Forget(floor uint64, replies []raftfsm.Record) error {
	if holders := d.state.holds.below(floor); len(holders) > 0 {
		const named = 10
		return transport.Errorf(transport.CodeCondition,
			"nothing was forgotten, since older revisions are held by %s (%d in all): release each handle, and mend or delete each stalled view",
			strings.Join(holders[:min(len(holders), named)], ", "), len(holders))
	}
	d.entry.Floor, d.entry.Forget = max(d.entry.Floor, floor), true
	for _, reply := range replies {
		if newer, found := d.state.pending[reply.Key]; found {
			reply = newer
		}
		if bare, quotes := withoutText(reply.Value, floor); quotes {
			reply.Value, reply.Revision = bare, d.entry.Step
			d.state.pending[reply.Key] = reply
			d.Record(reply)
		}
	}
	return nil
}

// below names, in order, the handles and views that hold a revision from 1 up to a floor.
func (h *holds) below(floor uint64) (holders []string) {
	for id, held := range h.byID.byKey {
		if revision := held.value.revision; revision > 0 && revision < floor {
			holders = append(holders, id[:max(strings.LastIndexByte(id, '.'), 0)])
		}
	}
	slices.Sort(holders)
	return slices.Compact(holders)
}

// Quoting lists the ids whose remembered replies could quote what a floor gives up.
func Quoting(store *raftfsm.View, floor uint64) (ids []string, err error) {
	err = store.EachRecord(raftfsm.Replies, func(r raftfsm.Record) {
		if _, quotes := withoutText(r.Value, floor); quotes {
			ids = append(ids, r.Key)
		}
	})
	return ids, err
}

// withoutText is a refusal, or the reply to a write up to a floor, with only its code or its counts.
func withoutText(reply []byte, floor uint64) (bare []byte, changed bool) {
	var counts struct {
		refusal
		Revision  uint64 `json:"revision"`
		Absent    int    `json:"absent"`
		Replaced  int    `json:"replaced"`
		Retracted int    `json:"retracted"`
	}
	if json.Unmarshal(reply, &counts) != nil || counts.Revision > floor {
		return reply, false
	}
	// Strings and numbers always encode.
	if counts.Error != nil {
		counts.Error = transport.Errorf(counts.Error.Code, "this write was refused before, and the reason has been forgotten")
		bare, _ = transport.Marshal(counts.refusal)
	} else {
		bare, _ = transport.Marshal(transport.WriteReply{
			Revision: counts.Revision, Warnings: []engine.Warning{}, Absent: counts.Absent, Replaced: counts.Replaced, Retracted: counts.Retracted,
		})
	}
	return bare, !bytes.Equal(bare, reply)
}
