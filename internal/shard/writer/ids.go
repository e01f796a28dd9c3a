package writer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"maps"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// recall takes in what the store has for the group's ids. Whatever has committed since that was read is still pending.
func (d *Draft) recall() {
	maps.DeleteFunc(d.state.pending, func(_ string, record raftfsm.Record) bool { return record.Revision < d.group.StoredStep })
	d.answered = make(map[string]raftfsm.Record, len(d.group.Answered))
	for _, record := range d.group.Answered {
		d.answered[record.Key] = record
	}
}

// refusal is how a refused write is remembered. Without it, a copy that was delayed
// could be applied after its sender had been told no. A corrected write may use the id again.
type refusal struct {
	Error  *transport.Error `json:"error"`
	Digest []byte           `json:"digest"`
}

func (wr *Write) digest() []byte {
	request, _ := transport.Marshal(wr.request) // It was decoded from JSON.
	sum := sha256.Sum256(request)
	return sum[:]
}

// repeated answers the request, and returns true, if its id has been answered before.
func (d *Draft) repeated(r *Request) bool {
	if r.Write.id == "" {
		return false
	}
	record, found := d.state.pending[r.Write.id]
	if !found {
		record, found = d.answered[r.Write.id]
	}
	switch {
	case !found:
		return false
	case bytes.HasPrefix(record.Value, []byte(`{"error":`)):
		var first refusal
		if json.Unmarshal(record.Value, &first) != nil || !bytes.Equal(first.Digest, r.Write.digest()) {
			return false
		}
		r.Err = first.Error
	case r.Write.matches(record.Fingerprint):
		r.Body = record.Value
	default:
		r.Err = cmp.Or[error](r.Write.Lost, transport.Errorf(transport.CodeCondition,
			"the id %.200q was used for a different write in the last %s, so this one changed nothing: give each write an id of its own",
			r.Write.request.ID, d.state.settings.IDRetention))
	}
	return true
}

func (d *Draft) remember(r *Request) {
	if r.Write.id == "" {
		return
	}
	record := raftfsm.Record{
		Table: raftfsm.Replies, Key: r.Write.id, Value: r.Body, Fingerprint: r.Write.fingerprint(),
		Revision: d.entry.Step, Expires: d.entry.Time + int64(d.state.settings.IDRetention),
	}
	if r.Err != nil {
		record.Value, _ = transport.Marshal(refusal{transport.AsError(r.Err), r.Write.digest()}) // Strings and numbers always encode.
	}
	d.state.pending[record.Key] = record
	d.Record(record)
}
