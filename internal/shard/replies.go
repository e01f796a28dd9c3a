package shard

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"maps"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

// replies finds what an id was first answered, whether or not that has committed yet.
type replies struct {
	store *raftfsm.Store
	// pending are the replies in flight. Their Revision is the step of the entry that holds them.
	pending map[string]raftfsm.Record
	// stored are the committed replies to the ids of the group being settled.
	stored map[string]raftfsm.Record
}

// prepare reads what the store has for a group's ids. Whatever commits after that is still pending.
func (r *replies) prepare(jobs []*job) error {
	step := r.store.State().Step
	maps.DeleteFunc(r.pending, func(_ string, record raftfsm.Record) bool { return record.Revision < step })
	clear(r.stored)
	ids := make([]string, 0, len(jobs))
	for _, j := range jobs {
		if j.write != nil && j.write.id != "" {
			ids = append(ids, j.write.id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	records, err := r.store.Records(raftfsm.Replies, ids)
	for _, record := range records {
		r.stored[record.Key] = record
	}
	return err
}

func (r *replies) find(id string) (raftfsm.Record, bool) {
	record, found := r.pending[id]
	if !found {
		record, found = r.stored[id]
	}
	return record, found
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
	record, found := w.replies.find(j.write.id)
	switch {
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
