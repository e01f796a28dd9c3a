package shard

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// replies finds what an id was first answered, whether or not that has committed yet.
type replies struct {
	store *raftfsm.Store
	// pending are the replies in flight. Their Revision is the step of the entry that holds them.
	pending map[string]raftfsm.Record
}

func (r *replies) find(id string) (raftfsm.Record, bool, error) {
	if record, found := r.pending[id]; found {
		return record, true, nil
	}
	return r.store.Record(raftfsm.Replies, id)
}

func (r *replies) forgetCommitted() {
	step := r.store.State().Step
	for id, record := range r.pending {
		if record.Revision < step {
			delete(r.pending, id)
		}
	}
}

// refusal is how a refused write is remembered. Without it, a copy that was delayed
// could be applied after its sender had been told no. A corrected write may use the id again.
type refusal struct {
	Error  *transport.Error `json:"error"`
	Digest []byte           `json:"digest"`
}

func (wr *write) digest() []byte {
	request, _ := transport.Marshal(wr.request) // It was decoded from JSON.
	sum := sha256.Sum256(request)
	return sum[:]
}

// repeated answers the job, and returns true, if its id has been answered before.
func (w *writer) repeated(j *job) bool {
	if j.write.id == "" {
		return false
	}
	record, found, err := w.replies.find(j.write.id)
	switch {
	case err != nil:
		w.end(err)
		j.err = err
		return true
	case !found:
		return false
	case !bytes.HasPrefix(record.Value, []byte(`{"error":`)):
		j.reply = record.Value
		return true
	}
	var first refusal
	if json.Unmarshal(record.Value, &first) != nil || !bytes.Equal(first.Digest, j.write.digest()) {
		return false
	}
	j.err = first.Error
	return true
}

func (w *writer) remember(j *job) {
	if j.write.id == "" {
		return
	}
	record := raftfsm.Record{
		Table: raftfsm.Replies, Key: j.write.id, Value: j.reply,
		Revision: w.entry.Step, Expires: w.entry.Time + int64(w.config.IDRetention),
	}
	if j.err != nil {
		record.Value, _ = transport.Marshal(refusal{transport.AsError(j.err), j.write.digest()}) // Strings and numbers always encode.
	}
	w.replies.pending[record.Key] = record
	w.record(record)
}
