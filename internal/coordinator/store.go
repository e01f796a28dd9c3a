package coordinator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/internal/jetstore"
	"github.com/tenet-kb/tenet/transport"
)

const (
	maxHandles = 250_000
	maxViews   = 1000
	// The versions of the records in the buckets. Format 2 added private, so a record of format 1 reads as one that has none.
	definitionFormat = 2
	leaseFormat      = 1
	// A call to JetStream is tried for firstTry, and then for twice as long each time, up to lastTry.
	firstTry = time.Second
	lastTry  = 8 * time.Second
)

// insist repeats a call to JetStream that gets no reply. JetStream drops requests while a
// stream elects its leader, and a NATS node that dies takes some with it.
func insist[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	for wait := firstTry; ; wait *= 2 {
		attempt, cancel := context.WithTimeout(ctx, wait)
		result, err := call(attempt)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil || wait >= lastTry {
			return result, err
		}
	}
}

// insistOn is insist for a call with no result.
func insistOn(ctx context.Context, call func(context.Context) error) error {
	_, err := insist(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, call(ctx) })
	return err
}

// store is what coordinators share.
type store struct{ handles, views, leases *bucket }

func openStore(ctx context.Context, js jetstream.JetStream, c Config) (*store, error) {
	var s store
	for _, b := range []struct {
		into   **bucket
		kind   string
		format int
		most   int64
		config jetstream.KeyValueConfig
	}{
		{&s.handles, "handle", definitionFormat, maxHandles, jetstream.KeyValueConfig{LimitMarkerTTL: time.Second}},
		{&s.views, "view", definitionFormat, maxViews, jetstream.KeyValueConfig{}},
		{&s.leases, "lease", leaseFormat, -1, jetstream.KeyValueConfig{TTL: c.Lease}},
	} {
		name, err := insist(ctx, func(ctx context.Context) (string, error) { return jetstore.BucketName(ctx, js, c.Subjects, b.kind+"s") })
		if err != nil {
			return nil, fmt.Errorf("find the JetStream bucket of %ss: %w", b.kind, err)
		}
		b.config.Bucket, b.config.Replicas = name, c.Replicas
		opened, err := openBucket(ctx, js, c.Subjects, b.config, b.most)
		if err != nil {
			return nil, fmt.Errorf("open the JetStream bucket %s: %w", b.config.Bucket, err)
		}
		opened.kind, opened.format, *b.into = b.kind, b.format, opened
	}
	return &s, nil
}

// bucket is a key-value bucket of versioned JSON records.
type bucket struct {
	kind     string
	format   int
	most     int64
	js       jetstream.JetStream
	subjects transport.Subjects
	config   jetstream.KeyValueConfig
	kv       jetstream.KeyValue
	stream   jetstream.Stream
}

func openBucket(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects, config jetstream.KeyValueConfig, most int64) (*bucket, error) {
	b := &bucket{most: most, js: js, subjects: subjects, config: config}
	var err error
	if b.stream, err = b.ensure(ctx); err != nil {
		return nil, err
	}
	b.kv, err = insist(ctx, func(ctx context.Context) (jetstream.KeyValue, error) { return js.KeyValue(ctx, config.Bucket) })
	return b, err
}

// ensure creates the bucket if it is missing.
func (b *bucket) ensure(ctx context.Context) (jetstream.Stream, error) {
	return insist(ctx, func(ctx context.Context) (jetstream.Stream, error) {
		return jetstore.EnsureBucket(ctx, b.js, b.subjects, b.config, b.most)
	})
}

func (b *bucket) subject(key string) string { return "$KV." + b.config.Bucket + "." + key }

// versioned is the form of every record.
type versioned[T any] struct {
	Format int `json:"format"`
	Record T   `json:"record"`
}

func decodeRecord[T any](data []byte, newest int) (T, error) {
	var record T
	var stored versioned[json.RawMessage]
	if err := json.Unmarshal(data, &stored); err != nil {
		return record, err
	}
	if stored.Format < 1 || stored.Format > newest {
		return record, fmt.Errorf("it is in format %d and this coordinator reads up to format %d: upgrade the coordinator", stored.Format, newest)
	}
	err := json.Unmarshal(stored.Record, &record)
	return record, err
}

