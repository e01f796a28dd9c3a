package jetstore

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	firstBound = 4 << 20
	lastBound  = 1 << 30
	// messageOverhead is a little more than JetStream adds to a message, with tenet's headers.
	messageOverhead = 256
	// growthPause is how long a stream that could not grow goes without asking again.
	growthPause = time.Minute
	// A stream's bound as tenet chose it, and what it last asked for to see whether there was room.
	markBound = "tenet.max_bytes"
	markProbe = "tenet.probe"
)

// Log is a stream that drops its oldest messages, such as a feed. It is bounded in bytes, so that it
// cannot take the room of what must not be dropped.
//
// JetStream reserves a bound whole. So the bound starts small and doubles as the stream fills, for
// as long as all logs together hold under half of JetStream, and this one under a quarter.
type Log struct {
	js     jetstream.JetStream
	config jetstream.StreamConfig

	name atomic.Pointer[string]

	mu sync.Mutex
	// room is how much may be published before the bound needs another look.
	room    int64
	refused time.Time
}

// NewLog describes a log, as for Ensure. It does not touch JetStream.
func NewLog(js jetstream.JetStream, config jetstream.StreamConfig) *Log {
	config.MaxBytes, config.Metadata = firstBound, marked(config.Metadata, markBound, strconv.Itoa(firstBound))
	return &Log{js: js, config: config}
}

// Name is what the stream was called when it was last opened. It is empty until then.
func (l *Log) Name() string {
	if name := l.name.Load(); name != nil {
		return *name
	}
	return ""
}

// UsualName is the stream's name, unless another installation had it first.
func (l *Log) UsualName() string { return l.config.Name }

// Find returns the stream, or jetstream.ErrStreamNotFound.
func (l *Log) Find(ctx context.Context) (jetstream.Stream, error) {
	return Find(ctx, l.js, l.config.Name, l.config.Subjects[0])
}

// Open returns the stream, which it makes if there is none.
func (l *Log) Open(ctx context.Context) (jetstream.Stream, error) {
	stream, err := Ensure(ctx, l.js, l.config)
	if err == nil {
		l.name.Store(new(stream.CachedInfo().Config.Name))
	}
	return stream, err
}

// Delete removes the stream, if there is one.
func (l *Log) Delete(ctx context.Context) error {
	stream, err := l.Find(ctx)
	if err == nil {
		err = l.js.DeleteStream(ctx, stream.CachedInfo().Config.Name)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}

// Tend makes the stream if it is missing, and gives it the copies that it lacks.
func (l *Log) Tend(ctx context.Context) (jetstream.Stream, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.room = 0 // It may have been made anew.
	stream, err := l.Open(ctx)
	if err != nil {
		return nil, err
	}
	return stream, AddCopies(ctx, l.js, stream, l.config.Replicas)
}

// MakeRoom is called before a message is published. It raises the bound if that is due and allowed.
func (l *Log) MakeRoom(ctx context.Context, bytes int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := int64(bytes + len(l.config.Subjects[0]) + messageOverhead)
	if l.room -= size; l.room >= 0 {
		return nil
	}
	stream, err := l.Find(ctx)
	if err != nil {
		return err
	}
	info := stream.CachedInfo()
	bound, need := info.Config.MaxBytes, int64(info.State.Bytes)+size
	if chosen, ours := chosenBound(info.Config); ours {
		if bound, err = l.fit(ctx, info.Config, chosen, need); err != nil {
			return err
		}
	}
	l.room = max(bound-bound/4-need, firstBound/8)
	return nil
}

// chosenBound is 0 for a stream of the first release, which had none.
func chosenBound(config jetstream.StreamConfig) (bound int64, ours bool) {
	bound, _ = strconv.ParseInt(config.Metadata[markBound], 10, 64)
	if bound == 0 {
		return 0, config.MaxBytes <= 0
	}
	return bound, config.MaxBytes == bound || strconv.FormatInt(config.MaxBytes, 10) == config.Metadata[markProbe]
}

// fit returns the bound that it leaves the stream with.
func (l *Log) fit(ctx context.Context, config jetstream.StreamConfig, bound, need int64) (int64, error) {
	if bound == 0 {
		bound = max(firstBound, need) // Nothing is dropped to impose it.
	}
	grown := bound
	for grown-grown/4 < need && grown < lastBound {
		grown = min(2*grown, lastBound)
	}
	probed := grown > bound && time.Since(l.refused) > growthPause
	if probed {
		config.Metadata = marked(config.Metadata, markBound, strconv.FormatInt(bound, 10))
		switch room, err := l.hasRoom(ctx, config, grown); {
		case err != nil:
			return 0, err
		case room:
			bound = grown
		default:
			l.refused, probed = time.Now(), false
		}
	}
	if config.MaxBytes == bound && !probed {
		return bound, nil
	}
	config.MaxBytes, config.Metadata = bound, marked(config.Metadata, markBound, strconv.FormatInt(bound, 10))
	delete(config.Metadata, markProbe)
	if _, err := l.js.UpdateStream(ctx, config); !Full(err) {
		return bound, err
	}
	return bound, nil // The publish will say so, if it matters.
}

// hasRoom reserves, for a moment, what must stay free once the stream has grown. No client is told a server's limit.
func (l *Log) hasRoom(ctx context.Context, config jetstream.StreamConfig, grown int64) (bool, error) {
	var others int64
	streams := l.js.ListStreams(ctx)
	for info := range streams.Info() {
		if bound, ours := chosenBound(info.Config); ours && info.Config.Name != config.Name {
			others += bound
		}
	}
	if err := streams.Err(); err != nil {
		return false, err
	}
	config.MaxBytes = others + 4*grown
	config.Metadata = marked(config.Metadata, markProbe, strconv.FormatInt(config.MaxBytes, 10))
	_, err := l.js.UpdateStream(ctx, config)
	if _, refused := errors.AsType[*jetstream.APIError](err); refused {
		return false, nil
	}
	return err == nil, err
}
