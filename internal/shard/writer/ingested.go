package writer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenet-kb/tenet/raftfsm"
	"github.com/tenet-kb/tenet/transport"
)

const (
	settingIngest  = "ingest"
	settingStage   = "ingest-stage"
	maxRefusedBody = 128 << 10
)

// Message names one in an ingest stream. Time is when JetStream stored it, in Unix nanoseconds.
type Message struct {
	Stream   string
	Sequence uint64
	Time     int64
}

// Covers reports whether a message is one of those up to m.
//
// A JetStream that comes back from an older copy gives its sequences out again, at later times.
// Servers' clocks differ, so the time of the shard's position is the latest of any message so far.
func (m Message) Covers(message Message) bool {
	return message.Stream == m.Stream && message.Sequence <= m.Sequence && (message.Time <= m.Time || m.Time == 0)
}

// Stage is how a shard stands to its ingest stream.
//
// A shard that is founded anew finds its former self's stream, and cannot know whether a backup will
// be restored. So it applies the messages but keeps them, and a restore has them applied again.
type Stage string

// The stages. They are stored.
const (
	// Own is the usual stage.
	Own Stage = ""
	// Founded says that the shard has yet to see whether the stream was there before it.
	Founded Stage = "founded"
	// Keeping says that all that the shard states came from messages that are kept.
	Keeping Stage = "keeping"
	// Mixed is Keeping, once other writes have come.
	Mixed Stage = "mixed"
	// Rewound follows a restore. Ingest went back to where the backup was taken.
	Rewound Stage = "rewound"
)

// Keeps reports whether messages must stay in the stream after they have been applied.
func (s Stage) Keeps() bool { return s == Keeping || s == Mixed }

// Position is how far a shard has read its ingest stream.
type Position struct {
	// Message is the last message that was applied or refused. It commits with that
	// message's edits, which is what makes ingest happen once.
	Message
	Stage Stage
	// Since is when the stage began, in Unix nanoseconds.
	Since int64
	// Undone is the last sequence that had been applied when ingest was rewound, until it has got there again.
	Undone uint64
}

// Ingested is the message that a write came in.
type Ingested struct {
	Message
	Body []byte
	// rewound says that it was read after a rewind.
	rewound bool
}

// CameIn notes the message that a write came in, and how ingest stood when its reading began.
func (wr *Write) CameIn(message Message, body []byte, reading Position) {
	wr.Ingested = &Ingested{message, body, reading.Stage == Rewound}
	if wr.id != "" && message.Stream == reading.Stream && message.Sequence <= reading.Undone {
		wr.id = "again" + wr.id // Its first reply is remembered, but the restore has undone it.
	}
}

// Records is a store, or a view of one.
type Records interface {
	Record(table raftfsm.Table, key string) (raftfsm.Record, bool, error)
}

// IngestPosition is the one that has committed.
func IngestPosition(store Records) (Position, error) {
	record, _, err := store.Record(raftfsm.Settings, settingIngest)
	stage, _, failure := store.Record(raftfsm.Settings, settingStage)
	return Position{storedMessage(record), Stage(stage.Value), stage.Time, stage.Revision}, errors.Join(err, failure)
}

func storedMessage(r raftfsm.Record) Message { return Message{string(r.Value), r.Revision, r.Time} }

func (d *Draft) moveIngest(to Message) {
	d.state.ingested.Message = to
	d.Record(raftfsm.Record{Table: raftfsm.Settings, Key: settingIngest, Value: []byte(to.Stream), Revision: to.Sequence, Time: to.Time})
}

// DateIngest gives a time to a position that the first release stored. No message that it covers may be later.
func (d *Draft) DateIngest(time int64) {
	if at := d.state.ingested.Message; at.Time == 0 {
		at.Time = time
		d.moveIngest(at)
	}
}

// EnterStage moves ingest to a stage, if it is in one of those given.
func (d *Draft) EnterStage(stage Stage, from ...Stage) {
	in := &d.state.ingested
	if !slices.Contains(from, in.Stage) {
		return
	}
	if stage == Keeping && d.state.value.Size() > 0 {
		stage = Mixed
	}
	if !in.Stage.Keeps() || !stage.Keeps() {
		in.Since = d.entry.Time
	}
	in.Stage = stage
	d.recordStage()
}

func (d *Draft) recordStage() {
	in := d.state.ingested
	d.Record(raftfsm.Record{Table: raftfsm.Settings, Key: settingStage, Value: []byte(in.Stage), Revision: in.Undone, Time: in.Since})
}

// SkipTo makes a revision that changes nothing, unless the shard has reached it.
func (d *Draft) SkipTo(revision uint64) {
	if revision > d.entry.Revision {
		d.log(raftfsm.Write{Revision: revision, Kind: raftfsm.Restore})
	}
}

// redelivered reports whether the writer has had this message before. If not, it moves the position to it.
func (d *Draft) redelivered(wr *Write) bool {
	in := d.state.ingested
	if wr.Ingested == nil {
		if wr.Backup == nil && wr.Lost == nil {
			d.EnterStage(Mixed, Keeping)
		}
		return false
	}
	at := wr.Ingested.Message
	if wr.Ingested.rewound != (in.Stage == Rewound) || in.Covers(at) {
		return true
	}
	if at.Stream == in.Stream {
		at.Time = max(at.Time, in.Time)
	}
	// Once the undone messages are behind it, their sequences may be given to others.
	if in.Undone > 0 && (at.Stream != in.Stream || at.Sequence >= in.Undone) {
		d.state.ingested.Undone = 0
		d.recordStage()
	}
	d.moveIngest(at)
	return false
}

// onlyKeptIngest reports whether a restore would erase nothing but what ingest will then state again.
func (d *Draft) onlyKeptIngest() bool { return d.state.ingested.Stage == Keeping }

// rewindIngest has a shard that was founded anew read on from where a backup was taken.
func (d *Draft) rewindIngest(backup []raftfsm.Record) {
	in := &d.state.ingested
	if !in.Stage.Keeps() && in.Stage != Founded {
		return
	}
	from := Message{Stream: in.Stream}
	for _, r := range backup {
		if r.Table == raftfsm.Settings && r.Key == settingIngest && (in.Stream == "" || in.Stream == string(r.Value)) {
			from = storedMessage(r)
		}
	}
	in.Undone = in.Sequence
	d.moveIngest(from)
	d.EnterStage(Rewound, in.Stage)
	d.result.Rewatch = true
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
	d.Record(raftfsm.Record{Table: raftfsm.Refusals, Key: fmt.Sprintf("%s-%020d-%d", message.Stream, message.Sequence, message.Time), Value: letter})
}
