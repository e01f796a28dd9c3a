package jetstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
)

// MaxReplicas is the most copies of a stream that JetStream keeps.
const MaxReplicas = 5

const (
	markReplicas  = "tenet.replicas"
	clusterCopies = 3
)

// JetStream's codes for a stream that cannot have so many copies.
const (
	codeNoPeers          jetstream.ErrorCode = 10005
	codeNoResources      jetstream.ErrorCode = 10023
	codeNoRoomOnDisk     jetstream.ErrorCode = 10047
	codeNotClustered     jetstream.ErrorCode = 10074
	codeAccountExhausted jetstream.ErrorCode = 10002
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// Full reports whether JetStream refused something for want of room.
func Full(err error) bool {
	return hasCode(err, codeNoResources, codeNoRoomOnDisk, codeAccountExhausted)
}

func newMarks(metadata map[string]string, owner string, copies int) map[string]string {
	return marked(marked(metadata, markOwner, owner), markReplicas, strconv.Itoa(copies))
}

// withCopies tries the number of copies that was asked for or, if that is 0, the most that is safe and then fewer.
func withCopies(js jetstream.JetStream, asked int, try func(copies int) error) error {
	if asked > 0 || js.Conn().ConnectedClusterName() == "" {
		return try(max(asked, 1))
	}
	for copies := clusterCopies; ; copies-- {
		if err := try(copies); copies == 1 || !hasCode(err, codeNoPeers, codeNoResources, codeNotClustered) {
			return err
		}
	}
}

// AddCopies brings a stream up to the copies that it would be made with now. It may have been
// made by the first release, or while a server was down, or before NATS became a cluster.
func AddCopies(ctx context.Context, js jetstream.JetStream, stream jetstream.Stream, asked int) error {
	config := stream.CachedInfo().Config
	has := config.Replicas
	if chosen, found := config.Metadata[markReplicas]; found && chosen != strconv.Itoa(has) || !found && has > 1 {
		return nil
	}
	return withCopies(js, asked, func(copies int) error {
		if copies <= has {
			return nil
		}
		config.Replicas, config.Metadata = copies, marked(config.Metadata, markReplicas, strconv.Itoa(copies))
		if _, err := js.UpdateStream(ctx, config); err != nil {
			return fmt.Errorf("keep %d copies of the stream %s: %w", copies, config.Name, err)
		}
		return nil
	})
}
