package writer

import (
	"fmt"
	"strings"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	settingIngest  = "ingest"
	maxRefusedBody = 128 << 10
)

// Position is the last message that was applied or refused. It commits with that
// message's edits, which is what makes ingest happen once.
type Position struct {
	Stream   string
	Sequence uint64
}

// Ingested is the message that a write came in.
type Ingested struct {
	Position
	Body []byte
}

// Records is a store, or a view of one.
type Records interface {
	Record(table raftfsm.Table, key string) (raftfsm.Record, bool, error)
}

// IngestPosition is the one that has committed.
func IngestPosition(store Records) (Position, error) {
	record, _, err := store.Record(raftfsm.Settings, settingIngest)
	return Position{string(record.Value), record.Revision}, err
}

// redelivered reports whether the writer has had this message before. If not, it moves the position to it.
func (d *Draft) redelivered(wr *Write) bool {
	if wr.Ingested == nil {
		return false
	}
	at := wr.Ingested.Position
	if at.Stream == d.state.ingested.Stream && at.Sequence <= d.state.ingested.Sequence {
		return true
	}
	d.state.ingested = at
	d.Record(raftfsm.Record{Table: raftfsm.Settings, Key: settingIngest, Value: []byte(at.Stream), Revision: at.Sequence})
	return false
}

// deadLetter keeps the refusal of an ingested message in the entry that moves past it.
// It is published once that has committed, by this leader or the next.
func (d *Draft) deadLetter(r *Request) {
	message := r.Write.Ingested
	if message == nil || r.Err == nil {
		return
	}
	refusal := *transport.AsError(r.Err)
	refusal.Message = fmt.Sprintf("%.8192s", refusal.Message)
	body := message.Body[:min(len(message.Body), maxRefusedBody, d.group.Room/8)] // JSON may spell a byte with six.
	letter, _ := transport.Marshal(transport.RefusedIngest{                       // Strings and numbers always encode.
		Sequence: message.Sequence, Error: &refusal,
		Body: strings.ToValidUTF8(string(body), "\uFFFD"), Truncated: len(body) < len(message.Body),
	})
	d.Record(raftfsm.Record{Table: raftfsm.Refusals, Key: fmt.Sprintf("%s-%020d", message.Stream, message.Sequence), Value: letter})
}
