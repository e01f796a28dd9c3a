// Package jetstore finds and makes the streams and buckets that tenet keeps in JetStream.
//
// A name in JetStream cannot hold a dot, so the prefixes acme.prod and acme_prod ask for the
// same names. A stream belongs to the installation whose subject it takes, and a bucket to the
// one that has marked it. Whichever finds its usual name taken uses a second one.
//
// What an operator has tuned is left as it is. Each setting that tenet chose is repeated in the
// stream's metadata, and is tenet's to change only while the two agree.
package jetstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// markOwner is the metadata that names a stream's subject, or a bucket's prefix. Those of the first release lack it.
const markOwner = "tenet.owner"

func secondName(name, owner string) string {
	sum := sha256.Sum256([]byte(owner))
	return fmt.Sprintf("%s-%x", name, sum[:4])
}

func marked(metadata map[string]string, key, value string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, metadata)
	all[key] = value
	return all
}

// Find opens the stream that takes subject, whose usual name is given. Without one it returns jetstream.ErrStreamNotFound.
func Find(ctx context.Context, js jetstream.JetStream, name, subject string) (jetstream.Stream, error) {
	stream, _, err := find(ctx, js, name, subject)
	return stream, err
}

// find also gives the name under which a missing stream can be made.
func find(ctx context.Context, js jetstream.JetStream, usual, subject string) (_ jetstream.Stream, free string, _ error) {
	takes := func(s string) bool { return strings.HasPrefix(s, strings.TrimSuffix(subject, "*")) }
	for _, name := range []string{usual, secondName(usual, subject)} {
		stream, err := js.Stream(ctx, name)
		switch {
		case err == nil && slices.ContainsFunc(stream.CachedInfo().Config.Subjects, takes):
			return stream, "", nil
		case err != nil && !errors.Is(err, jetstream.ErrStreamNotFound):
			return nil, "", err
		case err != nil && free == "":
			free = name
		}
	}
	return nil, free, jetstream.ErrStreamNotFound
}

// Ensure opens the stream that takes config's one subject, and makes it if there is none.
// With Replicas 0 it has three copies on a NATS cluster, or as many as there is room for.
func Ensure(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	usual, subject := config.Name, config.Subjects[0]
	for attempt := 0; ; attempt++ {
		stream, free, err := find(ctx, js, usual, subject)
		if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return stream, err
		}
		if free == "" {
			return nil, fmt.Errorf("the stream %s does not take %s: delete it, or choose another prefix", usual, subject)
		}
		err = withCopies(js, config.Replicas, func(copies int) (err error) {
			made := config
			made.Name, made.Replicas, made.Metadata = free, copies, newMarks(config.Metadata, subject, copies)
			stream, err = js.CreateStream(ctx, made)
			return err
		})
		if err == nil {
			return stream, nil
		}
		// Another process may have made it meanwhile, or taken the name.
		if !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) || attempt == 2 {
			return nil, fmt.Errorf("create the stream %s: %w", free, err)
		}
	}
}