// errTaken means that a key is not at the version that a write expected.
var errTaken = errors.New("someone else changed it")

func (b *bucket) entry(ctx context.Context, key string) (jetstream.KeyValueEntry, error) {
	return insist(ctx, func(ctx context.Context) (jetstream.KeyValueEntry, error) { return b.kv.Get(ctx, key) })
}

// get returns a record and its version. An absent key has version 0.
func get[T any](ctx context.Context, b *bucket, key string) (record T, version uint64, err error) {
	entry, err := b.entry(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return record, 0, nil
	} else if err != nil {
		return record, 0, b.failed(err)
	}
	if record, err = decodeRecord[T](entry.Value(), b.format); err != nil {
		return record, 0, transport.Errorf(transport.CodeInternal, "cannot read %s %s: %v", b.kind, key, err)
	}
	return record, entry.Revision(), nil
}

// put replaces the key's given version, and returns the new one. With a ttl, the record then expires.
func put[T any](ctx context.Context, b *bucket, key string, record T, version uint64, ttl time.Duration) (uint64, error) {
	data, err := transport.Marshal(versioned[T]{b.format, record})
	if err != nil {
		return 0, err
	}
	// KeyValue.Update would drop the ttl.
	options := []jetstream.PublishOpt{jetstream.WithExpectLastSequencePerSubject(version)}
	if ttl > 0 {
		options = append(options, jetstream.WithMsgTTL(ttl))
	}
	tries := 0
	ack, err := insist(ctx, func(ctx context.Context) (*jetstream.PubAck, error) {
		tries++
		return b.js.Publish(ctx, b.subject(key), data, options...)
	})
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	switch {
	case err == nil:
		return ack.Sequence, nil
	case errors.Is(err, nats.ErrMaxPayload):
		return 0, transport.Errorf(transport.CodeLimit, "the %s takes %d bytes to describe, more than a NATS message: state the pins on a shard instead", b.kind, len(data))
	case refused && strings.HasPrefix(refusal.Description, "wrong last sequence"):
		if tries > 1 {
			// The change may be an earlier try of this one, whose reply was lost.
			if stored, err := b.entry(ctx, key); err == nil && bytes.Equal(stored.Value(), data) {
				return stored.Revision(), nil
			}
		}
		return 0, transport.Errorf(transport.CodeUnavailable, "%s %s: %w: try again", b.kind, key, errTaken)
	case refused && strings.Contains(refusal.Description, "maximum messages"):
		return 0, transport.Errorf(transport.CodeLimit, "there are already %d %ss: remove some", b.most, b.kind)
	}
	return 0, b.failed(err)
}

// remove deletes a key up to a version, leaving no marker behind.
func (b *bucket) remove(ctx context.Context, key string, version uint64) error {
	return b.failed(insistOn(ctx, func(ctx context.Context) error {
		return b.stream.Purge(ctx, jetstream.WithPurgeSubject(b.subject(key)), jetstream.WithPurgeSequence(version+1))
	}))
}

// keys lists the keys, sorted. It restores a bucket that NATS lost.
func (b *bucket) keys(ctx context.Context) ([]string, error) {
	stream, err := b.ensure(ctx)
	if err != nil {
		return nil, b.failed(err)
	}
	info, err := insist(ctx, func(ctx context.Context) (*jetstream.StreamInfo, error) {
		return stream.Info(ctx, jetstream.WithSubjectFilter(b.subject(">")))
	})
	if err != nil {
		return nil, b.failed(err)
	}
	keys := slices.AppendSeq([]string{}, maps.Keys(info.State.Subjects))
	for i, subject := range keys {
		keys[i] = strings.TrimPrefix(subject, b.subject(""))
	}
	slices.Sort(keys)
	return keys, nil
}

func (b *bucket) size(ctx context.Context) (uint64, error) {
	stream, err := b.ensure(ctx)
	if err != nil {
		return 0, b.failed(err)
	}
	return stream.CachedInfo().State.Msgs, nil
}

func (b *bucket) failed(err error) error {
	if err == nil {
		return nil
	}
	return transport.Errorf(transport.CodeUnavailable, "JetStream bucket %s: %v", b.config.Bucket, err)
}
