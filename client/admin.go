package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"

	"github.com/tenet-kb/tenet/transport"
)

// BackupInfo describes a backup that was written whole.
type BackupInfo struct {
	Revision uint64 `json:"revision"`
	Size     int    `json:"size"`
	SHA256   string `json:"sha256"`
}

// WithHistory returns a client on the same connection whose backups carry their shards' history, retracted text included.
func (c *Client) WithHistory() *Client {
	return &Client{conn: c.conn, streams: c.streams, subjects: c.subjects, options: c.options, backsUpHistory: true}
}

// Backup writes a consistent copy of the live shard, and checks it against the shard's checksum.
// After an error, what was written is of no use.
func (s Shard) Backup(ctx context.Context, to io.Writer) (BackupInfo, error) {
	var info BackupInfo
	sum := sha256.New()
	for page, err := range pages(func(cursor string) (transport.BackupReply, string, error) {
		page, err := call[transport.BackupReply](ctx, s.to, s.subject(transport.VerbBackup), transport.BackupRequest{History: s.to.client.backsUpHistory, Cursor: cursor})
		return page, page.Cursor, err
	}) {
		if err != nil {
			return BackupInfo{}, err
		}
		if _, err := io.MultiWriter(to, sum).Write(page.Data); err != nil {
			return BackupInfo{}, err
		}
		info = BackupInfo{Revision: page.Revision, Size: page.Size, SHA256: page.SHA256}
	}
	if hex.EncodeToString(sum.Sum(nil)) != info.SHA256 {
		return BackupInfo{}, transport.Errorf(transport.CodeInternal, "the backup does not match the shard's checksum: take it again")
	}
	return info, nil
}

// Restore makes the shard state exactly what a backup does, in one write.
// Without replace, it refuses a shard that states anything.
func (s Shard) Restore(ctx context.Context, backup []byte, replace bool) (transport.WriteReply, error) {
	if len(backup) == 0 {
		return transport.WriteReply{}, transport.Errorf(transport.CodeMalformed, "the backup is empty")
	}
	pieces, id := slices.Collect(slices.Chunk(backup, s.to.client.partSize())), newID()
	return upload[transport.WriteReply](ctx, s.to, s.subject(transport.VerbRestore), len(pieces), nil, func(place transport.UploadPart) any {
		request := transport.RestoreRequest{Data: pieces[place.Part], UploadPart: place}
		if !place.More {
			request.Replace, request.ID = replace, id
		}
		return request
	})
}

// RemoveReplica takes a replica out of the shard. A new one joins by itself when it starts.
func (s Shard) RemoveReplica(ctx context.Context, id string) (transport.AdminReply, error) {
	return call[transport.AdminReply](ctx, s.to, s.subject(transport.VerbRemove), transport.ReplicaRequest{ID: id})
}

// TransferLeadership hands the shard to this replica or, with no id, to any other.
func (s Shard) TransferLeadership(ctx context.Context, id string) (transport.AdminReply, error) {
	return call[transport.AdminReply](ctx, s.to, s.subject(transport.VerbTransfer), transport.ReplicaRequest{ID: id})
}

// Snapshot has the leader take a raft snapshot and shorten its log.
func (s Shard) Snapshot(ctx context.Context) (transport.AdminReply, error) {
	return call[transport.AdminReply](ctx, s.to, s.subject(transport.VerbSnapshot), struct{}{})
}

// Unwatch stops the feed of a context.
func (s Shard) Unwatch(ctx context.Context, context string) error {
	_, err := call[struct{}](ctx, s.to, s.subject(transport.VerbUnwatch), transport.WatchRequest{Context: context})
	return err
}
