package jetstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tenet-kb/tenet/transport"
)

const bucketStream = "KV_"

// BucketName says what this installation's bucket of some kind, such as "views", is called or is to be called.
func BucketName(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects, kind string) (string, error) {
	prefix, usual := subjects.Prefix(), subjects.Resource(kind)
	if !strings.ContainsAny(prefix, "._") {
		return usual, nil
	}
	second := secondName(usual, prefix)
	if _, err := js.Stream(ctx, bucketStream+second); !errors.Is(err, jetstream.ErrStreamNotFound) {
		return second, err
	}
	stream, err := js.Stream(ctx, bucketStream+usual)
	var ours bool
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		// Only one prefix may make a bucket of this name, so no two can race for it.
		ours, err = !strings.Contains(prefix, "."), nil
	case err != nil:
	case stream.CachedInfo().Config.Metadata[markOwner] != "":
		ours = stream.CachedInfo().Config.Metadata[markOwner] == prefix
	default:
		ours, err = cameFirst(ctx, js, subjects)
	}
	if ours {
		return usual, err
	}
	return second, err
}

// cameFirst says whose an unmarked bucket is, from the subjects of the unmarked streams beside it.
func cameFirst(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects) (bool, error) {
	stem, own, others := subjects.Resource(""), false, false
	streams := js.ListStreams(ctx)
	for info := range streams.Info() {
		config := info.Config
		if config.Metadata[markOwner] != "" || !strings.HasPrefix(config.Name, stem) {
			continue
		}
		for _, subject := range config.Subjects {
			if strings.HasPrefix(strings.ReplaceAll(subject, ".", "_"), stem) {
				mine := strings.HasPrefix(subject, subjects.Prefix()+".")
				own, others = own || mine, others || !mine
			}
		}
	}
	return own || !others, streams.Err()
}

// EnsureBucket opens the stream of the bucket that BucketName has named, and makes it if there is none.
// A new one holds at most so many keys, or any number with -1. Replicas are as for Ensure.
// It turns direct reads off, since a lagging replica may answer those and deny a key that was just put.
func EnsureBucket(ctx context.Context, js jetstream.JetStream, subjects transport.Subjects, config jetstream.KeyValueConfig, most int64) (jetstream.Stream, error) {
	name, prefix := bucketStream+config.Bucket, subjects.Prefix()
	stream, err := js.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		err = withCopies(js, config.Replicas, func(copies int) error {
			made := config
			made.Replicas, made.Metadata = copies, newMarks(config.Metadata, prefix, copies)
			_, err := js.CreateKeyValue(ctx, made)
			return err
		})
		if err == nil || errors.Is(err, jetstream.ErrBucketExists) {
			stream, err = js.Stream(ctx, name)
		}
	}
	if err != nil {
		return nil, err
	}
	found := stream.CachedInfo().Config
	switch owner := found.Metadata[markOwner]; {
	case owner != "" && owner != prefix:
		return nil, fmt.Errorf("the bucket %s belongs to the prefix %s: start this coordinator again", config.Bucket, owner)
	case owner == "" || found.AllowDirect:
		if found.AllowDirect {
			found.MaxMsgs = most
		}
		found.AllowDirect, found.Metadata = false, marked(found.Metadata, markOwner, prefix)
		if stream, err = js.UpdateStream(ctx, found); err != nil {
			return nil, err
		}
	}
	_ = AddCopies(ctx, js, stream, config.Replicas) // The bucket serves with the copies that it has.
	return stream, nil
}
